"""Has the relay work for a server or for ``cauce run``, in a process that spares them its cost."""

import logging
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cauce.model.home import Home
from cauce.model.problems import Problem, Refusal
from cauce.model.settings import Settings
from cauce.scheduler.abandoned import settle_abandoned
from cauce.server.process import side_process
from cauce.server.relay.configuration import in_force
from cauce.server.relay.turns import LONGEST_HOLD, await_lull
from cauce.store import tables
from cauce.store.coordination import bells, facts, notices
from cauce.store.database import Database, Unwritable
from cauce.store.owed import outbox

_log = logging.getLogger("cauce")

LINGER = 20.0
PATIENCE = 4.0
"""Seconds that a command which is ending waits for its events to be delivered."""
MOST_WAITING = 5000
"""Entries that may lie in the outbox for the next reader, when there is neither server nor collector."""
_LONGEST_WAIT_TO_START = 5.0
"""While tasks start and end without a pause. Starting takes half a second of a processor."""
_AFTER_A_FAULT = 5.0
_LOOKS_AFTER_A_RING = 6
_LONGEST_SLEEP = 60.0


class Keeper:
    """Starts the relay's process when there is work. It leaves by itself when there has long been none."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._home = Home(settings.home)
        self._sends = settings.lineage and settings.lineage_transport is not None
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        """Serve the home, until stopped."""
        with suppress(Unwritable), self._database.write() as connection:
            facts.put(connection, in_force(self._settings))
        with bells.Bell(self._home, notices.RELAY) as bell:
            looks = _LOOKS_AFTER_A_RING
            while not self._stopping.is_set():
                if not self._attend():
                    rung = bell.wait(outbox.BETWEEN_RINGS if looks > 0 else _LONGEST_SLEEP)
                    looks = _LOOKS_AFTER_A_RING if rung else looks - 1

    def accompany(self) -> None:
        """Serve one command, until stopped. A short one ends before any process is started."""
        while not self._stopping.wait(LONGEST_HOLD):
            self._attend()

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            if process := self._process:
                assert process.stdin is not None
                with suppress(OSError):
                    process.stdin.close()
        bells.ring(self._home, notices.RELAY)
        try:
            if self._sends and self.has_work():
                from cauce.server.relay.working import deliver

                # A store that can no longer be opened keeps them, and must not change the exit status.
                with suppress(Refusal):
                    deliver(self._settings, PATIENCE)
        finally:
            if process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(LONGEST_HOLD)
                process.kill()

    def _attend(self) -> bool:
        """Return at once, with False, if there is nothing to do."""
        try:
            if not self.has_work():
                return False
            await_lull(self._database, _LONGEST_WAIT_TO_START, self._stopping)
            if status := self._relay():
                raise OSError(f"Its process ended with the status {status}")
        except Exception as error:
            if not self._stopping.is_set():
                _log.error("Lineage is held up for %g s: %s", _AFTER_A_FAULT, error)
            self._stopping.wait(_AFTER_A_FAULT)
        return True

    def _relay(self) -> int:
        with self._lock:
            if self._stopping.is_set():
                return 0
            # It holds the write lock at times, so with a low priority it would keep the scheduler waiting.
            process = self._process = side_process.start("cauce.server.relay", self._settings, LINGER)
        assert process.stdin is not None
        with process.stdin:
            return process.wait()

    def has_work(self) -> bool:
        with self._database.read() as connection:
            waiting = (tables.outbox, tables.delivery) if self._sends else (tables.outbox,)
            return not all(outbox.is_empty(connection, table) for table in waiting)


@contextmanager
def relaying(database: Database, settings: Settings, warn: Callable[[list[Problem]], None]) -> Iterator[None]:
    """See to the events of a command that runs a workflow. With no collector, they are left for a reader."""
    if not (settings.lineage and settings.lineage_transport):
        yield
        with database.read() as connection:
            waiting = outbox.backlog(connection, tables.outbox).count
        if waiting > MOST_WAITING:
            catch_up(database, settings, MOST_WAITING * 4 // 5)
        return
    # An earlier command that was killed has left its attempts without an end.
    with suppress(Unwritable):
        settle_abandoned(database, time.time())
    keeper = Keeper(database, settings)
    thread = threading.Thread(target=keeper.accompany, daemon=True)
    thread.start()
    try:
        yield
    finally:
        keeper.stop()
        thread.join()
    if keeper.has_work():
        later = "They are kept for the next run, a server or `cauce lineage flush`"
        warn([Problem(f"Some lineage events have not reached the collector. {later}.")])


def catch_up(database: Database, settings: Settings, leave: int = 0) -> None:
    """Bring the graph up to date with what has run, but for the newest ``leave`` entries. Nothing is sent."""
    with database.read() as connection:
        waiting = outbox.backlog(connection, tables.outbox).count
    if waiting > leave:
        from cauce.server.relay.translating import Translator
        from cauce.store.upkeep.cleaning import PAUSE

        translator = Translator(database, settings)
        # The graph can still be read on a full disk.
        with suppress(Unwritable):
            while translator.entries < waiting - leave and translator.step() is not None:
                time.sleep(PAUSE)
