"""What differs between database servers. Each is made to behave as SQLite does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from sqlalchemy import URL, Column, Connection, Engine

LOCK_WAIT = 1
"""Seconds of one try for the write lock. A process that freezes in the queue leaves it after these."""
CONNECT_WAIT = 5
DEAD_LINE = 10
"""Seconds without an answer from the server's host, after which a connection counts as broken."""


class Dialect(ABC):
    driver: ClassVar[str]

    def __init__(self, url: URL) -> None:
        self.url = url.set(drivername=self.driver)

    @abstractmethod
    def engine(self, **options: Any) -> Engine: ...

    @abstractmethod
    def is_unfit(self, error: BaseException) -> bool:
        """Say whether the driver's error is about a value, so that trying again cannot help."""

    @abstractmethod
    def try_lock(self, connection: Connection) -> bool:
        """Wait a little for the write lock. After False, the transaction must be rolled back."""

    @abstractmethod
    def unlock(self, connection: Connection) -> None:
        """Call it once the transaction has ended."""

    @abstractmethod
    def session(self, connection: Connection) -> int:
        """Return the server's number for a connection."""

    @abstractmethod
    def silent_holder(self, connection: Connection) -> tuple[int, float] | None:
        """If the server waits for the lock's holder, return its session, and for how many seconds."""

    @abstractmethod
    def evict(self, connection: Connection, session: int) -> None:
        """End a session, which undoes its transaction."""

    @abstractmethod
    def ring(self, connection: Connection, reader: str) -> None:
        """Have ``rings`` yield a reader in other processes, once this transaction is committed."""

    @abstractmethod
    def rings(self, connection: Connection) -> Iterator[set[str]]:
        """Yield the readers that were rung for: none once it listens, and then at least each second."""

    @abstractmethod
    def counter(self, connection: Connection, serial: Column[int]) -> int:
        """Return the last number that a column has given out."""

    @abstractmethod
    def count_from(self, connection: Connection, serial: Column[int], last: int) -> None: ...
