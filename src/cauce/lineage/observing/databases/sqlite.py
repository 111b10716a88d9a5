"""sqlite3. Its types cannot be changed, so ``connect`` gives subclasses.

A statement can take a microsecond here, so ``execute`` does no more for a repeat than add to a counter.
"""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from types import ModuleType
from typing import Any, cast
from urllib.parse import unquote, urlsplit

from cauce.lineage import sqltext
from cauce.lineage.observing import notebook
from cauce.lineage.observing.databases import embedded
from cauce.lineage.observing.databases.journal import Journal, Table, disguised, ending, observe
from cauce.lineage.observing.databases.logs import Entry, Matcher, Place
from cauce.lineage.observing.notebook import harmless
from cauce.lineage.observing.patching import Patches
from cauce.model.lineage import IN_MEMORY

_FACTORY = 5
_MOST_HOT = 64
_MOST_ALIKE = 16


class _Tally:
    """The rows of an entry's repeats, which are known by their text or, for an insert, by its start."""

    __slots__ = ("entry", "rows", "sql", "start")

    def __init__(self, entry: Entry) -> None:
        self.entry, self.rows = entry, 0
        self.sql = self.start = ""
        """Both are emptied when it stops counting."""


_NO_TALLY = _Tally(Entry("", "observed", only_reads=True, reshapes=False))


class _Journal(Journal):
    dialect = "sqlite"

    def __init__(self, plain_cursor: type) -> None:
        super().__init__()
        self.hot: dict[str, _Tally] = {}
        """Statements that have run since the transaction last changed, and the starts of such inserts."""
        self.last = _NO_TALLY
        self.alike: list[tuple[Matcher, _Tally]] = []
        self._tallies: list[_Tally] = []
        self.path = IN_MEMORY
        self.is_watched = False
        """The task has an authorizer or a trace callback, which would see our questions."""
        self._plain_cursor = plain_cursor
        self._has_attached = False
        self._autocommits = False
        """Whether the repeats in hand ran outside a transaction."""

    def missed(self, connection: Any, sql: str, cursor: Any) -> _Tally:
        """Count a statement that is not like the last, and give the tally to try for the next."""
        tally = self.hot.get(sql) or (sql[-1:] == ")" and self.hot.get(sql[: sql.rfind("(") + 1]))
        if tally := tally or next((tally for matches, tally in self.alike if matches(sql)), None):
            tally.rows += cursor.rowcount
            return tally
        return self._note(connection, sql, cursor) or _NO_TALLY

    @harmless
    def _note(self, connection: Any, sql: str, cursor: Any) -> _Tally | None:
        if (
            not (entry := self.ran(connection, sql, cursor, cursor.rowcount))
            or entry.reshapes
            or not self.log
        ):
            return None
        if len(self._tallies) >= _MOST_HOT or len(self.alike) >= _MOST_ALIKE:
            self.gather()
        self.log.book.gatherers.add(self.gather)
        self._tallies.append(tally := _Tally(entry))
        if entry.variants and (start := sqltext.before_only_row(sql)):
            self.hot[start], tally.start = tally, start
        elif entry.matches and entry.matches(sql):
            self.alike.append((entry.matches, tally))
        elif len(sql) < 10_000:
            self.hot[sql], tally.sql = tally, sql
        return tally

    @harmless
    def count(self, connection: Any, entry: Entry | None, rows: int) -> None:
        if entry is None or entry.reshapes or self._autocommits == connection.in_transaction:
            self.gather()
        self._autocommits = not connection.in_transaction
        super().count(connection, entry, rows)

    def committed(self) -> None:
        """Its statements stay hot, since they are kept whatever becomes of their next repeats."""
        if self.transaction.has_work:
            self.transaction.commit()
        for tally in self._tallies:
            if tally.rows > 0:
                tally.entry.keep(tally.rows)
            tally.rows = 0

    def gather(self) -> None:
        if self._tallies:
            tallies, self._tallies = self._tallies, []
            for tally in tallies:
                tally.sql = tally.start = ""
                if tally.rows > 0:
                    self.transaction.add(tally.entry, tally.rows)
            self.hot.clear()
            self.alike.clear()
            if self.log:
                self.log.book.gatherers.discard(self.gather)
            if self._autocommits:
                self.transaction.commit()

    def in_transaction(self, connection: Any) -> bool:
        return bool(connection.in_transaction)

    def move(self, statement: str) -> None:
        super().move(statement)
        self._has_attached = True

    def place(self, connection: Any) -> Place:
        files = self._ask(connection, "database_list") if self._has_attached and not self.is_watched else ()
        attached = tuple(
            (alias, embedded.namespace("sqlite", path))
            for _, alias, path in files
            if alias not in ("main", "temp")
        )
        return Place("sqlite", embedded.namespace("sqlite", self.path), None, (), attached, embedded.folder())

    def look_up(self, connection: Any, names: list[str]) -> Iterable[Table] | None:
        return None if self.is_watched else list(self._columns(connection, names))

    def _columns(self, connection: Any, names: list[str]) -> Iterator[Table]:
        for alias in ("main", *dict(self.log.place.attached if self.log else ())):
            for name in names:
                rows = self._ask(connection, f"{_quoted(alias)}.table_xinfo({_quoted(name)})")
                rows = [row for row in rows if row[6] != 1]
                # An INSERT skips generated columns and `*` does not, so one list cannot serve both.
                if (generated := [bool(row[6]) for row in rows]) == sorted(generated):
                    table = name if alias == "main" else f"{alias}.{name}"
                    yield from ((table, row[1], row[2]) for row in rows)

    def _ask(self, connection: Any, pragma: str) -> list[list[Any]]:
        texts, connection.text_factory = connection.text_factory, str
        try:
            return list(self._plain_cursor(connection).execute(f"PRAGMA {pragma}"))
        finally:
            connection.text_factory = texts


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@harmless
def _path(database: Any) -> str:
    path = os.fsdecode(database)
    if path.startswith("file:"):
        uri = urlsplit(path)
        path = "" if "mode=memory" in uri.query else unquote(uri.path)
    return IN_MEMORY if path in ("", IN_MEMORY) else os.path.abspath(path)  # noqa: PTH100 - links stay


