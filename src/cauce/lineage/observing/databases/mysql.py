"""PyMySQL and mysql-connector, whose classes can be changed."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from types import ModuleType
from typing import Any

from cauce.lineage import sqltext
from cauce.lineage.naming import of_server
from cauce.lineage.observing.databases.journal import Journal, Table, ending, observe, statement_in
from cauce.lineage.observing.databases.logs import Log, Place
from cauce.lineage.observing.patching import Patches

_DEADLOCK = 1213
_TYPES = {
    1: "tinyint",
    2: "smallint",
    3: "int",
    4: "float",
    5: "double",
    7: "timestamp",
    8: "bigint",
    9: "mediumint",
    10: "date",
    11: "time",
    12: "datetime",
    13: "year",
    245: "json",
    246: "decimal",
    253: "varchar",
    254: "char",
}
_COLUMNS = """SELECT table_schema, table_name, column_name, column_type FROM information_schema.columns
WHERE table_schema IN (DATABASE(), {0}) AND table_name IN ({0})
AND extra NOT LIKE '%INVISIBLE%' ORDER BY ordinal_position"""
# What a question of ours would change for the task's next statement.
_LOOKS_BACK = ("row_count", "found_rows", "warning_count", "error_count")


class _Journal(Journal):
    dialect = "mysql"
    asks_first = True

    def __init__(self) -> None:
        super().__init__()
        self.database: str | None = None
        self.batching = 0
        """Which cursor the template is for."""

    def address(self, connection: Any) -> tuple[str, int, Any]:
        raise NotImplementedError

    def rows(self, connection: Any, sql: str) -> Iterable[Any] | None:
        raise NotImplementedError

    def place(self, connection: Any) -> Place:
        host, port, database = self.address(connection)
        return Place("mysql", of_server("mysql", host, port), self.database or _text(database or "") or None)

    def move(self, statement: str) -> None:
        super().move(statement)
        if statement[:3].upper() == "USE":
            self.database = sqltext.unquoted(statement[3:].strip())

    def type_of(self, code: Any) -> str | None:
        return _TYPES.get(code)

    def lasts_despite(self, connection: Any, error: BaseException) -> bool:
        return error.args[:1] != (_DEADLOCK,) and getattr(error, "errno", None) != _DEADLOCK

    def learn(self, connection: Any, log: Log, statement: str, always: bool = False) -> None:
        if len(statement) < 100_000 and not any(word in statement.lower() for word in _LOOKS_BACK):
            super().learn(connection, log, statement, always)

    def look_up(self, connection: Any, names: list[str]) -> Iterable[Table] | None:
        plain = [name for name in names if not {"'", "\\"} & set(name)]
        listed = ", ".join(f"'{name}'" for name in ["", *plain])
        if (rows := self.rows(connection, _COLUMNS.format(listed))) is None:
            return None
        return [(f"{_text(row[0])}.{_text(row[1])}", _text(row[2]), _text(row[3])) for row in rows]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else bytes(value).decode()


class _PyMySQL(_Journal):
    def address(self, connection: Any) -> tuple[str, int, Any]:
        return connection.host, connection.port, connection.db

    def in_transaction(self, connection: Any) -> bool:
        # After a statement that gives rows, the driver's copy of the status is stale.
        is_stale = getattr(connection._result, "description", None) and not connection.get_autocommit()
        return bool(connection.server_status & 1 or is_stale)

    def rows(self, connection: Any, sql: str) -> Iterable[Any] | None:
        last = connection._result
        if last and (last.has_next or last.unbuffered_active):
            return None
        connection.query(sql)
        return list(connection._result.rows)


class _Connector(_Journal):
    def address(self, connection: Any) -> tuple[str, int, Any]:
        return connection.server_host, connection.server_port, connection._database

    def in_transaction(self, connection: Any) -> bool:
        is_stale = connection.unread_result and not connection._autocommit
        return bool(connection.in_transaction or is_stale)

    def rows(self, connection: Any, sql: str) -> Iterable[Any] | None:
        has_more = (
            connection._cmysql.more_results()
            if hasattr(connection, "_cmysql")
            else connection._have_next_result
        )
        if connection.unread_result or has_more:
            return None
        with closing(connection.cursor(raw=True, buffered=True)) as cursor:
            type(cursor).execute.__wrapped__(cursor, sql)
            return list(cursor.fetchall())


def _journal(connection: Any, kind: type[_Journal]) -> _Journal:
    try:
        journal: _Journal = connection._cauce
    except AttributeError:
        journal = connection._cauce = kind()
    return journal


def _watch_cursor(cursor: type, holder: str, kind: type[_Journal], patches: Patches) -> None:
    def run(name: str, original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            connection = getattr(self, holder)
            journal = _journal(connection, kind)
        except (AttributeError, ReferenceError):  # It is closed, as the driver will say.
            return original(self, *args, **kwargs)
        if journal.template and journal.batching != id(self):  # The driver asks for something midway.
            return original(self, *args, **kwargs)
        journal.batching = id(self)
        if name == "execute":
            return observe(
                journal, connection, statement_in(args, kwargs), self, original, self, *args, **kwargs
            )
        if name == "executemany":
            with journal.standing_for(statement_in(args, kwargs), connection):
                return original(self, *args, **kwargs)
        call = f"CALL {args[0] if args else kwargs.get('procname')}()"
        with journal.standing_for(call, connection, counts=False):
            return observe(journal, connection, call, None, original, self, *args, **kwargs)

    for name in ("execute", "executemany", "callproc"):
        if name in vars(cursor):
            patches.wrap(cursor, name, partial(run, name))


def _watch_connection(connection: type, kind: type[_Journal], patches: Patches) -> None:
    def end(how: str, original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return ending(_journal(self, kind), self, how, original, self, *args, **kwargs)

    def connect(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._cauce = kind()
        return original(self, *args, **kwargs)

    def reset(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        # First, since the driver then sets autocommit, which would pass for a commit.
        _journal(self, kind).end("rollback")
        return original(self, *args, **kwargs)

    def use(original: Any, self: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        name = args[0] if args else next(iter(kwargs.values()))
        _journal(self, kind).move(f"USE {_text(name)}")
        return result

    for name in ("commit", "begin", "rollback"):
        patches.wrap(connection, name, partial(end, name))
    patches.wrap(connection, "cmd_reset_connection", reset)
    patches.wrap(connection, "cmd_change_user", reset)
    patches.wrap(connection, "connect", connect)
    patches.wrap(connection, "select_db", use)
    patches.wrap(connection, "cmd_init_db", use)

    # Turning autocommit on commits.
    def set_autocommit(original: Any, self: Any, /, value: Any) -> Any:
        result = original(self, value)
        _journal(self, kind).settle(self)
        return result

    if isinstance(switch := connection.autocommit, property):  # type: ignore[attr-defined]
        setter = partial(set_autocommit, switch.fset)
        patches.replace(connection, "autocommit", switch.setter(setter))
    else:
        patches.wrap(connection, "autocommit", set_autocommit)


def watch_pymysql(module: ModuleType, patches: Patches) -> None:
    _watch_cursor(module.cursors.Cursor, "connection", _PyMySQL, patches)
    _watch_connection(module.connections.Connection, _PyMySQL, patches)


def watch_connector(module: ModuleType, patches: Patches) -> None:
    """For each of its modules of cursors and of connections, in C and in Python."""
    for name, found in list(vars(module).items()):
        if isinstance(found, type) and found.__module__ == module.__name__:
            if "MySQLCursor" in name:
                _watch_cursor(found, "_connection", _Connector, patches)
            elif name.endswith("MySQLConnection"):
                _watch_connection(found, _Connector, patches)
