"""A run's tasks: all of them in brief, and one of them in full."""

import time
from collections import defaultdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from msgspec import defstruct, msgpack, to_builtins
from typing_extensions import TypedDict

from cauce.model.errors import ErrorInfo
from cauce.model.messages import Code
from cauce.model.problems import Refusal
from cauce.model.runs import task_label
from cauce.model.states import State
from cauce.model.values import Preview
from cauce.scheduler.graphs import graph_of_run
from cauce.server.objects.common import Page, Time, iso
from cauce.server.objects.differences import shown_lines
from cauce.server.objects.runs import (
    RunSummary,
    TaskError,
    TaskSummary,
    error_object,
    run_summary,
    task_summary,
)
from cauce.server.routes.common import Store, Window, unchecked
from cauce.server.routes.history import tasks_named
from cauce.server.security.access import OF_RUN, VIEWER
from cauce.store import tables
from cauce.store.catalog import versions
from cauce.store.execution import history, runs, timelines

router = APIRouter(prefix="/api/runs", tags=["runs"])

_AROUND = 2

_Text = Annotated[str, Query(max_length=1000)]


class TimelineBar(TypedDict):
    """An attempt. Its times are seconds since 1970."""

    number: int
    state: State
    start: float
    end: float | None


class TimelineRow(TypedDict):
    label: str
    state: State
    attempts: list[TimelineBar]


# Thousands of dictionaries would set off the garbage collector, which costs more than the rest.
_Bar = defstruct("_Bar", list(TimelineBar.__annotations__), gc=False)
_Row = defstruct("_Row", list(TimelineRow.__annotations__), gc=False)


class Timeline(TypedDict):
    """A run that is `stopping` will end in that state. `now` is the server's clock.

    `unlisted` counts the copies that have the `text` and are left out. It is null if no task has so many.
    """

    run: RunSummary
    version: str
    stopping: State | None
    now: float
    tasks: list[TimelineRow]
    unlisted: dict[State, int] | None


class Excerpt(TypedDict):
    first_line: int
    lines: list[str]


class AttemptError(TaskError):
    """It has an `excerpt` if the run's version of the code still has that line there."""

    trace: str
    excerpt: Excerpt | None


class AttemptDetail(TypedDict):
    """`file` is its log."""

    number: int
    state: State
    started_at: Time
    ended_at: Time | None
    error: AttemptError | None
    file: str


class TaskDetail(TaskSummary):
    attempts: list[AttemptDetail]


class TablePreview(TypedDict):
    """The first rows and columns of a DataFrame, as text. `shape` counts all of them."""

    shape: list[int]
    columns: list[str]
    types: list[str]
    rows: list[list[str | None]]
    index: list[str] | None


class TaskValue(TypedDict):
    """One of `json`, `text` (the start of a repr) and `table` shows it, if any can. `size` is in bytes."""

    label: str
    name: str
    part: str
    type: str
    size: int
    json: str | None
    text: str | None
    table: TablePreview | None


@router.get("/{id}/timeline", response_model=Timeline, openapi_extra=VIEWER | OF_RUN)
def show_timeline(
    database: Store, id: str, text: _Text = "", state: State | None = None, task: _Text = ""
) -> Response:
    """Every task with its attempts, in the workflow's order.

    Of a task with over 1,000 copies, it has the first 1,000 whose label holds `text` and that are in `state`,
    the first 1,000 that are running or have failed, and the one whose label is `task`.
    """
    copies: dict[str, list[Any]] = defaultdict(list)
    with database.read() as connection:
        stored = runs.find(connection, id)
        nodes = graph_of_run(connection, stored).links
        rows, unlisted = timelines.read(connection, stored.serial, timelines.Wanted(text, state, task))
    last = None
    for node, index, key, reached, *span in rows:
        if last != (node, index):
            last = node, index
            copies[node].append(_Row(task_label(node, index, key), reached, ()))
        if span[0] is not None:
            copies[node][-1].attempts += (_Bar(*span),)
    # A queued run's tasks are stored when it starts.
    for node in nodes.keys() - copies.keys() if stored.record.state is State.QUEUED else ():
        copies[node].append(_Row(node, State.WAITING, ()))
    tasks = [row for node in nodes for row in copies.pop(node, ())]
    tasks += (row for rows in copies.values() for row in rows)
    about = {"run": run_summary(stored), "version": stored.version, "stopping": stored.record.stopping}
    return unchecked(about | {"now": time.time(), "tasks": tasks, "unlisted": unlisted})


@router.get("/{id}/attempts", openapi_extra=VIEWER | OF_RUN)
def show_attempts(database: Store, id: str, task: str) -> TaskDetail:
    """`task` is a label, such as `load[3]`."""
    assert database.home is not None
    with database.read() as connection:
        stored = runs.find(connection, id)
        found = tasks_named(connection, stored, task)
        if len(found) > 1:
            raise Refusal(f"{task} has {len(found)} copies. Name one, such as {found[0].label}.")
        attempts = runs.attempts(connection, stored, history.of_tasks(tables.attempt, found))
        code = versions.code_of(connection, stored.version) if any(one.error for one in attempts) else None
    return {
        **task_summary(found[0]),
        "attempts": [
            {
                "number": one.id.number,
                "state": one.state,
                "started_at": iso(one.started_at),
                "ended_at": iso(one.ended_at),
                "error": _error(one.error, code) if one.error and code else None,
                "file": database.home.log(one.id).name,
            }
            for one in attempts
        ],
    }


@router.get("/{id}/values", openapi_extra=VIEWER | OF_RUN)
def list_values(database: Store, window: Window, id: str, task: str) -> Page[TaskValue]:
    """What the latest attempt stored. `task` is an id, or a label such as `load[3]`."""
    value = tables.value
    with database.read() as connection:
        stored = runs.find(connection, id)
        chosen = history.of_tasks(value, tasks_named(connection, stored, task))
        conditions, order = [value.c.run == stored.serial, chosen], [value.c.idx, value.c.serial]
        rows, total = history.page(connection, value, conditions, order, window.limit, window.offset)
    items: list[TaskValue] = [
        {
            "label": task_label(row.node, row.idx, row.part_key),
            "name": row.name,
            "part": row.part,
            "type": row.type,
            "size": preview.size,
            "json": row.shown,
            "text": preview.text,
            "table": {"index": None} | to_builtins(preview.table) if preview.table else None,
        }
        for row in rows
        for preview in [
            msgpack.decode(row.preview, type=Preview) if row.preview else Preview(len(row.data or b""))
        ]
    ]
    return {"items": items, "total": total}


def _error(error: ErrorInfo, code: Code) -> AttemptError:
    return {**error_object(error), "trace": error.trace, "excerpt": _excerpt(error, code)}


def _excerpt(error: ErrorInfo, code: Code) -> Excerpt | None:
    if error.place is None or not (number := error.place.line):
        return None
    first = max(1, number - _AROUND)
    lines = shown_lines(code, error.place.file)[first - 1 : number + _AROUND]
    # A rerun takes newer code, in which the line may be another.
    if len(lines) <= number - first or lines[number - first].strip() != error.code:
        return None
    return {"first_line": first, "lines": lines}
