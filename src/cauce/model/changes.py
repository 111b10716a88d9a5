"""What the engine has decided about one run, for the store to record."""

from msgspec import Struct

from cauce.model.events import LoggedEvent
from cauce.model.lineage import Footprint
from cauce.model.runs import Attempt, AttemptId, Outcome, RunRecord, TaskRecord

TaskKey = tuple[str, int]
"""A node and an index."""


class Changes(Struct):
    run: RunRecord | None = None
    created: dict[TaskKey, TaskRecord] = {}
    updated: dict[TaskKey, TaskRecord] = {}
    dropped: list[TaskKey] = []
    started: list[Attempt] = []
    ended: list[tuple[AttemptId, Outcome, float]] = []
    footprints: dict[AttemptId, Footprint] = {}
    """Of those that ended."""
    events: list[LoggedEvent] = []

    def create(self, task: TaskRecord) -> None:
        self.created[task.node, task.index] = task

    def update(self, task: TaskRecord) -> None:
        if (key := (task.node, task.index)) not in self.created:
            self.updated[key] = task

    def drop(self, task: TaskRecord) -> None:
        key = (task.node, task.index)
        self.updated.pop(key, None)
        if self.created.pop(key, None) is None:
            self.dropped.append(key)
