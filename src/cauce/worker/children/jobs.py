"""Runs one job of a compiled workflow, in whichever process this is."""

import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from msgspec.structs import replace

from cauce.model.errors import ErrorInfo, Stopped, TimedOut, describe
from cauce.model.messages import CheckConfig, ConcludeAttempt, ConcludeRun, Evaluate, MissDeadline, Returned
from cauce.model.problems import Problem
from cauce.model.runs import Attempt, Ending, Outcome, RunInfo, will_retry
from cauce.model.runtime import RunRuntime, TaskRuntime
from cauce.model.states import State
from cauce.model.workflow import Execution
from cauce.worker.loading.loader import Compiled, problems_of


def timeout_text(seconds: float | None) -> str:
    return f"The task ran for longer than its timeout of {seconds:g} s"


class AttemptJob:
    def __init__(self, compiled: Compiled, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> None:
        self.node = compiled.nodes[attempt.id.node]
        self.error: BaseException | None = None
        self.stopped = False
        self._open: Callable[[], Execution] = lambda: compiled.workflow.open(run, attempt, runtime)
        self._attempt = attempt
        self._execution: Execution | None = None
        self._running = False
        self.spent = 0.0
        """How much of its timeout went on earlier rounds and their deferrals."""
        # One that has none left fails by itself, and needs time for its callbacks.
        if attempt.deferral and (spent := time.time() - attempt.started_at) < (self.node.timeout or 0):
            self.spent = spent
        self.time_left = None if self.node.timeout is None else self.node.timeout - self.spent
        self._deadline = None if self.time_left is None else time.monotonic() + self.time_left

    def run(self) -> Outcome:
        try:
            self._execution = self._open()
            self._running = True
            try:
                if self.stopped:
                    raise self._interruption()
                return self._execution.run()
            finally:
                self._running = False
        except BaseException as error:
            if isinstance(error, MemoryError):
                _let_go(error)
            self.error = error
            outcome = self._execution.judge(error) if self._execution else Outcome(State.FAILED)
        if outcome.state is State.FAILED:
            return replace(outcome, error=outcome.error or self._describe(self.error))
        if outcome.state is State.SKIPPED:
            print(f"Skipped: {self.error}" if str(self.error) else "Skipped.")
        return outcome

    def interrupt(self, number: int = signal.SIGTERM, frame: FrameType | None = None) -> None:
        """Handle the signal that asks the task to stop."""
        first, self.stopped = not self.stopped, True
        if first and self._running and self._execution:
            with _reporting("on_kill"):
                self._execution.kill()
            raise self._interruption()

    def conclude(self, outcome: Outcome, *, retrying: bool | None = None) -> None:
        if retrying is None:
            retrying = will_retry(self.node.retry, outcome, self._attempt.id.number - self._attempt.spent)
        with _reporting("A callback"):
            (self._execution or self._open()).conclude(Ending(outcome, retrying), self.error)

    def _interruption(self) -> Stopped:
        if self._deadline is not None and time.monotonic() >= self._deadline:
            return TimedOut(timeout_text(self.node.timeout))
        return Stopped("The task was stopped by SIGTERM")

    def _describe(self, error: BaseException) -> ErrorInfo:
        info = describe(error)
        return info if info.place else info.at(self.node.place)


def conclude_attempt(compiled: Compiled, run: RunInfo, job: ConcludeAttempt, runtime: TaskRuntime) -> None:
    AttemptJob(compiled, run, job.attempt, runtime).conclude(
        job.ending.outcome, retrying=job.ending.will_retry
    )


def conclude_run(compiled: Compiled, job: ConcludeRun, runtime: RunRuntime) -> None:
    with _reporting("A callback"):
        compiled.workflow.conclude(job.run, runtime)


def miss_deadline(compiled: Compiled, job: MissDeadline, runtime: RunRuntime) -> None:
    with _reporting("A callback"):
        compiled.workflow.miss(job.run, job.deadline, runtime)


def evaluate(compiled: Compiled, job: Evaluate, call: int) -> Returned:
    try:
        return Returned(call, evaluation=compiled.workflow.evaluate(job.occasion))
    except (Exception, SystemExit) as error:
        return Returned(call, problems_of(error, compiled.spec.place.file))


def check_config(compiled: Compiled, job: CheckConfig) -> list[Problem]:
    try:
        compiled.check(job.config, job.target)
    except Exception as error:
        return problems_of(error, compiled.spec.place.file)
    return []


def try_connection(id: str) -> list[Problem]:
    from cauce.authoring.tasks.services.connection import Connection

    try:
        works, message = Connection.get(id).test_connection()
    except Exception as error:
        works, message = False, describe(error).summary
    return [] if works else [Problem(message)]


def _let_go(error: BaseException | None) -> None:
    """Its frames hold what the task made, and reporting needs some memory too."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


@contextmanager
def _reporting(what: str) -> Iterator[None]:
    """An error in code that runs around a task is shown, and does not change the task's outcome."""
    try:
        yield
    except (Exception, SystemExit) as error:
        print(f"{what} failed:\n{describe(error).trace}", file=sys.stderr, end="")
