"""Counts the tasks of runs by state, so that a node with thousands of copies is a few rows."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from cauce.model.runs import task_label
from cauce.store.tables import task


class Tally(NamedTuple):
    """The tasks of one run that are in one state, and the span that they cover."""

    run: int
    node: str
    state: str
    tasks: int
    label: str
    """Of one of them."""
    started_at: float | None
    ended_at: float | None


_SPAN = (func.min(task.c.started_at), func.max(task.c.ended_at))


def by_node(
    connection: Connection, runs: Collection[int], nodes: Collection[str] | None = None
) -> Iterator[Tally]:
    address = (task.c.run, task.c.node, task.c.state)
    query = select(*address, func.count(), func.min(task.c.idx), func.min(task.c.part_key), *_SPAN)
    query = query.where(task.c.run.in_(runs), *([] if nodes is None else [task.c.node.in_(nodes)]))
    for run, node, state, count, index, key, start, end in connection.execute(query.group_by(*address)).all():
        yield Tally(run, node, state, count, task_label(node, index, key), start, end)


def together(connection: Connection, runs: Collection[int], nodes: Collection[str], name: str) -> list[Tally]:
    """Count several nodes as one, called ``name``."""
    query = select(task.c.run, task.c.state, func.count(), func.min(task.c.node), *_SPAN)
    query = query.where(task.c.run.in_(runs), task.c.node.in_(nodes)).group_by(task.c.run, task.c.state)
    return [Tally._make((run, name, *rest)) for run, *rest in connection.execute(query)]
