"""Marquez's routes for lineage and column lineage."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Query, Response

from cauce.model.problems import NotFound, Refusal
from cauce.server.lineage import marquez, objects
from cauce.server.lineage.asking import seen_by
from cauce.server.lineage.marquez import Json
from cauce.server.routes.common import Store, unchecked
from cauce.server.security.access import FILTERED, VIEWER, Caller
from cauce.store.lineage import catalogue, columns, history, tables, walks
from cauce.store.lineage.columns import Column
from cauce.store.lineage.view import Found, View
from cauce.store.lineage.walks import Kind

router = APIRouter(prefix="/api/v1", tags=["marquez"])

NodeId = Annotated[str, Query(alias="nodeId", max_length=12_000)]
Depth = Annotated[int, Query(ge=0, le=1000)]
MostNodes = Annotated[int, Query(ge=1, le=10_000)]

_MOST_COLONS = 20


@router.get("/lineage", openapi_extra=VIEWER | FILTERED)
def marquez_lineage(
    database: Store, caller: Caller, node: NodeId, depth: Depth = 20, limit: MostNodes = 1000
) -> Response:
    """All that is connected with `job:NAMESPACE:NAME` or `dataset:NAMESPACE:NAME`, up to `depth` jobs away.

    It has `limit` nodes at most, the nearest first. `cut` says that there were more.
    """
    with seen_by(caller, database) as view:
        kind, start, _ = _find(view, node, "dataset", "job")
        found = walks.walk(view, kind, [start.id], None, depth + 1, limit)
        jobs = catalogue.by_id(view, tables.job, found.ids("job"))
        datasets = catalogue.by_id(view, tables.dataset, found.ids("dataset"))
        runs, writes = history.latest_runs(view, jobs), history.last_writes(view, datasets)
        schemas = history.current_schemas(view, datasets)
        graph: dict[str, Json] = {}
        for id, row in datasets.items():
            data = marquez.brief_dataset(
                row, catalogue.facets(view, row), schemas.get(id, ()), writes.get(id)
            )
            _add(graph, marquez.node_id("dataset", row), "DATASET", data)
        # Ours come first, and keep their name from any that came from outside.
        owners: dict[int, Json] = {}
        for id, row in sorted(jobs.items()):
            if (name := marquez.node_id("job", row)) not in graph:
                data = marquez.brief_job(
                    row, catalogue.facets(view, row), marquez.brief_run(runs[id]) if id in runs else None
                )
                owners[id] = _add(graph, name, "JOB", data | {"inputs": [], "outputs": []})
    for edge in found.edges.values():
        if job := owners.get(edge.job):
            row = datasets[edge.dataset]
            job["data"]["outputs" if edge.writes else "inputs"].append(marquez.name(row))
            dataset = graph[marquez.node_id("dataset", row)]
            _link(*((job, dataset) if edge.writes else (dataset, job)))
    return _answer(graph, found.cut)


@router.get("/column-lineage", openapi_extra=VIEWER | FILTERED)
def marquez_column_lineage(
    database: Store,
    caller: Caller,
    node: NodeId,
    depth: Depth = 20,
    downstream: Annotated[bool, Query(alias="withDownstream")] = False,
    limit: MostNodes = 2000,
) -> Response:
    """Upstream of `datasetField:NAMESPACE:NAME:FIELD`, or of a dataset's or a job's fields."""
    with seen_by(caller, database) as view:
        kind, start, field = _find(view, node, "dataset", "job", "datasetField")
        written = (edge.dataset for edge in walks.edges_of(view, "job", [start.id]) if edge.writes)
        starts = [
            Column(id, name)
            for id in (written if kind == "job" else [start.id])
            for name in sorted(columns.linked(view, id))
            if field in (None, name)
        ]
        found = columns.walk(view, starts, "both" if downstream else "upstream", depth, limit)
        datasets = catalogue.by_id(view, tables.dataset, (column.dataset for column in found.depths))
        types = objects.column_types(view, datasets)
    graph: dict[str, Json] = {}
    nodes = {}
    for column in found.depths:
        row = datasets[column.dataset]
        data = {"namespace": row.namespace, "dataset": row.name, "field": column.name}
        data |= {"fieldType": types.get(column), "inputFields": []}
        nodes[column] = _add(graph, marquez.node_id("datasetField", row, column.name), "DATASET_FIELD", data)
    for edge in {edge[:2]: edge for edge in found.edges.values()}.values():
        nodes[edge.target]["data"]["inputFields"].append(marquez.input_field(edge, datasets))
        _link(nodes[edge.source], nodes[edge.target])
    return _answer(graph, found.cut)


def _find(view: View, node: str, *prefixes: str) -> tuple[Kind, Found, str | None]:
    """Each part of an id may hold colons, so every way to cut it is tried."""
    prefix, _, rest = node.partition(":")
    if prefix not in prefixes or not 0 < rest.count(":") <= _MOST_COLONS:
        forms = " or ".join(f"{one}:NAMESPACE:NAME{':FIELD' * (one == 'datasetField')}" for one in prefixes)
        raise Refusal(f"nodeId must be {forms}, with {_MOST_COLONS} colons in those at most.")
    kind: Kind = "job" if prefix == "job" else "dataset"
    for namespace, after in _cuts(rest):
        for name, field in _cuts(after) if prefix == "datasetField" else [(after, None)]:
            if found := marquez.lookup(view, kind, namespace, name):
                return kind, found, field
    hint = " Only the current graph is kept, so leave out the version." if "#" in node else ""
    raise NotFound(f"The lineage graph has no node {node!r}.{hint}")


def _cuts(text: str) -> Iterator[tuple[str, str]]:
    return ((text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == ":")


def _add(graph: dict[str, Json], id: str, type: str, data: Json) -> Json:
    return graph.setdefault(id, {"id": id, "type": type, "data": data, "inEdges": [], "outEdges": []})


def _link(origin: Json, destination: Json) -> None:
    edge = {"origin": origin["id"], "destination": destination["id"]}
    origin["outEdges"].append(edge)
    destination["inEdges"].append(edge)


def _answer(graph: dict[str, Json], cut: bool) -> Response:
    return unchecked({"graph": [graph[id] for id in sorted(graph)], "cut": cut})
