"""Carries a process's output, masked, from its pipe to its log."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from cauce.worker.loop import Loop
from cauce.worker.masking import Masker

FORMAT = "%(levelname)s %(message)s"

_CHUNK = 1 << 16
# More than a pipe holds, yet a process that never stops writing cannot keep the worker here.
_DRAIN_READS = 32
_END_KEPT = 256 << 10
_LARGE_LOG, _DISK_SPARED = 8 << 20, 1 << 30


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


def _opened(path: Path) -> BinaryIO:
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("ab")


def append_rolling(path: Path, data: bytes, limit: int) -> None:
    """A log that outgrows its limit loses its older half."""
    # A full disk may cost output, but must not take the worker and every task with it.
    with suppress(OSError):
        with _opened(path) as file:
            file.write(data)
            size = file.tell()
        if size > limit:
            newer = path.read_bytes()[-limit // 2 :]
            path.write_bytes(newer.partition(b"\n")[2] or newer)


class Log:
    """It only ever grows, since others follow it by offset. Once full, it keeps the end for ``close``."""

    def __init__(self, path: Path, mebibytes: int) -> None:
        self._path = path
        self._limit = mebibytes << 20
        self._end = bytearray()
        self._unwritten = 0

    def write(self, data: bytes) -> None:
        if not self._unwritten:
            try:
                data = self._write_what_fits(data)
            except OSError:
                return
        self._unwritten += len(data)
        self._end += data
        del self._end[:-_END_KEPT]

    def close(self) -> None:
        if self._end:
            left_out = self._unwritten - len(self._end)
            with suppress(OSError), _opened(self._path) as file:
                # A sensor's rounds share one log, and may be thousands.
                if file.tell() < self._limit + 4 * _END_KEPT:
                    file.write(f"... {left_out:,} bytes left out ...\n".encode() + self._end)
            self._end.clear()

    def _write_what_fits(self, data: bytes) -> bytes:
        """Return the rest."""
        with _opened(self._path) as file:
            size = file.tell()
            why = f"This log has reached {self._limit >> 20} MiB, which is the setting log_limit"
            # Many tasks could fill the disk, each within its limit.
            if _LARGE_LOG < size < self._limit and _free(file) < _DISK_SPARED:
                self._limit, why = size, "The disk is nearly full"
            room = self._limit - size
            file.write(data[: max(room, 0)])
            if 0 <= room < len(data):
                file.write(f"\n{why}. From here on, output is left out.\n".encode())
        return data[max(room, 0) :]


def _free(file: BinaryIO) -> int:
    disk = os.fstatvfs(file.fileno())
    return disk.f_bavail * disk.f_frsize if disk.f_blocks else _DISK_SPARED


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
