"""psycopg 2, whose types need subclasses, and psycopg 3, whose classes can be changed."""

from collections.abc import AsyncIterator, Generator, Iterable, Iterator
from contextlib import aclosing, asynccontextmanager, closing, contextmanager, nullcontext, suppress
from functools import cache
from types import ModuleType
from typing import Any

from cauce.lineage.naming import of_server
from cauce.lineage.observing.databases.journal import (
    Journal,
    Table,
    disguised,
    ending,
    observe,
    rows_of,
    statement_in,
)
from cauce.lineage.observing.databases.logs import Place
from cauce.lineage.observing.notebook import harmless
from cauce.lineage.observing.patching import Patches
from cauce.lineage.transactions import control

_IDLE, _ACTIVE, _INSIDE, _FAILED = range(4)
_TYPES = {
    16: "boolean",
    17: "bytea",
    20: "bigint",
    21: "smallint",
    23: "integer",
    25: "text",
    114: "json",
    700: "real",
    701: "double precision",
    1042: "character",
    1043: "character varying",
    1082: "date",
    1083: "time without time zone",
    1114: "timestamp without time zone",
    1184: "timestamp with time zone",
    1186: "interval",
    1700: "numeric",
    2950: "uuid",
    3802: "jsonb",
}
_SCHEMAS = "SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))::text"
_COLUMNS = """SELECT n.nspname::text, c.relname::text, a.attname::text,
pg_catalog.format_type(a.atttypid, a.atttypmod)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'v', 'm', 'f', 'p') AND c.relpersistence <> 't' AND c.relname IN ({0})
AND n.nspname NOT IN ('pg_catalog', 'information_schema')
AND (n.nspname IN ({0}) OR n.nspname = ANY (pg_catalog.current_schemas(false))) ORDER BY c.oid, a.attnum"""


class _Journal(Journal):
    dialect = "postgres"

    def status(self, connection: Any) -> int:
        raise NotImplementedError

    def rows(self, connection: Any, sql: str) -> list[Any]:
        raise NotImplementedError

    def can_ask(self, connection: Any) -> bool:
        return self.status(connection) in (_IDLE, _INSIDE)

    def in_transaction(self, connection: Any) -> bool:
        return self.status(connection) != _IDLE

    def lasts_despite(self, connection: Any, error: BaseException) -> bool:
        self.transaction.failed |= self.status(connection) == _FAILED
        return self.in_transaction(connection)

    def text(self, sql: Any, connection: Any) -> tuple[str, bool]:
        if hasattr(sql, "as_string"):
            return sql.as_string(connection), "Literal(" in repr(sql)
        return super().text(sql, connection)

    def type_of(self, code: Any) -> str | None:
        return _TYPES.get(code)

    def place(self, connection: Any) -> Place:
        info, found = connection.info, self._ask(connection, _SCHEMAS)
        schemas = tuple(name for (name,) in found or () if not name.startswith("pg_temp")) or ("public",)
        host = "localhost" if not info.host or info.host[0] in "/@" else info.host
        return Place("postgres", of_server("postgres", host, info.port), info.dbname, schemas)

    def look_up(self, connection: Any, names: list[str]) -> Iterable[Table] | None:
        spellings = {one for name in names for one in (name, name.lower()) if not {"'", "\\"} & set(name)}
        rows = self._ask(connection, _COLUMNS.format(", ".join(f"'{one}'" for one in ["", *spellings])))
        database = connection.info.dbname
        return rows and [
            (f"{database}.{schema}.{table}", column, kind) for schema, table, column, kind in rows
        ]

    @harmless
    def _ask(self, connection: Any, sql: str) -> list[Any] | None:
        info = connection.info
        # Redshift and other servers that speak the protocol may lack savepoints or the catalogue.
        if info.server_version < 100_000 or not info.parameter_status("is_superuser"):
            return None
        if not self.can_ask(connection):
            return None
        if self.status(connection) == _IDLE:
            return self.rows(connection, sql)
        # An error of ours would otherwise spoil the task's transaction.
        self.rows(connection, "SAVEPOINT cauce_lineage")
        try:
            return self.rows(connection, sql)
        finally:
            if self.status(connection) == _FAILED:
                self.rows(connection, "ROLLBACK TO cauce_lineage")
            self.rows(connection, "RELEASE cauce_lineage")


