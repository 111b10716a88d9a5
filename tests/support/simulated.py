"""The server's scheduler on a real store, with a clock and a worker that the test controls."""

from contextlib import contextmanager
from datetime import datetime
from itertools import count
from uuid import uuid4

from cauce.engine.faults import RunFault
from cauce.executors import Holdings, Mark
from cauce.model.messages import (
    Code,
    Ended,
    Evaluate,
    Load,
    Recorded,
    Release,
    Returned,
    RunAttempt,
    Start,
    Stop,
    Unwatch,
    Watch,
)
from cauce.model.runs import NewRun, Outcome, task_label
from cauce.model.settings import Settings
from cauce.model.states import State
from cauce.scheduler import launch
from cauce.scheduler.service.scheduler import Service
from cauce.scheduler.why import Why
from cauce.store.catalog import workflows
from cauce.store.execution import runs

at = datetime.fromisoformat
_names = count()


class ScriptedWorker:
    """Keeps the promises of `LastingExecutor`. Its jobs end when the test says so."""

    def __init__(self):
        self.name = f"worker{next(_names)}"
        self.jobs = {}
        self.templates = {}
        self.watches = {}
        self.stops = []
        self.reports = []
        self._given = 0
        self._acknowledged = 0

    @property
    def mark(self):
        return Mark(self.name, self._given)

    def attach(self, committed):
        recorded = committed.reports if committed and committed.worker == self.name else 0
        self._given = max(recorded, self._acknowledged)
        self.watches = {}
        owed = map(key_of, self.reports[self._given :])
        return Holdings(self.name, frozenset([*self.jobs, *owed]), frozenset(self.templates))

    def acknowledge(self):
        self._acknowledged = self._given

    def receive(self, timeout):
        new, self._given = self.reports[self._given :], len(self.reports)
        return new

    def send(self, messages):
        for message in messages:
            match message:
                case Load(template, code):
                    self.templates[template] = code
                case Release(template):
                    del self.templates[template]
                case Start(template):
                    assert template in self.templates
                    self.begin(message)
                case Stop(attempt):
                    self.stops.append(attempt)
                case Watch(attempt, waiter):
                    self.watches[attempt] = waiter
                case Unwatch(attempt):
                    self.watches.pop(attempt, None)

    def begin(self, start):
        self.jobs[key_of(start)] = start

    def report(self, message):
        if not isinstance(message, Recorded):
            del self.jobs[key_of(message)]
        self.reports.append(message)

    @property
    def attempts(self):
        return [start.job.attempt for start in self.jobs.values() if isinstance(start.job, RunAttempt)]


def key_of(message):
    match message:
        case Start(job=RunAttempt(attempt)):
            return attempt.id
        case Ended(Recorded(attempt)) | Recorded(attempt):
            return attempt
    return message.call


class Simulated:
    def __init__(self, database, now="2024-03-05T12:00Z", **settings):
        self.database = database
        self.settings = Settings(**settings)
        self.now = at(now).timestamp()
        self.worker = ScriptedWorker()
        self.restart()

    def restart(self, wary=False):
        self.service = Service(self.database, self.worker, self.settings, clock=lambda: self.now, wary=wary)
        try:
            self.service.recover()
        except RunFault as fault:
            self.service.give_up(fault)
            return self.restart(wary=True)
        self.service.make_runs()
        return self.settle()

    def settle(self, *messages):
        """Take turns until nothing is due."""
        for _ in range(1000):
            self.service.turn([*self.worker.receive(0), *messages])
            messages = ()
            with self.database.read() as connection:
                unheard = connection.exec_driver_sql(
                    "SELECT 1 FROM notice WHERE reader = 'scheduler'"
                ).first()
            if not unheard and ((due := self.service.due_at()) is None or due > self.now):
                return
        raise AssertionError("the scheduler never rests")

    def wait(self, seconds):
        """Let time pass, with a turn whenever the scheduler asks for one."""
        end = self.now + seconds
        while (due := self.service.due_at()) is not None and due <= end:
            self.now = max(self.now, due)
            self.settle()
        self.now = end

    @contextmanager
    def editing(self):
        with self.database.write() as connection:
            yield connection
        self.settle()

    def add(self, spec, source=b""):
        with self.editing() as connection:
            workflows.register(connection, spec, Code("flow.py", ".", sources={"flow.py": source}), self.now)

    def trigger(self, workflow="flow", date=None):
        new = NewRun(str(uuid4()), workflow, logical_date=date and at(date))
        with self.editing() as connection:
            launch.queue_manual(connection, self.database.sealer, new, self.now)
        return new.id

    def edit(self, function, run, *arguments, **options):
        with self.editing() as connection:
            return function(connection, runs.find(connection, run), *arguments, self.now, **options)

    def running(self, run=None):
        return sorted(label(one) for one in self.worker.attempts if run in (None, one.id.run))

    def end(self, task, state="success", run=None, **fields):
        attempt = next(
            one for one in self.worker.attempts if label(one) == task and run in (None, one.id.run)
        )
        self.worker.report(Ended(Recorded(attempt.id), Outcome(State(state), **fields)))
        self.settle()

    def finish(self):
        while self.worker.attempts:
            self.end(label(self.worker.attempts[0]))

    def calls(self, kind):
        return [start for start in self.worker.jobs.values() if isinstance(start.job, kind)]

    def answer(self, evaluation=None, problems=()):
        """End the evaluation that is running, and return its occasion."""
        (start,) = self.calls(Evaluate)
        self.worker.report(Returned(start.call, list(problems), evaluation))
        self.settle()
        return start.job.occasion

    def runs(self, workflow="flow"):
        with self.database.read() as connection:
            return [one.record for one in reversed(runs.recent(connection, workflow, 100_000))]

    def dates(self, workflow="flow"):
        return [f"{record.info.logical_date:%m-%d %H:%M}" for record in self.runs(workflow)]

    def states(self, run):
        with self.database.read() as connection:
            stored = runs.find(connection, run)
            return stored.record.state, {
                one.label: one.state for one in runs.tasks(connection, stored.serial)
            }

    def why(self, run):
        with self.database.read() as connection:
            found = Why(connection, self.now).tasks(runs.find(connection, run))
            return {task.label: reason for task, reason in found}

    def holders(self, run):
        return {task: reason.kind for task, reason in self.why(run).items()}

    def why_workflow(self, workflow="flow"):
        with self.database.read() as connection:
            return Why(connection, self.now).workflow(workflow)


def label(attempt):
    return task_label(attempt.id.node, attempt.id.index, attempt.key)
