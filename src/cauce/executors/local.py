"""A worker process on this machine."""

import os
import select
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from msgspec import json, msgpack

from cauce.model.messages import (
    Ended,
    FromWorker,
    Load,
    Loaded,
    Prepare,
    Release,
    Returned,
    RunAttempt,
    Start,
    ToWorker,
    failure,
)
from cauce.model.problems import Place, Problem
from cauce.model.runs import AttemptId
from cauce.model.settings import Settings, task_environment
from cauce.worker.channel import Channel, frame
from cauce.worker.process_tree import exit_text

_decoder = msgpack.Decoder(FromWorker)
_LONGEST_WAIT = 3600.0


class LocalExecutor:
    """If the worker dies, its jobs are reported lost, and another takes its place."""

    def __init__(self, settings: Settings, *, holding: Sequence[int] = ()) -> None:
        """The worker keeps the descriptors in ``holding`` open until its last task has gone."""
        self._settings = settings
        self._holding = holding
        self._alarm, self._bell = os.pipe()
        os.set_blocking(self._bell, False)
        self._loading: dict[str, Load] = {}
        self._set_up: dict[str, list[Load | Prepare]] = {}
        self._jobs: dict[AttemptId | int, Start] = {}
        self._start_worker()

    def send(self, messages: Sequence[ToWorker]) -> None:
        for message in messages:
            match message:
                case Start(job=RunAttempt(attempt)):
                    self._jobs[attempt.id] = message
                case Start():
                    self._jobs[message.call] = message
                case Load(template):
                    self._loading[template] = message
                case Prepare(run):
                    self._set_up.setdefault(run.id, []).append(message)
                case Release(template):
                    self._loading.pop(template, None)
                    self._set_up.pop(template, None)
        self._write(messages)

    def receive(self, timeout: float | None) -> list[FromWorker]:
        ready = dict(
            self._poller.poll(None if timeout is None else 1000 * min(max(timeout, 0), _LONGEST_WAIT))
        )
        if ready.pop(self._alarm, None):
            os.read(self._alarm, 4096)
        try:
            if ready:
                self._channel.read()
        except EOFError:
            return self._replace_worker()
        messages = list(self._channel.inbox)
        self._channel.inbox.clear()
        for message in messages:
            match message:
                case Ended(recorded):
                    self._jobs.pop(recorded.attempt, None)
                case Returned(call):
                    self._jobs.pop(call, None)
                case Loaded(template, code) if self._loading.pop(template, None):
                    self._set_up.setdefault(template, []).insert(0, Load(template, code))
        return messages

    def wake(self) -> None:
        """Make ``receive`` return. Safe in a signal handler or another thread."""
        with suppress(BlockingIOError):
            os.write(self._bell, b".")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.socket.close()
        self._process.wait()
        os.close(self._alarm)
        os.close(self._bell)

    def _start_worker(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "cauce.worker",
                    str(theirs.fileno()),
                    json.encode(self._settings),
                ],
                env=task_environment(self._settings),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), *self._holding],
                # Ctrl-C is for the scheduler, which then stops tasks in order.
                start_new_session=True,
            )
        self._channel: Channel[FromWorker] = Channel(ours, _decoder)
        self._poller = select.poll()
        self._poller.register(ours, select.POLLIN)
        self._poller.register(self._alarm, select.POLLIN)

    def _replace_worker(self) -> list[FromWorker]:
        self._channel.socket.close()
        why = f"The worker {exit_text(self._process.wait())}"
        lost: list[FromWorker] = [failure(start, why) for start in self._jobs.values()]
        for name, load in self._loading.items():
            lost.append(Loaded(name, load.code, errors=[Problem(why, Place(load.code.file))]))
            self._set_up.setdefault(name, []).insert(0, load)
        self._jobs, self._loading = {}, {}
        self._start_worker()
        self._write([message for messages in self._set_up.values() for message in messages])
        return lost

    def _write(self, messages: Sequence[ToWorker]) -> None:
        # If the worker has died, the next read says so.
        with suppress(ConnectionError):
            self._channel.socket.sendall(b"".join(map(frame, messages)))