class _Journal2(_Journal):
    def __init__(self, plain_cursor: Any) -> None:
        super().__init__()
        self._plain_cursor = plain_cursor

    def status(self, connection: Any) -> int:
        return _FAILED + 1 if connection.closed else int(connection.get_transaction_status())

    def in_transaction(self, connection: Any) -> bool:
        return not connection.async_ and self.status(connection) != _IDLE

    def can_ask(self, connection: Any) -> bool:
        # Asking must not be what opens a transaction, unless the task's statement is about to.
        would_begin = connection.status == 1 and not connection.autocommit and not self.is_about_to_run
        return not connection.async_ and not would_begin and super().can_ask(connection)

    def rows(self, connection: Any, sql: str) -> list[Any]:
        with closing(self._plain_cursor(connection)) as cursor:
            cursor.execute(sql)
            return list(cursor) if cursor.description else []


def watch_psycopg2(module: ModuleType, patches: Patches) -> None:
    plain = module.extensions.connection, module.extensions.cursor

    def connect(original: Any, dsn: str, /, connection_factory: Any = None, **kwargs: Any) -> Any:
        factory = _connection_class(connection_factory or plain[0], *plain) or connection_factory
        return original(dsn, connection_factory=factory, **kwargs)

    patches.wrap(module, "_connect", connect)


def watch_extras(module: ModuleType, patches: Patches) -> None:
    def batch(original: Any, /, cur: Any, sql: Any, *args: Any, **kwargs: Any) -> Any:
        connection = getattr(cur, "connection", None)
        journal = getattr(connection, "_cauce", None)
        # A page of execute_batch is a script, whose count is its last statement's.
        counts = original.__name__ == "execute_values"
        with journal.standing_for(sql, connection, counts) if journal else nullcontext():
            return original(cur, sql, *args, **kwargs)

    patches.wrap(module, "execute_values", batch)
    patches.wrap(module, "execute_batch", batch)


@harmless
@cache
def _connection_class(given: Any, plain: Any, plain_cursor: Any) -> Any:
    class Connection(plain):  # type: ignore[misc]
        def cursor(self, name: Any = None, cursor_factory: Any = None, *args: Any, **kwargs: Any) -> Any:
            factory = cursor_factory or self.cursor_factory or plain_cursor
            factory = (isinstance(factory, type) and _cursor_class(factory)) or factory
            return super().cursor(name, factory, *args, **kwargs)

        def __new__(cls, *args: Any, **kwargs: Any) -> Any:
            self = super().__new__(cls)
            self._cauce = _Journal2(plain_cursor)
            return self

    for name in ("commit", "tpc_commit", "rollback", "tpc_rollback", "reset"):
        setattr(Connection, name, _ends(getattr(plain, name), "commit" if "commit" in name else "rollback"))
    # Beneath the user's class, which may choose a cursor of its own.
    return disguised(given, *([] if given is plain else [given]), Connection)


def _ends(original: Any, kind: str) -> Any:
    return lambda self, *args: ending(self._cauce, self, kind, original, self, *args)


