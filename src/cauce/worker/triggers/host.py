"""The worker's hold on one triggers' process."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from msgspec import msgpack

from cauce.model.messages import Code
from cauce.model.runs import AttemptId
from cauce.model.waiting import Verdict
from cauce.worker import process_tree
from cauce.worker.context import Context
from cauce.worker.logs import Log, Output, append_rolling
from cauce.worker.loop import Peer
from cauce.worker.triggers.protocol import (
    NOBODY,
    Abandon,
    Await,
    Finished,
    FromTriggers,
    Open,
    Opened,
    Said,
    Slate,
)

LONGEST_STEP = 3.0
"""For how many seconds a trigger may keep others from running."""

_decoder = msgpack.Decoder(FromTriggers)
_CHECK = 1.0
_STRAY_LOG = 1 << 20


@dataclass(eq=False)
class Wait:
    number: int
    attempt: AttemptId
    trigger: bytes
    has_crashed: bool = False
    """A process has died under it before."""


class Listener(Protocol):
    def finished(self, wait: Wait, verdict: Verdict) -> None: ...

    def unfit(self, host: "TriggerHost", why: str) -> None: ...

    def blocked(self, host: "TriggerHost", culprit: Wait | None) -> None: ...

    def crashed(self, host: "TriggerHost", culprit: Wait | None, how: str) -> None: ...


class TriggerHost:
    """Dismisses its process when that has had nothing to wait on for a while."""

    def __init__(self, context: Context, code: Code | None, listener: Listener) -> None:
        self.code = code
        self.waits: dict[int, Wait] = {}
        self.is_open = True
        """It still takes waits."""
        self._context = context
        self._listener = listener
        self._ready = False
        self._leaving: dict[int, AttemptId] = {}
        """Abandoned waits, whose cleanup may still have something to log."""

        self._pid, orders, link, output, self._slate = _spawn()
        context.processes[self._pid] = self._exited
        loop = context.loop
        self._orders: Peer[FromTriggers] = Peer(loop, orders, _decoder, lambda _: None, lambda: None)
        self._link: Peer[FromTriggers] = Peer(
            loop, link, _decoder, self._on_message, lambda: None, self._fault
        )
        self._output = Output(loop, context.masker, output, self._log_stray)
        self._orders.send(Open(code))
        limit = context.settings.import_timeout
        self._timer = loop.after(limit, lambda: listener.unfit(self, f"It took longer than {limit:g} s."))

    def add(self, wait: Wait) -> None:
        self.waits[wait.number] = wait
        self._orders.send(Await(wait.number, wait.trigger))
        if len(self.waits) == 1:
            self._plan()

    def abandon(self, wait: Wait, killed: bool) -> None:
        self._orders.send(Abandon(wait.number, killed))
        self._leaving[wait.number] = wait.attempt
        forget = partial(self._leaving.__delitem__, wait.number)
        self._context.loop.after(self._context.settings.stop_grace, forget)
        self._remove(wait.number)

    def dismiss(self) -> None:
        """Let its triggers clean up, and the process exit."""
        if self.is_open:
            self.is_open = False
            self._orders.close()
            self._after(self._context.settings.stop_grace, self.kill)

    def kill(self) -> None:
        self.is_open, self.waits = False, {}
        self._timer.cancel()
        self._context.hang_up(self._link)
        if self._pid in self._context.processes:
            process_tree.kill_descendants(self._pid)
            os.kill(self._pid, signal.SIGKILL)

    def note(self, attempt: AttemptId, text: str) -> None:
        self._log(attempt, self._context.masker.text(text).encode())

    def _log(self, attempt: AttemptId, data: bytes) -> None:
        Log(self._context.home.log(attempt), self._context.settings.log_limit).write(data)

    def _fault(self, fault: str) -> None:
        self._output.note(f"A trigger {fault}.")
        process_tree.signal_group(self._pid, signal.SIGKILL)

    def _on_message(self, message: FromTriggers) -> None:
        match message:
            case Said(number, text):
                wait = self.waits.get(number)
                if attempt := wait.attempt if wait else self._leaving.get(number):
                    self.note(attempt, text)
            case Finished(number, verdict):
                if wait := self.waits.get(number):
                    self._output.drain()
                    self._remove(number)
                    self._listener.finished(wait, verdict)
            case Opened(error):
                self._ready = True
                self._plan()
                if error:
                    self._listener.unfit(self, error)
            case _:
                self._context.serve(message, self._link, self)

    def _remove(self, number: int) -> None:
        del self.waits[number]
        if not self.waits:
            self._plan()

    def _plan(self) -> None:
        if not (self.is_open and self._ready):
            return
        if self.waits:
            self._after(_CHECK, self._check)
        else:
            self._after(self._context.settings.template_idle, self.dismiss)

    def _check(self) -> None:
        self._plan()
        number, seconds = self._slate.read()
        # While the scheduler owes it an answer, the delay is not the trigger's.
        is_stuck = number != NOBODY and seconds > LONGEST_STEP and self._link not in self._context.questions
        if is_stuck and any(other != number for other in self.waits):
            self._listener.blocked(self, self.waits.get(number))

    def _exited(self, code: int) -> None:
        self._link.drain()
        self._context.hang_up(self._link)
        self._orders.close()
        self._output.drain()
        self._timer.cancel()
        how, culprit = process_tree.exit_text(code), self.waits.get(self._slate.read()[0])
        self._slate.close()
        if self.is_open and self._ready:
            self._listener.crashed(self, culprit, how)
        elif self.is_open:
            self._listener.unfit(self, f"It {how}.")
        self._context.masker.release(self)

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timer.cancel()
        self._timer = self._context.loop.after(seconds, action)

    def _log_stray(self, data: bytes) -> None:
        """For what bypasses ``sys.stdout``, such as a subprocess's output, and so has no known author."""
        if self._ready and len(self.waits) == 1:
            self._log(next(iter(self.waits.values())).attempt, data)
        else:
            append_rolling(self._context.home.triggers_log, data, _STRAY_LOG)


def _spawn() -> tuple[int, socket.socket, socket.socket, int, Slate]:
    """A new interpreter, since asyncio and users' threads have no place in a fork of the worker."""
    import tempfile

    with ExitStack() as theirs, ExitStack() as ours:
        sockets, descriptors = [], []
        for _ in range(2):
            near, far = socket.socketpair()
            sockets.append(ours.enter_context(near))
            descriptors.append(theirs.enter_context(far).fileno())
        file = theirs.enter_context(tempfile.TemporaryFile(buffering=0))
        file.write(bytes(Slate.SIZE))
        descriptors.append(file.fileno())
        slate = Slate(file.fileno())
        reading, writing = os.pipe()
        ours.callback(os.close, reading)
        theirs.callback(os.close, writing)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, True)
        command = [sys.executable, "-P", "-m", "cauce.worker.triggers.process", *map(str, descriptors)]
        outputs = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_DUP2, writing, 2)]
        pid = os.posix_spawn(sys.executable, command, os.environ, file_actions=outputs, setpgroup=0)
        ours.pop_all()
    return pid, sockets[0], sockets[1], reading, slate
