"""Marquez's routes for namespaces, jobs, runs, datasets, events, search and tags. They only read."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from sqlalchemy import ColumnElement, select

from cauce.lineage.naming import canonical
from cauce.model.problems import NotFound
from cauce.server.lineage import marquez
from cauce.server.lineage.asking import TABLES, seen_by
from cauce.server.lineage.marquez import Json, Quoted, Window
from cauce.server.objects.common import iso
from cauce.server.routes.common import Moment, Store, unchecked
from cauce.server.security.access import FILTERED, VIEWER, Caller
from cauce.store.lineage import bodies, catalogue, history, tables
from cauce.store.lineage.view import Found, View
from cauce.store.lineage.walks import Kind

router = APIRouter(prefix="/api/v1", tags=["marquez"])

_READS = VIEWER | FILTERED
_KINDS: tuple[Kind, ...] = ("dataset", "job")


@router.get("/namespaces", openapi_extra=_READS)
def marquez_namespaces(database: Store, caller: Caller, window: Window) -> Response:
    limit, offset = window
    with seen_by(caller, database) as view:
        found = catalogue.namespaces(view)
        return _page(
            "namespaces", [_namespace(view, one.name) for one in found[offset : offset + limit]], len(found)
        )


@router.get("/namespaces/{namespace}", openapi_extra=_READS)
def marquez_namespace(database: Store, caller: Caller, namespace: Quoted) -> Response:
    with seen_by(caller, database) as view:
        return unchecked(_namespace(view, namespace))


@router.get("/jobs", openapi_extra=_READS)
def marquez_all_jobs(database: Store, caller: Caller, window: Window) -> Response:
    with seen_by(caller, database) as view:
        rows, total = view.page(marquez.listed(view, "job"), *window)
        return _page("jobs", marquez.jobs(view, rows), total)


@router.get("/namespaces/{namespace}/jobs", openapi_extra=_READS)
def marquez_jobs(database: Store, caller: Caller, namespace: Quoted, window: Window) -> Response:
    with seen_by(caller, database) as view:
        rows, total = _within(view, "job", namespace, window)
        return _page("jobs", marquez.jobs(view, rows), total)


@router.get("/namespaces/{namespace}/jobs/{job}", openapi_extra=_READS)
def marquez_job(database: Store, caller: Caller, namespace: Quoted, job: Quoted) -> Response:
    with seen_by(caller, database) as view:
        return unchecked(marquez.jobs(view, [marquez.find(view, "job", namespace, job)])[0])


@router.get("/namespaces/{namespace}/jobs/{job}/runs", openapi_extra=_READS)
def marquez_runs(database: Store, caller: Caller, namespace: Quoted, job: Quoted, window: Window) -> Response:
    with seen_by(caller, database) as view:
        query = history.runs(view, tables.run.c.job == marquez.find(view, "job", namespace, job).id)
        rows, total = view.page(query, *window)
        return _page("runs", [marquez.run(view, row) for row in rows], total)


@router.get("/jobs/runs/{id}", openapi_extra=_READS)
def marquez_run(database: Store, caller: Caller, id: str) -> Response:
    with seen_by(caller, database) as view:
        return unchecked(marquez.run(view, _run(view, id)))


@router.get("/jobs/runs/{id}/facets", openapi_extra=_READS)
def marquez_run_facets(database: Store, caller: Caller, id: str, type: Literal["run", "job"]) -> Response:
    with seen_by(caller, database) as view:
        row = _run(view, id)
        return unchecked({"runId": row.id, "facets": history.run_facets(view, row, type)})


@router.get("/namespaces/{namespace}/datasets", openapi_extra=_READS)
def marquez_datasets(database: Store, caller: Caller, namespace: Quoted, window: Window) -> Response:
    with seen_by(caller, database) as view:
        rows, total = _within(view, "dataset", namespace, window)
        return _page("datasets", marquez.datasets(view, rows), total)


@router.get("/namespaces/{namespace}/datasets/{dataset}", openapi_extra=_READS)
def marquez_dataset(database: Store, caller: Caller, namespace: Quoted, dataset: Quoted) -> Response:
    with seen_by(caller, database) as view:
        return unchecked(marquez.datasets(view, [marquez.find(view, "dataset", namespace, dataset)])[0])


@router.get("/namespaces/{namespace}/datasets/{dataset}/versions", openapi_extra=_READS)
def marquez_versions(
    database: Store, caller: Caller, namespace: Quoted, dataset: Quoted, window: Window
) -> Response:
    with seen_by(caller, database) as view:
        found = marquez.find(view, "dataset", namespace, dataset)
        rows, total = view.page(history.versions(view, found.id), *window)
        return _page("versions", marquez.versions(view, found, rows), total)


@router.get("/namespaces/{namespace}/datasets/{dataset}/versions/{version}", openapi_extra=_READS)
def marquez_version(
    database: Store, caller: Caller, namespace: Quoted, dataset: Quoted, version: Quoted
) -> Response:
    with seen_by(caller, database) as view:
        found = marquez.find(view, "dataset", namespace, dataset)
        if not (rows := view.all(history.versions(view, found.id, tables.touch.c.run == version.lower()))):
            raise NotFound(f"The dataset {dataset!r} has no version {version!r}.")
        return unchecked(marquez.versions(view, found, rows[:1])[0])


@router.get("/events", openapi_extra=_READS, name="marquez_client_events")
@router.get("/events/lineage", openapi_extra=_READS)
def marquez_events(
    database: Store,
    caller: Caller,
    window: Window,
    before: Moment | None = None,
    after: Moment | None = None,
    order: Annotated[Literal["asc", "desc", "ASC", "DESC"], Query(alias="sortDirection")] = "desc",
) -> Response:
    at = tables.event.c.at
    conditions = [
        *([at < before.timestamp()] if before else []),
        *([at >= after.timestamp()] if after else []),
    ]
    with seen_by(caller, database) as view:
        return _events(view, window, conditions, oldest_first=order.lower() == "asc")


@router.get("/events/{namespace:path}", openapi_extra=_READS)
def marquez_namespace_events(database: Store, caller: Caller, namespace: Quoted, window: Window) -> Response:
    """Those of its jobs. Marquez's client leaves this namespace's slashes as they are."""
    jobs = select(tables.job.c.id).where(*catalogue.matching(tables.job, namespace))
    with seen_by(caller, database) as view:
        return _events(view, window, [tables.event.c.job.in_(jobs)])


@router.get("/search", openapi_extra=_READS)
def marquez_search(
    database: Store,
    caller: Caller,
    q: Annotated[str, Query(min_length=1, max_length=250)],
    filter: Literal["dataset", "job", "DATASET", "JOB"] | None = None,
    sort: Literal["name", "NAME", "update_at", "UPDATE_AT"] = "name",
    limit: Annotated[int, Query(ge=0, le=10_000)] = 10,
    namespace: str | None = None,
    before: Moment | None = None,
    after: Moment | None = None,
) -> Response:
    """Jobs and datasets whose name holds each word of `q`."""
    by_name = sort.lower() == "name"
    found: list[tuple[Kind, Found]] = []
    with seen_by(caller, database) as view:
        for kind in (kind for kind in _KINDS if kind == (filter or kind).lower()):
            table = TABLES[kind]
            query = marquez.listed(view, kind, *catalogue.matching(table, namespace, q))
            query = query.where(table.c.last_at < before.timestamp()) if before else query
            query = query.where(table.c.last_at > after.timestamp()) if after else query
            query = query.order_by(None).order_by(table.c.initial if by_name else table.c.last_at.desc())
            found += ((kind, row) for row in view.all(query.limit(limit)))
    found.sort(key=lambda one: one[1].name if by_name else -one[1].last_at)
    results = [
        {
            "type": kind.upper(),
            **marquez.name(row),
            "updatedAt": iso(row.last_at),
            "nodeId": marquez.node_id(kind, row),
        }
        for kind, row in found[:limit]
    ]
    return _page("results", results, len(results))


@router.get("/tags", openapi_extra=_READS)
def marquez_tags(database: Store, caller: Caller, window: Window) -> Response:
    """The keys in the `tags` facets of jobs and datasets."""
    limit, offset = window
    with seen_by(caller, database) as view:
        names = sorted(
            {tag for facets in catalogue.facets_with(view, "tags") for tag in marquez.tags(facets)}
        )
    return _page(
        "tags", [{"name": name, "description": None} for name in names[offset : offset + limit]], len(names)
    )


def _page(name: str, items: list[Json], total: int) -> Response:
    return unchecked({name: items, "totalCount": total})


def _namespace(view: View, name: str) -> Json:
    if (times := catalogue.lifetime(view, name)) is None:
        raise NotFound(f"There is no namespace {name!r}.")
    dates = {"createdAt": iso(times[0]), "updatedAt": iso(times[1])}
    return {"name": name, **dates, "ownerName": "anonymous", "description": None, "isHidden": False}


def _within(view: View, kind: Kind, namespace: str, window: tuple[int, int]) -> tuple[Sequence[Found], int]:
    spelt = canonical(namespace, "").namespace if kind == "dataset" else namespace
    rows, total = view.page(marquez.listed(view, kind, *catalogue.matching(TABLES[kind], spelt)), *window)
    if not total:
        _namespace(view, namespace)
    return rows, total


def _run(view: View, id: str) -> Found:
    """Of two with one id, ours."""
    if not (rows := view.all(history.runs(view, tables.run.c.id == id.lower()))):
        raise NotFound(f"The lineage graph has no run {id!r}.")
    return min(rows, key=lambda row: row.job)


def _events(
    view: View, window: tuple[int, int], conditions: list[ColumnElement[bool]], oldest_first: bool = False
) -> Response:
    rows, total = view.page(history.events(view, *conditions, oldest_first=oldest_first), *window)
    return _page("events", [bodies.event(row.body) for row in rows], total)
