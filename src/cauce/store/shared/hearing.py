"""Passes rings from other machines on to this home's bells."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from cauce.store.coordination import bells
from cauce.store.database import STORE_FAULTS, Database
from cauce.store.shared.database import SharedDatabase

_ANYWAY = 5.0
"""A ring is only a hint, and may be lost."""
_AFTER_A_FAULT = 0.5


@contextmanager
def hearing(database: Database, readers: Collection[str]) -> Iterator[None]:
    assert isinstance(database, SharedDatabase)
    ended = threading.Event()

    def listen() -> None:
        with database.prompt.connect() as connection:
            all_at = 0.0
            for rung in database.dialect.rings(connection):
                if ended.is_set():
                    # Or the pool would lend out a connection that listens.
                    connection.invalidate()
                    return
                if time.monotonic() >= all_at:
                    rung, all_at = set(readers), time.monotonic() + _ANYWAY
                for reader in rung.intersection(readers):
                    bells.ring(database.home, reader)

    def keep_listening() -> None:
        while not ended.is_set():
            try:
                listen()
            except STORE_FAULTS:
                ended.wait(_AFTER_A_FAULT)

    threading.Thread(target=keep_listening, name="hearing", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
