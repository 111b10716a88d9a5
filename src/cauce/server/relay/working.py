"""The relay at work: one thread makes events, and another sends them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from sqlalchemy import Table

from cauce.lineage.transports import transport_from
from cauce.model.settings import Settings
from cauce.server.relay.sending import Sender
from cauce.server.relay.translating import Translator
from cauce.server.relay.turns import LONGEST_HOLD, LULL, await_lull, is_busy
from cauce.store import tables
from cauce.store.database import Database, Unwritable
from cauce.store.owed import outbox
from cauce.store.upkeep.cleaning import PAUSE

_log = logging.getLogger("cauce")

_SHARE = 0.03
"""Of the time, for each thread, while a scheduler is busy. They share the write lock and the processor."""
_LONGEST_LAG = 60.0
"""Any further behind, and it works flat out: a scheduler that is never idle must not outrun it."""
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 5.0
_TRIES_AT_THE_END = 5


class Relay:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.stopping = threading.Event()
        self._database = database
        self._translator = Translator(database, settings)
        self._trouble: str | None = None
        self._has_events = threading.Event()
        given = settings.lineage_transport if settings.lineage else None
        self.sender = Sender(database, transport_from(given.reveal())) if given else None

    def work(self, linger: float) -> None:
        """Keep the outbox empty until it is stopped, or there has been nothing to do for this long."""
        sending = threading.Thread(target=self._keep_sending, daemon=True)
        sending.start()
        busy_at = time.monotonic()
        while not self.stopping.is_set() and time.monotonic() - busy_at < linger:
            with self._surviving():
                if self._has(tables.outbox):
                    self._translate_politely()
                    busy_at = time.monotonic()
                elif self.sender and self._has(tables.delivery):
                    self._has_events.set()
                    busy_at = time.monotonic()
            self.stopping.wait(LULL)
        self.stopping.set()
        self._has_events.set()
        sending.join(1)
        self.record()

    def record(self) -> None:
        """Note what has been sent, though the collector may hang on to the next event."""
        if self.sender:
            with self._surviving():
                self.sender.record()

    def drain(self) -> None:
        """Do what is owed now, without waiting long for a collector that fails."""
        with self._surviving():
            self._drain()

    def _drain(self) -> None:
        failures = 0
        while not self.stopping.is_set() and failures < _TRIES_AT_THE_END:
            translated = self._translator.step()
            while self.sender and self._has(tables.delivery) and not self.stopping.is_set():
                if self.sender.send_some(self.stopping):
                    failures = 0
                elif not self.sender.trouble:
                    # Another process is sending them.
                    self.stopping.wait(_FIRST_DELAY)
                elif (failures := failures + 1) < _TRIES_AT_THE_END:
                    self.stopping.wait(_delay(failures - 1))
                else:
                    return
            if translated is None:
                return

    def _translate_politely(self) -> None:
        await_lull(self._database, LONGEST_HOLD - 2 * LULL, self.stopping)
        while not self.stopping.is_set():
            began = time.monotonic()
            if (reached := self._translator.step()) is None:
                return
            self._has_events.set()
            if time.time() - reached < _LONGEST_LAG:
                await_lull(self._database, min((time.monotonic() - began) / _SHARE, 5), self.stopping)
            time.sleep(PAUSE)

    def _keep_sending(self) -> None:
        while self.sender and self._has_events.wait() and not self.stopping.is_set():
            self._has_events.clear()
            with self._surviving():
                for failures in count():
                    if self._send_politely(self.sender) or self.stopping.wait(_delay(failures)):
                        break
                if self._has(tables.delivery):
                    self._has_events.set()

    def _send_politely(self, sender: Sender) -> bool:
        with self._database.read() as connection:
            is_behind = any(time.time() - one.at > _LONGEST_LAG for one in outbox.owed(connection, 1))
        if is_behind or not is_busy(self._database):
            return sender.send_some(self.stopping)
        has_sent = sender.send_some(self.stopping, effort=_SHARE * LONGEST_HOLD)
        await_lull(self._database, LONGEST_HOLD, self.stopping)
        return has_sent

    def _has(self, table: Table) -> bool:
        with self._database.read() as connection:
            return not outbox.is_empty(connection, table)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (Unwritable, OSError) as error:
            if self._trouble != str(error):
                _log.warning("Lineage waits, as the store cannot be written: %s", error)
            self._trouble = str(error)
            self.stopping.wait(_LONGEST_DELAY)


def deliver(settings: Settings, seconds: float | None) -> None:
    """Drain the outbox in this process. When the time is up, leave behind a thread that hangs."""
    # A store of its own, which nobody closes under that thread.
    database = Database.of(settings)
    relay = Relay(database, settings)
    thread = threading.Thread(target=relay.drain, daemon=True)
    thread.start()
    try:
        thread.join(seconds)
    finally:
        relay.stopping.set()
        thread.join(_FIRST_DELAY)
        relay.record()
        if not thread.is_alive():
            database.close()


def _delay(failures: int) -> float:
    return float(min(_FIRST_DELAY * 2 ** min(failures, 10), _LONGEST_DELAY))
