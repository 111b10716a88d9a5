"""The worker's hold on one child: its job, its deadline, its end, and the one outcome that is reported."""

import signal
import socket
import time
from collections.abc import Callable
from typing import Literal

from msgspec import msgpack
from msgspec.structs import replace

from cauce.model.errors import ErrorInfo
from cauce.model.messages import (
    CheckConfig,
    ConcludeAttempt,
    Ended,
    Evaluate,
    Prepare,
    Recorded,
    Returned,
    RunAttempt,
    Start,
    failure,
)
from cauce.model.runs import Outcome
from cauce.model.secrets import secrets_in
from cauce.model.states import State
from cauce.worker import process_tree
from cauce.worker.children.jobs import timeout_text
from cauce.worker.context import Context
from cauce.worker.logs import Log, Output, append_rolling
from cauce.worker.loop import Peer, Timer
from cauce.worker.protocol import Began, FromChild, Holding, Settle

_decoder = msgpack.Decoder(FromChild)
_POLL = 0.02
_STARTER_LOG = 1 << 20


class Child:
    def __init__(
        self,
        context: Context,
        run: str,
        pid: int,
        connection: int,
        output: int,
        on_done: Callable[["Child"], None],
    ) -> None:
        self.pid = pid
        self.start: Start | None = None
        self._context = context
        self._run = run
        self._on_done = on_done
        self._peer: Peer[FromChild] = Peer(
            context.loop,
            socket.socket(fileno=connection),
            _decoder,
            self._on_message,
            self._hung_up,
            self._fault,
        )
        self._output = Output(context.loop, context.masker, output, self._log)
        self._attempt_log: Log | None = None
        self._timer: Timer | None = None
        self._stop: tuple[Literal[State.FAILED, State.CANCELLED], str] | None = None
        self._grace_ends = 0.0
        self._settled: Outcome | None = None
        self._report: Ended | Returned | None = None
        self._holding = False
        self._done = False

    def assign(self, start: Start, brief: Prepare | None, *, must_import: bool) -> None:
        if brief:
            self._peer.send(brief)
        self.start = start
        if isinstance(start.job, CheckConfig):
            for secret in secrets_in(start.job.config):
                self._context.masker.add(secret, self)
        self._peer.send(start)
        settings = self._context.settings
        if not isinstance(start.job, RunAttempt):
            self._allow(settings.callback_timeout, f"It took longer than {settings.callback_timeout:g} s")
        elif must_import:
            self._allow(settings.import_timeout, f"The import took longer than {settings.import_timeout:g} s")

    def dismiss(self) -> None:
        """Let a child that was never used exit."""
        self._peer.close()

    def stop(self, fault: str | None) -> None:
        if self._stop is None:
            self._begin_stop(State.FAILED if fault else State.CANCELLED, fault or "The task was cancelled")
        elif self._stop[0] is State.CANCELLED:
            self._grace_ends = 0.0

    def exited(self, how: str) -> None:
        self._peer.drain()
        if self.start is not None and self._report is None:
            process_tree.signal_group(self.pid, signal.SIGKILL)
            self._report = failure(self.start, self._stop[1] if self._stop else f"The task's process {how}")
            if isinstance(self._report, Ended) and self._settled:
                self._output.drain()
                self._output.note(f"A callback did not finish: its process {how}.")
                self._report = Ended(self._report.recorded, self._settled)
        self._finish()

    def _hung_up(self) -> None:
        self._holding = False
        self._finish_if_free()

    def _finish_if_free(self) -> None:
        if self._report is not None and not self._holding and self._stop is None:
            self._finish()

    def _fault(self, fault: str) -> None:
        self.stop(f"The task {fault}")

    def _on_message(self, message: FromChild) -> None:
        match message:
            case Ended() | Returned():
                self._report = message
                self._finish_if_free()
            case Holding():
                self._holding = True
                # Its work is done, however long a large process takes to end.
                self._allow(None, "")
            case Recorded():
                self._context.report(self._context.masker.recorded(message))
            case Began(timeout, spent):
                self._allow(timeout and timeout - spent, timeout_text(timeout or 0))
            case Settle(outcome):
                self._settled = self._standing(outcome)
                self._note_error(self._settled)
                self._peer.send(Settle(self._settled))
                limit = self._context.settings.callback_timeout
                self._allow(limit, f"A callback took longer than {limit:g} s")
            case _:
                # A sensor's name is never released, and each of its calls may bring a new secret.
                is_task = self.start is not None and isinstance(self.start.job, RunAttempt)
                call = self.start.call if self.start else 0
                self._context.serve(message, self._peer, self._run if is_task else self, call)

    def _standing(self, outcome: Outcome) -> Outcome:
        """Return the outcome that counts. A task told to stop cannot succeed: its work may be partial."""
        if self._settled is not None:
            return self._settled
        if self._stop is None:
            return outcome
        state, summary = self._stop
        if state is State.CANCELLED:
            return Outcome(state)
        return Outcome(
            state, retry=outcome.retry, error=replace(outcome.error or ErrorInfo(""), summary=summary)
        )

    def _allow(self, seconds: float | None, otherwise: str) -> None:
        if self._stop is None:
            self._set_timer(seconds, lambda: self._begin_stop(State.FAILED, otherwise))

    def _begin_stop(self, state: Literal[State.FAILED, State.CANCELLED], summary: str) -> None:
        self._stop = (state, summary)
        self._grace_ends = time.monotonic() + self._context.settings.stop_grace
        process_tree.terminate(self.pid)
        self._set_timer(_POLL, self._press)

    def _press(self) -> None:
        """Wait out the grace, unless the task has reported and nothing of it is left."""
        if self._report is not None and not (self._holding or process_tree.descendants(self.pid)):
            self._finish()
        elif time.monotonic() < self._grace_ends:
            self._set_timer(_POLL, self._press)
        else:
            process_tree.kill_descendants(self.pid)
            process_tree.signal_group(self.pid, signal.SIGKILL)

    def _finish(self) -> None:
        if self._done:
            return
        self._done = True
        self._set_timer(None, self._press)
        self._context.hang_up(self._peer)
        self._output.drain()
        if isinstance(report := self._report, Ended) and self._settled is None:
            self._note_error(self._standing(report.outcome))
        if self._attempt_log:
            self._attempt_log.close()
        masker = self._context.masker
        if isinstance(report, Ended):
            outcome = self._standing(report.outcome)
            footprint = report.footprint and masker.footprint(report.footprint)
            self._context.report(
                Ended(masker.recorded(report.recorded), masker.outcome(outcome), report.concluded, footprint)
            )
        elif report is not None:
            self._context.report(masker.returned(report, self))
        masker.release(self)
        self._on_done(self)

    def _note_error(self, outcome: Outcome) -> None:
        if outcome.error is not None:
            self._output.drain()
            # With only the user's one frame, the trace would say the same again.
            trace = outcome.error.trace if outcome.error.trace.count('  File "') > 1 else ""
            self._output.note(f"{outcome.error.headline()}\n{trace}")

    def _set_timer(self, seconds: float | None, action: Callable[[], None]) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None if seconds is None else self._context.loop.after(seconds, action)

    def _log(self, data: bytes) -> None:
        job, home = self.start and self.start.job, self._context.home
        limit = self._context.settings.log_limit
        if isinstance(job, RunAttempt | ConcludeAttempt):
            self._attempt_log = self._attempt_log or Log(home.log(job.attempt.id), limit)
            self._attempt_log.write(data)
        elif isinstance(job, Evaluate):
            append_rolling(home.run_log(self._run), data, _STARTER_LOG)
        else:
            Log(home.run_log(self._run), limit).write(data)
