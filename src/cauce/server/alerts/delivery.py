"""Delivers the alerts that the store holds, at least once each."""

import logging
import threading
import time
from collections.abc import Callable
from typing import get_args

from sqlalchemy import Connection

from cauce.model.home import Home
from cauce.model.settings import Settings
from cauce.store.coordination import bells, notices
from cauce.store.database import Database, Unwritable
from cauce.store.owed import alerts
from cauce.store.owed.alerts import Channel, Owed

_log = logging.getLogger("cauce")

# Doubling from 5 s up to an hour, this is about a day.
TRIES = 34
FIRST_DELAY = 5.0
_LONGEST_DELAY = 3600.0
_LONGEST_SLEEP = 60.0
_STOP_GRACE = 2.0


class AlertSender:
    """Each channel has a thread while something is due on it, so a dead one holds up only itself."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._home = Home(settings.home)
        self._stopping = threading.Event()
        self._busy: dict[Channel, threading.Thread] = {}

    def run(self) -> None:
        with bells.Bell(self._home, notices.ALERTS) as bell:
            while not self._stopping.is_set():
                bell.wait(min(_LONGEST_SLEEP, *map(self._attend, get_args(Channel))))
        # What is still being sent after this stays in the store, and the next server sends it.
        deadline = time.monotonic() + _STOP_GRACE
        for thread in list(self._busy.values()):
            thread.join(deadline - time.monotonic())

    def stop(self) -> None:
        self._stopping.set()
        bells.ring(self._home, notices.ALERTS)

    def _attend(self, channel: Channel) -> float:
        """Start a channel's thread if it is needed. Return the seconds until it may be."""
        try:
            if channel in self._busy or (owed := self._first(channel)) is None:
                return _LONGEST_SLEEP
        except Exception:
            _log.exception("The alerts cannot be read from the store.")
            return _LONGEST_SLEEP
        if (wait := owed.due_at - time.time()) > 0:
            return wait
        thread = threading.Thread(target=self._drain, args=[channel], name=f"alerts-{channel}", daemon=True)
        self._busy[channel] = thread
        thread.start()
        return _LONGEST_SLEEP

    def _first(self, channel: Channel) -> Owed | None:
        with self._database.read() as connection:
            return alerts.first(connection, channel)

    def _drain(self, channel: Channel) -> None:
        try:
            while (
                not self._stopping.is_set() and (owed := self._first(channel)) and owed.due_at <= time.time()
            ):
                self._deliver(channel, owed)
        except Exception:
            _log.exception("Alerts by %s are held up.", channel)
            self._stopping.wait(_LONGEST_SLEEP)
        finally:
            del self._busy[channel]
            bells.ring(self._home, notices.ALERTS)

    def _deliver(self, channel: Channel, owed: Owed) -> None:
        # Most servers never send one, and need not hold smtplib and urllib.
        from cauce.server.alerts import channels

        send = channels.send_email if channel == "email" else channels.call_webhook
        about = f"The alert {owed.alert.summary!r} of {owed.alert.workflow!r} was not sent by {channel}"
        failures = send(self._settings, owed)
        passing = [one for one in failures if not one.final and owed.tries + 1 < TRIES]
        for failure in failures:
            if failure not in passing:
                _log.error("%s, and is given up: %s", about, failure.reason)
        if not passing:
            self._write(lambda connection: alerts.delete(connection, owed))
            return
        delay = min(FIRST_DELAY * 2**owed.tries, _LONGEST_DELAY)
        _log.warning("%s, and is tried again in %g s: %s", about, delay, passing[0].reason)
        emails = [address for failure in passing for address in failure.emails]
        self._write(lambda connection: alerts.postpone(connection, owed, time.time() + delay, emails))

    def _write(self, change: Callable[[Connection], None]) -> None:
        """Wait out a full disk here, or the same alert would be sent again and again."""
        while True:
            try:
                with self._database.write() as connection:
                    return change(connection)
            except Unwritable:
                if self._stopping.wait(FIRST_DELAY):
                    return None
