"""Serves a package's import paths from a table."""

import dis
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

from cauce.model.problems import suggest

Table = Mapping[str, Mapping[str, str]]
"""Module path -> name -> ``"our.module:attribute"``, or ``"our.module"`` for a module itself."""


def load(target: str) -> object:
    module, _, attribute = target.partition(":")
    return getattr(import_module(module), attribute) if attribute else import_module(module)


def targets(module: str, names: str) -> dict[str, str]:
    pairs = (name.partition("=") for name in names.split())
    return {theirs: f"{module}:{ours or theirs}" for theirs, _, ours in pairs}


def table_of(root: str, offers: Iterable[tuple[str, str, str]]) -> Table:
    """An offer is our module, its names ("theirs=ours" where they differ) and their paths below ``root``."""
    table: dict[str, dict[str, str]] = {}
    for module, names, paths in offers:
        for path in paths.split():
            table.setdefault(f"{root}.{path}".rstrip("."), {}).update(targets(module, names))
    return table


def with_parents(paths: Iterable[str]) -> set[str]:
    return {path.rsplit(".", up)[0] for path in paths for up in range(path.count(".") + 1)}


class TableImporter:
    """Finder and loader for every module under one root. Names resolve on first use."""

    def __init__(self, root: str, table: Table, advice: str) -> None:
        """``advice`` ends the error for a module or a name that the table lacks."""
        self.root = root
        self.table = table
        self.advice = advice
        self.modules = with_parents(table)

    def install(self) -> None:
        """Call from the root package's ``__init__``."""
        sys.meta_path.insert(0, self)
        self.exec_module(sys.modules[self.root])

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{self.root}."):
            return None
        # Whoever calls importlib.util.find_spec only asks whether the module exists.
        if (spec := self.spec_of(name)) or sys._getframe(2).f_code.co_name == "find_spec":
            return spec
        raise ModuleNotFoundError(self.no_module(name), name=name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__
        names = self.table.get(path, {})

        def resolve(name: str) -> object:
            if target := self.target_of(path, name):
                value = vars(module)[name] = load(target)
                return value
            if name.startswith("__"):
                raise AttributeError(name)
            if self.spec_of(f"{path}.{name}"):
                return import_module(f"{path}.{name}")
            if not _is_importing(sys._getframe(1)):
                raise AttributeError(self.no_name(path, name))
            if target := self.borrowed(name):
                return load(target)
            # `from x import y` would replace an AttributeError's message with Python's own.
            raise ImportError(self.no_name(path, name))

        vars(module).update(
            __getattr__=resolve,
            __dir__=lambda: sorted(names),
            __all__=[name for name in names if not name.startswith("_")],
        )

    def spec_of(self, name: str) -> ModuleSpec | None:
        return self.served(name) if name in self.modules else None

    def served(self, name: str) -> ModuleSpec:
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def target_of(self, path: str, name: str) -> str | None:
        return self.table.get(path, {}).get(name)

    def borrowed(self, name: str) -> str | None:
        """Return what a name means when it is imported from a module that does not list it."""
        return None

    def no_module(self, name: str) -> str:
        # Only last parts are compared: whole paths all resemble each other.
        parent, _, last = name.rpartition(".")
        siblings = [each.rpartition(".")[2] for each in self.modules if each.rpartition(".")[0] == parent]
        return f"Cauce has no module {name!r}.{suggest(last, siblings)} {self.advice_for(name)}"

    def no_name(self, path: str, name: str) -> str:
        hint = suggest(name, self.table.get(path, {}))
        return f"Cauce has no {name!r} in {path!r}.{hint} {self.advice_for(path)}"

    def advice_for(self, path: str) -> str:
        return self.advice


def _is_importing(frame: FrameType) -> bool:
    return frame.f_code.co_code[frame.f_lasti] == dis.opmap["IMPORT_FROM"]
