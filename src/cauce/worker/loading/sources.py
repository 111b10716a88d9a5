"""Imports a user's modules from a version's own copy of their source."""

import ast
import linecache
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from cauce.model.errors import is_users

_LATE = re.compile(rb"^[ \t]+(from|import) ", re.MULTILINE)


class Sources:
    """Serves the files that it has. Others it reads from disk once, and then has."""

    def __init__(self, pinned: dict[str, bytes]) -> None:
        self.files = dict(pinned)
        self._pinned = frozenset(pinned)

    def read(self, path: str) -> bytes:
        if path not in self.files:
            self.files[path] = Path(path).read_bytes()
        return self.files[path]

    def read_late_imports(self) -> None:
        """Also take the local modules that functions will import when they are called."""
        folders = [Path(folder) for folder in sys.path if is_users(folder + os.sep)]
        # What an imported module imports at its top level is here already.
        pending = [
            path for path, source in self.files.items() if path.endswith(".py") and _LATE.search(source)
        ]
        tried = set(self.files)
        while pending:
            path = pending.pop()
            with suppress(SyntaxError, ValueError):
                candidates = importable(self.files[path], Path(path), folders) - tried
                tried |= candidates
                # An editable install puts Cauce itself in one of those folders.
                for candidate in filter(is_users, sorted(filter(os.path.isfile, candidates))):
                    with suppress(OSError):
                        self.read(candidate)
                        pending.append(candidate)

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def spec(self, name: str, path: str) -> ModuleSpec:
        spec = spec_from_file_location(name, path, loader=_Loader(name, path, self))
        assert spec is not None
        return spec

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        found = PathFinder.find_spec(name, path, target)
        if found is not None and found.origin is not None:
            is_source = type(found.loader) is SourceFileLoader
            return self.spec(name, found.origin) if is_source and is_users(found.origin) else found
        # The version may hold a module that has since been deleted.
        for folder in (path or sys.path) if self._pinned else ():
            stem = f"{folder}{os.sep}{name.rpartition('.')[2]}"
            for candidate in (f"{stem}{os.sep}__init__.py", f"{stem}.py"):
                if candidate in self._pinned:
                    return self.spec(name, candidate)
            if found is None and any(file.startswith(stem + os.sep) for file in self._pinned):
                found = ModuleSpec(name, None, is_package=True)
                found.submodule_search_locations = [stem]
        return found


def importable(source: bytes, file: Path, folders: list[Path]) -> frozenset[str]:
    """Return every path that the import statements of a file could refer to."""
    stems: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, package = (node.level, node.module) if isinstance(node, ast.ImportFrom) else (0, None)
        for alias in node.names:
            for folder in file.parents[level - 1 : level] if level else folders:
                stem = str(folder).rstrip(os.sep)
                for part in filter(None, f"{package or ''}.{alias.name}".split(".")):
                    stems.add(stem := f"{stem}{os.sep}{part}")
    return frozenset(stem + end for stem in stems for end in (f"{os.sep}__init__.py", ".py"))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, sources: Sources) -> None:
        super().__init__(name, path)
        self._sources = sources

    def get_code(self, fullname: str) -> CodeType:
        source = self._sources.read(self.path)
        code: CodeType = compile(source, self.path, "exec", dont_inherit=True)
        # With no time of change, tracebacks never swap these lines for what is on disk by then.
        lines = [f"{line}\n" for line in decode_source(source).split("\n")]
        linecache.cache[self.path] = (len(source), None, lines, self.path)
        return code
