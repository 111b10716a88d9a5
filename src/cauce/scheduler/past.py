"""What a task that depends on the past is waiting for."""

from sqlalchemy import Connection

from cauce.engine.graph import Graph
from cauce.model.runs import RunInfo, TaskRecord
from cauce.model.states import State
from cauce.store import runs, tables
from cauce.store.runs import StoredRun

_GOOD = (State.SUCCESS, State.SKIPPED, State.REMOVED)


def run_before(connection: Connection, info: RunInfo) -> StoredRun | None:
    """A trial with ``cauce run`` is no part of a workflow's past."""
    return runs.before(connection, info, runs.SERVED | (tables.run.c.trigger != "manual"))


def obstacle(connection: Connection, before: StoredRun, graph: Graph, node: str) -> TaskRecord | None:
    """Return a task of the run before that has yet to succeed."""
    names = [node]
    if graph.links[node].spec.wait_for_downstream:
        names += [name for name, links in graph.links.items() if node in links.spec.upstream]
    found = runs.tasks(connection, before.serial, tables.task.c.node.in_(names))
    # A run gets its tasks only when it is admitted. In one that has ended, a missing task is a new one.
    if before.record.state is State.QUEUED:
        known = {task.node for task in found}
        found += [TaskRecord(name) for name in names if name not in known]
    return next((task for task in found if task.state not in _GOOD), None)
