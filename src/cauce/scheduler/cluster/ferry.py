"""A local worker under a shared store: its files go to the store, and its tasks die with its lease."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from msgspec.structs import replace

from cauce.executors import Executor, Holdings, LastingExecutor, Mark
from cauce.model.messages import (
    Answer,
    Ask,
    Ended,
    FetchFile,
    Fired,
    FromWorker,
    Lease,
    SendFile,
    Start,
    ToWorker,
)
from cauce.model.settings import Settings
from cauce.scheduler import adoption
from cauce.scheduler.cluster.spool import Spool
from cauce.store.coordination import workers
from cauce.store.database import Database, Unwritable
from cauce.worker.attaching import Quarters

_WHILE_CARRYING = 0.02
_BETWEEN_SHIPPINGS = 0.5
_LIVED = 0.8
"""The part of a lease after which the worker is killed. The rest is for its tasks to die in."""


def lease_from(renewed_at: float, settings: Settings) -> Lease:
    return Lease(renewed_at + _LIVED * settings.worker_lease)


class Ferry:
    """An ``Executor`` around another, whose worker has the spool for its home."""

    def __init__(self, executor: Executor, spool: Spool) -> None:
        self._executor = executor
        self._spool = spool
        self._threads = ThreadPoolExecutor(4, "ferry")
        self._carrying: list[Future[Answer]] = []

    def send(self, messages: Sequence[ToWorker]) -> None:
        self._executor.send([replace(one, away=True) if isinstance(one, Start) else one for one in messages])

    def receive(self, timeout: float | None) -> list[FromWorker]:
        if self._carrying and timeout != 0:
            # A short carry is answered at once. A long one holds up the loop for no more than this.
            wait(self._carrying, _WHILE_CARRYING, FIRST_COMPLETED)
            timeout = 0
        if done := [one for one in self._carrying if one.done()]:
            self._carrying = [one for one in self._carrying if one not in done]
            self._executor.send([one.result() for one in done])
        return [message for message in self._executor.receive(timeout) if not self._take(message)]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _take(self, message: FromWorker) -> bool:
        match message:
            case Ask(asker, FetchFile() | SendFile() as question):
                self._carrying.append(self._threads.submit(self._carry, asker, question))
                return True
            # Whoever sees an attempt's end finds its whole log. If that fails, it is shipped later.
            case Ended(recorded):
                with suppress(Unwritable, OSError):
                    self._spool.ship(recorded.attempt)
            case Fired(attempt):
                with suppress(Unwritable, OSError):
                    self._spool.ship(attempt)
        return False

    def _carry(self, asker: int, question: FetchFile | SendFile) -> Answer:
        try:
            try:
                self._spool.carry(question)
            except Unwritable:
                # The database may have restarted under it. This waits for it to be back.
                self._spool.carry(question)
        except (Unwritable, OSError) as error:
            return Answer(asker, refusal=f"A value cannot be moved to or from the store: {error}")
        return Answer(asker)


class RunFerry(Ferry):
    """For a command that owns its run, and holds a lease as that owner."""

    def __init__(self, executor: Executor, spool: Spool, lease: Callable[[], Lease]) -> None:
        super().__init__(executor, spool)
        self._lease = lease
        self._ship_at = 0.0

    def send(self, messages: Sequence[ToWorker]) -> None:
        super().send([self._lease(), *messages])

    def receive(self, timeout: float | None) -> list[FromWorker]:
        if time.monotonic() >= self._ship_at:
            self.send([])
            self._ship()
            self._ship_at = time.monotonic() + _BETWEEN_SHIPPINGS
        return super().receive(_BETWEEN_SHIPPINGS if timeout is None else min(timeout, _BETWEEN_SHIPPINGS))

    def close(self) -> None:
        super().close()
        self._ship()

    def _ship(self) -> None:
        with suppress(Unwritable, OSError):
            self._spool.ship_all()


class LastingFerry(Ferry):
    """A ``LastingExecutor``."""

    def __init__(self, executor: LastingExecutor, spool: Spool) -> None:
        super().__init__(executor, spool)
        self._lasting = executor

    @property
    def mark(self) -> Mark:
        return self._lasting.mark

    def attach(self, committed: Mark | None) -> Holdings:
        # The worker asks again, and another worker would take the answers for its own.
        self._carrying = []
        return self._lasting.attach(committed)

    def acknowledge(self) -> None:
        self._lasting.acknowledge()


class LeadersFerry(LastingFerry):
    """Enrols the worker among those that hold a lease. The home's steward keeps renewing it."""

    def __init__(
        self, executor: LastingExecutor, spool: Spool, database: Database, settings: Settings
    ) -> None:
        super().__init__(executor, spool)
        self._database = database
        self._settings = settings

    def attach(self, committed: Mark | None) -> Holdings:
        # A former leader must leave the worker to the steward.
        with self._database.write():
            pass
        holdings, quarters = super().attach(committed), Quarters(self._spool.home)
        began, before = time.monotonic(), quarters.enrolled()
        with self._database.write() as connection:
            # This worker waited for the tasks of the one before it here to die.
            if before != holdings.worker and (gone := workers.find(connection, before)):
                adoption.forget_if_idle(connection, gone)
            adoption.enrol(connection, holdings.worker, self._settings.worker_lease)
        try:
            quarters.enrol(holdings.worker)
        except OSError as error:
            raise Unwritable(error) from error
        self.send([lease_from(began, self._settings)])
        return holdings
