"""Deadlines that have yet to pass."""

from collections.abc import Iterable

from msgspec import msgpack
from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from cauce.model.runs import RunInfo, within_calendar
from cauce.model.spec import Deadline
from cauce.model.states import State
from cauce.store import runs
from cauce.store.runs import StoredRun
from cauce.store.tables import deadline, run, task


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
