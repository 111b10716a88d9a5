"""Lineage on its way: steps that are yet to become events, and events that a collector is owed."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import msgpack
from sqlalchemy import Connection, Table, bindparam, select

from cauce.model.changes import Changes
from cauce.model.data import Data
from cauce.model.errors import ErrorInfo
from cauce.model.outbox import Step, Tracing
from cauce.model.states import ACTIVE, State
from cauce.store.coordination import notices
from cauce.store.prepared import Prepared
from cauce.store.queries import count_rows
from cauce.store.tables import carried, delivery, outbox

Task = tuple[int, str, int]
"""A run's serial, a node and an index."""

BETWEEN_RINGS = 0.5
"""A ring costs more than the row. So whoever has heard one must keep looking for a while."""

_insert = Prepared(outbox.insert().inline(), ["run", "version", "at", "tracing", "steps"])
_KEY = ("run", "node", "idx")
_of_task = [carried.c[name] == bindparam(name) for name in _KEY]
_carried = Prepared(select(carried.c.body).where(*_of_task))
_steps = msgpack.Decoder(list[Step])


@dataclass(frozen=True)
class Entry:
    serial: int
    run: int
    version: str
    at: float
    tracing: bytes
    steps: bytes

    def unpacked_tracing(self) -> Tracing:
        return msgpack.decode(self.tracing, type=Tracing)

    def unpacked_steps(self) -> list[Step]:
        return _steps.decode(self.steps)


@dataclass(frozen=True)
class Owed:
    serial: int
    at: float
    event: bytes


class Deliveries(Data, frozen=True):
    """How sending has gone, for those who ask from another process."""

    trouble: str | None = None
    rejected: int = 0
    last_rejection: str | None = None


@dataclass(frozen=True)
class Backlog:
    count: int
    oldest: float | None


def steps_in(changes: Changes) -> list[Step]:
    steps = [
        Step(outcome.state, at, outcome.error, which.node, which.index, which.number, footprint)
        for which, outcome, at in changes.ended
        if (footprint := changes.footprints.get(which)) or outcome.state is not State.WAITING
    ]
    steps += (
        Step(State.RUNNING, begun.started_at, None, begun.id.node, begun.id.index, begun.id.number)
        for begun in changes.started
        if not begun.id.round
    )
    if (run := changes.run) and run.state not in ACTIVE:
        assert run.ended_at is not None
        steps.append(Step(run.state, run.ended_at, ErrorInfo(run.reason) if run.reason else None))
    return steps


def put(connection: Connection, run: int, version: str, tracing: bytes, steps: list[Step]) -> None:
    """This comes between each task and the next, so it is one row, in a table with no index."""
    if steps:
        row = {"run": run, "version": version, "at": steps[0].at, "tracing": tracing}
        _insert.each(connection, [row | {"steps": msgpack.encode(steps)}])
        if (now := time.monotonic()) >= connection.info.get("relay's next ring", 0):
            connection.info["relay's next ring"] = now + BETWEEN_RINGS
            notices.ring_after_commit(connection, notices.RELAY)


def oldest(connection: Connection, limit: int) -> list[Entry]:
    return [Entry(*row) for row in connection.execute(select(outbox).order_by(outbox.c.serial).limit(limit))]


def newest_at(connection: Connection) -> float:
    return connection.scalar(select(outbox.c.at).order_by(outbox.c.serial.desc()).limit(1)) or 0.0


def remove(connection: Connection, table: Table, serials: Sequence[int]) -> None:
    connection.execute(table.delete().where(table.c.serial.in_(serials)))


def backlog(connection: Connection, table: Table) -> Backlog:
    first = select(table.c.at).order_by(table.c.serial).limit(1)
    return Backlog(count_rows(connection, table), connection.scalar(first))


def is_empty(connection: Connection, table: Table) -> bool:
    return connection.scalar(select(table.c.serial).limit(1)) is None


def owe(connection: Connection, events: Sequence[tuple[float, bytes]]) -> None:
    if events:
        connection.execute(delivery.insert(), [{"at": at, "event": event} for at, event in events])


def owed(connection: Connection, limit: int) -> list[Owed]:
    return [
        Owed(*row) for row in connection.execute(select(delivery).order_by(delivery.c.serial).limit(limit))
    ]


def carried_by(connection: Connection, task: Task) -> bytes | None:
    rows = _carried.all(connection, dict(zip(_KEY, task, strict=True)))
    return rows[0][0] if rows else None


def carry(connection: Connection, bodies: Mapping[Task, bytes | None]) -> None:
    rows = [dict(zip(_KEY, task, strict=True), body=body) for task, body in bodies.items()]
    if rows:
        connection.execute(carried.delete().where(*_of_task), rows)
    if rows := [row for row in rows if row["body"]]:
        connection.execute(carried.insert(), rows)
