"""Notices the deadlines that runs miss, and records and announces each."""

from collections.abc import Iterator

from sqlalchemy import Connection

from cauce.engine.core import Engine
from cauce.engine.faults import Blaming
from cauce.model.changes import Changes
from cauce.model.events import Event, EventKind, LoggedEvent
from cauce.model.spec import Deadline
from cauce.scheduler.alerting import Alerting
from cauce.scheduler.graphs import graph_of
from cauce.store.coordination import notices
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.execution.writer import RunWriter
from cauce.store.owed import deadlines

_PER_TURN = 50
"""So that a thousand that are due together never hold up a running task."""


class Deadlines:
    def __init__(self, alerting: Alerting) -> None:
        self.due_at: float | None = None
        self._alerting = alerting

    def refresh(self, connection: Connection) -> None:
        """Call it whenever runs may have been made."""
        self.due_at = deadlines.earliest(connection)

    def take_missed(
        self, connection: Connection, engine: Engine, now: float
    ) -> Iterator[tuple[StoredRun, Deadline]]:
        """Yield each miss once it is on record. Its callback is left to the caller."""
        if self.due_at is None or self.due_at > now:
            return
        for run_id, due_at, deadline in deadlines.take_due(connection, now, _PER_TURN):
            stored = runs.find(connection, run_id)
            if not deadlines.was_met(connection, stored, deadline, due_at):
                with Blaming(run_id):
                    spec = graph_of(connection, stored.version).spec
                    said = self._alerting.deadline_missed(connection, stored, spec, deadline, due_at, now)
                    deadlines.note_miss(connection, stored.serial, deadline.node, due_at, said, now)
                    event = Event(EventKind.DEADLINE_MISSED, message=said)
                    _log(connection, engine, stored, LoggedEvent(now, event, deadline.node))
                yield stored, deadline
        self.refresh(connection)


def _log(connection: Connection, engine: Engine, stored: StoredRun, event: LoggedEvent) -> None:
    """Add an event to a run, whoever has it."""
    id, changes = stored.record.info.id, Changes(events=[event])
    if id in engine.runs:
        engine.note(id, [event])
    elif stored.owner:
        RunWriter.take_over(connection, stored, stored.version, stored.owner).apply(connection, changes)
        notices.post(connection, stored.owner, "run", id)
    else:
        # An edit would let a queued run past its workflow's pause.
        RunWriter.beside(connection, stored.serial, stored.generation).apply(connection, changes)
