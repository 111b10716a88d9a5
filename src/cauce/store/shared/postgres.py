"""PostgreSQL, through psycopg."""

import re
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    cast,
    create_engine,
    event,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import REGCLASS
from sqlalchemy.dialects.postgresql.base import PGTypeCompiler
from sqlalchemy.exc import OperationalError

from cauce.model.problems import Refusal
from cauce.store.shared.dialect import CONNECT_WAIT, DEAD_LINE, LOCK_WAIT, Dialect

_LOCK = int.from_bytes(b"cauc")
_HOLDER = f"""
    SELECT pid, extract(epoch FROM clock_timestamp() - state_change)
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = 0 AND objid = {_LOCK} AND granted
    AND datname = current_database() AND wait_event_type = 'Client'
"""
_LINE = {
    "application_name": "cauce",
    "connect_timeout": CONNECT_WAIT,
    "keepalives_idle": DEAD_LINE // 2,
    "keepalives_interval": 1,
    "tcp_user_timeout": DEAD_LINE * 1000,
}
# PostgreSQL's text cannot hold NUL, so a noncharacter stands for it, and for itself.
_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}([01])")


class Postgres(Dialect):
    driver = "postgresql+psycopg"

    def engine(self, **options: Any) -> Engine:
        line = {name: value for name, value in _LINE.items() if name not in self.url.query}
        engine = create_engine(self.url, connect_args=line | {"client_encoding": "utf8"}, **options)
        engine.dialect.type_compiler_instance = _Types(engine.dialect)
        event.listen(engine, "connect", _configure)
        return engine

    def is_unfit(self, error: BaseException) -> bool:
        return isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded)

    def try_lock(self, connection: Connection) -> bool:
        if connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_LOCK})").scalar():
            return True
        try:
            connection.exec_driver_sql(
                f"SET LOCAL lock_timeout = '{LOCK_WAIT}s'; SELECT pg_advisory_xact_lock({_LOCK}); "
                "SET LOCAL lock_timeout TO DEFAULT"
            )
        except OperationalError as error:
            if isinstance(error.orig, psycopg.errors.LockNotAvailable):
                return False
            raise
        return True

    def unlock(self, connection: Connection) -> None:
        """The lock ends with its transaction."""

    def session(self, connection: Connection) -> int:
        return _driver(connection).info.backend_pid

    def silent_holder(self, connection: Connection) -> tuple[int, float] | None:
        row = connection.exec_driver_sql(_HOLDER).first()
        return (row[0], float(row[1])) if row else None

    def evict(self, connection: Connection, session: int) -> None:
        connection.execute(select(func.pg_terminate_backend(session)))

    def ring(self, connection: Connection, reader: str) -> None:
        connection.execute(select(func.pg_notify("cauce", reader)))

    def rings(self, connection: Connection) -> Iterator[set[str]]:
        connection.exec_driver_sql("LISTEN cauce")
        yield set()
        while True:
            try:
                yield {one.payload for one in _driver(connection).notifies(timeout=0.5, stop_after=1)}
            except psycopg.OperationalError as error:
                connection.invalidate()
                raise OperationalError(None, None, error) from error

    def counter(self, connection: Connection, serial: Column[int]) -> int:
        return connection.scalar(select(func.pg_sequence_last_value(_sequence(serial)))) or 0

    def count_from(self, connection: Connection, serial: Column[int], last: int) -> None:
        connection.execute(select(func.setval(_sequence(serial), last)))


def _sequence(serial: Column[int]) -> ColumnElement[Any]:
    return cast(func.pg_get_serial_sequence(f'"{serial.table.name}"', serial.name), REGCLASS)


class _Types(PGTypeCompiler):
    """Text of any length, in the order of its bytes: searches for a prefix rely on that."""

    def visit_string(self, type_: Any, **options: Any) -> str:
        return 'TEXT COLLATE "C"' if isinstance(options.get("type_expression"), Column) else "TEXT"

    visit_text = visit_string


class _TextOut(StrDumperUnknown):
    def dump(self, text: str) -> bytes:
        return text.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0").encode()


class _TextIn(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        if _ESCAPE not in text:
            return text
        return _ESCAPED.sub(lambda found: "\0" if found[1] == "0" else _ESCAPE, text)


def _configure(connection: "psycopg.Connection[Any]", _: object) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise Refusal(f"The store's database has the encoding {encoding}. Create one with ENCODING 'UTF8'.")
    connection.adapters.register_dumper(str, _TextOut)
    connection.adapters.register_loader("text", _TextIn)


def _driver(connection: Connection) -> "psycopg.Connection[Any]":
    return connection.connection.driver_connection  # type: ignore[return-value]
