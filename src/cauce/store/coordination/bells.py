"""Wakes a process that has notices to read. Losing a ring costs time, never work."""

import os
import select
from contextlib import suppress
from typing import Self

from cauce.model.home import Home


def ring(home: Home, reader: str) -> None:
    # It fails if nobody listens, or if the bell is still full of rings.
    with suppress(OSError):
        descriptor = os.open(home.bell(reader), os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(descriptor, b".")
        finally:
            os.close(descriptor)


def is_heard(home: Home, reader: str) -> bool:
    """Say whether the reader listens on this home."""
    try:
        os.close(os.open(home.bell(reader), os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


class Bell:
    """A named pipe that is readable after a ring."""

    def __init__(self, home: Home, reader: str) -> None:
        self._path = home.bell(reader)
        home.owners.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            os.mkfifo(self._path, 0o600)
        self.descriptor = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)

    def ring(self) -> None:
        """Safe in a signal handler or another thread."""
        with suppress(BlockingIOError):
            os.write(self.descriptor, b".")

    def wait(self, seconds: float | None) -> bool:
        """Say whether it has rung since the last wait."""
        poller = select.poll()
        poller.register(self.descriptor, select.POLLIN)
        rung = bool(poller.poll(None if seconds is None else 1000 * max(seconds, 0)))
        if rung:
            os.read(self.descriptor, 1 << 16)
        return rung

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self.descriptor)
