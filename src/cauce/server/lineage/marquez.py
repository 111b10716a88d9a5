"""Jobs, datasets and runs, in the shapes of Marquez's API."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Query
from pydantic import AfterValidator
from sqlalchemy import ColumnElement, Select, exists

from cauce.lineage.naming import canonical
from cauce.model.problems import NotFound
from cauce.server.lineage.asking import TABLES
from cauce.server.lineage.objects import has_ended, text
from cauce.server.objects import common
from cauce.server.routes.common import LARGEST
from cauce.store.lineage import catalogue, columns, history, tables, walks
from cauce.store.lineage.keys import EVERY_COLUMN
from cauce.store.lineage.reports import Field
from cauce.store.lineage.view import Found, View
from cauce.store.lineage.walks import Kind

Json = dict[str, Any]

# In a large graph, each time comes up several times.
iso = lru_cache(4096)(common.iso)

_STATES = {
    "OTHER": "OTHER",
    "START": "RUNNING",
    "RUNNING": "RUNNING",
    "COMPLETE": "COMPLETED",
    "SKIPPED": "COMPLETED",
    "FAIL": "FAILED",
    "ABORT": "ABORTED",
}


async def _window(
    limit: Annotated[int, Query(ge=0, le=10_000)] = 100, offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0
) -> tuple[int, int]:
    return limit, offset


Window = Annotated[tuple[int, int], Depends(_window)]
Quoted = Annotated[str, AfterValidator(unquote)]
"""A part of a path in one of ``sections.QUOTED``."""


def listed(view: View, kind: Kind, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Marquez knows a job by its name alone, so ours hides one from outside that has the same."""
    if kind == "job":
        job, ours = tables.job, tables.job.alias()
        same = (ours.c[name] == job.c[name] for name in ("space", "initial", "name"))
        conditions += (~exists().where(*same, ours.c.id < job.c.id),)
    return catalogue.visible(view, TABLES[kind], *conditions)


def lookup(view: View, kind: Kind, namespace: str, name: str) -> Found | None:
    if kind == "dataset":
        namespace, name = canonical(namespace, name)
    return catalogue.named(view, TABLES[kind], namespace, name)


def find(view: View, kind: Kind, namespace: str, name: str) -> Found:
    if (found := lookup(view, kind, namespace, name)) is None:
        raise NotFound(f"The namespace {namespace!r} has no {kind} {name!r}.")
    return found


def node_id(kind: str, row: Found, *rest: str) -> str:
    return ":".join((kind, row.namespace, row.name, *rest))


def name(row: Found) -> Json:
    return {"namespace": row.namespace, "name": row.name}


def brief_job(row: Found, facets: Json, latest_run: Json | None) -> Json:
    streams = text(facets.get("jobType"), "processingType") == "STREAMING"
    return _basics(row, facets) | {
        "type": "STREAM" if streams else "BATCH",
        "simpleName": row.task or row.name,
        "parentJobName": row.workflow if row.task else None,
        "location": text(facets.get("sourceCodeLocation"), "url"),
        "latestRun": latest_run,
    }


def jobs(view: View, rows: Sequence[Found]) -> list[Json]:
    ids = [row.id for row in rows]
    edges, latest = list(walks.edges_of(view, "job", ids)), history.latest_runs(view, ids)
    datasets = catalogue.by_id(view, tables.dataset, (edge.dataset for edge in edges))
    ends: dict[int, dict[str, list[Json]]] = {id: {"inputs": [], "outputs": []} for id in ids}
    for edge in sorted(edges, key=lambda edge: datasets[edge.dataset].name):
        ends[edge.job]["outputs" if edge.writes else "inputs"].append(name(datasets[edge.dataset]))
    found = []
    for row in rows:
        facets, last = catalogue.facets(view, row), run(view, latest[row.id]) if row.id in latest else None
        found.append(brief_job(row, facets, last) | ends[row.id] | {"facets": facets})
    return found


def brief_run(row: Found) -> Json:
    ended = has_ended(row)
    return {
        "id": row.id,
        "createdAt": iso(row.first_at),
        "updatedAt": iso(row.last_at),
        "state": _STATES[row.state],
        "startedAt": iso(row.first_at),
        "endedAt": iso(row.state_at) if ended else None,
        "durationMs": round((row.state_at - row.first_at) * 1000) if ended else None,
    }


