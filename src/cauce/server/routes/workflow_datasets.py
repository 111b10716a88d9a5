"""The datasets of a workflow's tasks, and those that a run left stale."""

from typing import cast

from fastapi import APIRouter
from typing_extensions import TypedDict

from cauce.model.problems import NotFound
from cauce.model.states import UNSUCCESSFUL
from cauce.server.lineage import objects, task_datasets
from cauce.server.lineage.asking import MostNodes, node_id, seen_by
from cauce.server.lineage.objects import EdgeOrigin, TaskDataset
from cauce.server.objects.common import Time, iso
from cauce.server.routes.common import Store
from cauce.server.security.access import OF_RUN, OF_WORKFLOW, VIEWER, Caller
from cauce.store import tables
from cauce.store.catalog import versions, workflows
from cauce.store.execution import runs
from cauce.store.lineage import history, walks

router = APIRouter(prefix="/api", tags=["lineage"])

_ANY_DEPTH = 1000


class TaskEdge(TypedDict):
    task: str
    job: str | None
    dataset: str
    writes: bool
    origins: list[EdgeOrigin]
    via: list[str]


class WorkflowDatasets(TypedDict):
    datasets: list[TaskDataset]
    edges: list[TaskEdge]
    cut: bool


class StaleDataset(TaskDataset):
    """`tasks` should have written it. If it only lies downstream, it has none, and a `depth` above 0.

    `written_since` says that something has written it after the run ended.
    """

    depth: int
    tasks: list[str]
    last_written_at: Time | None
    written_since: bool


class Stale(TypedDict):
    datasets: list[StaleDataset]
    cut: bool


@router.get("/workflows/{id}/datasets", openapi_extra=VIEWER | OF_WORKFLOW)
def list_workflow_datasets(
    database: Store, caller: Caller, id: str, version: str | None = None, limit: MostNodes = 500
) -> WorkflowDatasets:
    """What its tasks declare, and what they read and wrote when they last ran. `version` says which tasks."""
    with seen_by(caller, database) as view:
        if version is None:
            version = workflows.find(view.connection, id).version
        elif versions.workflow_of(view.connection, version) != id:
            raise NotFound(f"{id!r} has no version {version!r}.")
        found = task_datasets.of(view, id, versions.spec_of(view.connection, version).nodes, limit)
    return {
        "datasets": list(found.datasets.values()),
        "edges": [
            {
                "task": task,
                "job": node_id("job", edge.job) if edge.job in found.jobs else None,
                "dataset": node_id("dataset", edge.dataset),
                "writes": bool(edge.writes),
                "origins": cast(list[EdgeOrigin], edge.origins),
                "via": edge.via,
            }
            for task, edge in found.edges
        ],
        "cut": found.cut,
    }


@router.get("/runs/{id}/stale", openapi_extra=VIEWER | OF_RUN)
def list_stale_datasets(database: Store, caller: Caller, id: str, limit: MostNodes = 2000) -> Stale:
    """What its failed, cancelled and never started tasks write, and all that lies downstream."""
    with seen_by(caller, database) as view:
        run = runs.find(view.connection, id)
        undone = {
            task.node
            for task in runs.tasks(view.connection, run.serial, tables.task.c.state.in_(UNSUCCESSFUL))
        }
        nodes = [node for node in versions.spec_of(view.connection, run.version).nodes if node.id in undone]
        direct = task_datasets.of(view, run.record.info.workflow, nodes, limit, writes_only=True)
        beyond = walks.walk(view, "dataset", list(direct.datasets), "downstream", _ANY_DEPTH, limit)
        names = objects.dataset_names(view, beyond.ids("dataset"))
        last = history.last_writes(view, names)
    writers: dict[int, list[str]] = {}
    for task, edge in direct.edges:
        writers.setdefault(edge.dataset, []).append(task)
    ended_at = run.record.ended_at
    stale: list[StaleDataset] = [
        {
            **(direct.datasets.get(id) or TaskDataset(**names[id], known=True)),
            "depth": beyond.steps["dataset", id] // 2,
            "tasks": sorted(writers.get(id, ())),
            "last_written_at": iso(last[id].written_at) if id in last else None,
            "written_since": id in last and ended_at is not None and last[id].written_at > ended_at,
        }
        for id in beyond.ids("dataset")
    ]
    stale.sort(key=lambda one: (one["depth"], one["namespace"], one["name"]))
    return {"datasets": stale, "cut": direct.cut or beyond.cut}
