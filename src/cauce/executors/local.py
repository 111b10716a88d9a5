"""A worker process on this machine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from msgspec import msgpack

from cauce.executors.line import Line
from cauce.executors.starting import start_worker
from cauce.model.messages import (
    Code,
    Ended,
    Fired,
    FromWorker,
    Load,
    Loaded,
    Prepare,
    Release,
    Returned,
    Start,
    ToWorker,
    Unwatch,
    Watch,
    failure,
)
from cauce.model.problems import Place, Problem
from cauce.model.runs import AttemptId
from cauce.model.settings import Settings
from cauce.worker.attaching import JobKey, job_key
from cauce.worker.process_tree import exit_text

_decoder = msgpack.Decoder(FromWorker)


class LocalExecutor:
    """If the worker dies, its jobs are reported lost, and another takes its place."""

    def __init__(self, settings: Settings, *, holding: int | None = None, bell: int | None = None) -> None:
        """The worker keeps the descriptor ``holding`` open until its last task has gone.

        Anything written to ``bell`` makes ``receive`` return, and is thrown away.
        """
        self._settings = settings
        self._holding = holding
        self._alarm, self._bell = os.pipe()
        os.set_blocking(self._bell, False)
        self._bells = [self._alarm] if bell is None else [self._alarm, bell]
        self._loading: dict[str, Load] = {}
        """Loads whose ``Loaded`` has yet to come."""
        self._loads: dict[str, Load] = {}
        self._pinned: dict[str, Code] = {}
        """What each import read, which the next worker must import too."""
        self._prepares: dict[str, Prepare] = {}
        self._jobs: dict[JobKey, Start] = {}
        self._watches: dict[AttemptId, Watch] = {}
        self._start_worker()

    def send(self, messages: Sequence[ToWorker]) -> None:
        for message in messages:
            match message:
                case Start():
                    self._jobs[job_key(message)] = message
                case Load():
                    self._note(message)
                case Prepare(run):
                    self._prepares[run.id] = message
                case Watch(attempt):
                    self._watches[attempt] = message
                case Unwatch(attempt):
                    self._watches.pop(attempt, None)
                case Release(template):
                    for kept in (self._loading, self._loads, self._pinned, self._prepares):
                        kept.pop(template, None)
        self._line.send(messages)

    def receive(self, timeout: float | None) -> list[FromWorker]:
        try:
            messages = self._line.receive(timeout)
        except EOFError:
            return self._replace_worker()
        for message in messages:
            match message:
                case Ended() | Returned():
                    self._jobs.pop(job_key(message), None)
                case Fired(attempt):
                    self._watches.pop(attempt, None)
                case Loaded(template, code) if self._loading.pop(template, None):
                    self._pinned[template] = code
        return messages

    def wake(self) -> None:
        """Make ``receive`` return. Safe in a signal handler or another thread."""
        with suppress(BlockingIOError):
            os.write(self._bell, b".")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._line.close()
        self._process.wait()
        os.close(self._alarm)
        os.close(self._bell)

    def _note(self, load: Load) -> None:
        name, known = load.template, self._loads.get(load.template)
        if known is None or load.code not in (known.code, self._pinned.get(name)):
            self._loads[name] = load
            self._pinned.pop(name, None)
        if not load.lazy and name not in self._pinned:
            self._loading[name] = load

    def _start_worker(self) -> None:
        self._process, ours = start_worker(self._settings, self._holding)
        self._line: Line[FromWorker] = Line(ours, _decoder, self._bells)

    def _replace_worker(self) -> list[FromWorker]:
        self._line.close()
        why = f"The worker {exit_text(self._process.wait())}"
        lost: list[FromWorker] = [failure(start, why) for start in self._jobs.values()]
        for name, load in self._loading.items():
            lost.append(Loaded(name, load.code, errors=[Problem(why, Place(load.code.file))]))
        self._jobs, self._loading = {}, {}
        self._start_worker()
        loads = [
            Load(name, self._pinned.get(name, load.code), lazy=True) for name, load in self._loads.items()
        ]
        self._line.send([*loads, *self._prepares.values(), *self._watches.values()])
        return lost
