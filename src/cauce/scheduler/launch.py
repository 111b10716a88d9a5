"""Makes a run, or takes a stored one up again."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine import clearing
from cauce.engine.graph import Graph
from cauce.engine.run import Run
from cauce.engine.ticks import manual_interval
from cauce.model.changes import Changes
from cauce.model.errors import ErrorInfo
from cauce.model.events import Event, EventKind, LoggedEvent
from cauce.model.messages import Code
from cauce.model.problems import Refusal
from cauce.model.runs import Outcome, RunInfo, RunRecord, TaskRecord
from cauce.model.spec import RetryPolicy, WorkflowSpec
from cauce.model.states import ACTIVE, State
from cauce.store import owners, runs, versions
from cauce.store.database import Database
from cauce.store.runs import StoredRun
from cauce.store.writer import LostOwnership, RunWriter, unused_name


@dataclass
class Launch:
    """A run that is stored and owned, ready for ``Scheduler.open``."""

    record: RunRecord
    graph: Graph
    writer: RunWriter
    tasks: list[TaskRecord]


def manual_run(
    spec: WorkflowSpec, run_id: str, config: dict[str, Any], logical_date: datetime | None, now: float
) -> RunInfo:
    logical_date = (logical_date or datetime.fromtimestamp(now, UTC)).astimezone(UTC)
    try:
        start, end = manual_interval(next(iter(spec.schedules), None), logical_date)
    except Refusal as refusal:
        raise Refusal(str(refusal), spec.place) from None
    name = f"manual__{logical_date.isoformat()}"
    return RunInfo(run_id, spec.id, name, logical_date, start, end, now, config=config)


def create(database: Database, info: RunInfo, spec: WorkflowSpec, code: Code, owner: str | None) -> Launch:
    with database.write() as connection:
        record = RunRecord(
            replace(info, name=unused_name(connection, info.workflow, info.name)), State.RUNNING
        )
        version = versions.save(connection, spec, code, info.started_at)
        writer = RunWriter.create(connection, database.sealer, record, version, owner)
        writer.apply(connection, Changes(events=[LoggedEvent(info.started_at, Event(EventKind.RUN_STARTED))]))
    return Launch(record, Graph(spec), writer, [])


def retry(
    database: Database, stored: StoredRun, spec: WorkflowSpec, code: Code, owner: str, now: float
) -> Launch:
    """Reopen an ended run under the newest code, with what failed and all that follows from it cleared."""
    graph, old = Graph(spec), stored.unsealed(database.sealer)
    record = RunRecord(replace(old.info, started_at=now), State.RUNNING)
    with database.write() as connection:
        try:
            writer = RunWriter.take_over(
                connection, stored, versions.save(connection, spec, code, now), owner
            )
        except LostOwnership:
            raise Refusal(f"Run {old.info.id} has just been taken up by another process.") from None
        tasks = runs.tasks(connection, stored.serial)
        changes = clearing.clear(graph, tasks, clearing.unfinished(tasks, stopped=old.reason is not None))
        changes.run = record
        changes.events.append(
            LoggedEvent(now, Event(EventKind.RUN_STARTED, message="Retried from its failure"))
        )
        writer.apply(connection, changes)
        waiting = [key for key, task in changes.updated.items() if task.state is State.WAITING]
        writer.delete_values(connection, changes.dropped + waiting)
        return Launch(record, graph, writer, runs.tasks(connection, stored.serial))


def settle_abandoned(database: Database, now: float) -> None:
    """Mark as failed each run whose owner's process is gone."""
    assert database.home is not None
    with database.read() as connection:
        active = runs.active(connection)
    for owner in {stored.owner for stored in active if stored.owner}:
        if not owners.is_alive(database.home, owner):
            with database.write() as connection:
                for stored in runs.active(connection):
                    if stored.owner == owner:
                        _fail(connection, stored, now)


def _fail(connection: Connection, stored: StoredRun, now: float) -> None:
    reason = "The process that ran it is gone"
    writer = RunWriter.take_over(connection, stored, stored.version, None)
    graph = Graph(versions.spec_of(connection, stored.version))
    run = Run(replace(stored.record, stopping=None), graph, runs.tasks(connection, stored.serial))
    run.stop(State.FAILED, reason, now, unstarted=State.CANCELLED, teardowns_too=True)
    for task in run.progress.tasks():
        if task.state in ACTIVE:
            run.settle(task, Outcome(State.FAILED, retry=RetryPolicy(), error=ErrorInfo(reason)), now)
    run.advance(now)
    writer.apply(connection, run.changes)
