"""Deadlines that have yet to pass, and those that were missed lately."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, func, select

from cauce.model.runs import RunInfo, within_calendar
from cauce.model.spec import Deadline
from cauce.model.states import State
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.queries import count_rows
from cauce.store.tables import deadline, miss, run, task

_MISSES_KEPT = 86_400.0


def set_for(connection: Connection, serial: int, info: RunInfo, deadlines: Iterable[Deadline]) -> None:
    origins = {
        "interval_end": info.interval_end.timestamp(),
        "logical_date": info.logical_date.timestamp(),
        "created": info.started_at,
        "epoch": 0.0,
    }
    for one in (one for one in deadlines if info.trigger == "scheduled" or not one.scheduled_only):
        due_at = within_calendar(origins[one.after] + one.seconds)
        row = {"run": serial, "due_at": due_at, "body": msgpack.encode(replace(one, due_at=due_at))}
        connection.execute(deadline.insert(), row)


def earliest(connection: Connection) -> float | None:
    return connection.execute(select(func.min(deadline.c.due_at))).scalar()


def was_met(connection: Connection, stored: StoredRun, which: Deadline, due_at: float) -> bool:
    """A run that someone cancelled misses nothing."""
    record = stored.record
    if record.state is State.CANCELLED:
        return True
    ends: list[tuple[State, float | None]] = [(record.state, record.ended_at)]
    if which.node is not None:
        found = runs.tasks(connection, stored.serial, task.c.node == which.node)
        ends = [(one.state, one.ended_at) for one in found] or ends
    return all(
        state in (State.SKIPPED, State.REMOVED) or (state is State.SUCCESS and (at or 0) <= due_at)
        for state, at in ends
    )


def take_due(connection: Connection, now: float, limit: int) -> list[tuple[str, float, Deadline]]:
    """Return and delete deadlines that have passed, each with its run's id and its time."""
    query = select(deadline, run.c.id).outerjoin(run, run.c.serial == deadline.c.run)
    rows = connection.execute(
        query.where(deadline.c.due_at <= now).order_by(deadline.c.due_at).limit(limit)
    ).all()
    connection.execute(deadline.delete().where(deadline.c.serial.in_([row.serial for row in rows])))
    return [(row.id, row.due_at, msgpack.decode(row.body, type=Deadline)) for row in rows if row.id]


def note_miss(
    connection: Connection, serial: int, node: str | None, due_at: float, message: str, now: float
) -> None:
    connection.execute(miss.delete().where(miss.c.noted_at < now - _MISSES_KEPT))
    row = {"run": serial, "node": node, "due_at": due_at, "noted_at": now, "message": message}
    connection.execute(miss.insert(), row)


def missed(
    connection: Connection, now: float, of_runs: ColumnElement[bool], limit: int
) -> tuple[Sequence[Row[Any]], int]:
    """Return the last day's newest misses, each with its run's ``id`` and ``workflow``, and their number."""
    query = select(miss, run.c.id, run.c.workflow).join(run, run.c.serial == miss.c.run)
    query = query.where(miss.c.noted_at >= now - _MISSES_KEPT, of_runs)
    total = count_rows(connection, query.subquery())
    return connection.execute(query.order_by(miss.c.noted_at.desc()).limit(limit)).all(), total
