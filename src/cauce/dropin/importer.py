"""Serves a package's import paths from a table."""

import dis
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

from cauce.model.problems import suggest

Table = Mapping[str, Mapping[str, str]]
"""Module path -> name -> ``"our.module:attribute"``, or ``"our.module"`` for a module itself."""


def load(target: str) -> object:
    module, _, attribute = target.partition(":")
    return getattr(import_module(module), attribute) if attribute else import_module(module)


class TableImporter:
    """Finder and loader for every module under one root. Names resolve on first use."""

    def __init__(self, root: str, table: Table, advice: str) -> None:
        """``advice`` ends the error for a module or a name that the table lacks."""
        self.root = root
        self.table = table
        self.advice = advice
        self.modules = {path.rsplit(".", up)[0] for path in table for up in range(path.count(".") + 1)}

    def install(self) -> None:
        """Call from the root package's ``__init__``."""
        sys.meta_path.insert(0, self)
        self.exec_module(sys.modules[self.root])

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{self.root}."):
            return None
        if name not in self.modules:
            # Only last parts are compared: whole paths all resemble each other.
            parent, _, last = name.rpartition(".")
            siblings = [each.rpartition(".")[2] for each in self.modules if each.rpartition(".")[0] == parent]
            message = f"Cauce has no module {name!r}.{suggest(last, siblings)} {self.advice}"
            raise ModuleNotFoundError(message, name=name)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__
        names = self.table.get(path, {})

        def resolve(name: str) -> object:
            if name in names:
                value = vars(module)[name] = load(names[name])
                return value
            if f"{path}.{name}" in self.modules:
                return import_module(f"{path}.{name}")
            if name.startswith("__"):
                raise AttributeError(name)
            message = f"Cauce has no {name!r} in {path!r}.{suggest(name, names)} {self.advice}"
            # `from x import y` would replace an AttributeError's message with Python's own.
            raise (ImportError if _is_importing(sys._getframe(1)) else AttributeError)(message)

        vars(module).update(
            __getattr__=resolve,
            __dir__=lambda: sorted(names),
            __all__=[name for name in names if not name.startswith("_")],
        )


def _is_importing(frame: FrameType) -> bool:
    return frame.f_code.co_code[frame.f_lasti] == dis.opmap["IMPORT_FROM"]
