"""Logs and large values, by their paths relative to a home, wherever the store keeps them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

from cauce.model.home import replacing


class Shelf(Protocol):
    """Use it outside a write: none of this needs the lock."""

    def size(self, path: str) -> int | None:
        """Return None if there is no such file."""

    def sizes(self, folder: str) -> dict[str, int]:
        """Return those of a folder's files, by name."""

    def paths(self, folder: str) -> Iterator[str]:
        """Yield every file in the folders of a folder."""

    def open(self, path: str) -> IO[bytes]:
        """Open a file to read and seek in, or raise ``FileNotFoundError``."""

    def write(self, path: str, offset: int, data: bytes) -> int:
        """Add what of this lies past the file's end, unless that leaves a gap. Return the file's size."""

    def put(self, path: str, source: IO[bytes]) -> None:
        """Store a whole file, durably, or nothing."""

    def delete(self, path: str) -> None: ...

    def clear(self, folder: str, at_once: int) -> Iterator[None]:
        """Delete a folder's files, and yield after each so many."""


class Folder:
    """A ``Shelf`` in a home."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def size(self, path: str) -> int | None:
        try:
            return (self._root / path).stat().st_size
        except FileNotFoundError:
            return None

    def sizes(self, folder: str) -> dict[str, int]:
        found = {name: self.size(f"{folder}/{name}") for name in self._names(folder)}
        return {name: size for name, size in found.items() if size is not None}

    def paths(self, folder: str) -> Iterator[str]:
        for inner in self._names(folder):
            yield from (f"{folder}/{inner}/{name}" for name in self._names(f"{folder}/{inner}"))

    def open(self, path: str) -> IO[bytes]:
        return (self._root / path).open("rb")

    def write(self, path: str, offset: int, data: bytes) -> int:
        size = self.size(path) or 0
        if not offset <= size < offset + len(data):
            return size
        (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(self._root / path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            # In place, so that the same bytes, sent twice at once, are there once.
            file.seek(size)
            file.write(data[size - offset :])
        return offset + len(data)

    def put(self, path: str, source: IO[bytes]) -> None:
        with replacing(self._root / path) as file:
            shutil.copyfileobj(source, file)

    def delete(self, path: str) -> None:
        (self._root / path).unlink(missing_ok=True)

    def clear(self, folder: str, at_once: int) -> Iterator[None]:
        for number, name in enumerate(self._names(folder), 1):
            self.delete(f"{folder}/{name}")
            if not number % at_once:
                yield
        # Another sweep may be removing the same files.
        with suppress(FileNotFoundError):
            (self._root / folder).rmdir()

    def _names(self, folder: str) -> list[str]:
        try:
            return os.listdir(self._root / folder)  # noqa: PTH208 - names alone take less memory
        except (FileNotFoundError, NotADirectoryError):
            return []
