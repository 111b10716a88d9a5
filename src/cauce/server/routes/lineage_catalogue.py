"""The lineage graph's namespaces, datasets and jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from typing_extensions import TypedDict

from cauce.server.lineage import objects
from cauce.server.lineage.asking import Words, find, seen_by
from cauce.server.lineage.objects import (
    DatasetName,
    DatasetSummary,
    DatasetWrite,
    JobName,
    JobRun,
    JobSummary,
    SchemaField,
)
from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import Store, Window
from cauce.server.security.access import FILTERED, SHARED, VIEWER, Caller
from cauce.store.lineage import catalogue, columns, history, tables
from cauce.store.lineage.keys import EVERY_COLUMN

router = APIRouter(prefix="/api/lineage", tags=["lineage"])


class LineageStatus(TypedDict):
    """`capturing` says whether the server's runs are recorded. Others' events are taken either way."""

    capturing: bool


class Namespace(TypedDict):
    name: str
    jobs: int
    datasets: int


class DatasetDetail(DatasetSummary):
    """`traced_columns` are those with an edge in the column graph, whether or not a schema names them."""

    first_seen_at: Time
    fields: list[SchemaField]
    traced_columns: list[str]
    facets: dict[str, Any]


class DatasetVersion(DatasetWrite):
    fields: list[SchemaField]


class Retyped(TypedDict):
    name: str
    was: str | None
    now: str | None


class SchemaChange(TypedDict):
    """In the first schema that was seen, every field is added."""

    at: Time
    job: JobName | None
    fields: list[SchemaField]
    added: list[str]
    removed: list[str]
    retyped: list[Retyped]


class Unparsed(TypedDict):
    sql: str | None
    message: str


class JobDetail(JobSummary):
    """`unparsed` is the SQL whose tables are missing from the graph, each with the reason."""

    first_seen_at: Time
    sql: str | None
    unparsed: list[Unparsed]
    facets: dict[str, Any]


class Candidate(TypedDict):
    """`address` names the dataset and no other."""

    dataset: DatasetName
    address: str
    column: str | None


@router.get("/status", openapi_extra=VIEWER | SHARED)
def show_lineage_status(request: Request) -> LineageStatus:
    return {"capturing": request.app.state.settings.lineage}


@router.get("/namespaces", openapi_extra=VIEWER | FILTERED)
def list_namespaces(database: Store, caller: Caller, window: Window) -> Page[Namespace]:
    with seen_by(caller, database) as view:
        found = catalogue.namespaces(view)
    return window.of([Namespace(name=one.name, jobs=one.jobs, datasets=one.datasets) for one in found])


@router.get("/datasets", openapi_extra=VIEWER | FILTERED)
def list_datasets(
    database: Store, caller: Caller, window: Window, namespace: str | None = None, search: Words = ""
) -> Page[DatasetSummary]:
    """Those whose name holds each word of `search`. Within a namespace, they are in order."""
    with seen_by(caller, database) as view:
        query = catalogue.visible(
            view, tables.dataset, *catalogue.matching(tables.dataset, namespace, search)
        )
        rows, total = view.page(query, window.limit, window.offset)
        return {"items": objects.dataset_summaries(view, rows), "total": total}


@router.get("/datasets/{id}", openapi_extra=VIEWER | FILTERED)
def show_dataset(database: Store, caller: Caller, id: str) -> DatasetDetail:
    with seen_by(caller, database) as view:
        row = find(view, "dataset", id)
        return {
            **objects.dataset_summaries(view, [row])[0],
            "first_seen_at": iso(row.first_at),
            "fields": list(objects.flat(history.current_schemas(view, [row.id]).get(row.id, ()))),
            "traced_columns": sorted(columns.linked(view, row.id) - {EVERY_COLUMN}),
            "facets": catalogue.facets(view, row),
        }


@router.get("/datasets/{id}/versions", openapi_extra=VIEWER | FILTERED)
def list_dataset_versions(database: Store, caller: Caller, id: str, window: Window) -> Page[DatasetVersion]:
    """One for each run that wrote it, newest first."""
    with seen_by(caller, database) as view:
        rows, total = view.page(
            history.versions(view, find(view, "dataset", id).id), window.limit, window.offset
        )
        schemas = history.schemas(view, (row.schema_id for row in rows))
        items: list[DatasetVersion] = [
            {**write, "fields": list(objects.flat(schemas.get(row.schema_id, ())))}
            for row, write in zip(rows, objects.writes(view, rows), strict=True)
        ]
    return {"items": items, "total": total}


@router.get("/datasets/{id}/schemas", openapi_extra=VIEWER | FILTERED)
def list_schema_changes(database: Store, caller: Caller, id: str, window: Window) -> Page[SchemaChange]:
    """Newest first."""
    with seen_by(caller, database) as view:
        seen = history.schema_changes(view, find(view, "dataset", id).id)
        page = window.of(list(zip([None, *(row.schema_id for row in seen)], seen, strict=False))[::-1])
        schemas = history.schemas(view, (id for was, row in page["items"] for id in (was, row.schema_id)))
        jobs = objects.job_names(view, (row.job for _, row in page["items"]))
    items: list[SchemaChange] = []
    for was, row in page["items"]:
        fields = list(objects.flat(schemas[row.schema_id]))
        old = {field["name"]: field["type"] for field in objects.flat(schemas.get(was, ()))}
        new = {field["name"]: field["type"] for field in fields}
        items.append(
            {
                "at": iso(row.at),
                "job": jobs.get(row.job),
                "fields": fields,
                "added": [name for name in new if name not in old],
                "removed": [name for name in old if name not in new],
                "retyped": [
                    {"name": name, "was": old[name], "now": now}
                    for name, now in new.items()
                    if old.get(name, now) != now
                ],
            }
        )
    return {"items": items, "total": page["total"]}


@router.get("/jobs", openapi_extra=VIEWER | FILTERED)
def list_jobs(
    database: Store,
    caller: Caller,
    window: Window,
    namespace: str | None = None,
    search: Words = "",
    workflow: str | None = None,
) -> Page[JobSummary]:
    conditions = catalogue.matching(tables.job, namespace, search)
    if workflow is not None:
        conditions.append(tables.job.c.workflow == workflow)
    with seen_by(caller, database) as view:
        rows, total = view.page(catalogue.visible(view, tables.job, *conditions), window.limit, window.offset)
        return {"items": objects.job_summaries(view, rows), "total": total}


@router.get("/jobs/{id}", openapi_extra=VIEWER | FILTERED)
def show_job(database: Store, caller: Caller, id: str) -> JobDetail:
    with seen_by(caller, database) as view:
        row = find(view, "job", id)
        summary, facets = objects.job_summaries(view, [row])[0], catalogue.facets(view, row)
    errors = facets.pop("extractionError", {}).get("errors")
    return {
        **summary,
        "first_seen_at": iso(row.first_at),
        "sql": objects.text(facets.get("sql"), "query"),
        "unparsed": [
            {"sql": objects.text(error, "task"), "message": objects.text(error, "errorMessage") or ""}
            for error in (errors if isinstance(errors, list) else ())
        ],
        "facets": facets,
    }


@router.get("/jobs/{id}/runs", openapi_extra=VIEWER | FILTERED)
def list_job_runs(database: Store, caller: Caller, id: str, window: Window) -> Page[JobRun]:
    """Newest first."""
    with seen_by(caller, database) as view:
        query = history.runs(view, tables.run.c.job == find(view, "job", id).id)
        rows, total = view.page(query, window.limit, window.offset)
        return {"items": list(objects.job_runs(view, rows).values()), "total": total}


@router.get("/candidates", openapi_extra=VIEWER | FILTERED)
def list_candidates(
    database: Store,
    caller: Caller,
    window: Window,
    name: Annotated[str, Query(min_length=1, max_length=8000)],
) -> Page[Candidate]:
    """What `DATASET` or `DATASET.COLUMN` may mean. The dataset is an address, a name, or the end of one."""
    with seen_by(caller, database) as view:
        found, column = catalogue.resolve(view, name)
    return window.of(
        [
            Candidate(
                dataset=objects.dataset_name(row),
                address=catalogue.address(row.namespace, row.name),
                column=column,
            )
            for row in found
        ]
    )
