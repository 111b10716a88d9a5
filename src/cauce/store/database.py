"""Opens the store, and hands out transactions."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, StaticPool, create_engine, event
from sqlalchemy.exc import DatabaseError, OperationalError

from cauce.model.home import Home
from cauce.model.problems import Refusal
from cauce.store import schema, sealed
from cauce.store.bells import ring
from cauce.store.sealing import KeyUnwritable, Sealer

STORE_FAULTS = (OperationalError, sqlite3.OperationalError)
"""What the store raises when the fault is not in what it was asked."""


class Unwritable(Exception):
    """A transaction was not committed, for a cause outside Cauce such as a full disk."""


class Database:
    """SQLite in a home, or in memory if there is none."""

    def __init__(self, home: Home | None) -> None:
        self.home = home
        self.sealer = Sealer(home, lambda: sealed.is_any(self._writer))
        self._thread_lock = threading.RLock()
        if home is None:
            self._engine = create_engine(
                "sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False}
            )
        else:
            self._engine = create_engine(URL.create("sqlite", database=str(home.database)), max_overflow=-1)
        event.listen(self._engine, "connect", _configure)
        try:
            self._open()
        except (OSError, DatabaseError, Unwritable) as error:
            cause = error.orig if isinstance(error, DatabaseError) else error
            raise Refusal(f"The store in {home and home.path} cannot be opened: {cause}") from None

    def _open(self) -> None:
        if self.home:
            self.home.create()
        self._file_lock = self.home.write_lock.open("a") if self.home else None
        with self._locked():
            self._writer = self._engine.connect()
            _driver(self._writer).execute("PRAGMA journal_mode=WAL")
        with self.write() as connection:
            if schema.revision(connection) != schema.HEAD:
                schema.upgrade(connection)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """What is written here is durable when the block ends, or not written at all."""
        try:
            with self._locked(), self._writer.begin():
                # A deferred transaction that later writes fails at once if another wrote meanwhile.
                _driver(self._writer).execute("BEGIN IMMEDIATE")
                # What must wait for the commit.
                bells = self._writer.info["bells"] = set()
                unused = self._writer.info["unused files"] = []
                yield self._writer
        except (*STORE_FAULTS, KeyUnwritable) as error:
            raise Unwritable(getattr(error, "orig", error)) from error
        if self.home:
            for reader in bells:
                ring(self.home, reader)
            for file in unused:
                (self.home.path / file).unlink(missing_ok=True)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """All queries here see the same moment."""
        with (
            self._engine.connect() if self.home else nullcontext(self._writer) as connection,
            connection.begin(),
        ):
            _driver(connection).execute("BEGIN")
            yield connection

    def copy_to(self, path: Path) -> None:
        """Write the store as it is at one moment to a new file. Writers are not held up."""
        try:
            with self._engine.connect() as connection:
                _driver(connection).execute("VACUUM INTO ?", [str(path)])
        except sqlite3.DatabaseError as error:
            raise Unwritable(error) from error

    def damage(self) -> list[str]:
        """Read the whole store, and say what is corrupt."""
        try:
            with self.read() as connection:
                found = _driver(connection).execute("PRAGMA integrity_check(10)")
                return [text for (text,) in found if text != "ok"]
        except sqlite3.DatabaseError as error:
            return [str(error)]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # SQLite's own lock polls, and some versions corrupt the file if a write meets a checkpoint.
        with self._thread_lock:
            if self._file_lock is None:
                yield
                return
            fcntl.flock(self._file_lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._file_lock, fcntl.LOCK_UN)

    def close(self) -> None:
        with self._locked():
            self._writer.close()
            self._engine.dispose()
        if self._file_lock:
            self._file_lock.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _driver(connection: Connection) -> sqlite3.Connection:
    return connection.connection.driver_connection  # type: ignore[return-value]


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    # NORMAL can undo an acknowledged commit on power loss.
    connection.executescript("PRAGMA busy_timeout=30000; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
