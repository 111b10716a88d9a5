"""Finds the Python files in a folder of workflows."""

import os
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from cauce.model.problems import Place, Problem
from cauce.model.settings import Settings
from cauce.scheduler import ignoring
from cauce.scheduler.ignoring import IgnoreFile

_TELLTALES = (b"airflow", b"dagster", b"cauce")
_SIGNS_OF_AN_ENVIRONMENT = frozenset({"pyvenv.cfg", "conda-meta"})
_NEVER = frozenset({"__pycache__", "node_modules", "site-packages"})


@dataclass
class Survey:
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """Those in which a new file would count."""
    others: list[str] = field(default_factory=list)
    """Ignore files, and links that lead nowhere yet."""
    unreadable: list[str] = field(default_factory=list)
    """Folders of which it is not known what they hold."""
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def survey(top: str, settings: Settings) -> Survey:
    """Follow links, and leave out what is hidden or ignored, environments and the home."""
    found = Survey()
    visited = {os.path.realpath(settings.home)}
    pending: deque[tuple[str, list[IgnoreFile]]] = deque([(top, [])])
    while pending:
        folder, rules = pending.popleft()
        if (real := os.path.realpath(folder)) in visited and folder != top:
            continue
        visited.add(real)
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
            if folder != top and not _SIGNS_OF_AN_ENVIRONMENT.isdisjoint(entries):
                continue
            found.folders.append(folder)
            if (ignore_file := entries.get(ignoring.NAME)) and ignore_file.is_file():
                found.others.append(ignore_file.path)
                rules = [IgnoreFile(folder, top, settings.airflow_defaults, found.warnings), *rules]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            found.unreadable.append(folder)
            place = Place(error.filename or folder)
            found.errors.append(Problem(f"It cannot be read: {error.strerror}.", place))
            continue
        for _, entry in sorted(entries.items()):
            if _take(entry, rules, found):
                pending.append((entry.path, rules))
    return found


def _take(entry: os.DirEntry[str], rules: list[IgnoreFile], found: Survey) -> bool:
    """Add an entry to the survey, or say that it is a folder to go into."""
    if entry.name.startswith(".") or entry.name in _NEVER:
        return False
    try:
        is_folder, is_file = entry.is_dir(), entry.is_file()
    except OSError:
        is_folder = is_file = False
    if not (is_folder or (is_file and entry.name.endswith(".py"))):
        if not is_file and entry.is_symlink():
            found.others.append(entry.path)
        return False
    verdicts = (one.verdict(entry.path, is_folder) for one in rules)
    if next((verdict for verdict in verdicts if verdict is not None), False):
        return False
    if (readable := os.fsencode(entry.path).decode(errors="replace")) != entry.path:
        found.errors.append(Problem("This name is not UTF-8, so it is left out. Rename it.", Place(readable)))
        return False
    if is_file:
        found.files.append(entry.path)
    return is_folder


def can_matter(name: str) -> bool:
    """Say whether a file of this name could change a survey."""
    return name.endswith(".py") or name == ignoring.NAME or name in _SIGNS_OF_AN_ENVIRONMENT


def may_define_workflows(path: str) -> bool:
    try:
        text = Path(path).read_bytes().lower()
    except OSError:
        # The load will say why.
        return True
    return any(word in text for word in _TELLTALES)
