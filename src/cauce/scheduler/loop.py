"""One turn: take what has arrived, decide, commit once, and only then act."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine.core import Engine
from cauce.engine.faults import Blaming
from cauce.engine.run import Run
from cauce.executors import Executor
from cauce.model.asset_graph import AssetGraph
from cauce.model.changes import Changes
from cauce.model.events import Event
from cauce.model.messages import (
    Ask,
    Call,
    ConcludeAttempt,
    ConcludeRun,
    Ended,
    Fired,
    FromWorker,
    Prepare,
    Recorded,
    Release,
    Returned,
    RunAttempt,
    SetVariable,
    Start,
    Stop,
    ToWorker,
    Unwatch,
    VariableChanged,
    Watch,
)
from cauce.model.runs import Attempt, AttemptId, Deferral, Ending, RunRecord, TaskRecord
from cauce.model.states import ACTIVE, State
from cauce.model.values import StoredValue
from cauce.scheduler import launch, questions
from cauce.scheduler.assets.recording import Recording
from cauce.scheduler.inputs import Inputs
from cauce.scheduler.launch import Launch
from cauce.store.assets import updates
from cauce.store.coordination import notices
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.writer import RunWriter
from cauce.store.resources import variables

_LONGEST_WAIT = 86_400.0
"""The system cannot wait for more than some weeks at once."""

Observer = Callable[[str, Changes], None]
"""Told of each run's changes once they are durable."""


