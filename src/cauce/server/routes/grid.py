"""The states of a workflow's tasks across its runs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from typing_extensions import TypedDict

from cauce.model.states import State
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.runs import RunSummary, run_summary
from cauce.server.routes.common import LARGEST, Store, unchecked
from cauce.server.security.access import OF_WORKFLOW, VIEWER
from cauce.store import tables
from cauce.store.catalog import versions, workflows
from cauce.store.execution import runs, tallies
from cauce.store.execution.runs import StoredRun
from cauce.store.queries import count_rows

router = APIRouter(prefix="/api/workflows", tags=["workflows"], dependencies=[AFTER_FIRST_LOAD])

_Names = Annotated[list[str], Query(max_length=200, default_factory=list)]


class GridCell(TypedDict):
    """A task with its copies, or a group, in one run. `labels` names one of those in each state."""

    counts: dict[State, int]
    labels: dict[State, str]
    seconds: float | None


class GridColumn(RunSummary):
    version: str
    tasks: dict[str, GridCell]
    groups: dict[str, GridCell]


class Grid(TypedDict):
    items: list[GridColumn]
    total: int


@router.get("/{id}/grid", response_model=Grid, openapi_extra=VIEWER | OF_WORKFLOW)
def show_grid(
    database: Store,
    id: str,
    task: _Names,
    group: _Names,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
) -> Response:
    """Its runs, latest logical date first, each with a cell for every `task` and `group` that is named."""
    run = tables.run.c
    with database.read() as connection:
        version, own = workflows.find(connection, id).version, run.workflow == id
        order = (run.logical_date.desc(), run.serial.desc())
        found = runs.search(connection, own, order=order, limit=limit, offset=offset)
        total = count_rows(connection, tables.run, own)
        serials = [one.serial for one in found]
        members = versions.spec_of(connection, version).members() if group else {}
        of_tasks = _cells(tallies.by_node(connection, serials, task))
        of_groups = _cells(
            tally
            for name in members.keys() & group
            for tally in tallies.together(connection, serials, members[name], name)
        )
    items = [_column(one, of_tasks[one.serial], of_groups[one.serial]) for one in found]
    return unchecked({"items": items, "total": total})


@router.get("/{id}/states", response_model=GridColumn | None, openapi_extra=VIEWER | OF_WORKFLOW)
def show_states(database: Store, id: str, run: str | None = None) -> Response:
    """One `run`, or else the newest, with a cell for every task. Null if it has never run."""
    with database.read() as connection:
        workflows.find(connection, id)
        own = tables.run.c.workflow == id
        found = runs.recent(connection, id, 1) if run is None else [runs.find(connection, run, own)]
        cells = _cells(tallies.by_node(connection, [one.serial for one in found]))
    column = _column(found[0], cells[found[0].serial], {}) if found else None
    return unchecked(column)


def _column(run: StoredRun, tasks: dict[str, GridCell], groups: dict[str, GridCell]) -> GridColumn:
    return {**run_summary(run), "version": run.version, "tasks": tasks, "groups": groups}


def _cells(counted: Iterable[tallies.Tally]) -> dict[int, dict[str, GridCell]]:
    cells: dict[int, dict[str, Any]] = defaultdict(dict)
    spans: dict[tuple[int, str], tuple[float, float]] = {}
    for run, node, state, count, label, start, end in counted:
        cell = cells[run].setdefault(node, {"counts": {}, "labels": {}, "seconds": None})
        cell["counts"][state], cell["labels"][state] = count, label
        if start is not None and end is not None:
            first, last = spans.get((run, node), (start, end))
            first, last = spans[run, node] = min(first, start), max(last, end)
            cell["seconds"] = round(last - first, 4)
    return cells
