"""Reads runs, their tasks, attempts and events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import json, msgpack
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, FromClause, Row, bindparam, select

from cauce.model.errors import ErrorInfo
from cauce.model.events import Event, LoggedEvent
from cauce.model.problems import NotFound, Refusal
from cauce.model.runs import AttemptId, Deferral, Extent, PastRun, RunInfo, RunRecord, TaskRecord
from cauce.model.starters import AssetEvent
from cauce.model.states import ACTIVE, State
from cauce.model.targets import Target
from cauce.store import tables
from cauce.store.sealing import Sealer

_result = msgpack.Decoder(tuple[dict[str, Extent], tuple[str, ...], Deferral | None, State | None])
_asset_events = msgpack.Decoder(tuple[AssetEvent, ...])
_target = msgpack.Decoder(Target)
_event = msgpack.Decoder(Event)


SERVED = tables.run.c.owner.is_(None)

# Made once: building a query takes longer than running it.
_by_id = select(tables.run).where(tables.run.c.id == bindparam("id"))
_by_prefix = (
    select(tables.run)
    .where(tables.run.c.id >= bindparam("low"), tables.run.c.id < bindparam("high"))
    .limit(2)
)
_tasks_of = (
    select(tables.task)
    .where(tables.task.c.run == bindparam("serial"))
    .order_by(tables.task.c.node, tables.task.c.idx)
)


@dataclass(frozen=True)
class StoredRun:
    serial: int
    record: RunRecord
    """Without its config, which is unsealed only on request."""
    version: str
    owner: str | None
    generation: int
    sealed_config: bytes | None
    backfill: int | None
    created_at: float

    def unsealed(self, sealer: Sealer) -> RunRecord:
        config = json.decode(sealer.unseal(self.sealed_config)) if self.sealed_config else {}
        return replace(self.record, info=replace(self.record.info, config=config))


@dataclass(frozen=True)
class StoredAttempt:
    id: AttemptId
    state: State
    started_at: float
    ended_at: float | None
    error: ErrorInfo | None


def search(
    connection: Connection,
    *conditions: ColumnElement[bool],
    order: Sequence[ColumnElement[Any]] = (),
    limit: int | None = None,
    offset: int | None = None,
) -> list[StoredRun]:
    """Return runs, newest first unless another order is given."""
    query = (
        select(tables.run).where(*conditions).order_by(*order or [tables.run.c.serial.desc()]).limit(limit)
    )
    return [_run(row) for row in connection.execute(query.offset(offset))]


def recent(connection: Connection, workflow: str | None, limit: int) -> list[StoredRun]:
    return search(connection, *([tables.run.c.workflow == workflow] if workflow else []), limit=limit)


def active(connection: Connection, *conditions: ColumnElement[bool]) -> list[StoredRun]:
    """Return the runs that are queued or running, oldest first."""
    return search(connection, tables.run.c.state.in_(ACTIVE), *conditions)[::-1]


def get(connection: Connection, id: str) -> StoredRun | None:
    return next(map(_run, connection.execute(_by_id, {"id": id}).all()), None)


def before(connection: Connection, info: RunInfo, *conditions: ColumnElement[bool]) -> StoredRun | None:
    """Return the workflow's run with the latest logical date before this one's."""
    run = tables.run
    query = select(run).where(run.c.workflow == info.workflow, run.c.logical_date < info.logical_date)
    query = query.where(*conditions).order_by(run.c.logical_date.desc(), run.c.serial.desc()).limit(1)
    return next(map(_run, connection.execute(query)), None)


def is_history(run: FromClause) -> ColumnElement[bool]:
    """A trial with ``cauce run`` is no part of a workflow's past."""
    return run.c.owner.is_(None) | (run.c.trigger != "manual")


def with_history(connection: Connection, record: RunRecord) -> RunRecord:
    if (found := before(connection, record.info, tables.run.c.state == State.SUCCESS)) is None:
        return record
    info, ended_at = found.record.info, found.record.ended_at or 0
    past = PastRun(info.logical_date, info.interval_start, info.interval_end, info.started_at, ended_at)
    return replace(record, info=replace(record.info, previous_success=past))


def find(connection: Connection, prefix: str, *conditions: ColumnElement[bool]) -> StoredRun:
    """Return the one run whose id starts like this."""
    query = _by_prefix.where(*conditions) if conditions else _by_prefix
    found = connection.execute(query, {"low": prefix, "high": f"{prefix}~"}).all()
    if not found or not prefix:
        raise NotFound(f"There is no run {prefix!r}. `cauce runs list` shows the runs.")
    if len(found) > 1:
        raise Refusal(f"Several runs have an id that starts with {prefix!r}. Give more of it.")
    return _run(found[0])


def tasks(connection: Connection, serial: int, *conditions: ColumnElement[bool]) -> list[TaskRecord]:
    rows = connection.execute(_tasks_of.where(*conditions) if conditions else _tasks_of, {"serial": serial})
    return [
        TaskRecord(
            node, index, key, State(state), *counts_and_times, *(_result.decode(result) if result else ())
        )
        for _, node, index, key, state, *counts_and_times, result in rows
    ]


def attempts(connection: Connection, run: StoredRun, *conditions: ColumnElement[bool]) -> list[StoredAttempt]:
    attempt = tables.attempt
    query = select(attempt).where(attempt.c.run == run.serial, *conditions)
    return [
        StoredAttempt(
            AttemptId(run.record.info.id, row.node, row.idx, row.number),
            State(row.state),
            row.started_at,
            row.ended_at,
            row.error and msgpack.decode(row.error, type=ErrorInfo),
        )
        for row in connection.execute(query.order_by(attempt.c.started_at, attempt.c.node, attempt.c.idx))
    ]


def errors(connection: Connection, run: StoredRun) -> dict[AttemptId, ErrorInfo]:
    failed = attempts(connection, run, tables.attempt.c.error.is_not(None))
    return {attempt.id: attempt.error for attempt in failed if attempt.error}


def events(connection: Connection, serial: int) -> list[LoggedEvent]:
    event = tables.event
    rows = connection.execute(select(event).where(event.c.run == serial).order_by(event.c.position))
    return [LoggedEvent(row.at, _event.decode(row.body), row.node, row.idx, row.attempt) for row in rows]


def _run(row: Row[Any]) -> StoredRun:
    info = RunInfo(
        id=row.id,
        workflow=row.workflow,
        name=row.name,
        logical_date=row.logical_date,
        interval_start=row.interval_start,
        interval_end=row.interval_end,
        started_at=row.started_at,
        trigger=row.trigger,
        tags=msgpack.decode(row.tags),
        asset_events=_asset_events.decode(row.asset_events) if row.asset_events else (),
        target=row.target and _target.decode(row.target),
    )
    record = RunRecord(info, State(row.state), row.ended_at, row.reason, row.stopping and State(row.stopping))
    return StoredRun(
        row.serial, record, row.version, row.owner, row.generation, row.config, row.backfill, row.created_at
    )


def has_deferrals(connection: Connection) -> bool:
    task = tables.task.c
    query = select(task.result).where(task.state.in_(ACTIVE), task.result.is_not(None))
    return any(_result.decode(result)[2] for result in connection.scalars(query).all())
