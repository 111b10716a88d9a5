"""DuckDB: connections, the module's own functions, and relations."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import closing
from functools import partial, wraps
from inspect import CO_OPTIMIZED
from types import FrameType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from cauce.lineage import sqltext
from cauce.lineage.observing import notebook
from cauce.lineage.observing.databases import embedded
from cauce.lineage.observing.databases.journal import Journal, Table, ending, observe, statement_in
from cauce.lineage.observing.databases.logs import Entry, Log, Logs, Place
from cauce.lineage.observing.files import scratch
from cauce.lineage.observing.notebook import harmless
from cauce.lineage.observing.patching import Patches

_CALL = compile("__cauce_call__()", "<duckdb>", "eval")
_WORD = re.compile(r"[^\W\d]\w*")
_FRAMES = ("pandas", "polars", "pyarrow", "numpy", "duckdb", "_duckdb")
_RUNS = ("execute", "executemany", "sql", "query", "from_query")
_OPENS = ("table", "view", "read_csv", "from_csv_auto", "read_parquet", "from_parquet", "read_json")
# What a relation's methods do, given their first argument and the relation's query.
_WRITES = {
    **dict.fromkeys(("create", "to_table"), "CREATE TABLE {name} AS {query}"),
    **dict.fromkeys(("create_view", "to_view"), "CREATE OR REPLACE VIEW {name} AS {query}"),
    **dict.fromkeys(("write_csv", "to_csv", "write_parquet", "to_parquet"), "COPY ({query}) TO {path}"),
    "insert_into": "INSERT INTO {name} {query}",
    "insert": "INSERT INTO {table} VALUES (?)",
    "update": "MERGE INTO {table} USING (SELECT 1) ON true WHEN MATCHED THEN DO NOTHING",
}

_journals: WeakKeyDictionary[Any, "_Journal"] = WeakKeyDictionary()
_plain: dict[str, Any] = {}


class _Journal(Journal):
    """Questions go through a second connection, which leaves the task's results and transaction alone."""

    dialect = "duckdb"

    def __init__(self) -> None:
        super().__init__()
        self.inside = False
        self.is_home = True

    def in_transaction(self, connection: Any) -> bool:
        return self.inside

    def end(self, kind: str, savepoint: str = "", ends_log: bool = True) -> None:
        super().end(kind, savepoint, ends_log)
        self.inside = kind == "begin"

    def lasts_despite(self, connection: Any, error: BaseException) -> bool:
        if self.inside:
            try:
                _plain["execute"](connection, "SELECT 1")
            except Exception:
                self.transaction.failed = True
        # A commit that fails ends the transaction.
        return self.inside and "Failed to commit" not in str(error)

    def type_of(self, code: Any) -> str | None:
        return str(code)

    def text(self, sql: Any, connection: Any) -> tuple[str, bool]:
        return str(getattr(sql, "query", sql)), False

    def move(self, statement: str) -> None:
        super().move(statement)
        self.is_home &= statement[:6].upper() in ("ATTACH", "DETACH")

    def before(self, connection: Any, sql: Any) -> None:
        super().before(connection, sql)
        # Only this connection knows where USE took it, and only now has it no result to lose.
        if not self.is_home and not self.log and (noted := notebook.current()):
            harmless(self.open)(connection, noted.page(Logs))

    def place(self, connection: Any) -> Place:
        here = "SELECT current_database(), current_schema()"
        [(current, schema)] = (
            _ask(connection, here) if self.is_home else _plain["execute"](connection, here).fetchall()
        )
        found = _ask(
            connection, "SELECT database_name, path, type FROM duckdb_databases() WHERE NOT internal"
        )
        attached = {
            alias: embedded.namespace(kind, path or "")
            for alias, path, kind in found
            if kind in ("duckdb", "sqlite")
        }
        namespace = attached.get(current, f"duckdb://{current}")
        return Place(
            "duckdb",
            namespace,
            sqltext.database_in(namespace),
            (schema,),
            tuple(sorted(attached.items())),
            embedded.folder(),
        )

    def look_up(self, connection: Any, names: list[str]) -> Iterable[Table] | None:
        listed = ", ".join(_literal(name.lower()) for name in names)
        attached = dict(self.log.place.attached if self.log else ())
        rows = _ask(
            connection,
            "SELECT database_name, schema_name || '.' || table_name, column_name, data_type "
            f"FROM duckdb_columns() WHERE NOT internal AND lower(table_name) IN ({listed}) "
            "ORDER BY column_index",
        )
        return [
            (f"{sqltext.database_in(attached.get(alias, alias))}.{table}", column, kind)
            for alias, table, column, kind in rows
        ]

    def entered(self, connection: Any, log: Log, entry: Entry) -> None:
        super().entered(connection, log, entry)
        last, copies = "", sqltext.verb(entry.sql, "duckdb") == "COPY"
        for token in sqltext.tokens(entry.sql, "duckdb"):
            if token.lastgroup == "string":
                path = sqltext.unquoted(token[0])
                if "/" in path and scratch.is_scratch(path, notebook.current()):
                    log.temporary.add(path)
                elif copies and last.upper() == "TO" and "://" not in path:
                    log.files[path] = os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111
            last = token[0]

    @harmless
    def note_variables(self, connection: Any, variables: dict[str, Any]) -> None:
        """A name that is no table's may be a variable's, which holds a data frame."""
        names = [
            name for name, value in variables.items() if type(value).__module__.partition(".")[0] in _FRAMES
        ]
        if names and (noted := notebook.current()):
            log = self.open(connection, noted.page(Logs))
            self.learn(connection, log, " ".join(["FROM", *names]), always=True)
            tables = {table.rpartition(".")[2].lower() for table in log.tables}
            log.temporary.update(name for name in names if name.lower() not in tables)


