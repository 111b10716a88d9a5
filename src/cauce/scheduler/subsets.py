"""Runs of only some of a workflow's tasks. The others end ``removed``."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection

from cauce.engine import clearing
from cauce.engine.graph import Graph
from cauce.engine.sizes import sources_of
from cauce.model.changes import Changes, TaskKey
from cauce.model.problems import ManyRefusals, NotFound, Problem, Refusal, suggest
from cauce.model.runs import UNMAPPED, TaskRecord
from cauce.model.spec import NodeSpec
from cauce.model.states import State
from cauce.store.execution.writer import RunWriter

_MOST_NAMED = 5


def choose(graph: Graph, tasks: Sequence[str] | None, upstream: bool) -> tuple[str, ...] | None:
    """Return the nodes that ids and groups stand for. None is all."""
    if tasks is None:
        return None
    keys: set[TaskKey] = set()
    for name in tasks:
        found = (
            [name] if name in graph.links else [node for node in graph.links if node.startswith(f"{name}.")]
        )
        if not found:
            raise NotFound(f"{graph.spec.id!r} has no task {name!r}.{suggest(name, graph.links)}")
        keys.update((node, UNMAPPED) for node in found)
    if not keys:
        raise Refusal("Choose at least one task.")
    return tuple(sorted(node for node, _ in keys | (clearing.ancestors(graph, keys) if upstream else keys)))


def refuse_unfed(graph: Graph, nodes: Collection[str] | None) -> None:
    """In a new run, a task would be skipped or get None for want of one that is left out."""
    chosen = set(nodes or ())
    problems = [
        Problem(
            f"{node.id!r} needs {', '.join(map(repr, lacking))}, which would be left out. "
            "Add that, or choose the tasks with their upstream."
        )
        for node in graph.spec.nodes
        if node.id in chosen and (lacking := sorted(set(_needed(graph, node)) - chosen)[:_MOST_NAMED])
    ]
    if problems:
        raise ManyRefusals(problems[:_MOST_NAMED])


def _needed(graph: Graph, node: NodeSpec) -> Iterator[str]:
    yield from node.needs
    yield from (source.node for port in node.inputs for source in port.sources)
    if node.scope:
        yield from (source.node for source in sources_of(graph.spec.scopes[node.scope]))


def leave_out(connection: Connection, writer: RunWriter, graph: Graph, nodes: Collection[str] | None) -> None:
    """Narrow a run that has just been queued."""
    if nodes is not None:
        changes = Changes()
        for node in graph.links.keys() - nodes:
            changes.create(TaskRecord(node, state=State.REMOVED))
        writer.apply(connection, changes)
