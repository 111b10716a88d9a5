"""Opens the store, and hands out transactions."""

import copy
import fcntl
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, StaticPool, create_engine, event, exc, func, select

from cauce.model.home import Home
from cauce.model.problems import Refusal
from cauce.model.settings import Settings
from cauce.store import schema, sealed
from cauce.store.coordination import owners
from cauce.store.coordination.bells import ring
from cauce.store.sealing import KeyUnwritable, Sealer
from cauce.store.shelf import Folder, Shelf

STORE_FAULTS = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.InternalError,
    exc.TimeoutError,
    sqlite3.OperationalError,
)
"""What the store raises when the fault is not in what it was asked."""


class Unwritable(Exception):
    """A transaction failed, for a cause outside Cauce such as a full disk or a database that is down."""


class Unconfirmed(Unwritable):
    """A database server was lost at the commit, which may have been made all the same."""


class Unfit(Refusal, ValueError):
    """A database server refuses a value, such as a name that is too long."""


class Database:
    """SQLite in a home, or in memory if there is none. ``of`` opens whichever store the settings name."""

    shared = False
    """It is on a database server, where other machines may use it too."""
    files: Shelf

    def __init__(self, home: Home | None, key: str | None = None) -> None:
        self.home = home
        # Only beside its own file is a store sure to meet the same key each time.
        agrees = self._agrees if key or self.shared else None
        self.sealer = Sealer(home, lambda: sealed.is_any(self._writer), key, agrees)
        self._thread_lock = threading.RLock()
        self._fence: Callable[[Connection], None] | None = None
        try:
            self._open()
        except (OSError, exc.DBAPIError, Unwritable) as error:
            raise Refusal(f"The store in {self.label} cannot be opened: {cause_of(error)}") from None

    @staticmethod
    def of(settings: Settings) -> "Database":
        home, key = Home(settings.home), settings.secret_key.reveal() if settings.secret_key else None
        if settings.database_url is None:
            return Database(home, key)
        from cauce.store.shared.database import SharedDatabase

        return SharedDatabase(home, settings.database_url.reveal(), key)

    @staticmethod
    def behind(connection: Connection) -> "Database":
        database: Database = connection.info["database"]
        return database

    @property
    def label(self) -> str:
        """Return where it is, for people. It holds no password."""
        return str(self.home.path) if self.home else "memory"

    def _open(self) -> None:
        if self.home is None:
            self._engine = create_engine(
                "sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False}
            )
        else:
            self.home.create()
            self.files = Folder(self.home.path)
            url = URL.create("sqlite", database=str(self.home.database))
            self._engine = create_engine(url, max_overflow=-1)
        event.listen(self._engine, "connect", _configure)
        self._file_lock = self.home.write_lock.open("a") if self.home else None
        with self._locked():
            self._writer = self._engine.connect()
            _driver(self._writer).execute("PRAGMA journal_mode=WAL")
        with self.write() as connection:
            if schema.revision(connection) != schema.HEAD:
                schema.upgrade(connection)

    def _agrees(self, digest: bytes) -> bool:
        return sealed.agree(self._writer, digest, self.sealer.unseal)

    def is_alive(self, owner: str, connection: Connection | None = None) -> bool:
        """Say whether a run's owner is, or with ``owners.SERVER`` a server that schedules."""
        return self.home is not None and owners.is_alive(self.home, owner)

    def fenced(self, fence: Callable[[Connection], None]) -> Self:
        """Return the same store, with a check that starts each write. Close only the original."""
        fenced = copy.copy(self)
        fenced._fence = fence
        return fenced

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """What is written here is durable when the block ends, or not written at all."""
        try:
            with self._transaction() as connection:
                info = connection.info
                info["database"] = self
                # What must wait for the commit.
                bells = info["bells"] = set()
                unused = info["unused files"] = []
                if self._fence:
                    self._fence(connection)
                yield connection
        except (*STORE_FAULTS, KeyUnwritable) as error:
            raise Unwritable(cause_of(error)) from error
        if self.home:
            for reader in bells:
                ring(self.home, reader)
            for file in unused:
                # Or else it goes with its run.
                with suppress(Unwritable):
                    self.files.delete(file)

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._locked(), self._writer.begin():
            # A deferred transaction that later writes fails at once if another wrote meanwhile.
            _driver(self._writer).execute("BEGIN IMMEDIATE")
            yield self._writer

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """All queries here see the same moment."""
        with (
            self._engine.connect() if self.home else nullcontext(self._writer) as connection,
            connection.begin(),
        ):
            _driver(connection).execute("BEGIN")
            connection.info["database"] = self
            yield connection

    def copy_to(self, path: Path) -> None:
        """Write the store as it is at one moment to a new file. Writers are not held up."""
        try:
            with self._engine.connect() as connection:
                _driver(connection).execute("VACUUM INTO ?", [str(path)])
        except sqlite3.DatabaseError as error:
            raise Unwritable(error) from error

    def counters(self, connection: Connection) -> dict[str, int]:
        """Return the last serial that each table has given out, to a row that may be gone."""
        counted: dict[str, int] = dict(
            connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence").all()
        )
        return {
            name: max(counted.get(name, 0), connection.scalar(select(func.max(serial))) or 0)
            for name, serial in schema.serials().items()
        }

    def count_from(self, connection: Connection, counters: Mapping[str, int]) -> None:
        """Call it first in a write, on tables that are empty."""
        connection.exec_driver_sql("DELETE FROM sqlite_sequence")
        connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", list(counters.items()))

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


def cause_of(error: BaseException) -> str:
    """Return the driver's own words, on one line. SQLAlchemy's would repeat the statement."""
    return " ".join(str(getattr(error, "orig", None) or error).split())


def _driver(connection: Connection) -> sqlite3.Connection:
    return connection.connection.driver_connection  # type: ignore[return-value]


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    # NORMAL can undo an acknowledged commit on power loss.
    connection.executescript("PRAGMA busy_timeout=30000; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
