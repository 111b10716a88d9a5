"""How the relay takes turns: with other relays on the same home, with schedulers, and with readers."""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from cauce.store.coordination import owners
from cauce.store.database import Database
from cauce.store.owed import outbox

LULL = 0.2
"""Seconds without a start or an end, after which no scheduler counts as busy."""
LONGEST_HOLD = 1.0
_LEASE = 15.0
_WORTH_AWAITING = 3.0
_BETWEEN_LOOKS = 0.03


@contextmanager
def alone(database: Database, job: Literal["translating", "sending"], *, wait: bool) -> Iterator[bool]:
    """Say whether this may do the job. One does at a time, or events would be repeated and out of order."""
    assert database.home is not None
    with (database.home.path / f"lineage.{job}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            yield False
        else:
            if job == "translating" or not database.shared:
                # Of two machines that translate at once, only the first to commit counts.
                yield True
                return
            from cauce.store.shared.holding import Holding

            with Holding(database, f"lineage {job}", _LEASE) as holding:
                yield holding.take()


def is_busy(database: Database) -> bool:
    return _until_lull(database) > 0


def await_lull(database: Database, most: float, interrupted: threading.Event) -> None:
    """Wait until no task has started or ended for a moment, but no longer than this."""
    end = time.monotonic() + most
    while (left := end - time.monotonic()) > 0:
        if not (soonest := _until_lull(database)) or interrupted.wait(min(soonest, left)):
            return


def await_relay(database: Database) -> None:
    """Let a reader see a run that has just ended. While others go on, it gets the graph as it stands."""
    if (newest := _newest_at(database)) and database.is_alive(owners.SERVER):
        while 0 <= time.time() - newest < _WORTH_AWAITING and _newest_at(database) == newest:
            time.sleep(_BETWEEN_LOOKS)


def _until_lull(database: Database) -> float:
    quiet_for = time.time() - _newest_at(database)
    return LULL - quiet_for if 0 <= quiet_for < LULL else 0


def _newest_at(database: Database) -> float:
    with database.read() as connection:
        return outbox.newest_at(connection)
