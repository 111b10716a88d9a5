"""Finds the runs that user code asks for."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, func

from cauce.model.errors import ErrorInfo
from cauce.model.problems import Refusal
from cauce.model.runs import FoundRun, RunMoment, RunQuery
from cauce.model.states import State
from cauce.scheduler.graphs import graph_of
from cauce.store import tables
from cauce.store.catalog import workflows
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.sealing import Sealer

_MOST_AT_ONCE = 30_000

_run = tables.run.c
_MOMENTS: dict[RunMoment, ColumnElement[Any]] = {
    "created": _run.created_at,
    "started": _run.started_at,
    "ended": _run.ended_at,
    "updated": func.coalesce(_run.ended_at, _run.started_at),
}


def search(connection: Connection, sealer: Sealer, query: RunQuery) -> list[FoundRun] | None:
    """Return None if it names one workflow, and there is no such."""
    by = [_run.logical_date] if query.by_date else [_MOMENTS[query.order]] if query.order else []
    order = [column if query.oldest_first else column.desc() for column in (*by, _run.serial)]
    found = runs.search(
        connection, *_conditions(query), order=order, limit=query.limit, offset=query.offset or None
    )
    if isinstance(id := query.workflow, str) and not (
        found or workflows.listed(connection, id) or runs.recent(connection, id, 1)
    ):
        return None
    return [
        FoundRun(
            one.unsealed(sealer) if query.with_config else one.record,
            runs.tasks(connection, one.serial) if query.with_tasks else [],
            one.serial,
            one.created_at,
            graph_of(connection, one.version).spec.run_tags if query.with_config else {},
            _errors(connection, one) if query.with_errors else {},
        )
        for one in found
    ]


def _conditions(query: RunQuery) -> Iterator[ColumnElement[bool]]:
    for column, allowed, what in (
        (_run.workflow, query.workflows, "workflows"),
        (_run.logical_date, query.logical_dates, "dates"),
        (_run.id, query.ids, "ids"),
        (_run.state, query.states, "states"),
    ):
        if len(allowed or ()) > _MOST_AT_ONCE:
            raise Refusal(f"Runs can be looked up by at most {_MOST_AT_ONCE:,} {what} at once.")
        if allowed is not None:
            yield column.in_(allowed)
    if query.name is not None:
        yield _run.name == query.name
    if query.earliest:
        yield _run.logical_date >= query.earliest
    if query.latest:
        yield _run.logical_date <= query.latest
    if query.past is not None:
        yield _run.serial > query.past if query.oldest_first else _run.serial < query.past
    for span in query.spans:
        if span.of == "started":
            yield _run.state.not_in((State.WAITING, State.QUEUED))
        if span.after is not None:
            yield _MOMENTS[span.of] > span.after
        if span.before is not None:
            yield _MOMENTS[span.of] < span.before


def _errors(connection: Connection, run: StoredRun) -> dict[str, ErrorInfo]:
    failed = runs.tasks(connection, run.serial, tables.task.c.state == State.FAILED)
    errors = (
        {(id.node, id.index, id.number): error for id, error in runs.errors(connection, run).items()}
        if failed
        else {}
    )
    return {
        task.label: errors.get((task.node, task.index, task.attempts), ErrorInfo("It was marked as failed."))
        for task in sorted(failed, key=lambda task: task.ended_at or 0)
    }
