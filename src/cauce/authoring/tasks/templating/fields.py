"""What an operator's template fields may hold, besides plain values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final

NOTSET: Final[Any] = type(
    "NotSet", (), {"__repr__": lambda _: "NOTSET", "__deepcopy__": lambda self, _: self}
)()
"""The default of an argument for which None means something."""


class Deferred:
    """Stands in a field for a value that is known only when the task runs."""

    def resolve(self, context: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def outputs(self) -> Iterable[Any]:
        """Return the plain task outputs that it is made from."""
        return ()


class LiteralValue(Deferred):
    """``literal("{{ text }}")`` reaches the task as it is written."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return self.value


def fields_of(holder: object) -> tuple[str, ...]:
    """Return the names of an object's template fields. ``("sql")`` is a common slip for ``("sql",)``."""
    names = None if isinstance(holder, type) else getattr(holder, "template_fields", None)
    if isinstance(names, str):
        return (names,)
    return tuple(names) if isinstance(names, list | tuple | set | frozenset) else ()


def contents(value: Any) -> Iterator[str | Deferred]:
    """Yield the text and the deferred values in a field, at any depth."""
    pending, seen = [value], set()
    for item in pending:
        if isinstance(item, str | Deferred):
            yield item
        elif item is not None and not isinstance(item, int | float) and id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, dict):
                pending += item.values()
            elif isinstance(item, list | tuple | set):
                pending += item
            else:
                pending += [getattr(item, name, None) for name in fields_of(item)]


def deferred_in(value: Any) -> list[Deferred]:
    return [item for item in contents(value) if isinstance(item, Deferred)]
