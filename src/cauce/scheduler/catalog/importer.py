"""Has files imported side by side, by a worker that exists only while there is work."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from cauce.executors.local import LocalExecutor
from cauce.model.home import Home
from cauce.model.messages import Answer, Ask, Code, Load, Loaded, Reads, Release, Sight, ToWorker
from cauce.model.settings import Settings
from cauce.worker.loading.dependencies import recover
from cauce.worker.loading.stamps import stamp

_LINGER = 3.0
_TURN = 0.1
"""How long a load keeps the next one waiting while the processor is idle."""
_MANY_LOADS = 32
"""Beyond these, only one more begins each second."""


def source_of(file: str) -> Reads:
    return Reads((Sight("content", file, stamp("content", file)),))


@dataclass(eq=False)
class Flight:
    """A load that has begun."""

    name: str
    file: str
    source: Reads
    journal: Path
    began: float = field(default_factory=time.monotonic)
    began_at: float = field(default_factory=time.time)
    is_retry: bool = False
    notices: set[tuple[str, str]] = field(default_factory=set)
    """The variables and connections that have changed since."""

    def reads_so_far(self) -> Reads:
        reads = recover(self.journal)
        return reads if reads.sights else self.source


class Importer:
    def __init__(self, settings: Settings, code_for: Callable[[str], Code]) -> None:
        self.queue: dict[str, bool] = {}
        """The files that wait their turn, and whether each is known to have changed."""
        self.flights: dict[str, list[Flight]] = {}
        """By file, the oldest first."""
        self.asks: list[Ask] = []
        """Those that have yet to be answered."""
        self._heard_at = time.monotonic()
        self._settings = settings
        self._code_for = code_for
        self._journals = Home(settings.home).path / "loading"
        self._names = map(str, count())
        # More than the processors, which would otherwise rest between one load and the next.
        self._slots = min(2 * (os.cpu_count() or 1), _MANY_LOADS // 2)
        self._stack = ExitStack()
        self._executor: LocalExecutor | None = None
        self._processor = (0.0, False)

    def start(self, file: str, is_retry: bool = False) -> None:
        """Begin at once. A slow load of the same file goes on, or constant changes would let none end."""
        executor = self._executor or self._open()
        self.queue.pop(file, None)
        self._drop(self.flights.get(file, [])[1:])
        name = next(self._names)
        flight = Flight(name, file, source_of(file), self._journals / name, is_retry=is_retry)
        self.flights.setdefault(file, []).append(flight)
        executor.send([Load(name, self._code_for(file), journal=str(flight.journal))])

    def cancel(self, file: str) -> None:
        self.queue.pop(file, None)
        self._drop(self.flights.get(file, []))

    def dispatch(self) -> None:
        while self.queue and self._has_room(time.monotonic()):
            self.start(next(iter(self.queue)))

    def receive(self, timeout: float) -> Iterator[tuple[Flight, Loaded]]:
        for message in self._executor.receive(timeout) if self._executor else ():
            self._heard_at = time.monotonic()
            if isinstance(message, Ask):
                self.asks.append(message)
            elif isinstance(message, Loaded):
                yield from self._land(message)

    def answer(self, answers: list[Answer]) -> None:
        self.asks = []
        self._send(answers)

    def idle_until(self) -> float | None:
        """Return when the worker is to be closed, if there is one and it has nothing to do."""
        return self._heard_at + _LINGER if self._executor and not self.flights else None

    def close(self) -> None:
        self._executor, self.asks = None, []
        self._stack.close()
        shutil.rmtree(self._journals, ignore_errors=True)

    def _open(self) -> LocalExecutor:
        self.close()
        # Without it, a load that crashes only tells less.
        with suppress(OSError):
            self._journals.mkdir()
        self._executor = self._stack.enter_context(LocalExecutor(self._settings))
        self._heard_at = time.monotonic()
        return self._executor

    def _drop(self, flights: Iterable[Flight]) -> None:
        for flight in list(flights):
            self._send([Release(flight.name)])
            flight.journal.unlink(missing_ok=True)
            self.flights[flight.file].remove(flight)
            if not self.flights[flight.file]:
                del self.flights[flight.file]

    def _send(self, messages: Iterable[ToWorker]) -> None:
        if self._executor:
            self._executor.send(list(messages))

    def _land(self, loaded: Loaded) -> Iterator[tuple[Flight, Loaded]]:
        flights = self.flights.get(loaded.code.file, [])
        if (flight := next((one for one in flights if one.name == loaded.template), None)) is None:
            return
        if died := not loaded.reads.sights:
            loaded = replace(loaded, reads=flight.reads_so_far())
        self._drop(flights[: flights.index(flight) + 1])
        # The fault may not be the file's: it may have gone down with the worker, or for want of memory.
        if died and not flight.is_retry and self._heard_at - flight.began < self._settings.import_timeout:
            self.start(flight.file, is_retry=True)
        else:
            yield flight, loaded

    def _has_room(self, now: float) -> bool:
        """A load that takes long gives up its place, so that a hang holds none."""
        ages = [now - flights[-1].began for flights in self.flights.values()]

        def younger_than(turns: int) -> int:
            return sum(age < turns * _TURN for age in ages)

        if len(ages) >= _MANY_LOADS:
            return not younger_than(10)
        if younger_than(1) >= self._slots:
            return False
        # Loads that are slow for want of a processor would only be slowed by more.
        return younger_than(2 * len(ages)) < self._slots or not self._is_busy(now)

    def _is_busy(self, now: float) -> bool:
        import psutil

        if now - self._processor[0] >= _TURN:
            self._processor = now, psutil.cpu_percent() > 75
        return self._processor[1]