def run(view: View, row: Found) -> Json:
    facets, touched = history.run_facets(view, row), history.touched(view, row)
    read = history.last_writes(view, (one.dataset for one in touched if not one.writes), row.first_at)
    return brief_run(row) | {
        "nominalStartTime": text(facets.get("nominalTime"), "nominalStartTime"),
        "nominalEndTime": text(facets.get("nominalTime"), "nominalEndTime"),
        "args": {},
        "inputDatasetVersions": [
            _version_id(one, read.get(one.dataset)) for one in touched if not one.writes
        ],
        "outputDatasetVersions": [_version_id(one, one) for one in touched if one.written_at is not None],
        "facets": facets,
    }


def brief_dataset(row: Found, facets: Json, fields: Iterable[Field], last_write: Found | None) -> Json:
    return _basics(row, facets) | {
        "type": "DB_TABLE",
        "physicalName": row.name,
        "sourceName": text(facets.get("dataSource"), "name") or "default",
        "fields": [
            {"name": one.name, "type": one.type, "tags": [], "description": one.description} for one in fields
        ],
        "lastModifiedAt": last_write and iso(last_write.written_at),
        "lastLifecycleState": text(facets.get("lifecycleStateChange"), "lifecycleStateChange"),
    }


def datasets(view: View, rows: Sequence[Found]) -> list[Json]:
    ids = [row.id for row in rows]
    schemas, last = history.current_schemas(view, ids), history.last_writes(view, ids)
    edges = [edge for edge in columns.into(view, ids) if edge.target.name != EVERY_COLUMN]
    sources = catalogue.by_id(view, tables.dataset, (edge.source.dataset for edge in edges))
    lineage: dict[int, dict[str, list[Json]]] = {id: {} for id in ids}
    for edge in sorted(edges, key=lambda edge: (edge.target.name, edge.source.name)):
        lineage[edge.target.dataset].setdefault(edge.target.name, []).append(input_field(edge, sources))
    found = []
    for row in rows:
        facets, fields = catalogue.facets(view, row), schemas.get(row.id, [])
        found.append(
            brief_dataset(row, facets, fields, last.get(row.id))
            | {
                "currentVersion": last[row.id].run if row.id in last else None,
                "columnLineage": [
                    {"name": field, "inputFields": inputs} for field, inputs in lineage[row.id].items()
                ],
                "facets": facets | ({"schema": {"fields": fields}} if fields else {}),
                "deleted": False,
            }
        )
    return found


def versions(view: View, dataset: Found, rows: Sequence[Found]) -> list[Json]:
    """A version has the id of the run that wrote it."""
    schemas, runs = history.schemas(view, (row.schema_id for row in rows)), history.runs_of(view, rows)
    facets = catalogue.facets(view, dataset)
    return [
        brief_dataset(dataset, facets, schemas.get(row.schema_id, ()), row)
        | {
            "createdAt": iso(row.written_at),
            "version": row.run,
            "createdByRun": (by := runs.get((row.run, row.job))) and run(view, by),
            "facets": _statistics(row),
        }
        for row in rows
    ]


def input_field(edge: columns.ColumnEdge, datasets: dict[int, Found]) -> Json:
    source, how = datasets[edge.source.dataset], next(iter(edge.transformations), None)
    return {
        "namespace": source.namespace,
        "dataset": source.name,
        "field": edge.source.name,
        "transformationType": how and (how.subtype or how.type),
        "transformationDescription": how and how.description,
    }


def tags(facets: Json) -> list[str]:
    given = facets.get("tags", {}).get("tags")
    return [key for tag in (given if isinstance(given, list) else ()) if (key := text(tag, "key"))]


def _basics(row: Found, facets: Json) -> Json:
    return {
        "id": name(row),
        **name(row),
        "createdAt": iso(row.first_at),
        "updatedAt": iso(row.last_at),
        "description": text(facets.get("documentation"), "description"),
        "tags": tags(facets),
    }


def _version_id(dataset: Found, write: Found | None) -> Json:
    return {
        "datasetVersionId": name(dataset) | {"version": write and write.run},
        "facets": _statistics(dataset),
    }


def _statistics(touch: Found) -> Json:
    counts = {
        key: count
        for key, count in (("rowCount", touch.row_count), ("size", touch.byte_count))
        if count is not None
    }
    return {"outputStatistics" if touch.writes else "inputStatistics": counts} if counts else {}
