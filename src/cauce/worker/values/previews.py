"""What people see of a value that JSON cannot show. It is made here because the server never unpickles.

Text is only ever cut at its end, and marked there, so that the masker can drop the start of a secret.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from numbers import Number
from typing import Any

from cauce.model.errors import Stopped
from cauce.model.values import Preview, Table

CUT = "…"

_TEXT, _CELL = 1000, 120
_ROWS, _COLUMNS = 20, 40
_SMALL = 64 * 1024
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}"}


def preview(value: Any, size: int, holds_secret: bool) -> Preview:
    # A class's own repr may take as long as its object is large, and may cut a secret anywhere.
    writer = _Writer(trusting=size <= _SMALL and not holds_secret)
    try:
        table = writer.table(value)
        return Preview(size, None if table else _start(writer.pieces(value), _TEXT), table)
    except (Stopped, KeyboardInterrupt):
        raise
    except BaseException:  # A panic in Polars is not an Exception.
        return Preview(size)


def _is(value: object, library: str, name: str) -> bool:
    """Whoever has such a value has imported its library."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def _start(pieces: Iterable[str], limit: int) -> str:
    text = ""
    for piece in pieces:
        text += piece[: limit + 1]
        if len(text) > limit:
            text = text[:limit] + CUT
            break
    return text.encode(errors="backslashreplace").decode()


class _Writer:
    def __init__(self, trusting: bool) -> None:
        self._trusting = trusting

    def table(self, value: Any) -> Table | None:
        index = None
        if _is(value, "pandas", "DataFrame") or _is(value, "pandas", "Series"):
            head = value.iloc[:_ROWS].to_frame() if value.ndim == 1 else value.iloc[:_ROWS, :_COLUMNS]
            rows = [
                [None if missing else cell for cell, missing in zip(cells, gaps, strict=True)]
                for cells, gaps in zip(head.to_numpy(dtype=object), head.isna().to_numpy(), strict=True)
            ]
            if (labels := list(head.index)) != list(range(len(head))):
                index = list(map(self._cell, labels))
        elif _is(value, "polars", "DataFrame") or _is(value, "polars", "Series"):
            head = value.head(_ROWS).to_frame() if len(value.shape) == 1 else value[:_ROWS, :_COLUMNS]
            rows = head.rows()
        else:
            return None
        return Table(
            shape=(len(value), value.shape[1] if len(value.shape) > 1 else 1),
            columns=list(map(self._cell, head.columns)),
            types=[self._cell(str(kind)) for kind in head.dtypes],
            rows=[[None if cell is None else self._cell(cell) for cell in row] for row in rows],
            index=index,
        )

    def _cell(self, value: Any) -> str:
        plain = isinstance(value, str | Number | date | time | timedelta)
        return _start([str(value)] if plain else self.pieces(value), _CELL)

    def pieces(self, value: Any) -> Iterator[str]:
        """Yield a repr lazily, so that the work ends with the text."""
        name = type(value).__name__
        if isinstance(value, str | bytes | bytearray):
            yield repr(value[:_TEXT])
        elif value is None or isinstance(value, Number | date | time | timedelta):
            yield repr(value)
        elif isinstance(value, Mapping):
            yield from self._listed("{", (((key,), ": ", item) for key, item in value.items()), "}")
        elif brackets := _BRACKETS.get(type(value)):
            yield from self._listed(brackets[0], (((), "", item) for item in value), brackets[1])
        elif _is(value, "numpy", "ndarray"):
            start = (((), "", item) for item in value.flat[:_CELL].tolist())
            more = f", {CUT}]" if value.size > _CELL else "]"
            yield from self._listed(f"{name} of {value.dtype}, shape {value.shape}: [", start, more)
        elif any(_is(value, one, kind) for one in ("pandas", "polars") for kind in ("DataFrame", "Series")):
            yield f"<{name} of shape {value.shape}>"
        elif self._trusting:
            yield repr(value)
        elif is_dataclass(value):
            shown = (((), f"{one.name}=", getattr(value, one.name)) for one in fields(value) if one.repr)
            yield from self._listed(f"{name}(", shown, ")")
        else:
            yield f"<{name}>"

    def _listed(
        self, opening: str, entries: Iterable[tuple[tuple[Any, ...], str, Any]], closing: str
    ) -> Iterator[str]:
        """Each entry is a key if it has one, what follows that, and an item."""
        yield opening
        for position, (key, joint, item) in enumerate(entries):
            yield ", " if position else ""
            if key:
                yield from self.pieces(*key)
            yield joint
            yield from self.pieces(item)
        yield closing
