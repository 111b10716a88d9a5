"""Keeps the server's scheduler going, whatever becomes of its worker or its disk."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext

from cauce.engine.faults import RunFault
from cauce.executors import LastingExecutor, WorkerGone
from cauce.executors.broker import Publisher
from cauce.model.changes import Changes
from cauce.model.events import EventKind
from cauce.model.settings import Settings
from cauce.scheduler.abandoned import settle_abandoned
from cauce.scheduler.service.scheduler import Service
from cauce.store.coordination.leases import Deposed
from cauce.store.database import Database, Unwritable

_log = logging.getLogger("cauce")

# Waits are measured on a clock that neither a change of the time nor a suspend moves.
_LONGEST_WAIT = 1.0
_WHILE_LOADING = 0.05
_BETWEEN_TRIES = 1.0
_BETWEEN_SWEEPS = 3.0


class Serving:
    def __init__(self, database: Database, executor: LastingExecutor, settings: Settings) -> None:
        self.stops = 0
        """How often it has been asked to stop. Once waits for what is running; twice does not."""
        self._database = database
        self._executor = executor
        self._settings = settings
        self._trouble: str | None = None

    def run(self, files_are_loaded: Callable[[], bool]) -> None:
        url = self._settings.broker_url
        with Publisher(url) if url else nullcontext() as publisher:
            self._keep_serving(publisher, files_are_loaded)

    def _keep_serving(self, publisher: Publisher | None, files_are_loaded: Callable[[], bool]) -> None:
        wary = False
        while self.stops < 2:
            began = time.monotonic()
            service = Service(
                self._database, self._executor, self._settings, self._observe, wary=wary, publisher=publisher
            )
            try:
                try:
                    return self._serve(service, files_are_loaded)
                except RunFault as fault:
                    wary = True
                    service.give_up(fault)
                    time.sleep(max(0, began + _BETWEEN_TRIES - time.monotonic()))
            except WorkerGone as error:
                _log.warning("%s", error)
                time.sleep(max(0, began + _BETWEEN_TRIES - time.monotonic()))
            except Deposed:
                break
            except Unwritable as error:
                if self._trouble != str(error):
                    _log.error("The store cannot be written: %s. Nothing starts until it can.", error)
                self._trouble = str(error)
                if self.stops:
                    break
                time.sleep(_BETWEEN_TRIES)
        return None

    def _serve(self, service: Service, files_are_loaded: Callable[[], bool]) -> None:
        draining, swept_at = self.stops > 0, -_BETWEEN_SWEEPS
        service.recover(draining=draining)
        recovered_at = time.monotonic()
        while self.stops < 2:
            if self.stops and not draining:
                draining = True
                service.drain()
                if service.busy:
                    _log.info(
                        "Waiting for %d running. Signal again to leave them to the worker.", service.busy
                    )
            if draining and not service.busy:
                return
            if time.monotonic() - swept_at > _BETWEEN_SWEEPS:
                swept_at = time.monotonic()
                settle_abandoned(self._database, time.time())
            if not service.makes_runs and files_are_loaded():
                service.make_runs()
            due_at, longest = service.due_at(), _LONGEST_WAIT if service.makes_runs else _WHILE_LOADING
            wait = longest if due_at is None else min(max(due_at - time.time(), 0), longest)
            service.turn(self._executor.receive(wait))
            # A small write may succeed where the next large one fails.
            if self._trouble and time.monotonic() - recovered_at > _BETWEEN_SWEEPS:
                self._trouble = None
                _log.info("The store can be written again.")

    def _observe(self, run_id: str, changes: Changes) -> None:
        if changes.run and changes.events and changes.events[-1].event.kind is EventKind.RUN_ENDED:
            info = changes.run.info
            _log.info("%s: %s (%s, run %s)", info.workflow, changes.run.state, info.name, run_id)
