"""Runs jobs one at a time in the caller's own process, with values passed by reference."""

import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks.services.environment import environment_secrets
from cauce.executors.inline_output import masked_output
from cauce.model.errors import ErrorInfo
from cauce.model.messages import (
    Answer,
    Ask,
    ChangePartitions,
    ConcludeAttempt,
    ConcludeRun,
    Ended,
    FromWorker,
    GetPartitions,
    GetVariable,
    Prepare,
    Question,
    Recorded,
    Returned,
    RunAttempt,
    SetVariable,
    Start,
    Stop,
    ToWorker,
    Unwatch,
    Watch,
    failure,
)
from cauce.model.problems import Refusal
from cauce.model.runs import AttemptId, Outcome, RunInfo
from cauce.model.runtime import Runtime, current, standalone, using
from cauce.model.secrets import secrets_in
from cauce.model.states import State
from cauce.model.values import NeverKept, StoredValue
from cauce.worker.children import jobs
from cauce.worker.children.runtime import FileServices, RunServices, TaskServices
from cauce.worker.loading.loader import Compiled
from cauce.worker.loading.sources import Sources
from cauce.worker.masking import Masker
from cauce.worker.values.storage import Keeper, item_of

if TYPE_CHECKING:
    from cauce.executors.inline_waits import InlineWaits


class LiveValues:
    def __init__(self) -> None:
        self._objects: list[Any] = []
        self._latest: dict[tuple[str, str | None], StoredValue] = {}

    def store(self, attempt: AttemptId, name: str, part: str, value: Any, itemwise: bool) -> StoredValue:
        self._objects.append(value)
        return StoredValue(
            attempt.node, attempt.index, name, part, "live", b"%d" % (len(self._objects) - 1), None
        )

    def load(self, stored: StoredValue) -> Any:
        return self._objects[int(stored.data or b"")]

    def item(self, stored: StoredValue, position: int) -> Any:
        return item_of(self.load(stored), position)

    def keep(
        self, attempt: AttemptId, name: str, value: Any, asset: str, partition: str | None
    ) -> StoredValue:
        stored = self._latest[asset, partition] = self.store(attempt, name, "", value, False)
        return stored

    def kept(self, asset: str, partition: str | None) -> Any:
        if (asset, partition) not in self._latest:
            raise NeverKept
        return self.load(self._latest[asset, partition])

    def storage(self) -> None:
        return None


