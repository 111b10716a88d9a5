"""Reads a log in pieces, however large it is and while it grows. An empty one has no file."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from typing_extensions import TypedDict

PIECE = 1 << 20

_CONTINUATIONS = bytes(range(0x80, 0xC0))


class LogText(TypedDict):
    """The bytes from `offset` to `next_offset`, of `size` in all."""

    text: str
    offset: int
    next_offset: int
    size: int


def size_of(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def after(path: Path, offset: int, limit: int) -> LogText:
    data = _read(path, offset, limit)
    return _text(path, offset, data, final=len(data) < limit)


def before(path: Path, end: int, limit: int) -> LogText:
    """It begins with a whole line, unless that would lose more than half of it."""
    end = min(end, size_of(path))
    data = _read(path, max(0, end - limit), min(end, limit))
    if end > limit:
        line = data.find(b"\n", 0, limit // 2) + 1
        data = data[line:] if line else data[:3].lstrip(_CONTINUATIONS) + data[3:]
    return _text(path, end - len(data), data, final=False)


def whole(path: Path) -> Iterator[bytes]:
    """Yield what is there now, or a busy task's log would never end."""
    for offset in range(0, size_of(path), PIECE):
        yield _read(path, offset, PIECE)


def _read(path: Path, offset: int, limit: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as opened:
        opened.seek(min(offset, size_of(path)))
        return opened.read(limit)
    return b""


def _text(path: Path, offset: int, data: bytes, final: bool) -> LogText:
    # A character that has been cut in two is left for the next piece.
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text = decoder.decode(data, final=final)
    end = offset + len(data) - len(decoder.getstate()[0])
    return {"text": text, "offset": offset, "next_offset": end, "size": size_of(path)}
