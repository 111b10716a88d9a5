"""A server on a shared store: it stands by, and leads whenever the lease is free."""

import logging
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

from cauce.model.messages import Code
from cauce.model.settings import Settings
from cauce.server.process import side_process
from cauce.server.process.term import Term
from cauce.store import tables
from cauce.store.coordination import leases, notices
from cauce.store.coordination.owners import SERVER
from cauce.store.database import Database, Unwritable
from cauce.store.shared.hearing import hearing
from cauce.store.shared.holding import SHORT, Holding

_log = logging.getLogger("cauce")

_TICK = 0.25
_FRESH = 10.0
"""Seconds after a leader's lease ran out, for which the workflows that it stored count as up to date."""
_BETWEEN_STEWARDS = 1.0
_SERVERS = f"{leases.PROCESS}server "
_READERS = (notices.SCHEDULER, notices.CATALOG, notices.ALERTS, notices.RELAY)


class Standby:
    def __init__(self, database: Database, settings: Settings, source: Path | Code) -> None:
        self.is_broken = False
        self.loaded = threading.Event()
        """Set once this server has loaded its files, or has found that another one leads."""
        self._database = database
        self._settings = settings
        self._source = source
        self._stops = 0
        self._name = _SERVERS + uuid4().hex
        self._presence = Holding(database, self._name, SHORT)
        self._steward: subprocess.Popen[bytes] | None = None
        self._steward_at = 0.0
        self._hands_over = False

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stops += 1

    def run(self, url: str) -> None:
        with self._presence:
            while not (self._stops or self.is_broken):
                holding = Holding(self._database, SERVER, SHORT)
                if (warm := self._stand_by(holding, url)) is not None:
                    with holding:
                        self._lead(holding, warm)
        if steward := self._steward:
            assert steward.stdin is not None
            with suppress(OSError):
                steward.stdin.close()
            # In a container, the tasks that are left would end with this process.
            while self._stops == 1 and steward.poll() is None:
                time.sleep(_TICK / 5)

    def _stand_by(self, holding: Holding, url: str) -> bool | None:
        """Wait for the lease, and say whether its last holder had it until just now. None if stopped."""
        was_free, said = False, None
        while not self._stops:
            self._keep_steward()
            try:
                if not self._presence.generation:
                    self._presence.take(url)
                with self._database.read() as connection:
                    lease = leases.get(connection, SERVER)
                    is_free = not self._database.is_alive(SERVER, connection)
                is_vacant = lease is None or lease.was_given_up
                # Twice, for a leader that only waited for a database which was itself held up.
                if (is_vacant or (is_free and was_free)) and holding.take(url):
                    return lease is not None and not is_vacant and lease.left > -_FRESH
                was_free, news = is_free, f"Standing by, while the server at {lease and lease.address} leads."
            except Unwritable as error:
                was_free, news = False, f"Standing by, and the store cannot be reached: {error}."
            if news != said:
                _log.info("%s", said := news)
            self.loaded.set()
            time.sleep(_TICK)
        return None

    def _lead(self, holding: Holding, warm: bool) -> None:
        _log.info("Leading, in generation %d.", holding.generation)
        database, over = self._database.fenced(holding.fence), threading.Event()
        with suppress(Unwritable), database.write() as connection:
            leases.forget_processes(connection)
        with ExitStack() as stack:
            term = Term(stack, database, self._settings, self._source)
            holding.on_loss = term.abandon
            if holding.is_lost:
                return
            stack.enter_context(hearing(database, _READERS))
            watcher = threading.Thread(target=self._watch, args=(term, over), name="term")
            watcher.start()
            try:
                term.run(stack, warm=warm)
            finally:
                over.set()
                watcher.join()
            if holding.is_lost:
                _log.warning("Another server has taken the lead.")
            elif self._hands_over:
                holding.give_up()
                _log.info("A standby takes the lead. Waiting for the tasks here. Signal again to leave them.")
        self.is_broken = term.is_broken

    def _watch(self, term: Term, over: threading.Event) -> None:
        passed_on = 0
        while not over.wait(_TICK / 5 if not passed_on else _TICK):
            self._keep_steward()
            if term.loaded.is_set():
                self.loaded.set()
            if self._stops or term.is_broken:
                self._presence.give_up()
                # Draining would start nothing for as long as the longest task takes.
                if self._stops < 2 and self._has_standby():
                    self._hands_over = True
                    return term.abandon()
            while passed_on < self._stops:
                passed_on += 1
                term.stop()
        return None

    def _has_standby(self) -> bool:
        with suppress(Unwritable), self._database.read() as connection:
            others = leases.listed(connection, tables.lease.c.name.startswith(_SERVERS))
            return any(other.left > 0 and other.name != self._name for other in others)
        return False

    def _keep_steward(self) -> None:
        if self._steward and (self._steward.poll() is None or time.monotonic() < self._steward_at):
            return
        if self._steward and self._steward.stdin:
            _log.warning(
                "The steward has ended with the status %s, and is started again.", self._steward.poll()
            )
            self._steward.stdin.close()
        self._steward_at = time.monotonic() + _BETWEEN_STEWARDS
        self._steward = side_process.start("cauce.server.process.steward", self._settings)