def watch(module: ModuleType, patches: Patches) -> None:
    plain = module.Connection, module.Cursor
    ours, _ = _classes(*plain)
    sqltext.prepare("sqlite")

    def connect(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        given = args[_FACTORY] if len(args) > _FACTORY else kwargs.get("factory", plain[0])
        if not (factory := _over(given, ours)):
            return original(*args, **kwargs)
        if len(args) > _FACTORY:
            args = (*args[:_FACTORY], factory, *args[_FACTORY + 1 :])
        else:
            kwargs["factory"] = factory
        connection = original(*args, **kwargs)
        connection._cauce.path = _path(args[0] if args else kwargs["database"]) or IN_MEMORY
        return connection

    patches.wrap(module.dbapi2, "connect", connect)
    patches.replace(module, "connect", module.dbapi2.connect)


@harmless
def _over(given: Any, ours: Any) -> Any:
    """The user's class with ours beneath it, so that we see what it does in the end."""
    if given is ours.__base__:
        return ours
    if isinstance(given, type) and issubclass(given, ours.__mro__[-2]):
        return given if issubclass(given, ours) else _subclass(cast(Any, given), ours)
    if noted := notebook.current():
        noted.gap("A sqlite3 factory that is not a class hid its statements.")
    return None


@cache
def _subclass(given: type, ours: type) -> Any:
    return disguised(given, given, ours)


@cache
def _classes(plain_connection: Any, plain_cursor: Any) -> tuple[type, type]:
    new_cursor, commit, run = plain_connection.cursor, plain_connection.commit, plain_cursor.execute

    class Cursor(plain_cursor):  # type: ignore[misc]
        __slots__ = ("_cauce_last",)
        __module__, __qualname__ = "sqlite3", "Cursor"

        def execute(self, sql: str, parameters: Any = (), /) -> Any:
            try:
                run(self, sql, parameters)
            except BaseException as error:
                self.connection._cauce.failed(self.connection, error, sql)
                raise
            try:
                last = self._cauce_last
            except AttributeError:
                last = _NO_TALLY
            if sql == last.sql or (
                (row := sql.removeprefix(last.start)) != sql and "(" not in row and sql[-1] == ")"
            ):
                last.rows += self.rowcount
            else:
                self._cauce_last: _Tally = self.connection._cauce.missed(self.connection, sql, self)
            return self

        def executemany(self, sql: str, rows: Any, /) -> Any:
            connection = self.connection
            return observe(connection._cauce, connection, sql, self, super().executemany, sql, rows)

        def executescript(self, script: str, /) -> Any:
            connection = self.connection
            # It commits first, except under the transaction control that Python 3.12 added.
            if getattr(connection, "autocommit", -1) == -1:
                connection._cauce.end("commit")
            return observe(connection._cauce, connection, script, None, super().executescript, script)

    class Connection(plain_connection):  # type: ignore[misc]
        __slots__ = ("__dict__", "__weakref__", "_cauce")
        __module__, __qualname__ = "sqlite3", "Connection"

        def __new__(cls, *args: Any, **kwargs: Any) -> Any:
            self = super().__new__(cls)
            self._cauce = _Journal(plain_cursor)
            return self

        def cursor(self, factory: Any = plain_cursor) -> Any:
            return new_cursor(self, Cursor if factory is plain_cursor else _over(factory, Cursor) or factory)

        def execute(self, sql: str, parameters: Any = (), /) -> Any:
            # The same as Cursor.execute, since calling that would cost as much again.
            try:
                cursor = run(new_cursor(self, Cursor), sql, parameters)
            except BaseException as error:
                self._cauce.failed(self, error, sql)
                raise
            last = self._cauce.last
            if sql == last.sql or (
                (row := sql.removeprefix(last.start)) != sql and "(" not in row and sql[-1] == ")"
            ):
                last.rows += cursor.rowcount
            else:
                self._cauce.last = self._cauce.missed(self, sql, cursor)
            return cursor

        def executemany(self, sql: str, rows: Any, /) -> Any:
            return new_cursor(self, Cursor).executemany(sql, rows)

        def executescript(self, script: str, /) -> Any:
            return new_cursor(self, Cursor).executescript(script)

        def commit(self) -> None:
            try:
                commit(self)
            except BaseException as error:
                self._cauce.failed(self, error)
                raise
            self._cauce.committed()

        def rollback(self) -> None:
            self._cauce.settle(self)
            ending(self._cauce, self, "rollback", super().rollback)

        def __exit__(self, kind: Any, *rest: Any) -> Any:
            return ending(self._cauce, self, "rollback" if kind else "commit", super().__exit__, kind, *rest)

        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name in ("isolation_level", "autocommit"):
                self._cauce.settle(self)

        def set_authorizer(self, *args: Any, **kwargs: Any) -> None:
            self._cauce.is_watched = True
            super().set_authorizer(*args, **kwargs)

        def set_trace_callback(self, *args: Any, **kwargs: Any) -> None:
            self._cauce.is_watched = True
            super().set_trace_callback(*args, **kwargs)

    return Connection, Cursor
