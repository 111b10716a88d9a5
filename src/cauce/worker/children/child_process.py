"""What runs in a job's own process."""

import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType
from typing import NoReturn

from msgspec import msgpack

from cauce.lineage.observing import watched
from cauce.lineage.observing.notebook import Notebook, noting
from cauce.model.errors import ErrorInfo
from cauce.model.home import Home
from cauce.model.messages import (
    Call,
    CheckConfig,
    ConcludeRun,
    Ended,
    Evaluate,
    Job,
    MissDeadline,
    Prepare,
    Recorded,
    Returned,
    RunAttempt,
    Start,
    TryConnection,
)
from cauce.model.problems import Problem
from cauce.model.runs import Outcome, RunInfo
from cauce.model.runtime import using
from cauce.model.secrets import known_secrets, secrets_in
from cauce.model.settings import Settings
from cauce.model.states import State
from cauce.worker import finishing, logs, process_tree
from cauce.worker.channel import Channel
from cauce.worker.children import footprints, jobs
from cauce.worker.children.runtime import FileServices, ImportServices, RunServices, TaskServices
from cauce.worker.link import WorkerLink
from cauce.worker.loading import loader
from cauce.worker.loading.sources import Sources
from cauce.worker.protocol import Began, Briefing, Holding, Plan, Settle, ToChild
from cauce.worker.templates import forking
from cauce.worker.values.storage import Pickles
from cauce.worker.values.transfer import Carried, Uploaded

decoder = msgpack.Decoder(ToChild)
_OWN_DESCRIPTORS = 5
"""The standard streams, the socket, and that of the listing itself."""


@dataclass
class Heritage:
    """What a child has from its template."""

    plan: Plan
    sources: Sources
    keeper: Pickles
    file: loader.LoadedFile | None = None
    """None if each child imports the file itself."""
    run: RunInfo | None = None
    rehearsal: Callable[[], object] | None = None

    @classmethod
    def of(cls, plan: Plan) -> "Heritage":
        return cls(plan, Sources(plan.code.sources), Pickles(Home(plan.settings.home), known_secrets))


def serve(connection: socket.socket, heritage: Heritage | None) -> NoReturn:
    """Wait for a job, do it, and exit. Never unwinds into the template's own loop."""
    code, pid = 1, os.getpid()
    try:
        process_tree.adopt_orphans()
        process_tree.die_with_parent()
        channel: Channel[ToChild] = Channel(connection, decoder)
        if heritage is None:
            briefing = channel.receive()
            assert isinstance(briefing, Briefing)
            heritage = Heritage.of(briefing.plan)
            heritage.run = briefing.run
            if briefing.plan.settings.lineage:
                watched.watch()
        child = _Child(WorkerLink(channel), heritage)
        # Once the run has begun, the processor has better things to do.
        if heritage.rehearsal and heritage.run is None:
            heritage.rehearsal()
        if isinstance(start := channel.receive(), Prepare):
            heritage.run, start = start.run, channel.receive()
        assert isinstance(start, Start)
        if start.away or heritage.plan.settings.value_store:
            heritage.keeper = _carrier(heritage.plan.settings, start, child.link)
        report = child.do(start.job, start.call)
        # A fork that the task made may have returned through its code as well.
        if os.getpid() == pid:
            if _left_anything_open():
                child.link.exchange(Holding())
                child.link.exchange(report)
            else:
                child.link.exchange(report)
                process_tree.give_way()
            _outlast_descendants(connection)
        code = 0
    except (EOFError, ConnectionError):
        code = 0
    except MemoryError:
        code = process_tree.OUT_OF_MEMORY
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


