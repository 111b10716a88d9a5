"""The server's scheduler: it also makes runs, admits them, and takes over from the one before it."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection, select

from cauce.engine.core import Engine
from cauce.engine.faults import Blaming, RunFault
from cauce.engine.run import Run
from cauce.executors import Holdings, LastingExecutor, Mark
from cauce.executors.broker import Publisher
from cauce.model.changes import Changes
from cauce.model.messages import (
    Call,
    FromWorker,
    Load,
    MissDeadline,
    Recorded,
    Release,
    Returned,
    Stop,
    VariableChanged,
    connection_key,
)
from cauce.model.outbox import Tracing
from cauce.model.runs import Attempt, Ending, TaskRecord
from cauce.model.settings import Settings
from cauce.model.starters import Occasion
from cauce.model.states import ACTIVE, State
from cauce.scheduler import launch
from cauce.scheduler.adoption import Inheritance
from cauce.scheduler.alerting import Alerting
from cauce.scheduler.assets.lateness import Lateness
from cauce.scheduler.cluster.offers import Offers
from cauce.scheduler.deadlines import Deadlines
from cauce.scheduler.graphs import graph_of_run
from cauce.scheduler.launch import Launch
from cauce.scheduler.loop import Observer, Scheduler
from cauce.scheduler.past import HeldBack
from cauce.scheduler.service import evaluations, faults, pausing
from cauce.scheduler.service.agenda import Agenda
from cauce.scheduler.service.due_work import DueWork
from cauce.scheduler.service.evaluations import Evaluations
from cauce.store import tables
from cauce.store.catalog import versions
from cauce.store.catalog.workflows import StoredWorkflow
from cauce.store.coordination import facts, notices
from cauce.store.coordination.facts import Capacity
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.owed import callbacks
from cauce.store.resources import pools

_log = logging.getLogger("cauce")

# Work is done in portions, so that a thousand workflows that are due together never hold up a running task.
_WORKFLOWS_PER_TURN = 20


class Service(Scheduler):
    def __init__(
        self,
        database: Database,
        executor: LastingExecutor,
        settings: Settings,
        observer: Observer = lambda run, changes: None,
        clock: Callable[[], float] = time.time,
        *,
        wary: bool = False,
        publisher: Publisher | None = None,
    ) -> None:
        """A wary one admits no run in the turn that queued it, so that one that breaks can be failed."""
        super().__init__(database, executor, settings.slots, observer, clock, notices.SCHEDULER)
        self.max_active_runs = settings.max_active_runs
        self.makes_runs = False
        self._wary = wary
        self._put_off: set[str] = set()
        self._worker = executor
        self._slots = settings.slots
        self._offers = Offers(database.sealer, settings, publisher)
        self._alerting = Alerting(webhook=settings.alert_webhook is not None)
        self._tracing = Tracing.of(settings)
        self._draining = False
        self._agenda = Agenda()
        self._followers: dict[str, set[str]] = defaultdict(set)
        self._minding_assets: set[str] = set()
        self._lateness = Lateness()
        self._deadlines = Deadlines(self._alerting)
        self._held_back = HeldBack(self._agenda)
        self._evaluations = Evaluations()

    def recover(self, *, draining: bool = False) -> None:
        """Carry on from the store and from what the worker has in hand."""
        with self._database.read() as connection:
            committed = facts.get(connection, Mark)
        holdings = self._worker.attach(committed)
        with self._database.write() as connection:
            now = self._clock()
            notices.take(connection, self._reader)
            self.engine = Engine(self._slots, pools.by_name(connection), self._offers.local_queues)
            inherited = Inheritance(connection, self._database.sealer, self._offers, committed, holdings)
            self._limit(connection, draining)
            for stored in runs.active(connection, runs.SERVED, tables.run.c.state == State.RUNNING):
                with Blaming(stored.record.info.id):
                    run = self._resume(connection, stored)
                    unbegun = inherited.account_for(stored, run, partial(self._jobs, connection, run))
                    self._start(connection, run, unbegun)
            self._orders += map(Stop, inherited.strays(self.runs))
            self._resume_calls(connection, holdings)
            self._orders += map(Release, holdings.templates - self.runs.keys())
            facts.put(connection, self._worker.mark)
            queued = select(tables.run.c.workflow).where(tables.run.c.state == State.QUEUED).distinct()
            for workflow in connection.scalars(queued):
                self._agenda.plan(workflow, 0)
            self._deadlines.refresh(connection)
            self._step(connection, inherited.lost, now)
        self._act()

    def give_up(self, fault: RunFault) -> None:
        """Fail the run that a turn could not get past. The next scheduler must be a wary one."""
        with self._database.write() as connection:
            if (stored := runs.get(connection, fault.run)) is None:
                return
            now = self._clock()
            reason = faults.fail_run(connection, stored, fault, now)
            if stored.owner is None and stored.record.state in ACTIVE:
                self._alerting.run_broke(connection, stored, reason, now)

    def make_runs(self) -> None:
        """Begin to. Until the files have been read again, a stored workflow may be out of date, or gone."""
        self.makes_runs = True
        with self._database.read() as connection:
            for workflow in connection.scalars(select(tables.workflow.c.id).where(tables.workflow.c.present)):
                self._agenda.plan(workflow, 0)

    def drain(self) -> None:
        """Start nothing more."""
        with self._database.write() as connection:
            self._limit(connection, True)

    @property
    def busy(self) -> int:
        """Return how many attempts and callbacks are running."""
        return max(self.engine.allotter.running - self._offers.stranded, 0) + len(self._calls)

    def due_at(self) -> float | None:
        """Return when the next turn is due if nothing arrives."""
        times = [self.engine.next_deadline()]
        if not self._draining:
            times += [self._agenda.earliest(), self._deadlines.due_at, self._lateness.due_at]
        return min((at for at in times if at is not None), default=None)

    def admit(self, connection: Connection, stored: StoredRun, now: float) -> None:
        id = stored.record.info.id
        if self._wary and id not in self._put_off:
            self._put_off.add(id)
            self._agenda.plan(stored.record.info.workflow, 0)
            return
        self._put_off.discard(id)
        with Blaming(id):
            admitted = launch.admit(connection, self._database.sealer, stored, now)
            admitted.writer.trace(connection, self._tracing, now)
            self._host(connection, admitted, stored.version)

    def send_back(self, connection: Connection, stored: StoredRun) -> bool:
        run = self.engine.runs[stored.record.info.id]
        if not run.held_back or not self.engine.allotter.is_idle(run.id):
            return False
        self._close(run.id)
        self._writers[run.id].apply(connection, Changes(replace(run.record, state=State.QUEUED)))
        return True

    def evaluate(self, connection: Connection, workflow: StoredWorkflow, occasion: Occasion) -> None:
        self._orders += self._evaluations.begin(connection, workflow, occasion)

    def _limit(self, connection: Connection, draining: bool) -> None:
        self._draining = draining
        if draining:
            self.engine.allotter.slots = 0
        slots = 0 if draining else self._slots
        facts.put(connection, Capacity(slots, self.max_active_runs, self._offers.local_queues))

    def _host(self, connection: Connection, stored: Launch, version: str) -> Run:
        self._orders.append(Load(stored.record.info.id, versions.code_of(connection, version), lazy=True))
        self._prepare(connection, stored.record, stored.tasks)
        return self._open(stored)

    def _resume(self, connection: Connection, stored: StoredRun) -> Run:
        return self._host(
            connection, launch.resume(connection, self._database.sealer, stored), stored.version
        )

    def _resume_calls(self, connection: Connection, holdings: Holdings) -> None:
        for number, run_id, call in callbacks.owed(connection, self._database.sealer):
            with Blaming(run_id):
                self._host_for_calls(connection, runs.find(connection, run_id))
            self._calls[number] = run_id
            if number not in holdings.jobs:
                self._send_call(run_id, call, number)

    def _host_for_calls(self, connection: Connection, stored: StoredRun) -> None:
        """Give the worker a run that is queued or has ended."""
        if (id := stored.record.info.id) not in self.runs:
            record, graph = stored.unsealed(self._database.sealer), graph_of_run(connection, stored)
            tasks = runs.tasks(connection, stored.serial)
            self._orders.append(Load(id, versions.code_of(connection, stored.version), lazy=True))
            self._prepare(connection, record, tasks)
            self.runs[id] = Run(record, graph, tasks)

    def _open(self, stored: Launch) -> Run:
        run = super()._open(stored)
        self._held_back.watch(run)
        return run

    def _close(self, run_id: str) -> None:
        super()._close(run_id)
        self._held_back.forget(run_id)

    def _notice(self, connection: Connection, kind: notices.Kind, subject: str) -> None:
        match kind:
            case "run" if subject in self.engine.runs:
                self._close(subject)
                with Blaming(subject):
                    self._resume(connection, runs.find(connection, subject))
            case "assets" | "run":
                self._lateness.stirred |= kind == "assets"
                while self._minding_assets:
                    self._agenda.plan(self._minding_assets.pop(), 0)
            case "workflow":
                self._agenda.plan(subject, 0)
                self._held_back.stirred.add(subject)
            case "asset":
                for workflow in self._followers.pop(subject, ()):
                    self._agenda.plan(workflow, 0)
            case "variable":
                self._orders.append(VariableChanged(subject))
            case "connection":
                self._orders.append(VariableChanged(connection_key(subject)))
            case "workers":
                self._offers.workers_changed()
            case "pools":
                reopened = [runs.find(connection, id) for id in self.engine.runs]
                for stored in reopened:
                    self._close(stored.record.info.id)
                self.engine.pools = pools.by_name(connection)
                for stored in reopened:
                    with Blaming(stored.record.info.id):
                        self._open(launch.resume(connection, self._database.sealer, stored))

    def _step(self, connection: Connection, messages: Sequence[FromWorker], now: float) -> None:
        self._take(connection, [*messages, *self._offers.collect(connection, self.engine)], now)
        # Other reports change nothing when they come again.
        if any(isinstance(message, Recorded) for message in messages):
            facts.put(connection, self._worker.mark)
        self._decide(connection, now)
        if not self._draining:
            self._tend(connection, now)
            self._miss_deadlines(connection, now)
            for asset, due_at in self._lateness.take(connection, now):
                _log.warning("%s", self._alerting.asset_late(connection, asset, due_at, now))
        while self.engine.has_news or self._held_back.lift(connection, self.engine):
            self._decide(connection, now)
        self._answer(connection, messages, now)
        self._orders = self._offers.divert(connection, self._orders, self.runs)

    def _tend(self, connection: Connection, now: float) -> None:
        due = self._agenda.take(now, _WORKFLOWS_PER_TURN)
        for workflow in due:
            due_work = DueWork(connection, self._database.sealer, self, workflow, now)
            due_work.do()
            self._agenda.plan(workflow, due_work.due_at)
            for name, error in due_work.failed:
                _log.error("%s of %s cannot make its runs: %s", name, workflow, error)
                self._alerting.starter_failed(connection, workflow, name, error, now)
            if due_work.minds_assets:
                self._minding_assets.add(workflow)
            for asset in due_work.assets:
                self._followers[asset].add(workflow)
        if due:
            self._deadlines.refresh(connection)

    def _miss_deadlines(self, connection: Connection, now: float) -> None:
        for stored, deadline in self._deadlines.take_missed(connection, self.engine, now):
            if deadline.has_callback:
                with Blaming(id := stored.record.info.id):
                    self._host_for_calls(connection, stored)
                    self._call(connection, id, MissDeadline(stored.unsealed(self._database.sealer), deadline))

    def _start(self, connection: Connection, run: Run, attempts: list[Attempt]) -> None:
        self._held_back.stirred.add(run.spec.id)
        super()._start(connection, run, attempts)

    def _settled(
        self, connection: Connection, run: Run, task: TaskRecord, ending: Ending, now: float
    ) -> None:
        super()._settled(connection, run, task, ending, now)
        self._alerting.attempt_ended(connection, run, task, ending, now)

    def _ended(self, connection: Connection, run: Run, now: float) -> None:
        super()._ended(connection, run, now)
        self._alerting.run_ended(connection, run, now)
        if run.record.state is State.FAILED:
            pausing.pause_if_failing(connection, run.spec, now)
        self._held_back.forget(run.id)
        self._agenda.plan(run.spec.id, 0)

    def _call(self, connection: Connection, run: str, call: Call) -> None:
        self._send_call(run, call, callbacks.owe(connection, self._database.sealer, run, call))

    def _returned(self, connection: Connection, returned: Returned, now: float) -> None:
        if self._calls.pop(returned.call, None):
            callbacks.settle(connection, returned.call)
        elif evaluated := self._evaluations.end(returned.call):
            workflow, occasion = evaluated
            if error := evaluations.record(
                connection, self._database.sealer, workflow, occasion, returned, now
            ):
                self._alerting.starter_failed(connection, workflow, occasion.starter, error, now)
            self._agenda.plan(workflow, 0)

    def _act(self) -> None:
        self._worker.acknowledge()
        self._offers.publish()
        super()._act()
