"""Takes a lease, and keeps renewing it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self
from uuid import uuid4

from sqlalchemy import Connection

from cauce.store.coordination import leases
from cauce.store.database import STORE_FAULTS, Database
from cauce.store.shared.database import SharedDatabase

SHORT = 5.0
"""Seconds of a server's lease. Only one so short shows that a slow writer is not frozen."""
_BETWEEN_RENEWALS = 1.0
_AFTER_A_FAULT = 0.25


class Holding:
    """Leaving it gives the lease up. One that is only ``drop``ped runs out by itself."""

    def __init__(self, database: Database, name: str, seconds: float) -> None:
        assert isinstance(database, SharedDatabase)
        self.generation = 0
        self.renewed_at = 0.0
        """A reading of ``time.monotonic`` from before the latest renewal."""
        self.on_loss: Callable[[], None] = lambda: None
        """Called in any thread, perhaps more than once."""
        self.is_lost = False
        self._database = database
        self._name = name
        self._seconds = seconds
        self._ended = threading.Event()

    def take(self, address: str | None = None) -> bool:
        began = time.monotonic()
        with self._database.write() as connection:
            generation = leases.take(connection, self._name, uuid4().hex, self._seconds, address)
        if generation is None:
            return False
        self.generation, self.renewed_at = generation, began
        threading.Thread(target=self._keep, name=f"lease {self._name}", daemon=True).start()
        return True

    def fence(self, connection: Connection) -> None:
        try:
            leases.check(connection, self._name, self.generation)
        except leases.Deposed:
            self._lose()
            raise

    def give_up(self) -> None:
        if self.generation and not self._ended.is_set():
            self._ended.set()
            with suppress(*STORE_FAULTS), self._database.prompt.connect() as connection:
                leases.give_up(connection, self._name, self.generation)

    def drop(self) -> None:
        self._ended.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.give_up()

    def _keep(self) -> None:
        wait = _BETWEEN_RENEWALS
        while not self._ended.wait(wait):
            began = time.monotonic()
            session = next(iter(self._database.writing_session), None) if self._seconds <= SHORT else None
            try:
                with self._database.prompt.connect() as connection:
                    kept = leases.renew(connection, self._name, self.generation, self._seconds, session)
            except STORE_FAULTS:
                wait = _AFTER_A_FAULT
                continue
            if kept:
                self.renewed_at, wait = began, _BETWEEN_RENEWALS
            elif not self._ended.is_set():
                self._lose()

    def _lose(self) -> None:
        self._ended.set()
        self.is_lost = True
        self.on_loss()
