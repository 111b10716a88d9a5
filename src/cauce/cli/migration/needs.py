"""Which of a file's imports this environment lacks, and the commands that install them."""

import os
import re
import shlex
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

from cauce.cli.migration.reading import Import
from cauce.cli.packages import canonical_name
from cauce.dropin.importer import Table
from cauce.model.problems import Place
from cauce.model.text_files import ENCODING

Kind = Literal["provider", "library", "guess", "local", "unsupported"]

_ADD, _PIP = "cauce providers add", "pip install"
_DRIVERS = {
    "Postgres": ("psycopg2-binary", "psycopg2", "psycopg"),
    "MySql": ("pymysql", "pymysql", "MySQLdb", "mysql"),
}
"""For the built-in classes whose names begin so: what to install, and the modules of which any will do."""


class Need(NamedTuple):
    kind: Kind
    """A guess is a library whose package is only assumed to have the name that is imported."""
    name: str
    place: Place
    late: bool

    @property
    def command(self) -> str | None:
        return next(iter(commands([self])), None)


def commands(needs: Iterable[Need]) -> list[str]:
    names: dict[str, set[str]] = {_ADD: set(), _PIP: set()}
    for need in needs:
        if need.kind not in ("local", "unsupported"):
            # pip would bring Airflow or Dagster along.
            is_provider = need.kind == "provider" or re.search("airflow|dagster", need.name)
            names[_ADD if is_provider else _PIP].add(need.name)
    return [f"{one} {shlex.join(sorted(each, key=str.lower))}" for one, each in names.items() if each]


class Project:
    """Tells a library from a module of the user's that is not on the path, and must not be installed."""

    def __init__(self, folder: Path, files: Iterable[str]) -> None:
        # A project's other folders are often beside `dags`.
        dags = next((one for one in (folder, *folder.parents) if one.name == "dags"), None)
        self._folders = [folder, *([dags, dags.parent] if dags else ())]
        self._own: set[str] = set()
        self._required: set[str] = set()
        top = self._folders[-1]
        for file in (Path(one) for one in files if Path(one).is_relative_to(top)):
            self._own.update(file.relative_to(top).with_suffix("").parts)
        for folder in self._folders:
            with suppress(OSError):
                text = (folder / "requirements.txt").read_text(ENCODING, errors="replace")
                self._required.update(
                    map(canonical_name, re.findall(r"^\w[\w.-]*(?![^#\n]*[@/])", text, re.M))
                )

    def needs(self, imports: Iterable[Import], is_loaded: bool) -> list[Need]:
        found: dict[tuple[Kind, str], Need] = {}
        for each in sorted(imports, key=lambda each: each.late):
            # Otherwise the load has shown that this import works, or is not reached.
            lacking = self._lacking(each) if each.late or not is_loaded else None
            if lacking:
                found.setdefault(lacking, Need(*lacking, each.place, each.late))
            if driver := _driver_for(each):
                found.setdefault(("library", driver), Need("library", driver, each.place, late=True))
        return list(found.values())

    def _lacking(self, imported: Import) -> tuple[Kind, str] | None:
        path, top = imported.path, imported.path.partition(".")[0]
        if top == "airflow":
            return _of_airflow(imported.module, imported.name)
        if top == "dagster" or not (absent := _absent_part(path)):
            return None
        if known := next(filter(None, map(_known().get, _prefixes(path))), None):
            return "library", known
        if top in self._own or any(os.path.isdir(one / top) for one in self._folders):  # noqa: PTH112
            return "local", top
        name = canonical_name(".".join(path.split(".")[:3]) if path.startswith("google.cloud.") else absent)
        return "library" if name in self._required else "guess", name


def _driver_for(imported: Import) -> str | None:
    for start, (package, *modules) in _DRIVERS.items():
        if imported.name in (f"{start}Hook", f"{start}Operator") and all(map(_absent_part, modules)):
            return package
    return None


def _of_airflow(module: str, name: str | None) -> tuple[Kind, str] | None:
    from cauce.authoring.tasks.services import providers
    from cauce.dropin.former_paths import MODULES, PATHS

    table, modules, anywhere = _served()
    path = f"{module}.{name}" if name else module
    if path in modules or name in table.get(module, ()) or (module in modules and name in anywhere):
        return None
    provider = providers.provider_of(path)
    if not provider or provider in providers.BUILT_IN:
        if not (successors := MODULES.get(path) or MODULES.get(module)):
            return None if path in PATHS or providers.is_family(path) else ("unsupported", path)
        provider = providers.provider_of(successors[0])
    elif provider == "common.compat" and module in MODULES:
        return None
    return ("provider", provider) if provider and not providers.is_installed(provider) else None


@cache
def _served() -> tuple[Table, set[str], set[str]]:
    from cauce.dropin.airflow_importer import AirflowImporter

    importer = AirflowImporter()
    every = {name for names in importer.table.values() for name in names}
    return importer.table, importer.modules, set(filter(importer.borrowed, every))


@cache
def _absent_part(path: str) -> str | None:
    """Look without importing. Below a namespace such as ``google.cloud``, each part is a package."""
    top, *rest = path.split(".")
    if top in sys.stdlib_module_names or top in sys.modules:
        return None
    if not (spec := find_spec(top)):
        return top
    folders = [] if spec.origin else list(spec.submodule_search_locations or ())
    for depth, part in enumerate(rest if folders else (), start=1):
        inner = PathFinder.find_spec(part, folders)
        if not inner:
            return ".".join([top, *rest[:depth]])
        if inner.origin:
            break
        folders = [f"{folder}{os.sep}{part}" for folder in folders]
    return None


def _prefixes(path: str) -> Iterator[str]:
    return accumulate(path.split("."), "{}.{}".format)


@cache
def _known() -> dict[str, str]:
    listed = tomllib.loads(Path(__file__).with_name("libraries.toml").read_text())
    unlike: dict[str, str] = listed["unlike"]
    return {name: name.replace("_", "-") for name in listed["alike"].split()} | unlike
