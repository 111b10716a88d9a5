"""Changes to a run from outside. They are made in the store, and the run's owner then reads it again.

Each takes a connection in a write, and a run that was read in that same write. A dry run needs only a read.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine import clearing
from cauce.engine.run import Run
from cauce.engine.sizes import sources_of
from cauce.model.changes import Changes, TaskKey
from cauce.model.events import Event, EventKind, LoggedEvent
from cauce.model.messages import Code
from cauce.model.outbox import Tracing
from cauce.model.problems import Conflict, NotFound, Refusal, suggest
from cauce.model.runs import UNMAPPED, AttemptId, Outcome, RunRecord, TaskRecord
from cauce.model.spec import WorkflowSpec
from cauce.model.states import ACTIVE, UNSUCCESSFUL, State
from cauce.scheduler.graphs import graph_of, graph_of_run
from cauce.scheduler.launch import Launch
from cauce.store.catalog import handover, versions, workflows
from cauce.store.coordination import notices
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.execution.writer import LostOwnership, RunWriter
from cauce.store.sealing import Sealer

MARKS = (State.SUCCESS, State.FAILED, State.SKIPPED)


@dataclass(frozen=True)
class Selection:
    tasks: Collection[str] | None = None
    """Ids, labels such as ``load[3]``, or groups. None is all."""
    upstream: bool = False
    downstream: bool = False
    only_failed: bool = False
    only_running: bool = False


def cancel(connection: Connection, stored: StoredRun, now: float, reason: str = "It was cancelled") -> None:
    """Teardowns still run, unless the run is already being stopped or has not begun."""
    if stored.record.state not in ACTIVE:
        raise Conflict(f"Run {stored.record.info.id} has already ended: {stored.record.state}.")
    run = Run(stored.record, graph_of_run(connection, stored), runs.tasks(connection, stored.serial))
    again = stored.record.stopping is not None
    at_once = stored.record.state is State.QUEUED and (again or not _owes_teardown(run))
    run.stop(State.CANCELLED, reason, now, unstarted=State.CANCELLED, teardowns_too=at_once or again)
    if at_once:
        run.advance(now)
    for task in run.progress.tasks() if again else ():
        if task.state is State.RUNNING:
            task.marked = State.CANCELLED
            run.changes.update(task)
    RunWriter.take_over(connection, stored, stored.version, stored.owner).apply(connection, run.changes)
    announce(connection, stored, stored.owner)


def _owes_teardown(run: Run) -> bool:
    """A queued run can, if it was sent back to make room."""
    tasks = run.progress.tasks()
    set_up = {task.node for task in tasks if task.state is State.SUCCESS and run.node(task).role == "setup"}
    pending = (run.node(task) for task in tasks if task.state in ACTIVE)
    return any(node.role == "teardown" and not set_up.isdisjoint(node.upstream) for node in pending)


def clear(
    connection: Connection, stored: StoredRun, selection: Selection, now: float, *, dry_run: bool = False
) -> list[TaskRecord]:
    """Have tasks run again, with the newest code. Return those that it touches, as they were."""
    edit = Edit(connection, stored)
    edit.clear(edit.chosen(selection), downstream=selection.downstream)
    return edit.touched() if dry_run else edit.commit(now)


def retry(
    connection: Connection, stored: StoredRun, now: float, *, dry_run: bool = False
) -> list[TaskRecord]:
    """Clear what failed and all that follows from it, for the server to run."""
    refuse_retry(stored.record)
    edit = Edit(connection, stored)
    edit.retry()
    return edit.touched() if dry_run else edit.commit(now)


def mark(
    connection: Connection,
    stored: StoredRun,
    selection: Selection,
    state: State,
    now: float,
    *,
    dry_run: bool = False,
) -> list[TaskRecord]:
    """Give tasks a final state. What their failure held up is cleared, and the run goes on."""
    if state not in MARKS:
        raise Refusal(f"A task can be marked {', '.join(MARKS)}; not {state}.")
    edit = Edit(connection, stored)
    edit.mark(edit.chosen(selection), state, now)
    return edit.touched() if dry_run else edit.commit(now)


def refuse_retry(record: RunRecord) -> None:
    if record.state in ACTIVE:
        raise Conflict(f"Run {record.info.id} is still {record.state}. Wait for it to end, or cancel it.")
    if record.state is State.SUCCESS:
        raise Conflict(f"Run {record.info.id} succeeded, so there is nothing to retry. Make a new run.")


class Edit:
    def __init__(self, connection: Connection, stored: StoredRun, version: str | None = None) -> None:
        self._connection = connection
        self._stored = stored
        self._is_active = stored.record.state in ACTIVE
        self._owner = stored.owner if self._is_active else None
        self._before = {(task.node, task.index): task for task in runs.tasks(connection, stored.serial)}
        self._changes = Changes()
        self._version = version or self._newest_version()
        self.graph = graph_of_run(connection, stored, self._version)
        known = {task.node for task in self._before.values()}
        self._new = {(name, UNMAPPED): TaskRecord(name) for name in self.graph.links if name not in known}

    def _newest_version(self) -> str:
        """A run outside the server keeps its own, and so does one that would lose a running task."""
        found = workflows.listed(self._connection, self._stored.record.info.workflow)
        if not found and handover.is_imported(self._stored.record.info):
            # It came with no code of its own.
            found = [workflows.find(self._connection, self._stored.record.info.workflow)]
        if self._owner or not found:
            return self._stored.version
        old, new = (graph_of(self._connection, one).links for one in (self._stored.version, found[0].version))
        running = (task.node for task in self._before.values() if task.state is State.RUNNING)
        fits = all(name in new and new[name].spec.scope == old[name].spec.scope for name in running)
        return found[0].version if fits else self._stored.version

    def tasks(self) -> list[TaskRecord]:
        return [task for task in (self._before | self._new).values() if task.node in self.graph.links]

    def chosen(self, selection: Selection) -> set[TaskKey]:
        tasks = self.tasks()
        keys = {(task.node, task.index) for task in tasks} if selection.tasks is None else set()
        for name in selection.tasks or ():
            found = [task for task in tasks if name in (task.node, task.label)]
            found = found or [task for task in tasks if task.node.startswith(f"{name}.")]
            if not found:
                raise NotFound(f"The run has no task {name!r}.{suggest(name, self.graph.links)}")
            keys.update((task.node, task.index) for task in found)
        wider = clearing.ancestors(self.graph, keys) if selection.upstream else set()
        wider |= clearing.descendants(self.graph, keys) if selection.downstream else set()
        return {
            (task.node, task.index)
            for task in tasks
            if not {(task.node, task.index), (task.node, UNMAPPED)}.isdisjoint(wider)
            or (task.node, task.index) in keys
            if not selection.only_failed or task.state in UNSUCCESSFUL
            if not selection.only_running or task.state is State.RUNNING
        }

    def unfinished(self) -> set[TaskKey]:
        return clearing.unfinished(self.tasks(), stopped=self._stored.record.reason is not None)

    def clear(self, keys: set[TaskKey], *, downstream: bool) -> None:
        self._changes = clearing.clear(self.graph, self._before.values(), keys, downstream=downstream)
        self._changes.created |= {key: task for key, task in self._new.items() if key in keys}

    def retry(self) -> None:
        """What was left out of the run stays out."""
        had = graph_of_run(self._connection, self._stored).links
        left_out = {
            key for key, task in self._before.items() if task.state is State.REMOVED and task.node in had
        }
        self.clear(self.unfinished() - left_out, downstream=True)
        for key in left_out:
            self._changes.updated.pop(key, None)

    def mark(self, keys: set[TaskKey], state: State, now: float) -> None:
        following = set() if state is State.FAILED else clearing.descendants(self.graph, keys)
        held_up = {
            (task.node, task.index)
            for task in self.tasks()
            if task.state is State.UPSTREAM_FAILED
            and not {(task.node, task.index), (task.node, UNMAPPED)}.isdisjoint(following)
        }
        self.clear(held_up - keys, downstream=False)
        for task in self.tasks():
            if (key := (task.node, task.index)) in keys and task.state is not state:
                marked = replace(
                    task, state=state, ended_at=now, due_at=None, round=0, deferral=None, skip=()
                )
                (self._changes.create if key in self._new else self._changes.update)(marked)

    def touched(self) -> list[TaskRecord]:
        every = self._before | self._new
        changed = self._changes.updated | self._changes.created
        return [
            every[key]
            for key in dict.fromkeys([*changed, *self._changes.dropped])
            if key in every and (key in self._new or changed.get(key) != every[key])
        ]

    def commit(self, now: float) -> list[TaskRecord]:
        """An ended run is queued for the server."""
        if touched := self.touched():
            if self._stored.record.stopping:
                raise Conflict("The run is being stopped. Wait until it has ended.")
            if not self._is_active:
                self._changes.run = RunRecord(replace(self._stored.record.info, started_at=now), State.QUEUED)
            self.write(self._owner, now)
            announce(self._connection, self._stored, self._owner)
        return touched

    def write(self, owner: str | None, now: float, record: RunRecord | None = None) -> RunWriter:
        changes, run_id = self._changes, self._stored.record.info.id
        changes.run = record or changes.run
        self._refuse_unfed()
        for old in self.touched():
            key = old.node, old.index
            new = changes.updated.get(key) or changes.created.get(key)
            if old.state is State.RUNNING:
                if new is None:
                    raise Conflict(f"{old.label} is running, and would be replaced. Cancel the run first.")
                changes.update(replace(old, marked=new.state))
            elif old.round:
                attempt = AttemptId(run_id, old.node, old.index, old.attempts, old.round)
                changes.ended.append((attempt, Outcome(State.CANCELLED), now))
            state = new.state if new else State.WAITING
            changes.events.append(LoggedEvent(now, Event(EventKind.TASK_EDITED, state), *key))
        writer = RunWriter.take_over(self._connection, self._stored, self._version, owner)
        writer.apply(self._connection, changes)
        waiting = [key for key, task in changes.updated.items() if task.state is State.WAITING]
        writer.delete_values(self._connection, changes.dropped + waiting)
        return writer

    def _refuse_unfed(self) -> None:
        """A task that needs a lost value would be skipped, or get None."""
        after = (self._before | self._new | self._changes.updated | self._changes.created).values()
        lost = {task.node for task in after if clearing.LOST in task.produced}
        waiting = {task.node for task in after if task.state is State.WAITING} if lost else set()
        for node in (node for node in self.graph.spec.nodes if node.id in waiting):
            sources = [source for wanted in node.inputs for source in wanted.sources]
            sources += sources_of(self.graph.spec.scopes[node.scope]) if node.scope else ()
            if needed := sorted(lost.intersection(source.node for source in sources)):
                raise Conflict(
                    f"{node.id!r} needs the value of {needed[0]!r}, which was not imported with the run. "
                    "Clear that task too."
                )


def rerun(
    connection: Connection, sealer: Sealer, stored: StoredRun, config: dict[str, Any], now: float
) -> None:
    """Clear a whole run, and give it another config."""
    clear(connection, stored, Selection(), now)
    RunWriter(stored.serial, stored.generation, 0).configure(connection, sealer, config)


def retry_here(
    database: Database,
    stored: StoredRun,
    spec: WorkflowSpec,
    code: Code,
    owner: str,
    now: float,
    tracing: Tracing | None = None,
) -> Launch:
    """Reopen an ended run for its new owner, with what failed and all that follows from it cleared."""
    record = RunRecord(replace(stored.unsealed(database.sealer).info, started_at=now), State.RUNNING)
    with database.write() as connection:
        edit = Edit(connection, stored, versions.save(connection, spec, code, now))
        edit.retry()
        try:
            writer = edit.write(owner, now, record)
        except LostOwnership:
            raise Conflict(f"Run {record.info.id} has just been taken up by another process.") from None
        started = Event(EventKind.RUN_STARTED, message="Retried from its failure")
        writer.apply(connection, Changes(events=[LoggedEvent(now, started)]))
        writer.trace(connection, tracing, now)
        record = runs.with_history(connection, record)
        return Launch(record, edit.graph, writer, runs.tasks(connection, stored.serial))


def announce(connection: Connection, stored: StoredRun, owner: str | None) -> None:
    notices.post(connection, owner or notices.SCHEDULER, "run", stored.record.info.id)
    notices.post(connection, notices.SCHEDULER, "workflow", stored.record.info.workflow)
