"""Runs, and the edits that can be made to them."""

import time
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from sqlalchemy import ColumnElement, Connection, select
from typing_extensions import TypedDict

from cauce.model.runs import TaskRecord
from cauce.model.states import ACTIVE, State
from cauce.scheduler import edits
from cauce.scheduler.graphs import graph_of
from cauce.server.objects.common import Page
from cauce.server.objects.runs import (
    ListedRun,
    Run,
    RunSummary,
    TaskSummary,
    listed_runs,
    run_object,
    run_summary,
    task_summary,
)
from cauce.server.routes.common import LARGEST, Body, Moment, Store, Window
from cauce.server.security.access import FILTERED, OF_RUN, OPERATOR, VIEWER, Caller
from cauce.store import tables
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.queries import count_rows

router = APIRouter(prefix="/api/runs", tags=["runs"])


class Edit(Body):
    dry_run: bool = False


class Selection(Edit):
    """`tasks` holds ids, labels such as `load[3]`, or groups. Without it, all are chosen."""

    tasks: list[str] | None = None
    upstream: bool = False
    downstream: bool = False
    only_failed: bool = False
    only_running: bool = False

    def chosen(self) -> edits.Selection:
        return edits.Selection(**{field.name: getattr(self, field.name) for field in fields(edits.Selection)})


class Marking(Selection):
    state: Literal["success", "failed", "skipped"]


class Dependent(TypedDict):
    workflow: str
    task: str


class Edited(TypedDict):
    """`touched` has each task as it was before, and `run` is as it is now.

    `dependents` are the tasks of other workflows that wait for those. The edit leaves them as they are.
    """

    dry_run: bool
    touched: list[TaskSummary]
    dependents: list[Dependent]
    run: RunSummary


@router.get("", openapi_extra=VIEWER | FILTERED)
def list_runs(
    database: Store,
    caller: Caller,
    window: Window,
    workflow: str | None = None,
    state: Annotated[list[State] | None, Query()] = None,
    trigger: Annotated[list[str] | None, Query()] = None,
    name: str | None = None,
    backfill: Annotated[int | None, Query(ge=0, le=LARGEST)] = None,
    since: Moment | None = None,
    until: Moment | None = None,
    text: Annotated[str, Query(max_length=250)] = "",
) -> Page[ListedRun]:
    """Newest first. `since` and `until` are logical dates, both included.

    `text` has words that the workflow's id must hold.
    """
    run = tables.run.c
    filters: tuple[tuple[Callable[[Any], ColumnElement[bool]], object], ...] = (
        (run.workflow.__eq__, workflow),
        # Naming every state leads a search of many workflows to the one index that has all of the filters.
        (run.state.in_, state or (list(State) if text or caller.limited else None)),
        (run.trigger.in_, trigger),
        (run.name.__eq__, name),
        (run.backfill.__eq__, backfill),
        (run.logical_date.__ge__, since),
        (run.logical_date.__le__, until),
    )
    conditions = [condition(given) for condition, given in filters if given is not None]
    conditions.append(caller.sees(run.workflow))
    if text.strip():
        # Every workflow has a version. Matching those leaves the runs' index of use.
        known = tables.version.c.workflow
        words = (known.icontains(word, autoescape=True) for word in text.split())
        conditions.append(run.workflow.in_(select(known).where(*words)))
    with database.read() as connection:
        found = runs.search(connection, *conditions, limit=window.limit, offset=window.offset)
        total = count_rows(connection, tables.run, *conditions)
        return {"items": listed_runs(connection, found), "total": total}


@router.get("/{id}", openapi_extra=VIEWER | OF_RUN)
def show_run(database: Store, id: str) -> Run:
    """Here and below, the start of a run's id is enough."""
    with database.read() as connection:
        return run_object(connection, runs.find(connection, id))


@router.post("/{id}/cancel", openapi_extra=OPERATOR | OF_RUN)
def cancel_run(database: Store, id: str, edit: Edit = Edit()) -> Edited:
    """Teardowns still run. Asked again, it stops them too."""

    def cancel(connection: Connection, stored: StoredRun, now: float, dry_run: bool) -> list[TaskRecord]:
        unfinished = runs.tasks(connection, stored.serial, tables.task.c.state.in_(ACTIVE))
        # A run that has ended is refused before anything is written.
        if not dry_run or stored.record.state not in ACTIVE:
            edits.cancel(connection, stored, now)
        return unfinished

    return _apply(database, id, edit, cancel)


@router.post("/{id}/retry", openapi_extra=OPERATOR | OF_RUN)
def retry_run(database: Store, id: str, edit: Edit = Edit()) -> Edited:
    """Run again what failed and all that follows from it, with the newest code."""
    return _apply(database, id, edit, edits.retry)


@router.post("/{id}/clear", openapi_extra=OPERATOR | OF_RUN)
def clear_tasks(database: Store, id: str, selection: Selection) -> Edited:
    """Run the chosen tasks again, with the newest code."""
    return _apply(database, id, selection, partial(edits.clear, selection=selection.chosen()))


@router.post("/{id}/mark", openapi_extra=OPERATOR | OF_RUN)
def mark_tasks(database: Store, id: str, marking: Marking) -> Edited:
    """Give the chosen tasks a final state. What their failure held up then runs."""
    mark = partial(edits.mark, selection=marking.chosen(), state=State(marking.state))
    return _apply(database, id, marking, mark)


def _apply(database: Database, id: str, edit: Edit, change: Callable[..., list[TaskRecord]]) -> Edited:
    with database.read() if edit.dry_run else database.write() as connection:
        touched = change(connection, runs.find(connection, id), now=time.time(), dry_run=edit.dry_run)
        stored, names = runs.find(connection, id), {task.node for task in touched}
        nodes = graph_of(connection, stored.version).spec.nodes
    dependents = [node.dependent for node in nodes if node.dependent and node.id in names]
    return {
        "dry_run": edit.dry_run,
        "touched": list(map(task_summary, touched)),
        "dependents": [{"workflow": workflow, "task": task} for workflow, task in dependents],
        "run": run_summary(stored),
    }
