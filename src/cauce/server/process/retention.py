"""Deletes history that is older than ``retention_days``."""

import logging
import threading
import time

from cauce.model.settings import Settings
from cauce.store.database import Database, Unwritable

_log = logging.getLogger("cauce")

_EVERY = 3600.0
_AFTER_A_FAULT = 60.0


class Retention:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._value_store = settings.value_store
        self._days = settings.retention_days
        self._stopping = threading.Event()

    def run(self) -> None:
        """Block until stopped, also if there is nothing to do."""
        wait = 0.0
        while self._days and not self._stopping.wait(wait):
            kept, wait = self._days * 86400, _AFTER_A_FAULT
            try:
                self._sweep(time.time() - kept)
                wait = max(min(_EVERY, kept), 1.0)
            except (Unwritable, OSError) as error:
                _log.warning("Old runs cannot be deleted now: %s", error)
            except Exception:
                _log.exception("Old runs cannot be deleted now.")
        self._stopping.wait()

    def stop(self) -> None:
        self._stopping.set()

    def _sweep(self, before: float) -> None:
        from cauce.store.upkeep.cleaning import PAUSE, Sweep

        sweep = Sweep(self._database, before, self._value_store)
        for _ in sweep.steps():
            if self._stopping.wait(PAUSE):
                break
        if sweep.runs:
            _log.info("Deleted runs that ended over %g days ago: %d.", self._days, sweep.runs.total())
