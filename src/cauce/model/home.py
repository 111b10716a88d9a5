"""Where things lie in the home folder."""

import os
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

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

    def create(self) -> None:
        """Logs and values are as private as the data that tasks handle."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def bell(self, reader: str) -> Path:
        return self.owners / f"{reader}.bell"

    def values(self, run: str) -> Path:
        return self.path / "values" / run

    def logs(self, run: str) -> Path:
        return self.path / "logs" / run

    def run_log(self, run: str) -> Path:
        """Return the log of what a run does outside its tasks, such as its callbacks."""
        return self.logs(run) / "run.log"

    def log(self, attempt: AttemptId) -> Path:
        # The digest tells apart names that were cut, or that differ only in case.
        digest = sha256(attempt.node.encode()).hexdigest()[:8]
        name = quote(attempt.node, safe="")[:_LONGEST_NAME]
        index = "" if attempt.index == UNMAPPED else f"[{attempt.index}]"
        return self.logs(attempt.run) / f"{name}{index}.{digest}.{attempt.number}.log"


def sync_folder(folder: Path) -> None:
    """Make a folder's entries survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
