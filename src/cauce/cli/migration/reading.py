"""Reads a file and its local modules as text, since a load stops at the first import that fails."""

import ast
import os
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cauce.model.messages import Code
from cauce.model.problems import Place

_ELSEWHERE = ("virtualenv", "externalpython", "external_python", "docker", "kubernetes")
"""Operators and decorators with these in their names run a function in another environment."""
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_FORGIVING = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


class Import(NamedTuple):
    module: str
    name: str | None
    """What is taken from the module, which may be another module."""
    place: Place
    late: bool
    """It is in a function, so the file may load without it."""
    level: int = 0

    @property
    def path(self) -> str:
        return ".".join(filter(None, (self.module, self.name)))


class Reading(NamedTuple):
    trees: dict[str, ast.Module]
    """The file's own comes first."""
    imports: list[Import]
    """Those of anything but a local module."""


def read(code: Code) -> Reading:
    found = Reading({}, [])
    pending = [code.file]
    # A file may have put the folder of a module on the path by itself.
    loaded = {os.fspath(folder) for path in code.sources for folder in Path(path).parents[:2]}
    roots = [*code.roots, *sorted(loaded), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    for file in pending:
        if file in found.trees:
            continue
        found.trees[file], imports = _parsed(file)
        for each in imports:
            folders = Path(file).parents[each.level - 1 : each.level] if each.level else map(Path, roots)
            local = [str(path) for folder in folders for path in _files_of(each, folder)]
            pending += local
            if not (local or each.level):
                found.imports.append(each)
    return found


def _files_of(imported: Import, path: Path) -> Iterator[Path]:
    # Beside a user's `dags` there is often an `airflow` folder, which is not the package.
    if imported.path.partition(".")[0] not in ("airflow", "dagster"):
        for part in imported.path.split("."):
            path /= part
            yield from filter(os.path.isfile, (path / "__init__.py", path.with_name(f"{part}.py")))


@cache
def _parsed(file: str) -> tuple[ast.Module, list[Import]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source := Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        # The load says why.
        tree, source = ast.Module([], []), b""
    may_send = any(word.encode() in source.lower() for word in _ELSEWHERE)
    sent_away = {
        last_name(keyword.value)
        for node in (ast.walk(tree) if may_send else ())
        if isinstance(node, ast.Call) and _runs_elsewhere(node)
        for keyword in node.keywords
    }
    return tree, list(_imports(tree, file, sent_away, late=False))


def _imports(node: ast.AST, file: str, sent_away: set[str], late: bool) -> Iterator[Import]:
    """Leave out those that a file can do without."""
    children: list[ast.AST] = [child for block in _BLOCKS for child in getattr(node, block, ())]
    match node:
        case ast.Import(names):
            yield from (Import(alias.name, None, Place(file, node.lineno), late) for alias in names)
        case ast.ImportFrom(module, names, level):
            for name in (None if alias.name == "*" else alias.name for alias in names):
                yield Import(module or "", name, Place(file, node.lineno), late, level)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            if node.name in sent_away or any(map(_runs_elsewhere, node.decorator_list)):
                return
            late = True
        case ast.If(test) if last_name(test) == "TYPE_CHECKING" or _is_main(test):
            children = [*node.orelse]
        case ast.Try() if any(map(_forgives, node.handlers)):
            children = [*node.finalbody]
    for child in children:
        yield from _imports(child, file, sent_away, late)


def last_name(node: ast.AST | None) -> str:
    """Return ``c`` for ``c``, ``a.b.c`` and ``a.b.c()``."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _runs_elsewhere(node: ast.expr) -> bool:
    return any(word in last_name(node).lower() for word in _ELSEWHERE)


def _is_main(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def _forgives(handler: ast.ExceptHandler) -> bool:
    caught = handler.type is None or not _FORGIVING.isdisjoint(map(last_name, ast.walk(handler.type)))
    return caught and not isinstance(handler.body[-1], ast.Raise)
