"""Questions about many workflows or runs at once. Each is one query on an index."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import msgpack
from sqlalchemy import ColumnElement, Connection, case, func, select

from cauce.model.errors import ErrorInfo
from cauce.model.runs import task_label
from cauce.model.states import ACTIVE, State
from cauce.store.tables import attempt, run, task, workflow

_other = run.alias()
_newest_first = select(_other).where(_other.c.workflow == workflow.c.id).order_by(_other.c.serial.desc())


class Cause(NamedTuple):
    label: str
    error: ErrorInfo


class LastFailure(NamedTuple):
    serial: int
    recovered: bool
    """A run of its workflow has succeeded since."""


def last_in(connection: Connection, states: Iterable[State]) -> set[str]:
    """Return the workflows whose newest run is in one of these states."""
    last = _newest_first.with_only_columns(_other.c.state).limit(1).scalar_subquery()
    return set(connection.scalars(select(workflow.c.id).where(last.in_(states))))


def recent_runs(connection: Connection, ids: Iterable[str], count: int) -> dict[str, list[Any]]:
    """Return each workflow's newest runs, oldest first."""
    oldest = _newest_first.with_only_columns(_other.c.serial).limit(1).offset(count - 1).correlate(workflow)
    is_recent = (run.c.workflow == workflow.c.id) & (
        run.c.serial >= func.coalesce(oldest.scalar_subquery(), 0)
    )
    query = select(workflow.c.id.label("workflow"), run.c.id, run.c.state, run.c.started_at)
    # An outer join makes the workflows the outer loop. Otherwise all of their runs would be read.
    query = (
        query.outerjoin_from(workflow, run, is_recent).where(workflow.c.id.in_(ids)).order_by(run.c.serial)
    )
    found: dict[str, list[Any]] = defaultdict(list)
    for row in connection.execute(query):
        found[row.workflow] += [row] if row.id else []
    return found


def last_failures(
    connection: Connection, since: float, *conditions: ColumnElement[bool]
) -> list[LastFailure]:
    """Return the last failure of each workflow that failed lately, or that has not succeeded since."""
    names = select(run.c.workflow).where(run.c.state == State.FAILED, *conditions).distinct().subquery()

    def last(state: State, column: ColumnElement[Any]) -> ColumnElement[Any]:
        ended = select(column).where(_other.c.workflow == names.c.workflow, _other.c.state == state)
        return ended.order_by(_other.c.ended_at.desc()).limit(1).scalar_subquery()

    failed_at = last(State.FAILED, _other.c.ended_at).label("failed_at")
    succeeded_at = func.coalesce(last(State.SUCCESS, _other.c.ended_at), 0)
    query = select(last(State.FAILED, _other.c.serial), failed_at, succeeded_at, workflow.c.present)
    query = query.select_from(names.outerjoin(workflow, workflow.c.id == names.c.workflow))
    found = [
        LastFailure(serial, succeeded > failed)
        for serial, failed, succeeded, present in connection.execute(query.order_by(failed_at.desc()))
        if failed > since or (present and failed > succeeded)
    ]
    return sorted(found, key=lambda one: one.recovered)


def causes(connection: Connection, serials: Iterable[int]) -> dict[int, Cause]:
    """Return, for each run that has one, the error of its task that was the first to fail for good."""
    is_last = (attempt.c.run == task.c.run) & (attempt.c.node == task.c.node) & (attempt.c.idx == task.c.idx)
    place = func.row_number().over(partition_by=task.c.run, order_by=attempt.c.ended_at).label("place")
    failed = (
        select(task.c.run, task.c.node, task.c.idx, task.c.part_key, attempt.c.error, place)
        .join(attempt, is_last & (attempt.c.number == task.c.attempts))
        .where(task.c.run.in_(serials), task.c.state == State.FAILED, task.c.attempts > task.c.spent)
        .where(attempt.c.error.is_not(None))
        .subquery()
    )
    return {
        serial: Cause(task_label(node, index, key), msgpack.decode(error, type=ErrorInfo))
        for serial, node, index, key, error, _ in connection.execute(
            select(failed).where(failed.c.place == 1)
        )
    }


def progress(connection: Connection, serials: Iterable[int]) -> dict[int, tuple[int, int]]:
    """Return how many of each run's tasks have ended, and how many it has so far."""
    ended = func.count(case((task.c.state.not_in(ACTIVE), 1)))
    query = select(task.c.run, ended, func.count()).where(task.c.run.in_(serials)).group_by(task.c.run)
    return {serial: (done, total) for serial, done, total in connection.execute(query)}
