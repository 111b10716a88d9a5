"""Keeps files in a table, so that every machine can read them."""

import errno
import io
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, func, select
from sqlalchemy.exc import IntegrityError

from cauce.store.tables import chunk

if TYPE_CHECKING:
    from cauce.store.shared.database import SharedDatabase

_LARGEST = 1 << 20
"""Well below the size of a statement that MySQL takes by default."""
_REPLACED = "assets/"
"""It begins the paths of the only files that get other contents."""


class Chunks:
    """A ``Shelf``. A file's rows follow each other without a gap."""

    def __init__(self, database: "SharedDatabase") -> None:
        self._database = database

    def size(self, path: str) -> int | None:
        with self._database.aside() as connection:
            return _size(connection, path)

    def sizes(self, folder: str) -> dict[str, int]:
        query = select(chunk.c.name, func.max(chunk.c.stop)).where(chunk.c.folder == folder)
        with self._database.aside() as connection:
            return dict(connection.execute(query.group_by(chunk.c.name)).all())

    def paths(self, folder: str) -> Iterator[str]:
        within = chunk.c.folder.between(f"{folder}/", f"{folder}0")
        with self._database.aside() as connection:
            folders = connection.scalars(select(chunk.c.folder).where(within).distinct()).all()
        for inner in folders:
            yield from (f"{inner}/{name}" for name in self.sizes(inner))

    def open(self, path: str) -> IO[bytes]:
        if path.startswith(_REPLACED):
            return self._copy_of(path)
        if (size := self.size(path)) is None:
            raise _missing(path)
        return io.BufferedReader(_Reader(self._database, path, size), 1 << 16)

    def _copy_of(self, path: str) -> IO[bytes]:
        """By one statement, or a reader could get the start of one value and the end of the next."""
        query = select(chunk.c.data).where(*_of(path)).order_by(chunk.c.start)
        with ExitStack() as stack:
            file = stack.enter_context(TemporaryFile(dir=self._database.home.path))
            with (
                self._database.aside() as connection,
                connection.scalars(query.execution_options(yield_per=8)) as pieces,
            ):
                if not [file.write(piece) for piece in pieces]:
                    raise _missing(path)
            file.seek(0)
            stack.pop_all()
        return file

    def write(self, path: str, offset: int, data: bytes) -> int:
        # Whoever else writes here starts at the same end, so only one of the two gets in.
        while True:
            with suppress(IntegrityError), self._database.aside() as connection:
                stored = _size(connection, path)
                if not offset <= (size := stored or 0) < offset + len(data):
                    return size
                if stored == 0:
                    connection.execute(chunk.delete().where(*_of(path), chunk.c.stop == 0))
                return _insert(connection, path, size, io.BytesIO(data[size - offset :]))

    def put(self, path: str, source: IO[bytes]) -> None:
        start = source.tell()
        # Of two that put the same file at once, the later finds the other's rows only as it inserts.
        while True:
            with suppress(IntegrityError), self._database.aside() as connection:
                connection.execute(chunk.delete().where(*_of(path)))
                source.seek(start)
                _insert(connection, path, 0, source)
                return

    def delete(self, path: str) -> None:
        with self._database.aside() as connection:
            connection.execute(chunk.delete().where(*_of(path)))

    def clear(self, folder: str, at_once: int) -> Iterator[None]:
        names = list(self.sizes(folder))
        for start in range(0, len(names), at_once):
            some = chunk.c.name.in_(names[start : start + at_once])
            with self._database.aside() as connection:
                connection.execute(chunk.delete().where(chunk.c.folder == folder, some))
            yield


class _Reader(io.RawIOBase):
    """Of a file as it was when opened. It holds no connection between reads."""

    def __init__(self, database: "SharedDatabase", path: str, size: int) -> None:
        self._database = database
        self._path = path
        self._size = size
        self._position = 0
        self._start, self._held = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._start < len(self._held):
            self._fetch(len(buffer))
        skipped = self._position - self._start
        data = self._held[skipped : skipped + min(len(buffer), self._size - self._position)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, wanted: int) -> None:
        first = select(func.max(chunk.c.start)).where(*_of(self._path), chunk.c.start <= self._position)
        within = chunk.c.start >= first.scalar_subquery(), chunk.c.start < self._position + wanted
        query = select(chunk.c.start, chunk.c.data).where(*_of(self._path), *within).order_by(chunk.c.start)
        with self._database.aside() as connection:
            rows = connection.execute(query).all()
        # It was deleted meanwhile. An early end would pass for the whole of it.
        if not rows or rows[-1].start + len(rows[-1].data) <= self._position:
            raise _missing(self._path)
        self._start, self._held = rows[0].start, b"".join(row.data for row in rows)


def _of(path: str) -> tuple[ColumnElement[bool], ...]:
    folder, _, name = path.rpartition("/")
    return chunk.c.folder == folder, chunk.c.name == name


def _size(connection: Connection, path: str) -> int | None:
    last = select(chunk.c.stop).where(*_of(path)).order_by(chunk.c.start.desc()).limit(1)
    size: int | None = connection.scalar(last)
    return size


def _insert(connection: Connection, path: str, start: int, source: IO[bytes]) -> int:
    folder, _, name = path.rpartition("/")
    data = source.read(_LARGEST)
    while True:
        row = {"folder": folder, "name": name, "start": start, "stop": start + len(data), "data": data}
        connection.execute(chunk.insert(), row)
        start += len(data)
        if not (data := source.read(_LARGEST)):
            return start


def _missing(path: str) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "The store has no such file", path)
