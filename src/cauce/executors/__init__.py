"""Ways to get a job to a worker."""

from collections.abc import Sequence
from typing import Protocol

from cauce.model.data import Data
from cauce.model.messages import FromWorker, ToWorker
from cauce.model.runs import AttemptId


class Executor(Protocol):
    def send(self, messages: Sequence[ToWorker]) -> None: ...

    def receive(self, timeout: float | None) -> list[FromWorker]:
        """Return all that has arrived, waiting at most this long for the first of it."""


class Mark(Data, frozen=True):
    """A place in one worker's series of reports: its ``Recorded``, ``Ended`` and ``Returned`` messages."""

    worker: str
    reports: int


class Holdings(Data, frozen=True):
    """What a worker has in hand."""

    worker: str
    jobs: frozenset[AttemptId | int] = frozenset()
    """Attempts and calls that are waiting or running there, or whose report it has yet to give."""
    templates: frozenset[str] = frozenset()


class WorkerGone(Exception):
    pass


class LastingExecutor(Executor, Protocol):
    """Its worker outlives the scheduler, and keeps each report until it is acknowledged.

    ``receive`` raises ``WorkerGone`` once the worker has died.
    """

    @property
    def mark(self) -> Mark:
        """Return the place after the last report that ``receive`` has returned."""

    def attach(self, committed: Mark | None) -> Holdings:
        """Drop any connection, and connect to the worker that is there, or to a new one.

        It forgets its watches. Then it repeats its unanswered questions, and its reports after ``committed``.
        A worker keeps its name for as long as no job that it was given can have been forgotten.
        """

    def acknowledge(self) -> None:
        """Say that everything up to ``mark`` is durable. It precedes whatever is sent next."""
