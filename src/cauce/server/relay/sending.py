"""Sends the events that a collector is owed: in order, and at least once each."""

import json
import logging
import threading
import time
from math import inf

from cauce.lineage.transports import Choked, Rejected, Transport, Undelivered
from cauce.server.relay.turns import alone
from cauce.store.coordination import facts
from cauce.store.database import Database
from cauce.store.owed import outbox
from cauce.store.owed.outbox import Deliveries, Owed
from cauce.store.tables import delivery
from cauce.worker.masking import Masker

_log = logging.getLogger("cauce")

_BATCH = 100
_BETWEEN_RECORDS = 0.5
_LONGEST_REASON = 300
# An event is suspected of breaking the collector only after this many tries, and at this age.
_CHOKES, SUSPECT_AFTER = 3, 60.0


class Sender:
    def __init__(self, database: Database, transport: Transport) -> None:
        self.trouble: str | None = None
        """Why the oldest event did not go, the last time that it was tried."""
        self._database = database
        self._transport = transport
        self._masker = Masker()
        for secret in transport.secrets():
            self._masker.add(secret)
        self._chokes = 0
        self._lock = threading.RLock()
        self._done: list[int] = []
        self._rejections: list[str] = []

    def send_some(self, stopping: threading.Event, effort: float = inf) -> bool:
        """Return False if it should wait before it tries again. ``effort`` is in seconds of a processor."""
        with alone(self._database, "sending", wait=False) as allowed:
            if not allowed:
                return False
            # After a full disk, what has been sent is not sent again.
            self.record()
            with self._database.read() as connection:
                batch = outbox.owed(connection, _BATCH)
            end, spent_at, trouble = time.monotonic() + _BETWEEN_RECORDS, time.thread_time() + effort, None
            try:
                for position, owed in enumerate(batch):
                    if stopping.is_set() or time.monotonic() > end or time.thread_time() > spent_at:
                        break
                    try:
                        self._send(owed)
                    except Choked:
                        self._go_around(owed, batch[position + 1 :])
                        break
            except Undelivered as error:
                trouble = self._reason(error)
            if trouble and trouble != self.trouble:
                _log.warning("Lineage events wait for %s: %s", self._transport.describe(), trouble)
            changed, self.trouble = trouble != self.trouble, trouble
            self.record(anyway=changed)
            return trouble is None

    def record(self, *, anyway: bool = False) -> None:
        """Forget what has been dealt with. Another thread may call this while a collector hangs."""
        with self._lock:
            if self._done or anyway:
                with self._database.write() as connection:
                    outbox.remove(connection, delivery, self._done)
                    before = facts.get(connection, Deliveries) or Deliveries()
                    rejection = self._rejections[-1] if self._rejections else before.last_rejection
                    rejected = before.rejected + len(self._rejections)
                    facts.put(connection, Deliveries(self.trouble, rejected, rejection))
                self._done, self._rejections = [], []

    def _send(self, owed: Owed) -> None:
        try:
            self._transport.send(owed.event)
        except Rejected as error:
            self._finish(owed, error)
        except Undelivered:
            raise
        except Exception as error:
            raise Undelivered(f"{type(error).__name__}: {error}") from None
        else:
            self._finish(owed, None)

    def _go_around(self, owed: Owed, later: list[Owed]) -> None:
        """Some collectors answer 500 to an event that they cannot store, as they do when they are ill.

        It is the event's fault if the collector takes a later one, and then keeps breaking on this one.
        """
        self._chokes += 1
        if self._chokes < _CHOKES or not later or time.time() - owed.at < SUSPECT_AFTER:
            raise
        self._send(later[(self._chokes - _CHOKES) % len(later)])
        for tries_left in reversed(range(_CHOKES)):
            try:
                self._send(owed)
                break
            except Choked as error:
                if not tries_left:
                    self._finish(owed, error)

    def _finish(self, owed: Owed, rejection: Exception | None) -> None:
        self._chokes = 0
        with self._lock:
            self._done.append(owed.serial)
            if rejection:
                event = json.loads(owed.event)
                said = f"{event['eventType']} of {event['job']['name']}: {self._reason(rejection)}"
                _log.error("The collector rejects a lineage event, which is given up. %s", said)
                self._rejections.append(said)

    def _reason(self, error: Exception) -> str:
        text = self._masker.text(str(error))[:_LONGEST_REASON]
        return "".join(filter(str.isprintable, text))
