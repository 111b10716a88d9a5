"""Makes a run, or takes a stored one up again."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine.graph import Graph
from cauce.engine.narrowing import narrowed
from cauce.engine.ticks import manual_interval
from cauce.model.changes import Changes
from cauce.model.events import Event, EventKind, LoggedEvent
from cauce.model.messages import Code
from cauce.model.outbox import Tracing
from cauce.model.problems import Conflict, Refusal
from cauce.model.runs import NewRun, RunInfo, RunRecord, TaskRecord
from cauce.model.spec import WorkflowSpec
from cauce.model.states import State
from cauce.scheduler import subsets
from cauce.scheduler.graphs import graph_of, graph_of_run
from cauce.store import tables
from cauce.store.catalog import versions, workflows
from cauce.store.coordination import notices
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.execution.writer import RunWriter, unused_name
from cauce.store.owed import deadlines
from cauce.store.sealing import Sealer

_LONGEST_NAME = 250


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
    logical_date = logical_date or datetime.fromtimestamp(now, UTC)
    try:
        logical_date = logical_date.astimezone(UTC)
        start, end = manual_interval(next(iter(spec.schedules), None), logical_date)
    except Refusal as refusal:
        raise Refusal(str(refusal), spec.place) from None
    except (OverflowError, ValueError):
        raise Refusal(f"The interval of a run at {logical_date.isoformat()} is off the calendar.") from None
    name = f"manual__{logical_date.isoformat()}"
    return RunInfo(run_id, spec.id, name, logical_date, start, end, now, config=config)


def create(
    database: Database,
    info: RunInfo,
    spec: WorkflowSpec,
    code: Code,
    owner: str | None,
    clock: Callable[[], float] = time.time,
    *,
    tracing: Tracing | None = None,
) -> Launch:
    """Make a run outside the server's limits. It starts when its row is written."""
    whole = Graph(spec)
    with database.write() as connection:
        version = versions.save(connection, spec, code, info.started_at)
        return begin(connection, database.sealer, info, whole, version, owner, tracing, clock)


def begin(
    connection: Connection,
    sealer: Sealer,
    info: RunInfo,
    whole: Graph,
    version: str,
    owner: str | None,
    tracing: Tracing | None,
    clock: Callable[[], float] = time.time,
) -> Launch:
    """The same, for one of several runs of a version."""
    graph, name = narrowed(whole, info.target), unused_name(connection, info.workflow, info.name)
    info = runs.with_history(connection, RunRecord(info, State.RUNNING)).info
    record = RunRecord(replace(info, name=name, started_at=(now := clock())), State.RUNNING)
    writer = RunWriter.create(connection, sealer, record, version, owner)
    writer.apply(connection, Changes(events=[LoggedEvent(now, Event(EventKind.RUN_STARTED))]))
    writer.trace(connection, tracing, now)
    return Launch(replace(record, info=replace(record.info, is_trial=True)), graph, writer, [])


def queue(connection: Connection, sealer: Sealer, info: RunInfo, version: str) -> RunWriter:
    """Make a run for the server to admit."""
    record = RunRecord(replace(info, name=unused_name(connection, info.workflow, info.name)), State.QUEUED)
    writer = RunWriter.create(connection, sealer, record, version, None)
    # A backfill is late by its nature.
    if info.trigger != "backfill":
        spec = graph_of(connection, version).spec
        # A fixed deadline can change without a new version.
        if any(deadline.after == "epoch" for deadline in spec.deadlines):
            spec = versions.spec_of(connection, version)
        deadlines.set_for(connection, writer.serial, info, spec.deadlines)
    return writer


def named(connection: Connection, workflow: str, name: str) -> StoredRun | None:
    found = runs.search(connection, tables.run.c.workflow == workflow, tables.run.c.name == name)
    return next(iter(found), None)


def queue_manual(
    connection: Connection,
    sealer: Sealer,
    new: NewRun,
    now: float,
    tasks: Sequence[str] | None = None,
    *,
    upstream: bool = False,
) -> StoredRun:
    """Queue a run of one of the server's workflows, paused or not. The caller has checked its config."""
    version = workflows.find(connection, new.workflow).version
    graph = narrowed(graph_of(connection, version), new.target)
    nodes = subsets.choose(graph, tasks, upstream)
    subsets.refuse_unfed(graph, nodes)
    info = replace(manual_run(graph.spec, new.id, new.config, new.logical_date, now), target=new.target)
    if new.interval:
        info = replace(info, interval_start=new.interval[0], interval_end=new.interval[1])
    if new.name is not None:
        if not (0 < len(new.name) <= _LONGEST_NAME and new.name.isprintable()):
            raise Refusal(f"A run's name must be one line of 1 to {_LONGEST_NAME} characters.")
        if named(connection, new.workflow, new.name):
            raise Conflict(f"{new.workflow!r} already has a run named {new.name!r}. Choose another name.")
        info = replace(info, name=new.name)
    subsets.leave_out(connection, queue(connection, sealer, info, version), graph, nodes)
    notices.post(connection, notices.SCHEDULER, "workflow", new.workflow)
    return runs.find(connection, new.id)


def resume(connection: Connection, sealer: Sealer, stored: StoredRun) -> Launch:
    """Take a run up where it stands, and shut out whoever held it."""
    record = runs.with_history(connection, stored.unsealed(sealer))
    writer = RunWriter.take_over(connection, stored, stored.version, stored.owner)
    return Launch(record, graph_of_run(connection, stored), writer, runs.tasks(connection, stored.serial))


def admit(connection: Connection, sealer: Sealer, stored: StoredRun, now: float) -> Launch:
    """Start a queued run."""
    admitted = resume(connection, sealer, stored)
    admitted.record = replace(
        admitted.record, info=replace(admitted.record.info, started_at=now), state=State.RUNNING
    )
    started = LoggedEvent(now, Event(EventKind.RUN_STARTED))
    admitted.writer.apply(connection, Changes(admitted.record, events=[started]))
    return admitted
