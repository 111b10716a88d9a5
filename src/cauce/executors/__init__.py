"""Ways to get a job to a worker."""

from collections.abc import Sequence
from typing import Protocol

from cauce.model.messages import FromWorker, ToWorker


class Executor(Protocol):
    def send(self, messages: Sequence[ToWorker]) -> None: ...

    def receive(self, timeout: float | None) -> list[FromWorker]:
        """Return all that has arrived, waiting at most this long for the first of it."""
