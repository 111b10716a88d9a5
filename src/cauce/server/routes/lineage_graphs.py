"""The lineage graph around a job, a dataset or a column."""

from typing import Literal, cast

from fastapi import APIRouter, Response
from typing_extensions import TypedDict

from cauce.model.problems import NotFound, suggest
from cauce.server.lineage import objects
from cauce.server.lineage.asking import TABLES, Depth, MostNodes, find, kind_of, node_id, seen_by
from cauce.server.lineage.objects import DatasetName, EdgeOrigin, JobName, LineageState
from cauce.server.routes.common import Store, unchecked
from cauce.server.security.access import FILTERED, VIEWER, Caller
from cauce.store.lineage import catalogue, columns, history, walks
from cauce.store.lineage.columns import Column
from cauce.store.lineage.keys import EVERY_COLUMN
from cauce.store.lineage.walks import Direction

router = APIRouter(prefix="/api/lineage", tags=["lineage"])


class LineageNode(TypedDict):
    """`depth` counts the jobs on the shortest path from the start, and is below zero upstream.

    `more` says that it has edges which were not followed. `state` is that of a job's last run.
    """

    id: str
    kind: Literal["job", "dataset"]
    namespace: str
    name: str
    workflow: str | None
    task: str | None
    state: LineageState | None
    depth: int
    more: bool


class LineageEdge(TypedDict):
    """From a dataset to its reader, or from a job to what it writes.

    `via` holds the tasks whose values brought the dataset to its reader.
    """

    source: str
    target: str
    origins: list[EdgeOrigin]
    via: list[str]


class LineageGraph(TypedDict):
    """`cut` says that it reached `limit` before its depth."""

    nodes: list[LineageNode]
    edges: list[LineageEdge]
    cut: bool


class ColumnName(TypedDict):
    """The column `*` stands for which rows the dataset has, as a filter or a join decides."""

    dataset: str
    column: str


class ColumnNode(ColumnName):
    type: str | None
    depth: int


class ColumnChange(TypedDict):
    """As in OpenLineage: `type` is DIRECT or INDIRECT, and `subtype` such as IDENTITY or FILTER."""

    type: str
    subtype: str | None


class ColumnEdge(TypedDict):
    source: ColumnName
    target: ColumnName
    job: str
    transformations: list[ColumnChange]


class Untraced(TypedDict):
    """A job that reads or writes a dataset on the way, without telling which columns. It may use any."""

    job: str
    dataset: str
    writes: bool


class ColumnGraph(TypedDict):
    datasets: list[DatasetName]
    jobs: list[JobName]
    columns: list[ColumnNode]
    edges: list[ColumnEdge]
    untraced: list[Untraced]
    cut: bool


@router.get("/graph", response_model=LineageGraph, openapi_extra=VIEWER | FILTERED)
def show_lineage(
    database: Store,
    caller: Caller,
    node: str,
    direction: Direction = "both",
    depth: Depth = 3,
    limit: MostNodes = 500,
) -> Response:
    """Around the job or the dataset with the id `node`. Nearer nodes come first."""
    start = kind_of(node)
    with seen_by(caller, database) as view:
        found = walks.walk(view, start, [find(view, start, node).id], direction, depth, limit)
        rows = {kind: catalogue.by_id(view, table, found.ids(kind)) for kind, table in TABLES.items()}
        runs = history.latest_runs(view, rows["job"])
    nodes: list[LineageNode] = []
    for (kind, id), step in found.steps.items():
        row, is_job = rows[kind][id], kind == "job"
        nodes.append(
            {
                "id": node_id(kind, id),
                "kind": kind,
                "namespace": row.namespace,
                "name": row.name,
                "workflow": row.workflow if is_job else None,
                "task": row.task if is_job else None,
                "state": objects.STATES[runs[id].state] if is_job and id in runs else None,
                "depth": (abs(step) + 1) // 2 * (-1 if step < 0 else 1),
                "more": (kind, id) in found.open,
            }
        )
    nodes.sort(key=lambda one: (abs(one["depth"]), one["id"] != node, one["namespace"], one["name"]))
    return unchecked(LineageGraph(nodes=nodes, edges=list(map(_edge, found.edges.values())), cut=found.cut))


@router.get("/columns", response_model=ColumnGraph, openapi_extra=VIEWER | FILTERED)
def show_column_lineage(
    database: Store,
    caller: Caller,
    dataset: str,
    column: str | None = None,
    direction: Direction = "both",
    depth: Depth = 3,
    limit: MostNodes = 1000,
) -> Response:
    """Around one column of the dataset with this id, or around all of them."""
    with seen_by(caller, database) as view:
        row = find(view, "dataset", dataset)
        known = dict.fromkeys(
            [
                *objects.column_types(view, [row.id]),
                *(Column(row.id, one) for one in sorted(columns.linked(view, row.id))),
            ]
        )
        starts = (
            list(known)
            if column is None
            else [Column(row.id, _spelt(row.name, column, [one.name for one in known]))]
        )
        found = columns.walk(view, starts or [Column(row.id, EVERY_COLUMN)], direction, depth, limit)
        datasets = objects.dataset_names(view, (one.dataset for one in found.depths))
        jobs = objects.job_names(
            view, [*(job for *_, job in found.edges), *(job for job, *_ in found.untraced)]
        )
        types = objects.column_types(view, list(datasets))
    graph: ColumnGraph = {
        "datasets": list(datasets.values()),
        "jobs": list(jobs.values()),
        "columns": [
            {**_column(one), "type": types.get(one), "depth": at} for one, at in found.depths.items()
        ],
        "edges": [
            {
                "source": _column(edge.source),
                "target": _column(edge.target),
                "job": node_id("job", edge.job),
                "transformations": [
                    {"type": one.type, "subtype": one.subtype} for one in edge.transformations
                ],
            }
            for edge in found.edges.values()
        ],
        "untraced": [
            {"job": node_id("job", job), "dataset": node_id("dataset", id), "writes": writes}
            for job, writes, id in sorted(found.untraced)
        ],
        "cut": found.cut,
    }
    return unchecked(graph)


def _edge(edge: walks.Edge) -> LineageEdge:
    job, dataset = node_id("job", edge.job), node_id("dataset", edge.dataset)
    source, target = (job, dataset) if edge.writes else (dataset, job)
    return {
        "source": source,
        "target": target,
        "origins": cast(list[EdgeOrigin], edge.origins),
        "via": edge.via,
    }


def _column(column: Column) -> ColumnName:
    return {"dataset": node_id("dataset", column.dataset), "column": column.name}


def _spelt(dataset: str, column: str, known: list[str]) -> str:
    """A misspelt column must not look like one that nothing depends on."""
    alike = [one for one in known if one.lower() == column.lower()]
    if column in known or not known:
        return column
    if len(alike) == 1:
        return alike[0]
    raise NotFound(f"No column {column!r} of {dataset} has been seen.{suggest(column, known)}")
