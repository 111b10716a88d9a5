"""A worker's name and its unacknowledged reports, which pass to the next worker through a file."""

import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, msgpack

from cauce.model.home import sync_folder
from cauce.worker.attaching import Report


class Ledger:
    def __init__(self, path: Path) -> None:
        self.name = os.urandom(16).hex()
        self.acknowledged = 0
        self.reports: deque[Report] = deque()
        self._path = path
        self._on_disk = True
        # Under a new name, the scheduler takes whatever it had given out as lost.
        with suppress(OSError, DecodeError):
            self.name, self.acknowledged, reports = msgpack.decode(
                path.read_bytes(), type=tuple[str, int, list[Report]]
            )
            self.reports += reports

    def acknowledge(self, count: int) -> None:
        for _ in range(min(count - self.acknowledged, len(self.reports))):
            self.reports.popleft()
        self.acknowledged = max(self.acknowledged, count)
        # Until now the file was the only safe place for the reports that it brought.
        if self._on_disk and not self.reports:
            with suppress(OSError):
                self.remove_file()

    def remove_file(self) -> None:
        """Call before starting a job: whoever found the file afterwards would claim to know of that job."""
        if self._on_disk:
            with suppress(FileNotFoundError):
                self._path.unlink()
            sync_folder(self._path.parent)
            self._on_disk = False

    def write_file(self) -> None:
        part = self._path.with_suffix(".part")
        try:
            with part.open("wb") as file:
                file.write(msgpack.encode((self.name, self.acknowledged, list(self.reports))))
                file.flush()
                os.fsync(file.fileno())
            self._on_disk = True
            part.replace(self._path)
        finally:
            part.unlink(missing_ok=True)
        sync_folder(self._path.parent)
