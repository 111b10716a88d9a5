"""Reads a log in pieces, however large it is and while it grows. An empty one has no file."""

import codecs
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from typing_extensions import TypedDict

from cauce.model.home import Home
from cauce.store.shelf import Shelf

PIECE = 1 << 20
PATHS = Home("")
"""It names logs as a store's shelf does."""

_CONTINUATIONS = bytes(range(0x80, 0xC0))


class LogText(TypedDict):
    """The bytes from `offset` to `next_offset`, of `size` in all."""

    text: str
    offset: int
    next_offset: int
    size: int


def size_of(files: Shelf, path: Path) -> int:
    return files.size(str(path)) or 0


def after(files: Shelf, path: Path, offset: int, limit: int) -> LogText:
    data, size = _read(files, path, offset, limit)
    return _text(offset, data, size, final=len(data) < limit)


def before(files: Shelf, path: Path, end: int | None, limit: int) -> LogText:
    """It begins with a whole line, unless that would lose more than half of it."""
    end = size_of(files, path) if end is None else min(end, size_of(files, path))
    data, size = _read(files, path, max(0, end - limit), min(end, limit))
    if end > limit:
        line = data.find(b"\n", 0, limit // 2) + 1
        data = data[line:] if line else data[:3].lstrip(_CONTINUATIONS) + data[3:]
    return _text(end - len(data), data, size, final=False)


def whole(files: Shelf, path: Path) -> Iterator[bytes]:
    """Yield what is there now, or a busy task's log would never end."""
    for offset in range(0, size_of(files, path), PIECE):
        yield _read(files, path, offset, PIECE)[0]


def _read(files: Shelf, path: Path, offset: int, limit: int) -> tuple[bytes, int]:
    """Also return the log's size."""
    with suppress(FileNotFoundError), files.open(str(path)) as opened:
        size = opened.seek(0, os.SEEK_END)
        start = opened.seek(min(offset, size))
        return opened.read(min(limit, size - start)), size
    return b"", 0


def _text(offset: int, data: bytes, size: int, final: bool) -> LogText:
    # A character that has been cut in two is left for the next piece.
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(data, final=final)
    end = offset + len(data) - len(decoder.getstate()[0])
    return {"text": text, "offset": offset, "next_offset": end, "size": size}
