"""The engine: events go in through its methods, and ``decide`` says what to record and then do."""

import heapq
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

from cauce.engine.claims import HERE, Claims, Limit, LocalQueues, Pools, claims_of, kept_while_deferred
from cauce.engine.faults import Blaming
from cauce.engine.graph import Graph
from cauce.engine.limits import Allotter
from cauce.engine.run import Run
from cauce.model.changes import Changes
from cauce.model.events import LoggedEvent
from cauce.model.runs import AttemptId, Deferral, Ending, Outcome, RunRecord, TaskRecord
from cauce.model.states import ACTIVE, State


@dataclass
class Decisions:
    changes: dict[str, Changes] = field(default_factory=dict)
    """By run. The attempts in them may start once they are committed."""
    to_stop: list[AttemptId] = field(default_factory=list)
    watches: dict[AttemptId, Deferral | None] = field(default_factory=dict)
    """Deferrals to begin watching, and None for those to forget."""


class Engine:
    def __init__(self, slots: int, pools: Pools = None, local_queues: LocalQueues = None) -> None:
        """Given pools, it is the server's: it also holds back tasks that depend on the past."""
        self.runs: dict[str, Run] = {}
        self.pools = pools
        """Runs keep the pools that they were opened under."""
        self.allotter: Allotter[tuple[Run, TaskRecord]] = Allotter(
            slots if local_queues is None else sys.maxsize
        )
        self.allotter.resize(HERE, slots)
        self._local_queues = local_queues
        self._held: dict[AttemptId, Claims] = {}
        self._kept: dict[AttemptId, Claims] = {}
        self._touched: dict[str, Run] = {}
        # A timer with no task is its run's timeout.
        self._timers: list[tuple[float, int, Run, TaskRecord | None]] = []
        self._tickets = count()

    def open(self, record: RunRecord, graph: Graph, tasks: Iterable[TaskRecord] = ()) -> Run:
        """Take on a new run, or carry on with one from its stored tasks."""
        run = Run(record, graph, tasks, minds_past=self.pools is not None)
        self.runs[run.id] = self._touched[run.id] = run
        self.allotter.open(run.id)
        for task in run.progress.tasks():
            if task.state is State.RUNNING:
                self._hold(run.attempt_id(task), self._claims(run, task, begun=True))
        if graph.spec.timeout is not None:
            self._set_timer(record.info.started_at + graph.spec.timeout, run, None)
        return run

    def close(self, run_id: str) -> None:
        """Forget a run, whatever it is doing."""
        run = self.runs.pop(run_id)
        self._touched.pop(run_id, None)
        for places, slots in ((self._held, 1), (self._kept, 0)):
            for attempt in [attempt for attempt in places if attempt.run == run_id]:
                self.allotter.release(run_id, places.pop(attempt), slots=slots)
        self.allotter.close(run_id)
        self._timers = [timer for timer in self._timers if timer[2] is not run]
        heapq.heapify(self._timers)

    @property
    def has_news(self) -> bool:
        """Say whether anything has happened since the last ``decide``."""
        return bool(self._touched)

    def is_running(self, attempt: AttemptId) -> bool:
        return attempt in self._held

    def note(self, run_id: str, events: Iterable[LoggedEvent]) -> None:
        """Put events in their place among the run's own."""
        self._touch(run_id).changes.events += events

    def attempt_ended(self, attempt: AttemptId, outcome: Outcome, now: float) -> Ending | None:
        """Return None, having changed nothing, for a stale or repeated report."""
        run = self.runs.get(attempt.run)
        task = run.task_of(attempt, State.RUNNING) if run else None
        if task is None:
            return None
        self.allotter.release(attempt.run, self._held.pop(attempt))
        return self._touch(attempt.run).settle(task, outcome, now)

    def fired(self, attempt: AttemptId, event: bytes) -> None:
        run = self.runs.get(attempt.run)
        if run and (task := run.task_of(attempt, State.WAITING)) and task.deferral:
            self._touch(run.id).queue(task, event)

    def size_queues(self, slots: Mapping[str, int]) -> None:
        """Say how many slots workers have for each queue. One that is left out has none."""
        for limit in {*self.allotter.sizes, *(Limit("queue", name) for name in slots)} - {HERE}:
            self.allotter.resize(limit, slots.get(limit.holder, 0))

    def lift(self, run_id: str, node: str) -> None:
        """Let a node go on that was held back by the run before."""
        self._touch(run_id).lift(node)

    def cancel(self, run_id: str, reason: str, now: float, *, teardowns_too: bool = False) -> None:
        if run_id in self.runs:
            run = self._touch(run_id)
            run.stop(State.CANCELLED, reason, now, unstarted=State.CANCELLED, teardowns_too=teardowns_too)

    def next_deadline(self) -> float | None:
        """Return when ``decide`` is next due if no event comes."""
        return self._timers[0][0] if self._timers else None

    def decide(self, now: float) -> Decisions:
        decisions = Decisions()
        self._fire_timers(now)
        for run in self._touched.values():
            with Blaming(run.id):
                self._advance(run, decisions, now)
        for (run, task), claims in self.allotter.startable():
            # It may have been cancelled while it queued.
            if task.state is State.QUEUED:
                with Blaming(run.id):
                    self._touch(run.id).start(task, now)
                self._hold(run.attempt_id(task), claims)

        touched, self._touched = self._touched, {}
        for run in touched.values():
            if run.changes != Changes():
                decisions.changes[run.id], run.changes = run.changes, Changes()
            decisions.to_stop += run.to_stop
            run.to_stop = []
            if run.record.state not in ACTIVE:
                self.close(run.id)
        return decisions

    def _advance(self, run: Run, decisions: Decisions, now: float) -> None:
        run.advance(now)
        for task in run.sleeping:
            if task.state is not State.WAITING or task.due_at is None:
                continue
            if task.due_at > now:
                self._set_timer(task.due_at, run, task)
            else:
                run.queue(task)
        for attempt, deferred in run.watches.items():
            decisions.watches[attempt] = deferred.deferral if deferred else None
            self._keep(run, attempt, deferred)
        for task in run.ready:
            self.allotter.add((run, task), run.id, run.node(task).priority, self._claims(run, task))
        run.ready, run.sleeping, run.watches = [], [], {}

    def _fire_timers(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            at, _, run, task = heapq.heappop(self._timers)
            self._touch(run.id)
            if task is None:
                with Blaming(run.id):
                    run.advance(now)
                if run.record.state in ACTIVE and not run.record.stopping:
                    reason = f"It ran for longer than its timeout of {run.spec.timeout:g} s"
                    run.stop(State.FAILED, reason, now, unstarted=State.SKIPPED)
            elif task.state is State.WAITING and task.due_at == at:
                run.queue(task)

    def _touch(self, run_id: str) -> Run:
        run = self._touched[run_id] = self.runs[run_id]
        return run

    def _set_timer(self, at: float, run: Run, task: TaskRecord | None) -> None:
        heapq.heappush(self._timers, (at, next(self._tickets), run, task))

    def _claims(self, run: Run, task: TaskRecord, *, begun: bool = False) -> Claims:
        return claims_of(run.id, run.spec, run.node(task), self.pools, self._local_queues, begun=begun)

    def _hold(self, attempt: AttemptId, claims: Claims) -> None:
        self.allotter.take(attempt.run, claims)
        self._held[attempt] = claims

    def _keep(self, run: Run, attempt: AttemptId, deferred: TaskRecord | None) -> None:
        if deferred is None:
            self.allotter.release(run.id, self._kept.pop(attempt, ()), slots=0)
        elif claims := kept_while_deferred(self._claims(run, deferred, begun=True), self.pools):
            self.allotter.take(run.id, claims, slots=0)
            self._kept[attempt] = claims
