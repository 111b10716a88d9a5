"""Shows a run as it goes. It has its own thread, so that a slow terminal never holds up a task."""

import codecs
import queue
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TextIO

from cauce.cli.terminal.output import duration, printable
from cauce.model.changes import Changes, TaskKey
from cauce.model.events import EventKind, LoggedEvent
from cauce.model.home import Home
from cauce.model.runs import AttemptId, task_label
from cauce.model.states import State
from cauce.scheduler.launch import Launch

_REFRESH = 0.1
_CHUNK = 1 << 20


class Screen(Protocol):
    most_output: int | None
    """How much of one task's new output it takes at a time, if not all."""

    def status(self, at: float, label: str, state: str, detail: str) -> None: ...

    def output(self, label: str, lines: list[str]) -> None: ...

    def refresh(self, counts: Counter[State], running: dict[str, float]) -> None: ...

    def close(self) -> None: ...


class PlainScreen:
    most_output: int | None = None

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def status(self, at: float, label: str, state: str, detail: str) -> None:
        words = filter(None, [time.strftime("%H:%M:%S", time.gmtime(at)), label, state, detail])
        self._stream.write(f"{printable(' '.join(words))}\n")

    def output(self, label: str, lines: list[str]) -> None:
        self._stream.write(printable("".join(f"{label} | {line}\n" for line in lines)))

    def refresh(self, counts: Counter[State], running: dict[str, float]) -> None:
        self._stream.flush()

    def close(self) -> None:
        self._stream.flush()


@dataclass
class _Tail:
    label: str
    path: Path
    started_at: float
    position: int = 0
    partial: str = ""
    decoder: codecs.IncrementalDecoder = field(
        default_factory=lambda: codecs.getincrementaldecoder("utf-8")("replace")
    )


@dataclass
class _Update:
    tasks: list[tuple[TaskKey, str | None, State]]
    dropped: list[TaskKey]
    events: list[LoggedEvent]


class View:
    def __init__(self, home: Home, launch: Launch, screen: Screen) -> None:
        self._home = home
        self._run = launch.record.info
        self._screen = screen
        self._updates: queue.SimpleQueue[_Update | str] = queue.SimpleQueue()
        self._states: dict[TaskKey, State] = {}
        self._labels: dict[TaskKey, str] = {}
        self._counts: Counter[State] = Counter()
        self._tails: dict[TaskKey, _Tail] = {}
        self._late: list[_Tail] = []
        self._run_log = _Tail(self._run.workflow, home.run_log(self._run.id), 0)
        with suppress(FileNotFoundError):
            self._run_log.position = self._run_log.path.stat().st_size
        self._has_callbacks = {node.id for node in launch.graph.spec.nodes if node.has_callbacks}
        self.ending = threading.Event()
        self._updates.put(
            _Update([((task.node, task.index), task.key, task.state) for task in launch.tasks], [], [])
        )

    def observe(self, run: str, changes: Changes) -> None:
        # The engine goes on changing its records, so their states are copied here.
        tasks = [(key, task.key, task.state) for key, task in (changes.created | changes.updated).items()]
        self._updates.put(_Update(tasks, changes.dropped, changes.events))

    def say(self, text: str) -> None:
        self._updates.put(text)

    def follow(self) -> None:
        # Whoever reads a pipe may stop reading. The run goes on.
        with suppress(OSError):
            self._screen.status(self._run.started_at, self._run.workflow, "started", f"as run {self._run.id}")
            try:
                while not self.ending.wait(_REFRESH):
                    self._catch_up()
                self._catch_up()
                for tail in (*self._late, self._run_log):
                    self._read(tail, final=True)
            finally:
                self._screen.close()

    def _catch_up(self) -> None:
        for _ in range(self._updates.qsize()):
            update = self._updates.get()
            if isinstance(update, str):
                self._screen.status(time.time(), "", "", update)
                continue
            self._counts.subtract(self._states.pop(key) for key in update.dropped if key in self._states)
            for key, part, state in update.tasks:
                if key in self._states:
                    self._counts[self._states[key]] -= 1
                self._counts[state] += 1
                self._states[key], self._labels[key] = state, task_label(*key, part)
            for logged in update.events:
                self._show(logged)
        for tail in self._tails.values():
            self._read(tail)
        self._screen.refresh(self._counts, {tail.label: tail.started_at for tail in self._tails.values()})

    def _show(self, logged: LoggedEvent) -> None:
        if logged.node is None:
            return
        key, event = (logged.node, logged.index), logged.event
        label = self._labels.get(key, logged.node)
        match event.kind:
            case EventKind.ATTEMPT_STARTED:
                number = logged.attempt or 1
                self._tails[key] = _Tail(
                    label, self._home.log(AttemptId(self._run.id, *key, number)), logged.at
                )
                self._screen.status(logged.at, label, "started", f"attempt {number}" if number > 1 else "")
            case EventKind.ATTEMPT_ENDED | EventKind.TASK_NOT_RUN:
                took = ""
                if tail := self._tails.pop(key, None):
                    self._read(tail, final=True)
                    took = f"in {duration(tail.started_at, logged.at)}"
                    # The callbacks of a killed attempt run after it, and write to its log.
                    if event.name != State.SUCCESS and logged.node in self._has_callbacks:
                        self._late.append(tail)
                self._screen.status(logged.at, label, event.name or "", took)
            case EventKind.RETRY_PLANNED:
                self._screen.status(
                    logged.at, label, "retrying", f"in {duration(0, event.metadata['seconds'].value)}"
                )

    def _read(self, tail: _Tail, *, final: bool = False) -> None:
        with suppress(FileNotFoundError), tail.path.open("rb") as file:
            size, most = file.seek(0, 2), self._screen.most_output
            if most is not None and size - tail.position > most:
                left_out, tail.position, tail.partial = size - most - tail.position, size - most, ""
                self._screen.output(
                    tail.label, [f"... {left_out:,} bytes left out; `cauce runs logs` has them"]
                )
            file.seek(tail.position)
            while tail.position < size:
                data = file.read(_CHUNK)
                tail.position += len(data)
                *lines, tail.partial = (tail.partial + tail.decoder.decode(data)).split("\n")
                if len(tail.partial) > _CHUNK:
                    lines, tail.partial = [*lines, tail.partial], ""
                self._write(tail, lines)
        if final and tail.partial:
            self._write(tail, [tail.partial])
            tail.partial = ""

    def _write(self, tail: _Tail, lines: list[str]) -> None:
        # A progress bar redraws its line: show how it ended up.
        self._screen.output(tail.label, [line.rstrip("\r").rpartition("\r")[2] for line in lines])


@contextmanager
def watching(home: Home, launch: Launch, stream: TextIO) -> Iterator[View]:
    screen: Screen
    if stream.isatty():
        from cauce.cli.terminal.live import LiveScreen

        screen = LiveScreen(stream)
    else:
        screen = PlainScreen(stream)
    view = View(home, launch, screen)
    thread = threading.Thread(target=view.follow, daemon=True)
    thread.start()
    try:
        yield view
    finally:
        view.ending.set()
        thread.join()
