"""Puts tasks of a run back to waiting, with everything that was decided from them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from cauce.engine.graph import Graph
from cauce.engine.sizes import length, measure, sources_of
from cauce.model.changes import Changes, TaskKey
from cauce.model.runs import UNMAPPED, TaskRecord
from cauce.model.states import ACTIVE, UNSUCCESSFUL, State

LOST = ""
"""Among a task's ``produced``, it says that the task succeeded elsewhere, and its values stayed there."""


def unfinished(tasks: Iterable[TaskRecord], *, stopped: bool) -> set[TaskKey]:
    """Choose what a retry from failure reruns. A stopped run's skips may only mean that time ran out."""
    again = ACTIVE | UNSUCCESSFUL | {State.REMOVED}
    return {
        (task.node, task.index)
        for task in tasks
        if task.state in again or (stopped and task.state is State.SKIPPED and task.attempts == task.spent)
    }


def clear(
    graph: Graph, tasks: Iterable[TaskRecord], chosen: set[TaskKey], *, downstream: bool = True
) -> Changes:
    """Clear the chosen tasks. The graph may be newer than the tasks: what it lacks ends removed."""
    changes = Changes()
    nodes: dict[str, dict[int, TaskRecord]] = {name: {} for name in graph.links}
    for task in tasks:
        if task.node in nodes:
            nodes[task.node][task.index] = task
        elif task.state is not State.REMOVED:
            changes.update(replace(task, state=State.REMOVED, due_at=None, round=0, deferral=None))

    # Node -> indexes to clear. UNMAPPED among them means all.
    cleared: dict[str, set[int]] = {name: set() if nodes[name] else {UNMAPPED} for name in nodes}
    for name, index in chosen:
        if name in cleared:
            cleared[name].add(index)
    resized = set()
    for name, links in graph.links.items():
        if downstream:
            for parent in links.spec.upstream:
                if cleared[parent]:
                    cleared[name] |= cleared[parent] if graph.share_scope(parent, name) else {UNMAPPED}
        if _is_resized(graph, name, nodes, cleared):
            resized.add(name)
            cleared[name].add(UNMAPPED)

    # What a teardown took away has to be set up again. The setup's other followers stand.
    for name, links in graph.links.items():
        if links.spec.role == "teardown" and any(
            task.state is State.SUCCESS for task in _picked(nodes[name], cleared[name])
        ):
            for parent in links.spec.upstream:
                if graph.links[parent].spec.role == "setup":
                    cleared[parent] |= cleared[name] if graph.share_scope(parent, name) else {UNMAPPED}

    # A setup that runs again may give other items to map over.
    for name in graph.links:
        if _is_resized(graph, name, nodes, cleared):
            resized.add(name)
            cleared[name].add(UNMAPPED)

    for name, own in nodes.items():
        for task in _picked(own, cleared[name]):
            if name in resized:
                changes.drop(task)
            else:
                changes.update(
                    TaskRecord(name, task.index, task.key, attempts=task.attempts, spent=task.attempts)
                )
        if name in resized:
            # The copies made later number their attempts after these, whose logs are kept.
            attempts = max(task.attempts for task in own.values())
            changes.create(TaskRecord(name, attempts=attempts, spent=attempts))
    return changes


def _picked(tasks: dict[int, TaskRecord], indexes: set[int]) -> list[TaskRecord]:
    return [task for index, task in tasks.items() if UNMAPPED in indexes or index in indexes]


def _is_resized(
    graph: Graph, name: str, nodes: dict[str, dict[int, TaskRecord]], cleared: dict[str, set[int]]
) -> bool:
    """Say whether a node's copies may no longer be the ones that its scope calls for."""
    scope, own = graph.links[name].spec.scope, nodes[name]
    if not own:
        return False
    if whole := own.get(UNMAPPED):
        # It was tried or queued when the node was not yet mapped.
        return bool(scope) and (whole.attempts > whole.spent or whole.state is State.QUEUED)
    if scope is None:
        return True
    size = graph.spec.scopes[scope]
    if any(cleared[source.node] for source in sources_of(size)):
        return True
    if any(LOST in task.produced for source in sources_of(size) for task in nodes[source.node].values()):
        return False
    extent = measure(
        size,
        lambda source: (
            nodes[source.node][UNMAPPED].produced.get(source.output)
            if UNMAPPED in nodes[source.node]
            else sum(source.output in task.produced for task in nodes[source.node].values())
        ),
    )
    return length(extent) != len(own)


def descendants(graph: Graph, keys: set[TaskKey]) -> set[TaskKey]:
    """Return what follows these tasks. A key that is unmapped stands for every copy."""
    edges = [(parent, name) for name, links in graph.links.items() for parent in links.spec.upstream]
    return _reached(graph, keys, edges)


def ancestors(graph: Graph, keys: set[TaskKey]) -> set[TaskKey]:
    edges = [
        (name, parent) for name, links in reversed(graph.links.items()) for parent in links.spec.upstream
    ]
    return _reached(graph, keys, edges)


def _reached(graph: Graph, keys: set[TaskKey], edges: list[tuple[str, str]]) -> set[TaskKey]:
    given: dict[str, set[int]] = defaultdict(set)
    reached: dict[str, set[int]] = defaultdict(set)
    for name, index in keys:
        given[name].add(index)
    for near, far in edges:
        if indexes := given[near] | reached[near]:
            reached[far] |= indexes if graph.share_scope(near, far) else {UNMAPPED}
    return {(name, index) for name, indexes in reached.items() for index in indexes}
