"""How many copies a mapped scope has."""

from collections.abc import Callable, Iterator
from math import prod

from cauce.model.runs import Extent
from cauce.model.spec import Fixed, ItemsOf, Size, Source

_COMBINE: dict[str, Callable[[list[int]], int]] = {
    "product": prod,
    "shortest": min,
    "longest": max,
    "sum": sum,
}


def sources_of(size: Size) -> Iterator[Source]:
    if isinstance(size, ItemsOf):
        yield size.source
    elif not isinstance(size, Fixed):
        for part in size.parts:
            yield from sources_of(part)


def measure(size: Size, extent_of: Callable[[Source], Extent]) -> Extent:
    """Return the count or the keys of the copies, or None if a source gave nothing to map over."""
    if isinstance(size, Fixed):
        return size.count
    if isinstance(size, ItemsOf):
        return extent_of(size.source)
    parts = [measure(part, extent_of) for part in size.parts]
    return None if None in parts else _COMBINE[size.how](list(map(length, parts)))


def length(extent: Extent) -> int:
    return len(extent) if isinstance(extent, tuple) else extent or 0
