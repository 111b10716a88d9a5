"""How a scheduler finds the worker that outlives it, and what they say beyond the usual messages."""

import fcntl

from cauce.model.home import Home, replacing
from cauce.model.messages import Ended, Message, Recorded, Returned, RunAttempt, Start
from cauce.model.runs import AttemptId

Report = Recorded | Ended | Returned
JobKey = AttemptId | int


class Quarters:
    """The worker's folder in the home, which only the owner can enter."""

    def __init__(self, home: Home) -> None:
        self.folder = home.path / "worker"
        self.lock = self.folder / "lock"
        """Held by the one worker."""
        self.guard = self.folder / "templates.lock"
        """Shared by its templates, each until its tasks have gone."""
        self.socket = self.folder / "socket"
        self.handover = self.folder / "handover"
        self.errors = self.folder / "errors.log"
        self.steward = self.folder / "steward.lock"
        self._enrolled = self.folder / "enrolled"

    def enrol(self, name: str) -> None:
        """Note the name under which the worker holds its lease in a shared store."""
        with replacing(self._enrolled) as file:
            file.write(name.encode())

    def enrolled(self) -> str:
        return self._enrolled.read_text() if self._enrolled.exists() else ""


class Attach(Message, frozen=True):
    """Names the last report that is durable."""

    worker: str = ""
    reports: int = 0


class Attached(Message, frozen=True):
    worker: str
    reports: int
    """How many come before those that follow."""
    jobs: list[JobKey]
    templates: list[str]
    build: str
    """A digest of the code, settings and environment that it was started with."""


class Acknowledge(Message, frozen=True):
    reports: int


def job_key(message: Start | Ended | Returned) -> JobKey:
    if isinstance(message, Ended):
        return message.recorded.attempt
    if isinstance(message, Start) and isinstance(message.job, RunAttempt):
        return message.job.attempt.id
    return message.call


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