class _Child:
    def __init__(self, link: WorkerLink, heritage: Heritage) -> None:
        self.link = link
        self._heritage = heritage
        self._pid = os.getpid()
        self._attempt: jobs.AttemptJob | None = None
        link.share_with_forks()
        forking.let_forks_die_of_sigterm()

    def do(self, job: Job, call: int) -> Ended | Returned:
        heritage = self._heritage
        if isinstance(job, TryConnection):
            with using(FileServices(self.link, heritage.sources)):
                return Returned(call, jobs.try_connection(job.id))
        file = heritage.file or self._import()
        name = (
            job.workflow
            if isinstance(job, CheckConfig | Evaluate)
            else heritage.run and heritage.run.workflow
        )
        compiled = file.workflows.get(name or "")
        if isinstance(job, RunAttempt):
            if compiled is not None and job.attempt.id.node in compiled.nodes:
                return self._run_attempt(compiled, job)
            return Ended(Recorded(job.attempt.id), _absent(file.errors))
        missing = file.errors or [Problem(f"The file no longer defines {name!r}.")]
        returned = self._call(compiled, job, call) if compiled else Returned(call, missing)
        finishing.finish_interpreter()
        return returned

    def _import(self) -> loader.LoadedFile:
        heritage = self._heritage
        with using(ImportServices(self.link, heritage.sources)):
            file = loader.load(heritage.plan.code, heritage.sources)
        if heritage.run and (compiled := file.workflows.get(heritage.run.workflow)):
            with using(FileServices(self.link, heritage.sources)):
                compiled.workflow.warm()
        return file

    def _run_attempt(self, compiled: loader.Compiled, job: RunAttempt) -> Ended:
        heritage = self._heritage
        assert heritage.run is not None
        if heritage.run.config:
            known_secrets.update(secrets_in(heritage.run.config))
        plan = heritage.plan
        notebook = Notebook(plan.settings.home, plan.code.roots) if plan.settings.lineage else None
        runtime = TaskServices(self.link, heritage.sources, heritage.keeper, job.attempt.id, job.inputs)
        attempt = self._attempt = jobs.AttemptJob(compiled, heritage.run, job.attempt, runtime)
        forking.set_handler(signal.SIGTERM, self._on_sigterm)
        if attempt.node.timeout is not None or heritage.file is None:
            self.link.exchange(Began(attempt.node.timeout, attempt.spent))
        with using(runtime):
            with noting(notebook):
                outcome = attempt.run()
            if attempt.node.has_callbacks and outcome.state is not State.WAITING and os.getpid() == self._pid:
                runtime.flush()
                outcome = self.link.exchange(Settle(outcome), reply=True).outcome
                attempt.conclude(outcome)
            # Threads that the task left running are still its work, which callbacks are not.
            with noting(notebook):
                finishing.finish_interpreter()
        if notebook is None or os.getpid() != self._pid:
            return Ended(runtime.take(), outcome)
        return Ended(
            runtime.take(), outcome, True, footprints.close(notebook, attempt.node, outcome, heritage.sources)
        )

    def _on_sigterm(self, number: int, frame: FrameType | None) -> None:
        if self._attempt and not self.link.postpone(number):
            self._attempt.interrupt()

    def _call(self, compiled: loader.Compiled, job: Call, call: int) -> Returned:
        sources, keeper, run = self._heritage.sources, self._heritage.keeper, self._heritage.run
        if isinstance(job, CheckConfig | Evaluate):
            with using(FileServices(self.link, sources)):
                if isinstance(job, Evaluate):
                    return jobs.evaluate(compiled, job, call)
                return Returned(call, jobs.check_config(compiled, job))
        assert run is not None and not isinstance(job, TryConnection)
        if isinstance(job, ConcludeRun | MissDeadline):
            with using(services := RunServices(self.link, sources, keeper, run.id)):
                if isinstance(job, MissDeadline):
                    jobs.miss_deadline(compiled, job, services)
                else:
                    jobs.conclude_run(compiled, job, services)
        elif job.attempt.id.node in compiled.nodes:
            with using(runtime := TaskServices(self.link, sources, keeper, job.attempt.id, ())):
                jobs.conclude_attempt(compiled, run, job, runtime)
        return Returned(call)


def _carrier(settings: Settings, start: Start, link: WorkerLink) -> Pickles:
    shared = Home(settings.home), known_secrets, settings.value_store
    return Carried(*shared, link, start.template) if start.away else Uploaded(*shared)


def _absent(errors: list[Problem]) -> Outcome:
    if errors:
        summary = f"The workflow's file could not be imported again. {errors[0].message}"
        return Outcome(State.FAILED, error=ErrorInfo(summary, errors[0].place))
    print("The workflow no longer has this task.")
    return Outcome(State.REMOVED)


def _left_anything_open() -> bool:
    try:
        return len(os.listdir("/dev/fd")) > _OWN_DESCRIPTORS  # noqa: PTH208 - pathlib slows every task
    except OSError:
        return True


def _outlast_descendants(connection: socket.socket) -> None:
    """Stay as the root of what the task left running.

    The template kills whatever it adopts. So a server that a task started on purpose lives on, and the tree
    of a task that is being stopped stays whole for the worker to end.
    """
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        # Helpers such as multiprocessing's resource tracker wait for their pipe to close.
        os.closerange(0, connection.fileno())
        os.closerange(connection.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        # Closing it would not do, since the task's forks have it too.
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        while True:
            os.wait()


if __name__ == "__main__":
    loader.prefer_dropin()
    logs.set_up_logging()
    inherited = socket.socket(fileno=int(sys.argv[1]))
    inherited.set_inheritable(False)
    serve(inherited, None)
