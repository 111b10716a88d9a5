"""Finds the Python files in a folder of workflows."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cauce.model.messages import Code
from cauce.model.problems import Place, Problem, Refusal
from cauce.model.settings import Settings
from cauce.scheduler.files import ignoring, projects
from cauce.scheduler.files.ignoring import IgnoreFile
from cauce.scheduler.files.import_paths import code_for
from cauce.scheduler.files.project_parts import Pieces

_TELLTALES = (b"airflow", b"dagster", b"cauce")
SIGNS_OF_AN_ENVIRONMENT = frozenset({"pyvenv.cfg", "conda-meta"})
NEVER = frozenset({"__pycache__", "node_modules", "site-packages"})


@dataclass
class Survey:
    files: list[str] = field(default_factory=list)
    locations: projects.Locations = field(default_factory=dict)
    """Those of the files that a Dagster project names, and how it has them loaded."""
    folders: list[str] = field(default_factory=list)
    """Those in which a new file would count."""
    others: list[str] = field(default_factory=list)
    """Ignore files, projects' files, and links that lead nowhere yet."""
    unreadable: list[str] = field(default_factory=list)
    """Folders of which it is not known what they hold."""
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def survey(top: str, settings: Settings, pieces: Pieces | None = None) -> Survey:
    """Of a Dagster project, only the files that gather its definitions count, and any DAGs beside them."""
    found, pieces = Survey(), pieces or Pieces()
    if not top.endswith(projects.SUFFIXES) or os.path.isdir(top):  # noqa: PTH112 - never raises
        inside = _walk(top, settings, found)
        own = [file for file in found.files if not file.startswith(inside) or pieces.has_dags(file)]
        skipped = pieces.among(own, top)
        found.files = [file for file in own if file not in skipped]
    elif not _read_project(Path(top), projects.locations_of, found):
        found.errors.append(Problem("This names no code to load.", Place(top)))
    found.files = list(dict.fromkeys([*found.locations, *found.files]))
    return found


def codes_at(source: Path | Code, settings: Settings) -> tuple[Survey, list[Code]]:
    """Return what a command loads for a file, a folder or a project."""
    if isinstance(source, Code):
        return Survey(), [source]
    if not source.exists():
        raise Refusal("There is no such file or folder.", Place(str(source)))
    if not (source.is_dir() or source.suffix in projects.SUFFIXES):
        return Survey(), [code_for(source)]
    found = survey(str(source.resolve()), settings)
    others = (file for file in found.files if file not in found.locations and may_define_workflows(file))
    return found, [*found.locations.values(), *(code_for(Path(file), source) for file in others)]


def _read_project(
    path: Path, read: Callable[[Path, list[Problem]], projects.Locations | None], found: Survey
) -> bool:
    """Say whether it is one."""
    try:
        locations = read(path, found.errors)
    except Refusal as refusal:
        # What it named before stands until it is mended.
        found.errors += refusal.problems
        found.unreadable.append(str(path.parent if read is projects.locations_of else path))
        return True
    found.locations |= locations or {}
    return locations is not None


def _walk(top: str, settings: Settings, found: Survey) -> tuple[str, ...]:
    """Follow links, and leave out what is hidden or ignored, environments and the home.

    Returns the folders of the outermost projects, each with a final slash.
    """
    inside: tuple[str, ...] = ()
    visited = {os.path.realpath(settings.home)}
    pending: deque[tuple[str, list[IgnoreFile]]] = deque([(top, [])])
    while pending:
        folder, rules = pending.popleft()
        if (real := os.path.realpath(folder)) in visited and folder != top:
            continue
        visited.add(real)
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
            if folder != top and not SIGNS_OF_AN_ENVIRONMENT.isdisjoint(entries):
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
        if named := [entries[name].path for name in projects.NAMES if name in entries]:
            found.others += named
            if not f"{folder}/".startswith(inside) and _read_project(
                Path(folder), projects.locations_in, found
            ):
                inside += (f"{folder}/",)
        for _, entry in sorted(entries.items()):
            if _take(entry, rules, found):
                pending.append((entry.path, rules))
    return inside


def _take(entry: os.DirEntry[str], rules: list[IgnoreFile], found: Survey) -> bool:
    """Add an entry to the survey, or say that it is a folder to go into."""
    if entry.name.startswith(".") or entry.name in NEVER:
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
    return name.endswith(".py") or name in (ignoring.NAME, *projects.NAMES, *SIGNS_OF_AN_ENVIRONMENT)


def may_define_workflows(path: str) -> bool:
    try:
        text = Path(path).read_bytes().lower()
    except OSError:
        # The load will say why.
        return True
    return any(word in text for word in _TELLTALES)
