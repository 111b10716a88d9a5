"""One turn: take what has arrived, decide, commit once, and only then act."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from sqlalchemy import Connection

from cauce.engine.core import Engine
from cauce.engine.run import Run
from cauce.executors import Executor
from cauce.model.changes import Changes
from cauce.model.messages import (
    Ask,
    Call,
    ConcludeAttempt,
    ConcludeRun,
    Ended,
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
    VariableChanged,
)
from cauce.model.runs import AttemptId
from cauce.model.states import ACTIVE
from cauce.model.values import StoredValue
from cauce.scheduler import questions
from cauce.scheduler.inputs import Inputs
from cauce.scheduler.launch import Launch
from cauce.store import variables
from cauce.store.database import Database
from cauce.store.writer import RunWriter

Observer = Callable[[str, Changes], None]
"""Told of each run's changes once they are durable."""


class Scheduler:
    def __init__(
        self,
        database: Database,
        executor: Executor,
        slots: int,
        observer: Observer = lambda run, changes: None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.engine = Engine(slots)
        self.runs: dict[str, Run] = {}
        """Those in the engine, and those that have ended but whose callbacks have not."""
        self._database = database
        self._executor = executor
        self._observer = observer
        self._clock = clock
        self._writers: dict[str, RunWriter] = {}
        self._calls: dict[int, str] = {}
        self._call_numbers = count(1)
        self._have_values: set[AttemptId] = set()

    def open(self, launch: Launch) -> Run:
        """Take on a stored run, whose template the executor has been told to load."""
        info = launch.record.info
        stored = {}
        if launch.tasks:
            with self._database.read() as connection:
                stored = variables.every(connection, self._database.sealer)
        self._executor.send([Prepare(info, stored)])
        self.engine.open(launch.record, launch.graph, launch.tasks)
        self._writers[info.id] = launch.writer
        return self.runs.setdefault(info.id, self.engine.runs[info.id])

    def wait(self) -> list[FromWorker]:
        deadline = self.engine.next_deadline()
        return self._executor.receive(None if deadline is None else deadline - self._clock())

    def turn(self, messages: Sequence[FromWorker]) -> None:
        now = self._clock()
        values: dict[str, list[StoredValue]] = defaultdict(list)
        replacing: set[str] = set()
        asks: list[Ask] = []
        orders: list[ToWorker] = []
        for message in messages:
            match message:
                case (Recorded() as recorded) | Ended(recorded) if self.engine.is_running(recorded.attempt):
                    attempt = recorded.attempt
                    self.engine.note(attempt.run, recorded.events)
                    values[attempt.run] += recorded.values
                    if attempt in self._have_values or attempt.round:
                        replacing.add(attempt.run)
                    self._have_values.add(attempt)
                    if isinstance(message, Ended):
                        orders += self._settle(message, now)
                case Ask():
                    asks.append(message)
                case Returned(call):
                    self._calls.pop(call, None)

        decisions = self.engine.decide(now)
        changed = {run: Changes() for run in values} | decisions.changes
        if changed or asks:
            with self._database.write() as connection:
                for run, changes in changed.items():
                    self._writers[run].put_values(connection, values[run], replacing=run in replacing)
                    self._writers[run].apply(connection, changes)
                orders += self._answers(connection, asks)
                for run, changes in changed.items():
                    orders += self._starts(connection, run, changes)
        orders += map(Stop, decisions.to_stop)
        if orders:
            self._executor.send(orders)
        for run, changes in changed.items():
            self._after_commit(run, changes)
        self._release_ended()

    def _settle(self, ended: Ended, now: float) -> list[Start]:
        run = self.runs[ended.recorded.attempt.run]
        task = run.running_task(ended.recorded.attempt)
        assert task is not None
        attempt = None if ended.concluded or not run.node(task).has_callbacks else run.attempt(task)
        ending = self.engine.attempt_ended(ended.recorded.attempt, ended.outcome, now)
        self._have_values.discard(ended.recorded.attempt)
        return [self._call(run.id, ConcludeAttempt(attempt, ending))] if attempt and ending else []

    def _answers(self, connection: Connection, asks: list[Ask]) -> Iterable[ToWorker]:
        for ask in asks:
            if isinstance(ask.question, SetVariable):
                yield VariableChanged(ask.question.key)
            yield questions.answer(connection, self._database.sealer, self.runs, ask)

    def _starts(self, connection: Connection, run_id: str, changes: Changes) -> Iterable[Start]:
        run = self.runs[run_id]
        inputs = Inputs(connection, self._writers[run_id].serial, run)
        for attempt in changes.started:
            yield Start(run_id, RunAttempt(attempt, inputs.of(attempt)))
        if changes.run and changes.run.state not in ACTIVE and run.spec.has_callbacks:
            yield self._call(run_id, ConcludeRun(changes.run))

    def _call(self, run: str, call: Call) -> Start:
        number = next(self._call_numbers)
        self._calls[number] = run
        return Start(run, call, number)

    def _after_commit(self, run: str, changes: Changes) -> None:
        self._writers[run].remove_unused_files(self._database.home)
        self._observer(run, changes)

    def _release_ended(self) -> None:
        if len(self.runs) > len(self.engine.runs):
            for run in self.runs.keys() - self.engine.runs.keys() - set(self._calls.values()):
                del self.runs[run], self._writers[run]
                self._executor.send([Release(run)])
