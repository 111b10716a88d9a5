"""Reads a part of a run, at a cost that does not grow with the rest of it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, bindparam, or_, select

from cauce.model.runs import TaskRecord
from cauce.store import runs
from cauce.store.prepared import Prepared
from cauce.store.queries import count_rows
from cauce.store.tables import attempt, task

_states = Prepared(
    select(task.c.node, task.c.idx, task.c.part_key, task.c.state)
    .where(task.c.run == bindparam("run"))
    .order_by(task.c.node, task.c.idx)
)
_spans = Prepared(
    select(*attempt.c["node", "idx", "number", "state", "started_at", "ended_at"])
    .where(attempt.c.run == bindparam("run"))
    .order_by(attempt.c.node, attempt.c.idx, attempt.c.number)
)


def states(connection: Connection, serial: int) -> Sequence[tuple[str, int, str | None, str]]:
    """Return each task's node, index, key and state."""
    return _states.all(connection, {"run": serial})


def spans(connection: Connection, serial: int) -> Sequence[tuple[str, int, int, str, float, float | None]]:
    """Return each attempt's node, index, number, state, start and end."""
    return _spans.all(connection, {"run": serial})


def named(connection: Connection, serial: int, name: str) -> list[TaskRecord]:
    """Return the copies of the node with this id, or the one with this label."""
    ways = [task.c.node == name]
    # An id may hold brackets too.
    for at in [at for at, letter in enumerate(name[:251]) if letter == "[" and name.endswith("]")]:
        key = name[at + 1 : -1]
        same = task.c.part_key == key
        if key.isascii() and key.isdigit() and len(key) < 10:
            same |= task.c.idx == int(key)
        ways.append((task.c.node == name[:at]) & same)
    found = runs.tasks(connection, serial, or_(*ways))
    return [one for one in found if name in (one.node, one.label)]


def of_tasks(table: Table, chosen: Sequence[TaskRecord]) -> ColumnElement[bool]:
    """Narrow a table to what ``named`` has found."""
    same = table.c.node == chosen[0].node
    return same & (table.c.idx == chosen[0].index) if len(chosen) == 1 else same


def page(
    connection: Connection,
    table: Table,
    conditions: Sequence[ColumnElement[bool]],
    order: Sequence[ColumnElement[Any]],
    limit: int,
    offset: int,
) -> tuple[Sequence[Row[Any]], int]:
    """Return some of a table's rows, each with its task's ``part_key``, and how many there are."""
    same_task = (task.c[column] == table.c[column] for column in ("run", "node", "idx"))
    key = select(task.c.part_key).where(*same_task).scalar_subquery().label("part_key")
    query: Select[Any] = select(table, key).where(*conditions).order_by(*order).limit(limit).offset(offset)
    total = count_rows(connection, table, *conditions)
    return connection.execute(query).all(), total
