"""MySQL and MariaDB, through PyMySQL."""

import re
import socket
import sys
import time
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import pymysql
from sqlalchemy import URL, Column, Connection, Engine, create_engine, event, select
from sqlalchemy.dialects.mysql import insert
from sqlalchemy.dialects.mysql.base import MySQLTypeCompiler

from cauce.store.coordination import leases
from cauce.store.shared.dialect import CONNECT_WAIT, DEAD_LINE, LOCK_WAIT, Dialect
from cauce.store.tables import lease

_BETWEEN_LOOKS = 0.05
_BELL = f"{leases.PROCESS}bell "
# Without a strict mode, a value that does not fit is cut short in silence.
_SESSION = (
    "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', default_storage_engine = InnoDB, "
    "innodb_lock_wait_timeout = 10"
)
_AWAITING_CLIENT = ("Reading from net", "Writing to net", "Receiving from client", "Sending to client")


class MySql(Dialect):
    driver = "mysql+pymysql"

    def __init__(self, url: URL) -> None:
        super().__init__(url)
        # A lock's name holds for the whole server.
        self._lock = f"'cauce {sha256(str(url.database).encode()).hexdigest()[:32]}'"

    def engine(self, **options: Any) -> Engine:
        line = {"charset": "utf8mb4", "connect_timeout": CONNECT_WAIT, "init_command": _SESSION}
        engine = create_engine(self.url, connect_args=line, **options)
        event.listen(engine, "connect", _configure)
        event.listen(engine, "engine_connect", _adapt_dialect)
        return engine

    def is_unfit(self, error: BaseException) -> bool:
        # The driver itself refuses infinity, with no number for the error.
        refused = isinstance(error, pymysql.ProgrammingError) and len(error.args) == 1
        return refused or isinstance(error, pymysql.DataError)

    def try_lock(self, connection: Connection) -> bool:
        return bool(connection.exec_driver_sql(f"SELECT GET_LOCK({self._lock}, {LOCK_WAIT})").scalar())

    def unlock(self, connection: Connection) -> None:
        """It outlasts transactions, and so covers changes of the schema, each of which commits."""
        try:
            connection.connection.cursor().execute(f"DO RELEASE_LOCK({self._lock})")
        except pymysql.Error:
            connection.invalidate()

    def session(self, connection: Connection) -> int:
        return int(connection.connection.thread_id())

    def silent_holder(self, connection: Connection) -> tuple[int, float] | None:
        row = connection.exec_driver_sql(
            f"SELECT id, time FROM information_schema.processlist WHERE id = IS_USED_LOCK({self._lock}) "
            f"AND (command = 'Sleep' OR state IN {_AWAITING_CLIENT})"
        ).first()
        return (row[0], float(row[1])) if row else None

    def evict(self, connection: Connection, session: int) -> None:
        connection.exec_driver_sql(f"KILL {session:d}")

    def ring(self, connection: Connection, reader: str) -> None:
        """With no way to notify, it counts rings in a lease that nobody holds, and listeners look often."""
        counted = {"name": _BELL + reader, "holder": "", "generation": 1, "expires_at": time.time()}
        more = {"generation": lease.c.generation + 1, "expires_at": counted["expires_at"]}
        connection.execute(insert(lease).values(counted).on_duplicate_key_update(more))

    def rings(self, connection: Connection) -> Iterator[set[str]]:
        query = select(lease.c.name, lease.c.generation).where(lease.c.name.startswith(_BELL))
        seen = set(connection.execute(query))
        while True:
            before, seen = seen, set(connection.execute(query))
            yield {name.removeprefix(_BELL) for name, _ in seen - before}
            time.sleep(_BETWEEN_LOOKS)

    def counter(self, connection: Connection, serial: Column[int]) -> int:
        # What information_schema says may be a day old.
        _, definition = connection.exec_driver_sql(f"SHOW CREATE TABLE `{serial.table.name}`").one()
        following = re.search(r"AUTO_INCREMENT=(\d+)", definition)
        return int(following[1]) - 1 if following else 0

    def count_from(self, connection: Connection, serial: Column[int], last: int) -> None:
        connection.exec_driver_sql(f"ALTER TABLE `{serial.table.name}` AUTO_INCREMENT = {last + 1:d}")


class _Types(MySQLTypeCompiler):
    """By default, text and bytes end at 64 KiB, times at seconds, and "a", "A" and "a " are one name."""

    def visit_string(self, type_: Any, **options: Any) -> str:
        return self._exact(f"VARCHAR({type_.length})", options)

    def visit_text(self, type_: Any, **options: Any) -> str:
        return self._exact("LONGTEXT", options)

    def visit_large_binary(self, type_: Any, **options: Any) -> str:
        return "LONGBLOB"

    def visit_datetime(self, type_: Any, **options: Any) -> str:
        return "DATETIME(6)"

    def _exact(self, name: str, options: dict[str, Any]) -> str:
        if not isinstance(options.get("type_expression"), Column):
            return name
        collation = "utf8mb4_nopad_bin" if self.dialect.is_mariadb else "utf8mb4_0900_bin"
        return f"{name} CHARACTER SET utf8mb4 COLLATE {collation}"


class _EveryWord(set[str]):
    """Each release reserves more words, and `INSERT INTO value` is wrong though VALUE is not reserved."""

    def __contains__(self, word: object) -> bool:
        return True


def _adapt_dialect(connection: Connection) -> None:
    """Only once it has connected: on meeting MariaDB, SQLAlchemy changes its dialect."""
    if not isinstance(connection.dialect.type_compiler_instance, _Types):
        connection.dialect.type_compiler_instance = _Types(connection.dialect)
        connection.dialect.identifier_preparer.reserved_words = _EveryWord()


def _configure(connection: Any, _: object) -> None:
    # The driver's own timeouts cannot tell a long query from a host that is gone.
    if sys.platform == "linux" and (line := connection._sock).family != socket.AF_UNIX:
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, DEAD_LINE // 2)
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, DEAD_LINE * 1000)
