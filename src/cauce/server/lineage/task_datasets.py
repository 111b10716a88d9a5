"""Joins what a workflow's tasks declare with what the graph knows of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from cauce.lineage import naming
from cauce.model.spec import DatasetRef, NodeSpec
from cauce.server.lineage import objects
from cauce.server.lineage.asking import node_id
from cauce.server.lineage.objects import TaskDataset
from cauce.store.lineage import bodies, catalogue, keys, tables, walks
from cauce.store.lineage.view import View
from cauce.store.lineage.walks import Edge

_DECLARED = bodies.pack({"declared": 0.0})


@dataclass
class TaskDatasets:
    jobs: set[int]
    """Of the tasks that have run."""
    datasets: dict[int, TaskDataset] = field(default_factory=dict)
    edges: list[tuple[str, Edge]] = field(default_factory=list)
    """Each with its task."""
    cut: bool = False


def of(
    view: View, workflow: str, nodes: Sequence[NodeSpec], most: int, *, writes_only: bool = False
) -> TaskDatasets:
    tasks = {keys.own_job(workflow, node.id): node for node in nodes}
    found = TaskDatasets(set(catalogue.by_id(view, tables.job, tasks)))
    declared = {
        (job, writes, keys.dataset(*name)): name
        for job, node in tasks.items()
        for writes, name in _declared(node)
    }
    edges: dict[tuple[int, bool, int], Edge] = {}
    taken: set[int] = set()
    # An edge that the graph has replaces the declared one, as it may have more origins.
    for edge in chain(
        (Edge(*key, _DECLARED, bodies.EMPTY, 0) for key in declared), walks.edges_of(view, "job", found.jobs)
    ):
        if writes_only and not edge.writes:
            continue
        if edge.dataset in taken or len(taken) < most:
            taken.add(edge.dataset)
            edges[edge[:3]] = edge
        else:
            found.cut = True
    found.edges = [(tasks[edge.job].id, edge) for edge in edges.values()]
    found.datasets = {id: {**name, "known": True} for id, name in objects.dataset_names(view, taken).items()}
    for (*_, id), (namespace, name) in declared.items():
        if id in taken and id not in found.datasets:
            found.datasets[id] = {
                "id": node_id("dataset", id),
                "namespace": namespace,
                "name": name,
                "known": False,
            }
    return found


def _declared(node: NodeSpec) -> Iterator[tuple[bool, naming.Name]]:
    for writes, references in ((False, node.inlets), (True, node.outlets)):
        yield from ((writes, name) for name in map(_name, references) if name)


def _name(reference: DatasetRef) -> naming.Name | None:
    """A template or a relative path has no name until its task runs."""
    if "{{" in reference.name or "{%" in reference.name:
        return None
    if reference.kind == "table":
        cluster, _, table = reference.name.rpartition("/")
        return naming.canonical(cluster, table)
    name = naming.of_asset(reference.name)
    return None if reference.kind == "file" and name.namespace == naming.ASSET else name
