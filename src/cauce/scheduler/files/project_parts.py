"""Tells the files that gather a Dagster project's definitions from those that are only its pieces."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cauce.scheduler.files.import_paths import bytes_of, import_root
from cauce.worker.loading.sources import importable
from cauce.worker.loading.stamps import signature

_GATHERS = re.compile(
    rb"^(\w+ *(:[^=\n]+)?= *[\w.]*\b(Definitions(\.merge)?|load_defs|load_from_defs_folder)\("
    rb"|@(\w+\.)*(definitions|repository)\b)",
    re.MULTILINE,
)
_HAS_DAGS = re.compile(
    rb"^\s*(from|import) airflow\b|\b(from cauce import (\([^)]*|[^\n]*)|cauce\.)\b(DAG|dag)\b", re.MULTILINE
)
_HEADS = ("__init__.py", "definitions.py", "defs.py", "repo.py", "repository.py")
"""Such a file speaks for its package, whose modules it may import in ways that cannot be read from it."""
_TEST = re.compile(r"/(test_[^/]*|[^/]*_test|conftest)\.py$")


class _Reading(NamedTuple):
    signature: object
    gathers: bool
    has_dags: bool


class Pieces:
    """Reads a file again only when it has changed."""

    def __init__(self) -> None:
        self._readings: dict[str, _Reading] = {}
        self._imports: dict[str, tuple[object, frozenset[str]]] = {}

    def has_dags(self, file: str) -> bool:
        return self._read(file).has_dags

    def among(self, files: Collection[str], top: str) -> set[str]:
        """Return those that another of the files gathers, and their tests."""
        present, pieces = set(files), set[str]()
        gatherers = [file for file in files if self._read(file).gathers]
        # The outermost first. It has the last word if two import each other.
        for file in sorted(gatherers, key=lambda one: (one.count("/"), Path(one).name not in _HEADS)):
            if file not in pieces:
                pieces |= self._gathered(file, present, top) - {file}
        if gatherers:
            whole = pieces.union(gatherers)
            pieces.update(file for file in files if _TEST.search(file) and whole & self._imported(file, top))
        return {file for file in pieces if not self._readings[file].has_dags}

    def _gathered(self, file: str, present: set[str], top: str) -> set[str]:
        folder, _, name = file.rpartition("/")
        found = [file]
        if name in _HEADS and f"{folder}/__init__.py" in present:
            # Beside it, another file of definitions is its own unless this one imports it.
            inside = (one for one in present if one.startswith(f"{folder}/"))
            found += (
                one for one in inside if not self._readings[one].gathers or "/defs/" in one[len(folder) :]
            )
        seen = set(found)
        for one in found:
            found += (new := (self._imported(one, top) & present) - seen)
            seen |= new
        return seen

    def _read(self, file: str) -> _Reading:
        now = signature(file)
        if (known := self._readings.get(file)) is None or known.signature != now:
            source = bytes_of(file)
            known = _Reading(now, bool(_GATHERS.search(source)), bool(_HAS_DAGS.search(source)))
            self._readings[file] = known
        return known

    def _imported(self, file: str, top: str) -> frozenset[str]:
        now, (then, imported) = signature(file), self._imports.get(file, (None, frozenset[str]()))
        if now != then:
            path = Path(file)
            folders = list({Path(top), path.parent, import_root(path), Path(top, "src")})
            # A file that is half edited is taken to import what it did before.
            with suppress(SyntaxError, ValueError):
                imported = importable(bytes_of(file), path, folders)
            self._imports[file] = now, imported
        return imported