class Scheduler:
    """Drives the runs that it is given. Between turns, all that it knows of them is also in the store.

    So others may edit a run there, and post a notice to ``reader``: the run is then read again.
    After an exception from ``turn``, nothing of that turn has been done, and the object must be dropped.
    """

    def __init__(
        self,
        database: Database,
        executor: Executor,
        slots: int,
        observer: Observer = lambda run, changes: None,
        clock: Callable[[], float] = time.time,
        reader: str = "",
    ) -> None:
        self.engine = Engine(slots)
        self.runs: dict[str, Run] = {}
        """Those in the engine, and those outside it that have callbacks running."""
        self.own_assets: AssetGraph | None = None
        """Those of its runs, if they are not the server's."""
        self._database = database
        self._executor = executor
        self._observer = observer
        self._clock = clock
        self._reader = reader
        self._writers: dict[str, RunWriter] = {}
        self._calls: dict[int, str] = {}
        self._call_numbers = count(1)
        self._have_values: set[AttemptId] = set()
        self._stopping: set[AttemptId] = set()
        self._orders: list[ToWorker] = []
        self._committing: list[tuple[str, Changes]] = []

    def open(self, stored: Launch) -> Run:
        """Take on a stored run, whose template the executor has been told to load."""
        # A read would first have to open a second connection.
        with self._database.write() as connection:
            self._prepare(connection, stored.record, stored.tasks)
        self._act()
        return self._open(stored)

    def cancel(self, run: str, reason: str, *, teardowns_too: bool) -> None:
        with self._database.write() as connection:
            self._hear(connection)
            self.engine.cancel(run, reason, self._clock(), teardowns_too=teardowns_too)
            self._decide(connection, self._clock())
        self._act()

    def wait(self) -> list[FromWorker]:
        deadline = self.engine.next_deadline()
        return self._executor.receive(
            None if deadline is None else min(deadline - self._clock(), _LONGEST_WAIT)
        )

    def turn(self, messages: Sequence[FromWorker]) -> None:
        with self._database.write() as connection:
            self._hear(connection)
            self._step(connection, messages, self._clock())
        self._act()

    def _hear(self, connection: Connection) -> None:
        for kind, subject in notices.take(connection, self._reader):
            self._notice(connection, kind, subject)

    def _notice(self, connection: Connection, kind: notices.Kind, subject: str) -> None:
        if kind == "run" and subject in self.engine.runs and (stored := runs.get(connection, subject)):
            self._close(subject)
            run = self._open(launch.resume(connection, self._database.sealer, stored))
            every = {(task.node, task.index): task for task in run.progress.tasks()}
            self._committing.append((run.id, Changes(updated=every)))

    def _prepare(self, connection: Connection, record: RunRecord, tasks: list[TaskRecord]) -> None:
        known = variables.every(connection, self._database.sealer) if tasks else {}
        self._orders.append(Prepare(record.info, known))

    def _open(self, stored: Launch) -> Run:
        run = self.runs[stored.record.info.id] = self.engine.open(stored.record, stored.graph, stored.tasks)
        self._writers[run.id] = stored.writer
        self._have_values.update(run.attempt_id(task) for task in stored.tasks if task.state is State.RUNNING)
        # Asking twice would cut their grace short.
        run.to_stop = [attempt for attempt in run.to_stop if attempt not in self._stopping]
        return run

    def _close(self, run_id: str) -> None:
        run = self.engine.runs[run_id]
        deferred = (task for task in run.progress.tasks() if task.is_asleep and task.deferral)
        self._orders += (Unwatch(run.attempt_id(task)) for task in deferred)
        self.engine.close(run_id)

    def _step(self, connection: Connection, messages: Sequence[FromWorker], now: float) -> None:
        self._take(connection, messages, now)
        self._decide(connection, now)
        self._answer(connection, messages, now)

    def _take(self, connection: Connection, messages: Sequence[FromWorker], now: float) -> None:
        values: dict[str, list[StoredValue]] = defaultdict(list)
        replacing: set[str] = set()
        for message in messages:
            match message:
                case (Recorded() as recorded) | Ended(recorded) if self.engine.is_running(recorded.attempt):
                    attempt = recorded.attempt
                    self.engine.note(attempt.run, recorded.events)
                    if reports := [one.event for one in recorded.events if one.event.report]:
                        self._record(connection, attempt, reports, now)
                    values[attempt.run] += recorded.values
                    if attempt in self._have_values or attempt.round:
                        replacing.add(attempt.run)
                    self._have_values.add(attempt)
                    if isinstance(message, Ended):
                        with Blaming(attempt.run):
                            self._settle(connection, message, now)
                case Fired(attempt, event):
                    self.engine.fired(attempt, self._database.sealer.seal(event))
                case Returned():
                    self._returned(connection, message, now)
        for run, stored in values.items():
            with Blaming(run):
                self._writers[run].put_values(connection, stored, replacing=run in replacing)

    def _record(self, connection: Connection, attempt: AttemptId, reports: list[Event], now: float) -> None:
        run = self.runs[attempt.run]
        task = run.task_of(attempt, State.RUNNING)
        assert task is not None
        with Blaming(run.id):
            Recording(connection, run, task, now).reported(reports)

    def _settle(self, connection: Connection, ended: Ended, now: float) -> None:
        which, outcome = ended.recorded.attempt, ended.outcome
        run = self.runs[which.run]
        task = run.task_of(which, State.RUNNING)
        assert task is not None
        attempt = None if ended.concluded or not run.node(task).has_callbacks else run.attempt(task)
        if outcome.deferral:
            outcome = replace(outcome, deferral=_converted(outcome.deferral, self._database.sealer.seal))
        ending = self.engine.attempt_ended(which, outcome, now)
        assert ending is not None
        if ended.footprint:
            run.changes.footprints[which] = ended.footprint
        self._have_values.discard(which)
        self._stopping.discard(which)
        if attempt:
            self._call(connection, run.id, ConcludeAttempt(replace(attempt, deferral=None), ending))
        self._settled(connection, run, task, ending, now)

    def _settled(
        self, connection: Connection, run: Run, task: TaskRecord, ending: Ending, now: float
    ) -> None:
        if ending.outcome.state is State.SUCCESS:
            for update in ending.outcome.updated:
                updates.record(connection, update, run.record.info, task, now)
                if update.materializes:
                    Recording(connection, run, task, now).updated(update)
        elif ending.outcome.state is State.FAILED and not ending.will_retry and run.node(task).products:
            why = ending.outcome.error.summary if ending.outcome.error else None
            Recording(connection, run, task, now).failed(why, self.own_assets)

    def _returned(self, connection: Connection, returned: Returned, now: float) -> None:
        self._calls.pop(returned.call, None)

    def _decide(self, connection: Connection, now: float) -> None:
        decisions = self.engine.decide(now)
        for run_id, changes in decisions.changes.items():
            with Blaming(run_id):
                self._writers[run_id].apply(connection, changes)
                self._committing.append((run_id, changes))
                self._start(connection, self.runs[run_id], changes.started)
                if changes.run and changes.run.state not in ACTIVE:
                    self._ended(connection, self.runs[run_id], now)
        self._stopping.update(decisions.to_stop)
        self._orders += map(Stop, decisions.to_stop)
        unseal = self._database.sealer.unseal
        for attempt, deferral in decisions.watches.items():
            self._orders.append(Watch(attempt, unseal(deferral.waiter)) if deferral else Unwatch(attempt))
        # Only now is it known which of a reopened run's waits go on.
        for position, order in enumerate(self._orders):
            if isinstance(order, Unwatch) and self._is_over(connection, order.attempt):
                self._orders[position] = Unwatch(order.attempt, killed=True)

    def _is_over(self, connection: Connection, attempt: AttemptId) -> bool:
        if run := self.engine.runs.get(attempt.run):
            return not any(
                run.task_of(attempt, state) for state in (State.WAITING, State.QUEUED, State.RUNNING)
            )
        stored = runs.get(connection, attempt.run)
        return stored is None or stored.record.state not in ACTIVE

    def _start(self, connection: Connection, run: Run, attempts: list[Attempt]) -> None:
        self._orders += (Start(run.id, job) for job in self._jobs(connection, run, attempts))

    def _jobs(self, connection: Connection, run: Run, attempts: list[Attempt]) -> Iterator[RunAttempt]:
        inputs = Inputs(connection, self._writers[run.id].serial, run)
        for attempt in attempts:
            if attempt.deferral:
                attempt = replace(
                    attempt, deferral=_converted(attempt.deferral, self._database.sealer.unseal)
                )
            yield RunAttempt(attempt, inputs.of(attempt))

    def _ended(self, connection: Connection, run: Run, now: float) -> None:
        if run.spec.has_callbacks:
            self._call(connection, run.id, ConcludeRun(run.record))
        if run.progress.graph.makers:
            notices.post(connection, notices.SCHEDULER, "assets")
        # One of the server's runs, retried here: later ones may depend on it.
        if self._reader != notices.SCHEDULER and run.record.info.trigger != "manual":
            notices.post(connection, notices.SCHEDULER, "workflow", run.spec.id)

    def _call(self, connection: Connection, run: str, call: Call) -> None:
        self._send_call(run, call, next(self._call_numbers))

    def _send_call(self, run: str, call: Call, number: int) -> None:
        self._calls[number] = run
        self._orders.append(Start(run, call, number))

    def _answer(self, connection: Connection, messages: Sequence[FromWorker], now: float) -> None:
        for ask in messages:
            if isinstance(ask, Ask):
                if isinstance(ask.question, SetVariable):
                    self._orders.append(VariableChanged(ask.question.key))
                self._orders.append(questions.answer(connection, self._database.sealer, self.runs, ask))

    def _act(self) -> None:
        committed, self._committing = self._committing, []
        idle = []
        if len(self.runs) > len(self.engine.runs):
            idle = list(self.runs.keys() - self.engine.runs.keys() - set(self._calls.values()))
        if orders := [*self._orders, *map(Release, idle)]:
            self._orders = []
            self._executor.send(orders)
        for run, changes in committed:
            self._observer(run, changes)
        for run in idle:
            del self.runs[run]
            self._writers.pop(run, None)


def _converted(deferral: Deferral, convert: Callable[[bytes], bytes]) -> Deferral:
    """A trigger's arguments often hold passwords, so they are sealed wherever the scheduler keeps them."""
    event = None if deferral.event is None else convert(deferral.event)
    return replace(deferral, waiter=convert(deferral.waiter), then=convert(deferral.then), event=event)
