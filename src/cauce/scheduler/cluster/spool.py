"""With a shared store, a local worker's home is only a spool: its logs and values belong in the store."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from cauce.model.home import Home, replacing
from cauce.model.messages import FetchFile, SendFile
from cauce.model.runs import AttemptId
from cauce.model.settings import Settings
from cauce.store.shelf import Shelf

_PIECE = 1 << 20
_OF_STARTERS = "starter-"
"""Their logs lose their older half at times, and no page shows them."""


def spooling(settings: Settings, folder: Path | None = None) -> Settings:
    """Return the settings for a local worker, and make its spool. By default it is the server's."""
    if settings.database_url is None:
        return settings
    home = Home(settings.home)
    spool = Home(str(folder or home.spool))
    home.create()
    spool.create()
    # What tasks keep there by themselves stays where it is with any store.
    home.storage.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        spool.storage.symlink_to(os.path.relpath(home.storage, spool.path))
    return replace(settings, home=str(spool.path))


class Spool:
    def __init__(self, home: Home, files: Shelf) -> None:
        self.home = home
        self._files = files
        self._shipped: dict[str, int] = {}

    def carry(self, question: FetchFile | SendFile) -> None:
        if isinstance(question, SendFile):
            with (self.home.path / question.source).open("rb") as file:
                self._files.put(question.target, file)
            return
        # The task finds that there is no such file.
        with (
            suppress(FileNotFoundError),
            self._files.open(question.source) as source,
            replacing(self.home.path / question.target) as target,
        ):
            shutil.copyfileobj(source, target)

    def ship_all(self) -> None:
        shipped = {}
        for run in self.runs():
            for entry in _entries(self.home.logs(run)):
                with suppress(FileNotFoundError):
                    if not entry.name.endswith(".log"):
                        continue
                    size = entry.stat().st_size
                    shipped[entry.path] = (
                        size if self._shipped.get(entry.path) == size else self._ship(Path(entry))
                    )
        self._shipped = shipped

    def ship(self, attempt: AttemptId) -> None:
        with suppress(FileNotFoundError):
            self._ship(self.home.log(attempt))

    def _ship(self, log: Path) -> int:
        """Return how much of it is shipped. It goes at the stored log's end, which others add to too."""
        name, note = str(log.relative_to(self.home.path)), log.with_suffix(".sent")
        with log.open("rb") as file:
            if not _lock(file.fileno()):
                return -1
            file.seek(note.stat().st_size if note.exists() else 0)
            size = os.fstat(file.fileno()).st_size
            while file.tell() < size and (data := file.read(_PIECE)):
                file.seek(self._append(name, log.with_suffix(".sending"), file.tell() - len(data), data))
                # Its size is the note, which needs no room on a disk that is full.
                with note.open("ab") as noting:
                    noting.truncate(file.tell())
            return file.tell()

    def _append(self, name: str, intent: Path, start: int, data: bytes) -> int:
        """Store some of what a log has from ``start``, once, and return where that ends.

        A write may have been made though it failed, so a link says beforehand what it was to be.
        """
        end = self._files.size(name) or 0
        earlier = str(intent.readlink()) if intent.is_symlink() else "-1 0 0"
        began, at, length = map(int, earlier.split())
        if began == start and at + length <= end:
            with self._files.open(name) as stored:
                stored.seek(at)
                if stored.read(length) == data[:length]:
                    return start + length
        intent.unlink(missing_ok=True)
        intent.symlink_to(f"{start} {end} {len(data)}")
        self._files.write(name, end, data)
        return start + len(data)

    def runs(self) -> set[str]:
        entries = (entry for folder in ("logs", "values") for entry in _entries(self.home.path / folder))
        return {entry.name for entry in entries if not entry.name.startswith(_OF_STARTERS)}

    def forget(self, run: str) -> None:
        for folder in (self.home.logs(run), self.home.values(run)):
            shutil.rmtree(folder, ignore_errors=True)


def _lock(descriptor: int) -> bool:
    """The other process that ships may be frozen."""
    for _ in range(100):
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.002)
    return False


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        yield from list(entries)
