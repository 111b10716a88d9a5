"""What a task that depends on the past is waiting for, and letting it go once that has succeeded."""

from sqlalchemy import Connection

from cauce.engine.core import Engine
from cauce.engine.graph import Graph
from cauce.engine.run import Run
from cauce.model.runs import RunInfo, TaskRecord
from cauce.model.states import State
from cauce.scheduler.service.agenda import Agenda
from cauce.store import tables
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun

_GOOD = (State.SUCCESS, State.SKIPPED, State.REMOVED)


def run_before(connection: Connection, info: RunInfo) -> StoredRun | None:
    return runs.before(connection, info, runs.is_history(tables.run))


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


class HeldBack:
    """The open runs that have such tasks."""

    def __init__(self, agenda: Agenda) -> None:
        self.stirred: set[str] = set()
        """Workflows in whose runs something has changed, since their pasts were last looked at."""
        self._agenda = agenda
        self._runs: dict[str, Run] = {}

    def watch(self, run: Run) -> None:
        if any(node.depends_on_past for node in run.spec.nodes):
            self._runs[run.id] = run
            self.stirred.add(run.spec.id)

    def forget(self, run_id: str) -> None:
        self._runs.pop(run_id, None)

    def lift(self, connection: Connection, engine: Engine) -> bool:
        """Let go of the tasks that need wait no longer, and return whether there were any."""
        lifted = False
        for run in self._runs.values():
            if run.held_back and run.spec.id in self.stirred:
                before = run_before(connection, run.record.info)
                for node in list(run.held_back):
                    if before is None or not obstacle(connection, before, run.progress.graph, node):
                        engine.lift(run.id, node)
                        lifted = True
                # It may now be in the way of an earlier run that is queued.
                if run.held_back and engine.allotter.is_idle(run.id):
                    self._agenda.plan(run.spec.id, 0)
        self.stirred.clear()
        return lifted
