"""The engine: events go in through its methods, and ``decide`` says what to record and then do."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from cauce.engine.graph import Graph
from cauce.engine.limits import Claim, Claims, Dispatcher
from cauce.engine.run import Run
from cauce.model.changes import Changes
from cauce.model.events import LoggedEvent
from cauce.model.runs import AttemptId, Ending, Outcome, RunRecord, TaskRecord
from cauce.model.states import ACTIVE, State


@dataclass
class Decisions:
    changes: dict[str, Changes] = field(default_factory=dict)
    """By run. The attempts in them may start once they are committed."""
    to_stop: list[AttemptId] = field(default_factory=list)


class Engine:
    def __init__(self, slots: int) -> None:
        self.runs: dict[str, Run] = {}
        self._dispatcher: Dispatcher[tuple[Run, TaskRecord]] = Dispatcher(slots)
        self._held: dict[AttemptId, Claims] = {}
        self._touched: dict[str, Run] = {}
        # A timer with no task is its run's timeout.
        self._timers: list[tuple[float, int, Run, TaskRecord | None]] = []
        self._tickets = count()

    def open(self, record: RunRecord, graph: Graph, tasks: Iterable[TaskRecord] = ()) -> None:
        """Take on a new run, or carry on with one from its stored tasks."""
        run = self.runs[record.info.id] = self._touched[record.info.id] = Run(record, graph, tasks)
        for task in run.progress.tasks():
            if task.state is State.RUNNING:
                self._hold(run.attempt_id(task), _claims(run, task))
        if graph.spec.timeout is not None:
            self._set_timer(record.info.started_at + graph.spec.timeout, run, None)

    def is_running(self, attempt: AttemptId) -> bool:
        return attempt in self._held

    def note(self, run_id: str, events: Iterable[LoggedEvent]) -> None:
        """Put events of a running attempt in their place among the run's own."""
        run = self._touched[run_id] = self.runs[run_id]
        run.changes.events += events

    def attempt_ended(self, attempt: AttemptId, outcome: Outcome, now: float) -> Ending | None:
        """Return None, having changed nothing, for a stale or repeated report."""
        run = self.runs.get(attempt.run)
        task = run.running_task(attempt) if run else None
        if run is None or task is None:
            return None
        self._dispatcher.release(self._held.pop(attempt))
        self._touched[run.id] = run
        return run.settle(task, outcome, now)

    def cancel(self, run_id: str, reason: str, now: float, *, teardowns_too: bool = False) -> None:
        if run := self.runs.get(run_id):
            self._touched[run.id] = run
            run.stop(State.CANCELLED, reason, now, unstarted=State.CANCELLED, teardowns_too=teardowns_too)

    def next_deadline(self) -> float | None:
        """Return when ``decide`` is next due if no event comes."""
        return self._timers[0][0] if self._timers else None

    def decide(self, now: float) -> Decisions:
        self._fire_timers(now)
        for run in self._touched.values():
            run.advance(now)
            for task in run.sleeping:
                if task.due_at is not None and task.due_at > now:
                    self._set_timer(task.due_at, run, task)
                elif task.state is State.WAITING:
                    run.queue(task)
            for task in run.ready:
                self._dispatcher.add((run, task), run.id, run.node(task).priority, _claims(run, task))
            run.ready, run.sleeping = [], []
        for (run, task), claims in self._dispatcher.startable():
            # It may have been cancelled while it queued.
            if task.state is State.QUEUED:
                run.start(task, now)
                self._hold(run.attempt_id(task), claims)
                self._touched[run.id] = run

        decisions = Decisions()
        for run in self._touched.values():
            if run.changes != Changes():
                decisions.changes[run.id], run.changes = run.changes, Changes()
            decisions.to_stop += run.to_stop
            run.to_stop = []
            if run.record.state not in ACTIVE:
                del self.runs[run.id]
                self._timers = [timer for timer in self._timers if timer[2] is not run]
                heapq.heapify(self._timers)
        self._touched = {}
        return decisions

    def _fire_timers(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            _, _, run, task = heapq.heappop(self._timers)
            self._touched[run.id] = run
            if task is None:
                run.advance(now)
                if run.record.state in ACTIVE:
                    reason = f"It ran for longer than its timeout of {run.spec.timeout:g} s"
                    run.stop(State.FAILED, reason, now, unstarted=State.SKIPPED)
            elif task.state is State.WAITING:
                run.queue(task)

    def _set_timer(self, at: float, run: Run, task: TaskRecord | None) -> None:
        heapq.heappush(self._timers, (at, next(self._tickets), run, task))

    def _hold(self, attempt: AttemptId, claims: Claims) -> None:
        self._dispatcher.take(claims)
        self._held[attempt] = claims


def _claims(run: Run, task: TaskRecord) -> Claims:
    node = run.node(task)
    limits = (
        (("run", run.id), run.spec.max_active_tasks),
        (("copies", run.id, node.id), node.max_active),
        (("task", run.spec.id, node.id), node.max_active_across_runs),
    )
    return tuple(Claim(limit, capacity) for limit, capacity in limits if capacity is not None)
