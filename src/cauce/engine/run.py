"""One run's life: attempts, retries, stopping, and its final state."""

from collections.abc import Iterable

from msgspec.structs import replace

from cauce.engine.graph import Graph
from cauce.engine.progress import Progress
from cauce.engine.retries import retry_delay
from cauce.model.changes import Changes
from cauce.model.events import Event, EventKind, LoggedEvent, Metadata
from cauce.model.runs import Attempt, AttemptId, Ending, Outcome, RunRecord, TaskRecord, will_retry
from cauce.model.spec import NodeSpec
from cauce.model.states import ACTIVE, UNSUCCESSFUL, State


class Run:
    """Each method leaves what it did in ``changes``, and what it wants done in the three lists."""

    def __init__(self, record: RunRecord, graph: Graph, tasks: Iterable[TaskRecord]) -> None:
        self.record = record
        self.id = record.info.id
        self.spec = graph.spec
        self.changes = Changes()
        self.progress = Progress(graph, tasks, self.changes)
        every = self.progress.tasks()
        self.ready = [task for task in every if task.state is State.QUEUED]
        self.sleeping = [task for task in every if task.state is State.WAITING and task.due_at is not None]
        self.to_stop = [
            self.attempt_id(task)
            for task in every
            if record.stopping and task.state is State.RUNNING and self.node(task).role != "teardown"
        ]

    def node(self, task: TaskRecord) -> NodeSpec:
        return self.progress.graph.links[task.node].spec

    def attempt_id(self, task: TaskRecord) -> AttemptId:
        return AttemptId(self.id, task.node, task.index, task.attempts, task.round)

    def running_task(self, attempt: AttemptId) -> TaskRecord | None:
        """Return the attempt's task, unless the attempt has already been settled."""
        node = self.progress.nodes.get(attempt.node)
        task = node.tasks.get(attempt.index) if node else None
        return task if task and task.state is State.RUNNING and self.attempt_id(task) == attempt else None

    def attempt(self, task: TaskRecord) -> Attempt:
        scope = self.node(task).scope
        lengths = self.progress.lengths(scope) if scope else ()
        return Attempt(self.attempt_id(task), task.started_at or 0.0, task.key, task.spent, lengths)

    def advance(self, now: float) -> None:
        """Decide all that can be decided."""
        for task, verdict in self.progress.verdicts(self.changes):
            if verdict is State.QUEUED:
                self.queue(task)
            else:
                self._end_unrun(task, verdict, now)
        if not self.progress.open and self.record.state in ACTIVE:
            state = self.record.stopping or self._final_state()
            self._change(state=state, ended_at=now, stopping=None)
            self.changes.events.append(
                LoggedEvent(now, Event(EventKind.RUN_ENDED, state, self.record.reason))
            )

    def queue(self, task: TaskRecord) -> None:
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
        if stopped and outcome.state in (State.WAITING, State.CANCELLED):
            outcome = replace(outcome, state=self.record.stopping)
        self.changes.ended.append((attempt, outcome, now))
        if outcome.state is State.WAITING:
            task.round += 1
            self._sleep(task, outcome.resume_at or now)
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
        for task in self.progress.tasks():
            if task.state not in ACTIVE or (self.node(task).role == "teardown" and not teardowns_too):
                continue
            if task.state is State.RUNNING:
                self.to_stop.append(self.attempt_id(task))
                continue
            if task.round:
                self.changes.ended.append((self.attempt_id(task), Outcome(state), now))
            self._end_unrun(task, state if task.attempts > task.spent else unstarted, now)

    def _final_state(self) -> State:
        failed = any(
            task.state in UNSUCCESSFUL and self.node(task).decides_run for task in self.progress.tasks()
        )
        return State.FAILED if failed else State.SUCCESS

    def _sleep(self, task: TaskRecord, until: float) -> None:
        task.state, task.due_at = State.WAITING, until
        self.changes.update(task)
        self.sleeping.append(task)

    def _end_unrun(self, task: TaskRecord, state: State, now: float) -> None:
        self.changes.events.append(
            LoggedEvent(now, Event(EventKind.TASK_NOT_RUN, state), task.node, task.index)
        )
        self._end(task, state, now)

    def _end(self, task: TaskRecord, state: State, now: float) -> None:
        task.state, task.ended_at, task.due_at, task.round = state, now, None, 0
        self.changes.update(task)
        self.progress.count_ended(task)

    def _change(self, **fields: object) -> None:
        self.record = self.changes.run = replace(self.record, **fields)

    def _log(self, task: TaskRecord, now: float, event: Event) -> None:
        self.changes.events.append(LoggedEvent(now, event, task.node, task.index, task.attempts))
