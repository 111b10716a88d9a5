"""The OpenLineage events that the graph was made from."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Response
from sqlalchemy import ColumnElement, select
from typing_extensions import TypedDict

from cauce.model.problems import NotFound
from cauce.server.lineage import objects
from cauce.server.lineage.asking import Words, find, seen_by
from cauce.server.lineage.objects import DatasetName, JobName, JobRun
from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import Moment, Store, Window, unchecked
from cauce.server.security.access import FILTERED, VIEWER, Caller
from cauce.store.lineage import bodies, catalogue, history, tables

router = APIRouter(prefix="/api/lineage/events", tags=["lineage"])

EventType = Literal["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER", "JOB", "DATASET"]

_event = tables.event.c


class LineageEvent(TypedDict):
    """`type` is JOB or DATASET for an event without a run. Only the latter has a `dataset`."""

    id: int
    at: Time
    type: EventType
    job: JobName | None
    run: JobRun | None
    dataset: DatasetName | None
    inputs: int
    outputs: int
    producer: str | None


@router.get("", openapi_extra=VIEWER | FILTERED)
def list_lineage_events(
    database: Store,
    caller: Caller,
    window: Window,
    type: EventType | None = None,
    namespace: str | None = None,
    search: Words = "",
    workflow: str | None = None,
    job: str | None = None,
    run: str | None = None,
    dataset: str | None = None,
    received: bool | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Page[LineageEvent]:
    """Newest first. `namespace` and `search` are matched with the job, and `job` and `dataset` are ids.

    `run` is OpenLineage's id, or that of a workflow's run. `received` tells others' events from ours.
    """
    conditions: list[ColumnElement[bool]] = []
    of_job = catalogue.matching(tables.job, namespace, search)
    if workflow is not None:
        of_job.append(tables.job.c.workflow == workflow)
    if of_job:
        conditions.append(_event.job.in_(select(tables.job.c.id).where(*of_job)))
    if type:
        conditions.append(_event.type == type)
    if run:
        conditions.append(history.event_of_run(run))
    if received is not None:
        conditions.append(_event.job >= 0 if received else _event.job < 0)
    if since:
        conditions.append(_event.at >= since.timestamp())
    if until:
        conditions.append(_event.at <= until.timestamp())
    with seen_by(caller, database) as view:
        if job:
            conditions.append(_event.job == find(view, "job", job).id)
        if dataset:
            conditions.append(history.event_about(find(view, "dataset", dataset).id))
        rows, total = view.page(history.events(view, *conditions), window.limit, window.offset)
        jobs = objects.job_names(view, (row.job for row in rows))
        runs = objects.job_runs(view, history.runs_of(view, rows).values())
        datasets = objects.dataset_names(view, (row.dataset for row in rows if row.dataset is not None))
    items: list[LineageEvent] = []
    for row in rows:
        body = bodies.event(row.body)
        items.append(
            {
                "id": row.serial,
                "at": iso(row.at),
                "type": row.type,
                "job": jobs.get(row.job),
                "run": runs.get((row.run, row.job)),
                "dataset": datasets.get(row.dataset),
                "inputs": len(body.get("inputs") or ()),
                "outputs": len(body.get("outputs") or ()),
                "producer": objects.text(body, "producer"),
            }
        )
    return {"items": items, "total": total}


@router.get("/{id}", response_model=dict[str, Any], openapi_extra=VIEWER | FILTERED)
def show_lineage_event(database: Store, caller: Caller, id: Annotated[int, Path(ge=0, lt=2**63)]) -> Response:
    """The event itself."""
    with seen_by(caller, database) as view:
        rows = view.all(history.events(view, _event.serial == id))
    if not rows:
        raise NotFound(f"There is no lineage event {id}.")
    return unchecked(bodies.event(rows[0].body))