def _ask(connection: Any, sql: str) -> list[Any]:
    with closing(connection.cursor()) as second:
        return list(_plain["execute"](second, sql).fetchall())


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _journal(connection: Any) -> _Journal:
    return _journals.get(connection) or _journals.setdefault(connection, _Journal())


def _visible(caller: FrameType, sql: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The caller's locals, if the statement may name one, and the variables that it does name."""
    words = set(_WORD.findall(str(getattr(sql, "query", sql))))
    code = caller.f_code
    # Asking a function for its locals makes a copy that keeps them alive, so only ask if need be.
    is_named = not code.co_flags & CO_OPTIMIZED or not words.isdisjoint(
        code.co_varnames + code.co_cellvars + code.co_freevars
    )
    local = dict(caller.f_locals) if is_named else {}
    return local, {
        name: scope[name] for scope in (caller.f_globals, local) for name in words if name in scope
    }


def _run(connection: Any, name: str, caller: FrameType, call: partial[Any], sql: Any) -> Any:
    journal = _journal(connection)
    local, variables = _visible(caller, sql)
    if variables:
        journal.note_variables(connection, variables)
    # DuckDB finds data frames among its caller's variables, so the call comes from a frame that has them.
    local["__cauce_call__"] = call
    cursor = connection if name == "execute" else None
    return observe(journal, connection, sql, cursor, eval, _CALL, caller.f_globals, local)


@harmless
def _note_relation(connection: Any, relation: Any) -> None:
    """It is read later, if at all, but has by now been bound to its tables and files."""
    query = re.sub(r"(unnamed_relation|df)_[0-9a-f]{16}", r"\1", relation.sql_query())
    journal = _journal(connection)
    journal.before(connection, query)
    journal.ran(connection, query, relation)


@harmless
def _note_write(template: str, relation: Any, target: Any) -> None:
    if not (noted := notebook.current()):
        return None
    # Before DuckDB 2, a relation does not say whose it is.
    owners = [relation._con] if "_con" in dir(type(relation)) else list(_journals)
    if len({_journal(one).open(one, noted.page(Logs)).place for one in owners}) != 1:
        return noted.gap("A DuckDB relation was written, and it is not known in which database.")
    query = sqltext.shape(relation.sql_query(), "duckdb")
    table = re.sub(r"(?is)^.*?\bFROM\s+(\S+).*", r"\1", query)
    path = _literal(os.fspath(target)) if "{path}" in template else ""
    statement = template.format(name=target, path=path, query=query, table=table)
    _journal(owners[0]).ran(owners[0], statement)
    return None


def watch(module: ModuleType, patches: Patches) -> None:
    connection_type = module.DuckDBPyConnection
    _plain["execute"] = connection_type.execute

    def default() -> Any:
        found = module.default_connection  # A function since DuckDB 1.2.
        return found() if callable(found) else found

    def observed(name: str, original: Any, is_method: bool) -> Any:
        @wraps(original)
        def call(*args: Any, **kwargs: Any) -> Any:
            rest, bound = args[is_method:], partial(original, *args, **kwargs)
            connection = args[0] if is_method else kwargs.get("connection") or default()
            if not isinstance(connection, connection_type):
                return bound()
            if name in _RUNS:
                return _run(connection, name, sys._getframe(1), bound, statement_in(rest, kwargs))
            journal = _journal(connection)
            if name in ("begin", "commit", "rollback"):
                return ending(journal, connection, name, bound)
            first = rest[0] if rest else next(iter(kwargs.values()), "")
            if name in ("table", "view"):
                return _run(connection, name, sys._getframe(1), bound, f"SELECT * FROM {first}")
            result = bound()
            if name in _OPENS:
                _note_relation(connection, result)
            elif name == "register":
                journal.temporary.add(str(first))
                journal.log = None
            else:
                journal.ran(connection, f"INSERT INTO {first} VALUES (?)")
            return result

        return call

    for name in (*_RUNS, *_OPENS, "begin", "commit", "rollback", "register", "append", "appender"):
        for owner in (connection_type, module):
            if original := getattr(owner, name, None):
                patches.replace(owner, name, observed(name, original, owner is connection_type))

    def write(template: str, original: Any, relation: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(relation, *args, **kwargs)
        named = (value for key, value in kwargs.items() if key.endswith("_name"))
        _note_write(template, relation, args[0] if args else next(named, None))
        return result

    for name, template in _WRITES.items():
        patches.wrap(module.DuckDBPyRelation, name, partial(write, template))