@harmless
@cache
def _cursor_class(given: Any) -> Any:
    def method(name: str, spell: Any) -> Any:
        original = getattr(given, name)

        def observed(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            connection = self.connection
            if (journal := getattr(connection, "_cauce", None)) and (sql := spell(args, kwargs)):
                return observe(journal, connection, sql, self, original, self, *args, **kwargs)
            return original(self, *args, **kwargs)

        return observed

    def copying(direction: str) -> Any:
        def spell(args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
            table = str(args[1] if len(args) > 1 else kwargs.get("table")).replace('"', '""')
            return f'COPY "{table}" {direction}'

        return spell

    cursor = disguised(given, given)
    for name in ("execute", "executemany", "copy_expert"):
        setattr(cursor, name, method(name, statement_in))
    cursor.copy_from = method("copy_from", copying("FROM STDIN"))
    cursor.copy_to = method("copy_to", copying("TO STDOUT"))
    cursor.callproc = method(
        "callproc", lambda args, kwargs: f"CALL {args[0] if args else kwargs.get('procname')}()"
    )
    return cursor


class _Journal3(_Journal):
    def status(self, connection: Any) -> int:
        return int(connection.pgconn.transaction_status)

    def in_transaction(self, connection: Any) -> bool:
        if connection.pgconn.pipeline_status:  # The server has not answered yet.
            return not connection.autocommit or bool(connection._num_transactions)
        return super().in_transaction(connection)

    def can_ask(self, connection: Any) -> bool:
        return not connection.pgconn.pipeline_status and super().can_ask(connection)

    def _ask(self, connection: Any, sql: str) -> list[Any] | None:
        # An asyncio lock needs no taking, since nothing here waits.
        with nullcontext() if hasattr(connection.lock, "__aenter__") else connection.lock:
            return super()._ask(connection, sql)

    def rows(self, connection: Any, sql: str) -> list[Any]:
        """Through libpq itself, which serves async connections too, and opens no transaction."""
        pgconn, encoding = connection.pgconn, connection.info.encoding
        result = pgconn.exec_(sql.encode(encoding))
        while notice := pgconn.notifies():
            pgconn.notify_handler(notice)
        columns = range(result.nfields)
        return [
            [result.get_value(row, at).decode(encoding) for at in columns] for row in range(result.ntuples)
        ]


def _journal(connection: Any) -> Journal:
    try:
        journal: Journal = connection._cauce
    except AttributeError:
        journal = connection._cauce = _Journal3()
    return journal


@contextmanager
def _running(cursor: Any, sql: Any) -> Iterator[None]:
    connection = cursor.connection
    journal = _journal(connection)
    journal.before(connection, sql)
    try:
        yield
    except GeneratorExit:  # The task stopped reading a stream.
        journal.ran(connection, sql)
        raise
    except BaseException as error:
        journal.failed(connection, error, sql)
        raise
    journal.ran(connection, sql, cursor, rows_of(cursor))


def watch_psycopg(module: ModuleType, patches: Patches) -> None:
    def execute(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        connection, sql = self.connection, statement_in(args, kwargs)
        return observe(_journal(connection), connection, sql, self, original, self, *args, **kwargs)

    async def execute_async(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _running(self, statement_in(args, kwargs)):
            return await original(self, *args, **kwargs)

    def stream(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
        with _running(self, statement_in(args, kwargs)):
            yield from original(self, *args, **kwargs)

    async def stream_async(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        with _running(self, statement_in(args, kwargs)):
            async with aclosing(original(self, *args, **kwargs)) as rows:
                async for row in rows:
                    yield row

    @contextmanager
    def copy(original: Any, self: Any, /, statement: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        with _running(self, statement), original(self, statement, *args, **kwargs) as copying:
            yield copying

    @asynccontextmanager
    async def copy_async(
        original: Any, self: Any, /, statement: Any, *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        with _running(self, statement):
            async with original(self, statement, *args, **kwargs) as copying:
                yield copying

    def command(
        original: Any, self: Any, /, command: Any, *args: Any, **kwargs: Any
    ) -> Generator[Any, Any, Any]:
        """Every commit, rollback and savepoint of the library's own passes here, async or not."""
        journal = _journal(self)
        journal.transaction.failed |= self.pgconn.transaction_status == _FAILED
        try:
            result = yield from original(self, command, *args, **kwargs)
        except BaseException as error:
            journal.failed(self, error)
            raise
        with suppress(Exception):
            if step := control(journal.text(command, self)[0]):
                journal.end(*step)
        return result

    for owner in (module.Cursor, module.ServerCursor):
        patches.wrap(owner, "execute", execute)
    for owner in (module.AsyncCursor, module.AsyncServerCursor):
        patches.wrap(owner, "execute", execute_async)
    for name, plain, waiting in (
        ("executemany", execute, execute_async),
        ("stream", stream, stream_async),
        ("copy", copy, copy_async),
    ):
        patches.wrap(module.Cursor, name, plain)
        patches.wrap(module.AsyncCursor, name, waiting)
    patches.wrap(module.BaseConnection, "_exec_command", command)
