"""Reads a part of a run, and leaves the rest of it in the store."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, func, select

from cauce.model.runs import TaskRecord
from cauce.store.execution import runs
from cauce.store.queries import count_rows
from cauce.store.tables import task

_MOST_INDEXES = 1_000


def named(connection: Connection, serial: int, *names: str) -> list[TaskRecord]:
    """Return the copies of the nodes with these ids, and those with these labels."""
    found = runs.tasks(connection, serial, task.c.node.in_(names))
    for node, keys in _as_labels(names).items():
        indexes = [int(key) for key in keys if key.isascii() and key.isdigit() and len(key) < 10]
        copies = runs.tasks(connection, serial, task.c.node == node, task.c.idx.in_(indexes))
        # Finding a key takes a look at every copy.
        if not copies or copies[0].key is not None:
            copies = runs.tasks(connection, serial, task.c.node == node, task.c.part_key.in_(keys))
        found += (one for one in copies if one.label in names)
    return found


def around(connection: Connection, serial: int, names: Collection[str]) -> list[TaskRecord]:
    """Return the named tasks, with enough of the others to tell what they wait for.

    That is one copy of each node in each of its states, and the copies that share an index with any of these.
    """
    samples = select(func.min(task.c.idx)).where(task.c.run == serial).group_by(task.c.node, task.c.state)
    indexes = {*connection.scalars(samples), *(one.index for one in named(connection, serial, *names))}
    few = [task.c.idx.in_(indexes)] if len(indexes) <= _MOST_INDEXES else []
    return runs.tasks(connection, serial, *few)


def _as_labels(names: Collection[str]) -> dict[str, list[str]]:
    """Return each node and key that these could stand for. An id may hold brackets too."""
    keys = defaultdict(list)
    for name in names:
        for at, letter in enumerate(name[:251]):
            if letter == "[" and name.endswith("]"):
                keys[name[:at]].append(name[at + 1 : -1])
    return keys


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
