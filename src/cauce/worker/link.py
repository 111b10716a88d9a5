"""A task's or a template's line to the worker, safe to use from its threads, forks and signal handlers."""

import fcntl
import os
import signal
import threading
from typing import IO, Any

from msgspec import ValidationError, msgpack

from cauce.model.messages import Answer, Ask, Message, Question, Recorded
from cauce.model.problems import Refusal
from cauce.model.secrets import known_secrets
from cauce.worker.channel import Channel
from cauce.worker.protocol import AddSecret


class WorkerLink:
    def __init__(self, channel: Channel[Any]) -> None:
        self._channel = channel
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._shared_lock: IO[bytes] | None = None
        self._main_is_busy = False
        self._postponed: int | None = None

    def ask(self, question: Question) -> Answer:
        ask = Ask(self._pid, question)
        try:
            # Here the error points at the user's line, and they can catch it.
            msgpack.decode(msgpack.encode(ask), type=Ask)
        except ValidationError as error:
            raise TypeError(f"An argument has the wrong type: {error}") from None
        answer: Answer = self.exchange(ask, reply=True)
        if answer.refusal is not None:
            raise Refusal(answer.refusal)
        return answer

    def record(self, recorded: Recorded) -> None:
        self.exchange(recorded)

    def add_secret(self, text: str) -> None:
        if text not in known_secrets:
            self.exchange(AddSecret(text), reply=True)
            known_secrets.add(text)

    def exchange(self, message: Message, *, reply: bool = False) -> Any:
        in_main = threading.current_thread() is threading.main_thread()
        self._main_is_busy |= in_main
        try:
            with self._lock:
                if shared := self._shared_lock:
                    fcntl.lockf(shared, fcntl.LOCK_EX)
                try:
                    self._channel.send(message)
                    return self._channel.receive() if reply else None
                finally:
                    if shared:
                        fcntl.lockf(shared, fcntl.LOCK_UN)
        finally:
            if in_main:
                self._main_is_busy = False
                if number := self._postponed:
                    self._postponed = None
                    signal.raise_signal(number)

    def postpone(self, number: int) -> bool:
        """Put off a signal that came in the middle of a message. Return False if it can be handled now."""
        if self._main_is_busy:
            self._postponed = number
        return self._main_is_busy

    def share_with_forks(self) -> None:
        """Let the processes of a ``multiprocessing`` pool take turns on the socket that they inherit."""
        os.register_at_fork(before=self._make_shared_lock, after_in_child=self._renew_lock)

    def _make_shared_lock(self) -> None:
        if self._shared_lock is None:
            import tempfile

            self._shared_lock = tempfile.TemporaryFile()  # noqa: SIM115 - lasts as long as the process

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()
