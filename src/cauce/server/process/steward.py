"""Looks after a server's local worker on a shared store, in a process that outlives the server.

It renews the worker's lease and ships its logs. Once another server leads, it reports as a worker on another
machine does, so that the attempts which were running finish, and count. Settings come on standard input.
"""

import logging
import sys
import threading
import time
from contextlib import closing, suppress
from itertools import count

from sqlalchemy import select
from starlette.exceptions import HTTPException

from cauce.executors import Mark, WorkerGone
from cauce.executors.lasting import Lasting, tell_worker
from cauce.model.errors import ErrorInfo
from cauce.model.home import Home
from cauce.model.messages import Ask, Ended, FromWorker, Recorded, Stop, ToWorker
from cauce.model.problems import Refusal
from cauce.model.remote import Request
from cauce.model.runs import AttemptId, Outcome
from cauce.model.settings import Settings
from cauce.model.states import ACTIVE, State
from cauce.scheduler import adoption
from cauce.scheduler.cluster.ferry import LastingFerry, lease_from
from cauce.scheduler.cluster.spool import Spool, spooling
from cauce.server.process import side_process
from cauce.server.working.exchange import Exchange
from cauce.store import tables
from cauce.store.coordination import facts, leases, workers
from cauce.store.coordination.bells import Bell
from cauce.store.coordination.owners import SERVER
from cauce.store.database import Database, Unwritable
from cauce.worker.attaching import Quarters, try_lock
from cauce.worker.ledger import Ledger

_log = logging.getLogger("cauce")

_TICK = 0.25
_WHILE_ASKING = 0.01
_BETWEEN_RENEWALS = 1.0
_ROUNDS_BETWEEN_TIDYINGS = 40
_KEPT = 60.0
"""Seconds for which a run that has ended keeps its spool, for any process that its tasks left behind."""
_LOST = Outcome(State.FAILED, error=ErrorInfo("The attempt was lost, because the worker that ran it is gone"))


