"""One run's life: attempts, retries, stopping, and its final state."""

from collections.abc import Iterable

from msgspec.structs import replace

from cauce.engine.claims import configured
from cauce.engine.graph import Graph
from cauce.engine.progress import Progress
from cauce.engine.retries import retry_delay
from cauce.model.changes import Changes
from cauce.model.events import Event, EventKind, LoggedEvent, Metadata
from cauce.model.runs import (
    Attempt,
    AttemptId,
    Ending,
    Outcome,
    RunRecord,
    TaskRecord,
    will_retry,
    within_calendar,
)
from cauce.model.spec import NodeSpec
from cauce.model.states import ACTIVE, UNSUCCESSFUL, State


class Run:
    """Each method leaves what it did in ``changes``, and what it wants done in the collections beside it."""

    def __init__(
        self, record: RunRecord, graph: Graph, tasks: Iterable[TaskRecord], *, minds_past: bool = False
    ) -> None:
        self.record = record
        self.id = record.info.id
        self.spec = configured(graph.spec, record.info.config)
        self.changes = Changes()
        self.progress = Progress(graph, tasks, self.changes)
        every = self.progress.tasks()
        self.ready = [task for task in every if task.state is State.QUEUED]
        self.sleeping = [task for task in every if task.is_asleep]
        self.watches: dict[AttemptId, TaskRecord | None] = {
            self.attempt_id(task): task for task in self.sleeping if task.deferral
        }
        self.to_stop = [
            self.attempt_id(task)
            for task in every
            if task.state is State.RUNNING
            and (task.marked or (record.stopping and self.node(task).role != "teardown"))
        ]
        self.held_back: dict[str, dict[int, TaskRecord]] = {}
        """By node, the tasks that only wait for the run before this one."""
        self._gated = {node.id for node in self.spec.nodes if minds_past and node.depends_on_past}

    def node(self, task: TaskRecord) -> NodeSpec:
        return self.progress.graph.links[task.node].spec

    def attempt_id(self, task: TaskRecord) -> AttemptId:
        return AttemptId(self.id, task.node, task.index, task.attempts, task.round)

    def task_of(self, attempt: AttemptId, state: State) -> TaskRecord | None:
        """Return the attempt's task if it is in this state, and has not moved on to another attempt."""
        node = self.progress.nodes.get(attempt.node)
        task = node.tasks.get(attempt.index) if node else None
        return task if task and task.state is state and self.attempt_id(task) == attempt else None

    def attempt(self, task: TaskRecord) -> Attempt:
        scope = self.node(task).scope
        lengths = self.progress.lengths(scope) if scope else ()
        return Attempt(
            self.attempt_id(task), task.started_at or 0.0, task.key, task.spent, lengths, task.deferral
        )

    def advance(self, now: float) -> None:
        """Decide all that can be decided."""
        for task, verdict in self.progress.verdicts(self.changes):
            if verdict is State.FAILED:
                reason = self.progress.too_many(task)
                self._change(reason=self.record.reason or reason)
                self._end_unrun(task, verdict, now, reason)
            elif verdict is not State.QUEUED:
                self._end_unrun(task, verdict, now)
            elif task.node in self._gated:
                self.held_back.setdefault(task.node, {})[task.index] = task
            else:
                self.queue(task)
        if not self.progress.open and self.record.state in ACTIVE:
            state = self.record.stopping or self._final_state()
            self._change(state=state, ended_at=now, stopping=None)
            self.changes.events.append(
                LoggedEvent(now, Event(EventKind.RUN_ENDED, state, self.record.reason))
            )

    def lift(self, node: str) -> None:
        self._gated.discard(node)
        self.progress.reconsider(self.held_back.pop(node, {}).values())

    def queue(self, task: TaskRecord, event: bytes | None = None) -> None:
        if task.deferral:
            self.watches[self.attempt_id(task)] = None
            task.deferral = replace(task.deferral, fired=True, event=event)
        task.state, task.due_at = State.QUEUED, None
        self.changes.update(task)
        self.ready.append(task)

    def start(self, task: TaskRecord, now: float) -> None:
        task.state = State.RUNNING
        if not task.round:
            task.attempts += 1
            task.started_at, task.ended_at = now, None
            self._log(task, now, Event(EventKind.ATTEMPT_STARTED))
        self.changes.update(task)
        self.changes.started.append(self.attempt(task))

    def settle(self, task: TaskRecord, outcome: Outcome, now: float) -> Ending:
        """Take the outcome of a running task's attempt."""
        attempt, node = self.attempt_id(task), self.node(task)
        stopped = self.record.stopping is not None and node.role != "teardown"
        task.deferral = None
        if task.marked:
            return self._take_mark(task, task.marked, now, stopped=stopped)
        if stopped and outcome.state in (State.WAITING, State.CANCELLED):
            outcome = replace(outcome, state=self.record.stopping)
        self.changes.ended.append((attempt, outcome, now))
        if outcome.state is State.WAITING:
            task.round += 1
            if deferral := outcome.deferral:
                task.deferral, self.watches[self.attempt_id(task)] = deferral, task
            self._sleep(task, deferral.timeout_at if deferral else outcome.resume_at or now)
            return Ending(outcome, will_retry=False)

        message = outcome.error.summary if outcome.error else None
        self._log(task, now, Event(EventKind.ATTEMPT_ENDED, outcome.state, message))
        task.round, tries = 0, task.attempts - task.spent
        if not stopped and will_retry(node.retry, outcome, tries):
            delay = retry_delay(outcome.retry or node.retry, attempt, tries)
            self._log(
                task, now, Event(EventKind.RETRY_PLANNED, metadata={"seconds": Metadata("float", delay)})
            )
            self._sleep(task, now + delay)
            return Ending(outcome, will_retry=True)

        if outcome.state is State.SUCCESS:
            task.produced, task.skip = outcome.produced, outcome.skip
        self._end(task, outcome.state, now)
        if outcome.state is State.FAILED and self.spec.fail_fast and not self.record.stopping:
            reason = f"{task.label} failed, and the workflow stops at its first failure"
            self.stop(State.FAILED, reason, now, unstarted=State.SKIPPED)
        return Ending(outcome, will_retry=False)

    def stop(
        self, state: State, reason: str, now: float, *, unstarted: State, teardowns_too: bool = False
    ) -> None:
        """End the run in this state. Teardowns still get their turn, so that nothing set up is leaked."""
        if not self.record.stopping:
            self._change(stopping=state, reason=reason)
        # What was set up is torn down, however the run before went.
        for node in list(self._gated):
            self.lift(node)
        for task in self.progress.tasks():
            if task.state not in ACTIVE or (self.node(task).role == "teardown" and not teardowns_too):
                continue
            if task.state is State.RUNNING:
                self.to_stop.append(self.attempt_id(task))
                continue
            if task.round:
                self.changes.ended.append((self.attempt_id(task), Outcome(state), now))
                if task.deferral:
                    self.watches[self.attempt_id(task)] = None
            self._end_unrun(task, state if task.attempts > task.spent else unstarted, now)

    def _take_mark(self, task: TaskRecord, mark: State, now: float, *, stopped: bool) -> Ending:
        """Whatever became of the attempt, the task gets the state that was asked for."""
        outcome = Outcome(State.CANCELLED)
        self.changes.ended.append((self.attempt_id(task), outcome, now))
        self._log(task, now, Event(EventKind.ATTEMPT_ENDED, outcome.state))
        task.marked = None
        if mark is State.WAITING and not stopped:
            task.state, task.spent, task.round, task.started_at = mark, task.attempts, 0, None
            self.changes.update(task)
            self.progress.reconsider([task])
        else:
            self._end(task, State.CANCELLED if mark is State.WAITING else mark, now)
        return Ending(outcome, will_retry=False)

    def _final_state(self) -> State:
        tasks = list(self.progress.tasks())
        failed = {task.node for task in tasks if task.state in UNSUCCESSFUL}
        links = self.progress.graph.links
        if any(links[name].spec.decides_run for name in failed):
            return State.FAILED
        # In a run of only some tasks, one whose followers are all left out has the last word in their place.
        removed = {task.node for task in tasks if task.state is State.REMOVED} & links.keys()
        if failed and removed:
            cut = {parent for name in removed for parent in links[name].spec.upstream}
            going_on = (one.spec for name, one in links.items() if name not in removed)
            followed = {parent for node in going_on if node.role != "teardown" for parent in node.upstream}
            if any(links[name].spec.role != "teardown" for name in (failed & cut) - followed):
                return State.FAILED
        return State.SUCCESS

    def _sleep(self, task: TaskRecord, until: float | None) -> None:
        task.state, task.due_at = State.WAITING, None if until is None else within_calendar(until)
        self.changes.update(task)
        self.sleeping.append(task)

    def _end_unrun(self, task: TaskRecord, state: State, now: float, why: str | None = None) -> None:
        self.changes.events.append(
            LoggedEvent(now, Event(EventKind.TASK_NOT_RUN, state, why), task.node, task.index)
        )
        self._end(task, state, now)

    def _end(self, task: TaskRecord, state: State, now: float) -> None:
        task.state, task.ended_at, task.due_at, task.round = state, now, None, 0
        task.deferral = None
        self.changes.update(task)
        self.progress.count_ended(task)

    def _change(self, **fields: object) -> None:
        self.record = self.changes.run = replace(self.record, **fields)

    def _log(self, task: TaskRecord, now: float, event: Event) -> None:
        self.changes.events.append(LoggedEvent(now, event, task.node, task.index, task.attempts))
