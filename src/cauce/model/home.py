"""Where things lie in the home folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import IO
from urllib.parse import quote

from cauce.model.problems import Refusal
from cauce.model.runs import UNMAPPED, AttemptId

_LONGEST_NAME = 160


class Home:
    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.database = self.path / "cauce.db"
        self.write_lock = self.path / "cauce.db.lock"
        self.key = self.path / "secret.key"
        self.settings = self.path / "cauce.toml"
        self.triggers_log = self.path / "triggers.log"
        self.owners = self.path / "owners"
        self.storage = self.path / "storage"
        self.spool = self.path / "spool"

    def create(self) -> None:
        """Logs and values are as private as the data that tasks handle."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Create it, and refuse to go on if what a process needs there cannot be made."""
        try:
            self.create()
            yield
        except OSError as error:
            raise Refusal(f"The home {self.path} cannot be written: {error}. Set CAUCE_HOME.") from None

    def bell(self, reader: str) -> Path:
        return self.owners / f"{reader}.bell"

    def spool_of(self, owner: str) -> Path:
        return self.owners / f"{owner}.spool"

    def values(self, run: str) -> Path:
        return self.path / "values" / run

    def kept(self, asset: str, partition: str | None) -> Path:
        return (
            self.path
            / "assets"
            / _file_name(asset)
            / ("whole" if partition is None else _file_name(partition))
        )

    def logs(self, run: str) -> Path:
        return self.path / "logs" / run

    def run_log(self, run: str) -> Path:
        """Return the log of what a run does outside its tasks, such as its callbacks."""
        return self.logs(run) / "run.log"

    def log(self, attempt: AttemptId) -> Path:
        index = "" if attempt.index == UNMAPPED else f"[{attempt.index}]"
        return self.logs(attempt.run) / f"{_file_name(attempt.node, index, 8)}.{attempt.number}.log"


def value_stamp(attempt: AttemptId) -> str:
    """It begins the names of an attempt's large values, so that the server can tell whose a name is."""
    return sha256(f"{attempt.node} {attempt.index} {attempt.number}".encode()).hexdigest()[:16]


def _file_name(text: str, suffix: str = "", digits: int = 24) -> str:
    """The digest tells apart names that were cut, or that differ only in case."""
    return f"{quote(text, safe='')[:_LONGEST_NAME]}{suffix}.{sha256(text.encode()).hexdigest()[:digits]}"


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that takes the place of another whole, or not at all."""
    _make_folder(path.parent)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move_into_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(file: Path, path: Path) -> None:
    _make_folder(path.parent)
    file.replace(path)
    sync_folder(path.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Make a folder's entries survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
