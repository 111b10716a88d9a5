"""Hands out transactions as on SQLite: one writer at a time, and so serials in the order of their commits."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from math import inf
from typing import TypeVar

from sqlalchemy import Connection, Engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from cauce.model.home import Home
from cauce.model.problems import Refusal
from cauce.store import schema
from cauce.store.coordination import bells, leases, owners
from cauce.store.database import STORE_FAULTS, Database, Unconfirmed, Unfit, Unwritable, cause_of
from cauce.store.shared import address
from cauce.store.shared.shelf import Chunks

T = TypeVar("T")

_log = logging.getLogger("cauce")

PATIENCE = 15.0
"""Seconds that a transaction waits to begin while the server is away, as for a restart."""
SILENCE = 3.0
"""Seconds that the write lock's holder may keep the server waiting, once another process wants the lock."""
VOUCHED_SILENCE = 60.0
"""The same for a holder that keeps renewing a lease: it is busy, not frozen."""
STEADY = 3.0
_BETWEEN_TRIES = 0.2


class SharedDatabase(Database):
    """The home keeps only what belongs to this machine."""

    shared = True
    home: Home

    def __init__(self, home: Home, url: str, key: str | None = None) -> None:
        self.dialect = address.dialect_for(url)
        self.writing_session: list[int] = []
        """While a write of this process is under way, its session."""
        self._troubled_at = [-inf]
        self._patience = 0.0
        super().__init__(home, key)
        self._patience = PATIENCE

    @property
    def label(self) -> str:
        return address.label(self.dialect.url)

    def _open(self) -> None:
        self.home.create()
        self.files = Chunks(self)
        self._engine = self._engine_for("REPEATABLE READ")
        # A write must see what was committed while it waited for the lock.
        self._writing = self._engine_for("READ COMMITTED")
        self.prompt = self._engine_for("AUTOCOMMIT")
        """For statements that stand alone: a process that freezes between two of them holds no lock."""
        try:
            self._writer = self._writing.connect()
        except (TypeError, ValueError) as error:
            raise Refusal(f"The driver does not take an option in the store's URL: {error}.") from None
        with self._writer.begin():
            current = schema.revision(self._writer) == schema.HEAD
        if not current:
            with self.write() as connection:
                if schema.revision(connection) != schema.HEAD:
                    schema.upgrade(connection)

    def _engine_for(self, isolation: str) -> Engine:
        engine = self.dialect.engine(
            isolation_level=isolation, pool_pre_ping=True, max_overflow=15, hide_parameters=True
        )
        event.listen(engine, "handle_error", self._note_error)
        return engine

    def _note_error(self, context: ExceptionContext) -> None:
        if context.is_disconnect or context.connection is None:
            self._troubled_at[0] = time.monotonic()
        elif self.dialect.is_unfit(error := context.original_exception):
            raise Unfit(f"The store cannot hold this: {cause_of(error)}")

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        writer, give_up_at = self._writer, time.monotonic() + self._patience
        with self._thread_lock:
            try:
                self._lock(give_up_at)
                self.writing_session[:] = [self.dialect.session(writer)]
                yield writer
                for reader in writer.info["bells"]:
                    if not bells.is_heard(self.home, reader):
                        self.dialect.ring(writer, reader)
                try:
                    writer.commit()
                except STORE_FAULTS as error:
                    raise Unconfirmed(cause_of(error)) from error
            finally:
                self.writing_session.clear()
                self._roll_back()
                if not writer.invalidated:
                    self.dialect.unlock(writer)

    def _lock(self, give_up_at: float) -> None:
        may_be_stale = True
        while True:
            try:
                if self.dialect.try_lock(self._writer):
                    return
                self._roll_back()
                self._evict_the_silent()
            except STORE_FAULTS:
                self._writer.invalidate()
                self._roll_back()
                if not may_be_stale:
                    _pause_or_raise(give_up_at)
                may_be_stale = False

    def _roll_back(self) -> None:
        try:
            self._writer.rollback()
        except DBAPIError:
            self._writer.invalidate()
            self._writer.rollback()

    def _evict_the_silent(self) -> None:
        # The holder may leave meanwhile, or be a session of another user's.
        with suppress(DBAPIError), self.prompt.connect() as connection:
            session, silent_for = self.dialect.silent_holder(connection) or (0, 0.0)
            if silent_for < SILENCE or (silent_for < VOUCHED_SILENCE and leases.vouches(connection, session)):
                return
            self.dialect.evict(connection, session)
            _log.warning("Another process held the store for %.0f s. Its write is undone.", silent_for)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._patiently(self._engine) as connection:
            connection.info["database"] = self
            yield connection

    @contextmanager
    def aside(self) -> Iterator[Connection]:
        """A transaction without the write lock, for rows that nothing else depends on."""
        with self._patiently(self._writing) as connection:
            yield connection

    @contextmanager
    def _patiently(self, engine: Engine) -> Iterator[Connection]:
        give_up_at = time.monotonic() + self._patience
        try:
            while True:
                try:
                    connection = engine.connect()
                    break
                except STORE_FAULTS:
                    _pause_or_raise(give_up_at)
            with connection, connection.begin():
                yield connection
        except STORE_FAULTS as error:
            raise Unwritable(cause_of(error)) from error

    def is_alive(self, owner: str, connection: Connection | None = None) -> bool:
        # Of a process on this machine, the kernel knows at once.
        if owner != owners.SERVER and (self.home.owners / owner).exists():
            return super().is_alive(owner)
        with nullcontext(connection) if connection else self.read() as reading:
            lease = leases.get(reading, owner if owner == owners.SERVER else leases.PROCESS + owner)
        return lease is not None and not lease.was_given_up and (lease.left > 0 or not self.is_steady)

    @property
    def is_steady(self) -> bool:
        """Say whether the server has been there for long enough that others could renew their leases."""
        return time.monotonic() - self._troubled_at[0] > STEADY

    def counters(self, connection: Connection) -> dict[str, int]:
        return {name: self.dialect.counter(connection, one) for name, one in schema.serials().items()}

    def count_from(self, connection: Connection, counters: Mapping[str, int]) -> None:
        for name, serial in schema.serials().items():
            if counters[name]:
                self.dialect.count_from(connection, serial, counters[name])

    def damage(self) -> list[str]:
        """The server checks its own pages as it reads them."""
        with self.read() as connection:
            return schema.missing(connection)

    def close(self) -> None:
        with self._thread_lock, suppress(DBAPIError):
            self._writer.close()
        for engine in (self._engine, self._writing, self.prompt):
            engine.dispose()


def insisting(work: Callable[[], T]) -> T:
    """Do it again if the server is lost meanwhile. Its commit may have been made all the same."""
    give_up_at = time.monotonic() + PATIENCE
    while True:
        try:
            return work()
        except Unwritable:
            _pause_or_raise(give_up_at)


def _pause_or_raise(give_up_at: float) -> None:
    """Call it while handling a fault."""
    if time.monotonic() >= give_up_at:
        raise
    time.sleep(_BETWEEN_TRIES)
