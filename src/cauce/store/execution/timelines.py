"""A run's tasks and attempts in brief. Of a task with very many copies, it reads only some."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, String, cast, func, select

from cauce.model.states import State
from cauce.store.execution import history
from cauce.store.tables import attempt, task

MOST_COPIES = 1_000

_STANDING_OUT = (State.RUNNING, State.FAILED)
_task = task.c["node", "idx", "part_key", "state"]
_label = task.c.node + "[" + func.coalesce(task.c.part_key, cast(task.c.idx, String)) + "]"


class Wanted(NamedTuple):
    """Which copies to list, where not all are: those whose label has ``text`` and that are in ``state``."""

    text: str = ""
    state: State | None = None
    label: str = ""
    """Of one to list in any case."""


class Listing(NamedTuple):
    rows: list[Any]
    """A task's node, index, key and state, then an attempt's number, state, start and end, if it has one."""
    unlisted: Counter[str] | None
    """By state, the copies that have the text and were left out. None if no task has too many."""


def read(connection: Connection, serial: int, wanted: Wanted) -> Listing:
    own = task.c.run == serial
    crowded = connection.scalars(select(task.c.node).where(own, task.c.idx == MOST_COPIES)).all()
    rows = list(_with_attempts(connection, own, task.c.node.not_in(crowded)))
    unlisted: Counter[str] = Counter()
    chosen = history.named(connection, serial, wanted.label) if crowded and wanted.label.endswith("]") else []
    for node in crowded:
        of_node = own & (task.c.node == node)
        matching = of_node & _label.icontains(wanted.text, autoescape=True) if wanted.text else of_node
        counts = select(task.c.state, func.count()).where(matching).group_by(task.c.state)
        unlisted.update(dict(connection.execute(counts).all()))
        indexes = {one.index for one in chosen if one.node == node and one.label == wanted.label}
        for way in (
            matching & (task.c.state == wanted.state) if wanted.state else matching,
            of_node & task.c.state.in_(_STANDING_OUT),
        ):
            indexes.update(
                connection.scalars(select(task.c.idx).where(way).order_by(task.c.idx).limit(MOST_COPIES))
            )
        rows += _with_attempts(connection, of_node, task.c.idx.in_(indexes))
        unlisted.subtract(dict(connection.execute(counts.where(task.c.idx.in_(indexes))).all()))
    return Listing(rows, +unlisted if crowded else None)


def _with_attempts(connection: Connection, *conditions: ColumnElement[bool]) -> Sequence[Any]:
    same_task = (
        (attempt.c.run == task.c.run) & (attempt.c.node == task.c.node) & (attempt.c.idx == task.c.idx)
    )
    query = select(*_task, *attempt.c["number", "state", "started_at", "ended_at"])
    query = query.outerjoin_from(task, attempt, same_task).where(*conditions)
    return connection.execute(query.order_by(task.c.node, task.c.idx, attempt.c.number)).all()
