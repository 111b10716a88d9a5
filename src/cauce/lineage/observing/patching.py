"""Changes a module when, and only when, somebody else imports it."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from inspect import unwrap
from types import ModuleType
from typing import Any, TypeVar

from cauce.lineage.observing.notebook import harmless

_ABSENT = object()
_Function = TypeVar("_Function", bound=Callable[..., Any])


def transparent(function: _Function) -> _Function:
    """Have a library's warning name the user's line, and not this wrapper's.

    ``warnings`` passes over the frames of the import system, which it knows by their file's name.
    """
    function.__code__ = function.__code__.replace(
        co_filename="<frozen importlib._bootstrap, as Cauce observes>"
    )
    return function


class Patches:
    """``table`` maps a module's name to ``our.module:function``, which is called with the module and this.

    That happens as soon as the module's code has run, so before ``from x import y`` binds anything. Ours
    must not import the library at its top level, since a warm library process may import ours first.
    """

    def __init__(self, table: Mapping[str, str]) -> None:
        self._table = table
        self._replaced: list[tuple[Any, str, Any]] = []

    def apply(self) -> None:
        sys.meta_path.insert(0, self)
        for name in [name for name in self._table if sys.modules.get(name)]:
            self._patch(name, sys.modules[name])

    def undo(self) -> None:
        sys.meta_path.remove(self)
        while self._replaced:
            owner, name, original = self._replaced.pop()
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)

    def replace(self, owner: Any, name: str, new: Any) -> None:
        """Set an attribute of a module or a class."""
        original = vars(owner).get(name, _ABSENT)
        setattr(owner, name, new)
        self._replaced.append((owner, name, original))

    def wrap(self, owner: Any, name: str, around: Callable[..., Any]) -> None:
        """Send calls of a function or plain method, if there is one, to ``around(original, ...)``."""
        if isinstance(owner, type):
            owner = next((holder for holder in owner.__mro__ if name in vars(holder)), owner)
        if (original := getattr(owner, name, None)) is None:
            return

        @wraps(original)
        @transparent
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return around(original, *args, **kwargs)

        self.replace(owner, name, wrapped)
        # Also where it comes from, or pickle would find another function under its name.
        homes = {
            getattr(original, "__module__", None),
            getattr(unwrap(original), "__globals__", {}).get("__name__"),
        }
        for home in filter(None, map(sys.modules.get, filter(None, homes))):
            if vars(home).get(name) is original:
                self.replace(home, name, wrapped)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._table:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec, self._patch)  # type: ignore[assignment]
                return spec
        return None

    @harmless
    def _patch(self, name: str, module: ModuleType) -> None:
        ours, _, function = self._table[name].partition(":")
        getattr(import_module(ours), function)(module, self)


class _Loader:
    """Steps aside before the module's code runs, which then sees only its real loader."""

    def __init__(self, spec: ModuleSpec, then: Callable[[str, ModuleType], object]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._then = then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._then(self._spec.name, module)
