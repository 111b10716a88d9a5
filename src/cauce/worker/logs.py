"""Carries a process's output, masked, from its pipe to its log."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cauce.worker.loop import Loop
from cauce.worker.masking import Masker

FORMAT = "%(levelname)s %(message)s"

_CHUNK = 1 << 16
# More than a pipe holds, yet a process that never stops writing cannot keep the worker here.
_DRAIN_READS = 32


def capture(descriptor: int) -> None:
    """Send this process's output and log records to a pipe."""
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.close(descriptor)


def set_up_logging() -> None:
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        # By line, so that output is live, in order, and not lost with a killed task.
        stream = os.fdopen(descriptor, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)
        vars(sys).update({name: stream, f"__{name}__": stream})
    logging.basicConfig(level=logging.INFO, format=FORMAT, stream=sys.stdout)


def append(path: Path, data: bytes, limit: int | None = None) -> None:
    """A log that outgrows its limit loses its older half."""
    # A full disk may cost output, but must not take the worker and every task with it.
    with suppress(OSError):
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(data)
            size = file.tell()
        if limit and size > limit:
            newer = path.read_bytes()[-limit // 2 :]
            path.write_bytes(newer.partition(b"\n")[2] or newer)


class Output:
    """Lives until the last process that holds the pipe has gone."""

    def __init__(self, loop: Loop, masker: Masker, descriptor: int, write: Callable[[bytes], None]) -> None:
        self.write = write
        self._loop = loop
        self._masker = masker
        self._descriptor: int | None = descriptor
        self._held = b""
        os.set_blocking(descriptor, False)
        loop.watch(descriptor, self._read)

    def drain(self) -> None:
        """Log all that the process has written."""
        for _ in range(_DRAIN_READS):
            if not self._read():
                break
        self._release()

    def note(self, text: str) -> None:
        self.write(f"{self._masker.text(text).rstrip()}\n".encode())

    def _read(self) -> bool:
        if self._descriptor is None:
            return False
        try:
            data = os.read(self._descriptor, _CHUNK)
        except BlockingIOError:
            return False
        if not data:
            self._loop.selector.unregister(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None
            self._release()
            return False
        shown, self._held = self._masker.stream(self._held + data)
        if shown:
            self.write(shown)
        return True

    def _release(self) -> None:
        if self._held:
            self.write(self._masker.data(self._held))
            self._held = b""
