"""Statements that SQLAlchemy or a hook hands to a driver that has no observer of its own."""

import sys
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import islice
from types import GeneratorType, ModuleType
from typing import Any

from cauce.lineage.naming import of_server
from cauce.lineage.observing import notebook
from cauce.lineage.observing.databases import embedded
from cauce.lineage.observing.databases.journal import Journal, rows_of, statement_in
from cauce.lineage.observing.databases.logs import Logs, Place
from cauce.lineage.observing.notebook import harmless
from cauce.lineage.observing.patching import Patches
from cauce.lineage.sqltext import dialect_of

_OBSERVED = {
    *("pysqlite", "aiosqlite", "psycopg", "psycopg2", "pymysql", "mysqlconnector"),
    *("duckdb", "duckdb_engine"),
}
_SCHEMAS = {
    "postgres": "public",
    "redshift": "public",
    "snowflake": "PUBLIC",
    "tsql": "dbo",
    "duckdb": "main",
}


class _Journal(Journal):
    """It asks the database nothing, so names are placed by the connection's settings alone."""

    can_place = False

    def __init__(self, place: Place) -> None:
        self.dialect, self._place, self.inside = place.dialect, place, False
        super().__init__()

    def place(self, connection: Any) -> Place:
        return self._place

    def in_transaction(self, connection: Any) -> bool:
        return self.inside


def _place(
    kind: str, host: str | None, port: int | None, database: str | None, schema: str | None = None
) -> Place:
    dialect = dialect_of(kind)
    if dialect in ("sqlite", "duckdb"):
        namespace = embedded.namespace(dialect, database or host or "")
        return Place(dialect, namespace, folder=embedded.folder())
    if dialect == "snowflake":
        database, _, within = (database or "").upper().partition("/")
        schema = within or (schema and schema.upper())
    schema = schema or _SCHEMAS.get(dialect)
    namespace = "bigquery" if dialect == "bigquery" else of_server(kind, host or "localhost", port)
    return Place(dialect, namespace, database or None, (schema,) if schema else ())


def watch_sqlalchemy(module: ModuleType, patches: Patches) -> None:
    def create(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        _listen(self)

    patches.wrap(module.Engine, "__init__", create)


@harmless
def _listen(engine: Any) -> None:
    # Any listener slows each of an engine's statements.
    if engine.dialect.driver in _OBSERVED:
        return
    url, listen = engine.url, sys.modules["sqlalchemy.event"].listen
    place = _place(engine.dialect.name, url.host, url.port, url.database)

    @harmless
    def ran(connection: Any, cursor: Any, statement: str, *rest: Any) -> None:
        journal = connection.info.get("cauce") or connection.info.setdefault("cauce", _Journal(place))
        journal.inside = not connection._is_autocommit_isolation()
        journal.ran(connection, statement, cursor, rows_of(cursor))

    @harmless
    def end(kind: str, connection: Any) -> None:
        if not connection.invalidated and (journal := connection.info.get("cauce")):
            journal.end(kind)

    listen(engine, "after_cursor_execute", ran)
    listen(engine, "commit", partial(end, "commit"))
    listen(engine, "rollback", partial(end, "rollback"))


def watch_hooks(module: ModuleType, patches: Patches) -> None:
    def call(name: str, original: Any, hook: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not (noted := notebook.current()):
            return original(hook, *args, **kwargs)
        book = noted.page(Logs)
        seen = book.statements_seen

        def note() -> None:
            if book.statements_seen != seen:
                book.observed_hooks.add(type(hook))
            elif type(hook) not in book.observed_hooks:
                _note(hook, name, args, kwargs)
                book.statements_seen = seen

        result = original(hook, *args, **kwargs)
        if isinstance(result, GeneratorType):
            return _then(result, note)
        note()
        return result

    def cover(hook: type) -> None:
        for name in (
            "run",
            "get_df",
            "get_pandas_df",
            "get_df_by_chunks",
            "get_pandas_df_by_chunks",
            "insert_rows",
        ):
            if name in vars(hook):
                patches.wrap(hook, name, partial(call, name))

    def subclassed(cls: type, /, **kwargs: Any) -> None:
        super(base, cls).__init_subclass__(**kwargs)
        cover(cls)

    base: Any = module.DbApiHook
    cover(base)
    # A provider's hook may have a `run` that never calls its parent's.
    patches.replace(base, "__init_subclass__", classmethod(subclassed))


def _then(chunks: Generator[Any, None, None], note: Callable[[], None]) -> Generator[Any, None, None]:
    """The query runs only when its first chunk is asked for."""
    with closing(chunks):
        first = list(islice(chunks, 1))
        note()
        while first:
            yield first.pop()
        yield from chunks


@harmless
def _note(hook: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if name == "insert_rows":
        sql = f"INSERT INTO {args[0] if args else kwargs['table']} VALUES (?)"
    else:
        sql = statement_in(args, kwargs)
    to = hook.connection
    extra = to.extra_dejson
    kind = str(to.conn_type or hook.conn_type).replace("gcpbigquery", "bigquery")
    if kind == "snowflake":
        database = getattr(hook, "database", None) or extra.get("database")
        place = _place(kind, extra.get("account") or to.host, None, database, to.schema)
    else:
        place = _place(
            kind,
            to.host,
            to.port,
            getattr(hook, "database", None) or getattr(hook, "schema", None) or to.schema,
        )
    journal = _Journal(place)
    journal.origin = "parsed"
    # As one script, so that a USE in it holds for the rest.
    journal.ran(None, sql if isinstance(sql, str) else "\n;\n".join(sql))