class InlineExecutor:
    """It is also its tasks' link to the scheduler, which it calls directly through ``deliver``."""

    deliver: Callable[[list[FromWorker]], None]

    def __init__(self, compiled: Compiled, values: Keeper | None = None) -> None:
        self.values = values or LiveValues()
        self.errors: dict[tuple[str, int], BaseException] = {}
        self._compiled = compiled
        self._caller: Runtime = current()
        self._sources = Sources({})
        self._masker = Masker()
        self._waiting: deque[Start] = deque()
        self._cancelled: set[AttemptId] = set()
        self._waits: InlineWaits | None = None
        self._fired: list[FromWorker] = []
        self._answer = Answer(0)
        self._lock = threading.RLock()
        for secret in (*standalone.secrets, *environment_secrets()):
            self._masker.add(secret)

    def send(self, messages: Sequence[ToWorker]) -> None:
        for message in messages:
            match message:
                case Start():
                    self._waiting.append(message)
                case Stop(attempt):
                    self._cancelled.add(attempt)
                case Watch():
                    from cauce.executors import inline_waits

                    self._waits = self._waits or inline_waits.InlineWaits()
                    self._waits.order(message)
                case Unwatch() if self._waits:
                    self._waits.order(message)
                    # At once, since the run may be over and its trigger has yet to clean up.
                    self._run_triggers(self._waits, 0)
                case Prepare(run):
                    self._run: RunInfo = run
                    for secret in secrets_in(run.config):
                        self._masker.add(secret)
                    self._compiled.workflow.warm()
                case Answer():
                    self._answer = message

    def receive(self, timeout: float | None) -> list[FromWorker]:
        if self._waits:
            self._run_triggers(self._waits, 0 if self._waiting or self._fired else timeout)
            timeout = 0
        if self._fired:
            fired, self._fired = self._fired, []
            return fired
        if not self._waiting:
            time.sleep(max(timeout or 0, 0))
            return []
        start = self._waiting.popleft()
        with masked_output(self._masker):
            match job := start.job:
                case RunAttempt(attempt) if attempt.id in self._cancelled:
                    return [failure(start, "", State.CANCELLED)]
                case RunAttempt():
                    return [self._attempt(job)]
                case ConcludeAttempt(attempt):
                    with using(runtime := TaskServices(self, self._sources, self.values, attempt.id, ())):
                        jobs.conclude_attempt(self._compiled, self._run, job, runtime)
                case ConcludeRun():
                    with using(services := RunServices(self, self._sources, self.values, self._run.id)):
                        jobs.conclude_run(self._compiled, job, services)
        return [Returned(start.call)]

    def ask(self, question: Question) -> Answer:
        # These belong to the caller, who may have set some before the run and may read them after it.
        match question:
            case GetVariable(key):
                return Answer(0, self._caller.variable(key))
            case SetVariable(key, value):
                self._caller.set_variable(key, value)
                return Answer(0)
            case GetPartitions(name):
                return Answer(0, keys=list(self._caller.partitions(name)))
            case ChangePartitions(change):
                self._caller.change_partitions(change)
                return Answer(0)
        with self._lock:
            self.deliver([Ask(0, question)])
            answer = self._answer
        if answer.refusal is not None:
            raise Refusal(answer.refusal)
        return answer

    def record(self, recorded: Recorded) -> None:
        with self._lock:
            self.deliver([recorded])

    def add_secret(self, text: str) -> None:
        self._masker.add(text)
        self._caller.add_secret(text)

    def _run_triggers(self, waits: "InlineWaits", timeout: float | None) -> None:
        with masked_output(self._masker), using(FileServices(self, self._sources)):
            self._fired += waits.run(timeout)
        if waits.is_idle:
            waits.close()
            self._waits = None

    def _attempt(self, job: RunAttempt) -> Ended:
        runtime = TaskServices(self, self._sources, self.values, job.attempt.id, job.inputs)
        attempt = jobs.AttemptJob(self._compiled, self._run, job.attempt, runtime)
        key = (job.attempt.id.node, job.attempt.id.index)
        self.errors.pop(key, None)
        with using(runtime):
            timeout, began = attempt.time_left, time.monotonic()
            with _alarm(timeout, attempt.interrupt):
                outcome = attempt.run()
            if isinstance(attempt.error, KeyboardInterrupt):
                raise attempt.error
            # The task may have swallowed the signal, or be on a thread that cannot get one.
            overran = attempt.stopped or (timeout is not None and time.monotonic() - began > timeout)
            if overran and outcome.state is not State.FAILED:
                outcome = Outcome(
                    State.FAILED, error=ErrorInfo(jobs.timeout_text(attempt.node.timeout), attempt.node.place)
                )
            if outcome.state is State.FAILED and attempt.error is not None:
                self.errors[key] = attempt.error
            if outcome.error:
                print(f"{key[0]} failed at {outcome.error.headline()}", file=sys.stderr)
            if attempt.node.has_callbacks and outcome.state is not State.WAITING:
                attempt.conclude(outcome)
        return Ended(runtime.take(), outcome)


@contextmanager
def _alarm(seconds: float | None, handler: Callable[..., None]) -> Iterator[None]:
    """With no process to stop from outside, a timeout is a signal, which only the main thread can take."""
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGALRM, handler)
    previous_timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *previous_timer)
        signal.signal(signal.SIGALRM, previous_handler)