class Steward:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.orphaned = threading.Event()
        """The server has gone, or is going."""
        self._database = database
        self._settings = settings
        self._home = Home(spooling(settings).home)
        self._spool = Spool(self._home, database.files)
        self._quarters = Quarters(self._home)
        self._mark: Mark | None = None
        """The last of this worker's that a leader was seen to commit."""

    def run(self) -> None:
        self._quarters.folder.mkdir(mode=0o700, exist_ok=True)
        with self._quarters.steward.open("ab") as lock:
            # That of an earlier server on this home may still be at work.
            while not try_lock(lock.fileno()):
                if self.orphaned.wait(_TICK):
                    return
            threading.Thread(target=self._keep_shipping, daemon=True).start()
            needed_at = time.monotonic()
            # With the worker gone, a standby still gets some time to ask for what it had finished.
            while time.monotonic() - needed_at < self._settings.worker_lease:
                if is_needed := not self.orphaned.is_set() or self._has_worker():
                    needed_at = time.monotonic()
                with suppress(Unwritable, WorkerGone, HTTPException):
                    if not self._attend(self._quarters.enrolled()) and not is_needed:
                        break
                time.sleep(_TICK)
            with suppress(Unwritable, OSError):
                self._spool.ship_all()

    def _attend(self, name: str) -> bool:
        """Return False if no leader can want anything more of this worker."""
        with self._database.read() as connection:
            worker, mark = workers.find(connection, name), facts.get(connection, Mark)
            if worker is None:
                return False
            held, age = workers.held(connection, worker), leases.now(connection) - worker.seen_at
            leader = leases.get(connection, SERVER)
        if is_leaders := mark is not None and mark.worker == name:
            self._mark = mark
        elif held or (self._mark and self._mark.worker == name and self._has_worker()):
            # Even with no attempt, so that a frozen leader's triggers stop.
            self._stand_in(name)
            self._mark = None
            return True
        began = time.monotonic()
        if self._has_worker():
            is_due = not 0 <= age < min(_BETWEEN_RENEWALS, self._settings.worker_lease / 8)
            if is_due and self._renew(name):
                tell_worker(self._home, lease_from(began, self._settings))
            return True
        has_left = self.orphaned.is_set() and leader is not None and leader.was_given_up
        if is_leaders and (not has_left or Ledger(self._quarters.handover).reports):
            return True
        with self._database.write() as connection:
            if (worker := workers.find(connection, name)) and not self._has_worker():
                adoption.forget_if_idle(connection, worker)
        return False

    def _has_worker(self) -> bool:
        return tell_worker(self._home)

    def _renew(self, name: str) -> bool:
        with self._database.write() as connection:
            if worker := workers.find(connection, name):
                workers.prolong(connection, worker, self._settings.worker_lease)
        return worker is not None

    def _stand_in(self, name: str) -> None:
        exchange = Exchange(self._database, self._settings)
        with (
            Bell(self._home, "steward") as bell,
            Lasting(spooling(self._settings), bell.descriptor) as lasting,
            closing(LastingFerry(lasting, self._spool)) as ferry,
        ):
            holdings = ferry.attach(self._mark)
            with self._database.read() as connection:
                if (worker := workers.find(connection, name)) is None:
                    return
                jobs = {job.attempt: job.id for job in workers.held(connection, worker).values()}
                absent = [attempt for attempt in jobs if attempt not in holdings.jobs]
                messages: list[FromWorker] = []
                orders: list[ToWorker] = []
                if holdings.worker == name:
                    # The leader went between the commit and the order, so these have not begun.
                    orders += adoption.orders(
                        connection, self._database.sealer, [jobs[one] for one in absent]
                    )
                else:
                    messages += (Ended(Recorded(attempt), _LOST, concluded=False) for attempt in absent)
            if jobs:
                _log.info("Another server leads. %d attempt(s) go on here, and report to it.", len(jobs))
            asks: list[Ask] = []
            stopped: set[str] = set()
            for number in count(worker.requests + 1):
                began, reports = time.monotonic(), _reports_among(messages, jobs)
                asks += (message for message in messages if isinstance(message, Ask))
                reply = exchange.take(name, Request(number, reports=reports, asks=asks))
                ferry.acknowledge()
                asks = [ask for ask in asks if all(ask.asker != one.asker for one in reply.answers)]
                orders += (Stop(attempt) for attempt, id in jobs.items() if id in {*reply.stops} - stopped)
                ferry.send([lease_from(began, self._settings), *orders, *reply.answers])
                if not jobs:
                    return
                orders, stopped = [], {*reply.stops}
                messages = ferry.receive(_WHILE_ASKING if asks else _TICK)

    def _keep_shipping(self) -> None:
        idle_since: dict[str, float] = {}
        for round in count():
            with suppress(Unwritable, OSError):
                self._spool.ship_all()
                if not round % _ROUNDS_BETWEEN_TIDYINGS:
                    idle_since = self._tidy(idle_since)
            time.sleep(_TICK)

    def _tidy(self, before: dict[str, float]) -> dict[str, float]:
        """Delete the spools of runs that have long been over. Return since when the others are."""
        now, run = time.monotonic(), tables.run.c
        if spooled := self._spool.runs():
            with self._database.read() as connection:
                in_use = run.state.in_(ACTIVE) | run.serial.in_(select(tables.call.c.run))
                spooled -= set(connection.scalars(select(run.id).where(in_use)))
        idle_since = {id: before.get(id, now) for id in spooled}
        for id, since in idle_since.items():
            if now - since > _KEPT:
                self._spool.forget(id)
        return idle_since


def _reports_among(
    messages: list[FromWorker], jobs: dict[AttemptId, str]
) -> list[tuple[str, Recorded | Ended]]:
    """Also take the attempts that end out of ``jobs``. The new leader runs callbacks again by itself."""
    reports: list[tuple[str, Recorded | Ended]] = []
    for message in messages:
        if isinstance(message, Recorded) and message.attempt in jobs:
            reports.append((jobs[message.attempt], message))
        elif isinstance(message, Ended) and message.recorded.attempt in jobs:
            reports.append((jobs.pop(message.recorded.attempt), message))
    return reports


def main() -> None:
    settings = side_process.begin()
    _log.setLevel(logging.INFO)
    try:
        steward = Steward(Database.of(settings), settings)
    except Refusal as refusal:
        sys.exit(str(refusal))
    side_process.set_on_hangup(steward.orphaned)
    steward.run()


if __name__ == "__main__":
    main()
