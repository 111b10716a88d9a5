"""Follows one connection: where it points, what it runs, and what becomes of its transactions.

A journal never holds its connection, which must close when the task lets go of it.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from cauce.lineage import sqltext
from cauce.lineage.observing import notebook
from cauce.lineage.observing.databases.logs import MAX_LENGTH, Entry, Log, Logs, Place
from cauce.lineage.observing.notebook import harmless
from cauce.lineage.transactions import Transaction, control
from cauce.model.lineage import Column, Origin

_MOVES = re.compile(
    r"(?:USE|ATTACH|DETACH|DISCARD\s+ALL|RESET\s+(?:ALL|search_path|ROLE)"
    r"|SET\s+(?:SESSION\s+|LOCAL\s+)?(?:search_path|SCHEMA|ROLE|AUTHORIZATION))\b"
    r"|SELECT\s+(?:pg_catalog\.)?set_config\s*\(\s*'search_path",
    re.I,
)
_UPKEEP = re.compile(
    r"(?:PRAGMA|SHOW|DESC|DESCRIBE|LOCK|UNLOCK|RESET|SET(?!.*\bSELECT\b))\b|SELECT\s+@@[\w.]+$|$", re.I | re.S
)
_NEEDS_COLUMNS = re.compile(
    r"(?:INSERT|REPLACE|CREATE|MERGE|UPDATE|DELETE)\b.*\b(?:SELECT|FROM\b.*\bFROM|USING|JOIN|LIKE|AS\s+TABLE)\b"
    r"|(?:INSERT|CREATE|UPDATE)\b.*\bFROM\b|WITH\b.*\b(?:INSERT|UPDATE|MERGE|INTO)\b"
    r"|SELECT\b.*\bINTO\b|COPY\b.*\bTO\s+'|UPDATE\b[^=]*,[^=]*\bSET\b",
    re.I | re.S,
)
_MAKES_TEMPORARY = re.compile(
    r"CREATE\s[\w\s]*?\bTEMP\w*\s+(?:TABLE|VIEW)\s+(?:IF\s+NOT\s+EXISTS\s+)?([^\s(]+)", re.I
)
_OPERATORS = ("cauce.operators.sql", "airflow.providers")

Table = tuple[str, str, str | None]
"""A row of a lookup: a table's dataset name, one of its columns, and that column's type."""


class Journal:
    """A driver's subclass says how to ask its connections things."""

    dialect = ""
    asks_first = False
    """Whether a question of ours goes before the task's statement, whose results it would otherwise spoil."""

    can_place = True
    """Whether the connection says where a USE or the like has taken it. If not, the parser follows those."""
    origin: Origin | None = None

    def __init__(self) -> None:
        self.transaction = Transaction(self.dialect)
        self.is_about_to_run = False
        self.template: tuple[str, bool] | None = None
        self.temporary: set[str] = set()
        self.log: Log | None = None
        self._moved = False
        self._counts = True

    def place(self, connection: Any) -> Place:
        raise NotImplementedError

    def in_transaction(self, connection: Any) -> bool:
        raise NotImplementedError

    def look_up(self, connection: Any, names: list[str]) -> Iterable[Table] | None:
        """The columns of the tables that have one of these names. None if this is no time to ask."""
        return ()

    def type_of(self, code: Any) -> str | None:
        return None

    def text(self, sql: Any, connection: Any) -> tuple[str, bool]:
        """A statement as text, and whether the driver has put values into it."""
        return (str(sql), False) if isinstance(sql, str) else (bytes(sql).decode(errors="replace"), True)

    def move(self, statement: str) -> None:
        """Names may mean something else from here on."""
        self.gather()
        self.log, self._moved = None, True

    def gather(self) -> None:
        """For a subclass that counts repeats by itself: add them to the transaction now."""

    def lasts_despite(self, connection: Any, error: BaseException) -> bool:
        """Whether the transaction's earlier work can still be committed."""
        return self.in_transaction(connection)

    @contextmanager
    def standing_for(self, sql: Any, connection: Any, counts: bool = True) -> Iterator[None]:
        """Note this in place of the statements, full of values, that a driver makes of it."""
        outer = self.template, self._counts
        self.template, self._counts = self.template or harmless(self.text)(sql, connection), counts
        try:
            yield
        finally:
            self.template, self._counts = outer

    @harmless
    def before(self, connection: Any, sql: Any) -> None:
        if not (noted := notebook.current()):
            return
        if not self.asks_first and (self.log or self.template or (type(sql) is str and ";" not in sql)):
            return
        text, _ = self.template or self.text(sql, connection)
        if self.log and self.log.find(text):
            return
        parts = [sqltext.opening(one, self.dialect) for one in sqltext.split(text, self.dialect)]
        # Afterwards it is too late to learn where a script that moves began.
        if self.asks_first or (len(parts) > 1 and any(map(_MOVES.match, parts))):
            self.is_about_to_run = "isolation" not in text.lower()
            try:
                log = self.open(connection, noted.page(Logs))
            finally:
                self.is_about_to_run = False
            for part in parts if self.asks_first else ():
                self.learn(connection, log, part)

    @harmless
    def ran(self, connection: Any, sql: Any, cursor: Any = None, rows: int = -1) -> Entry | None:
        """Note what succeeded. Gives its entry if it was one statement."""
        if self.log and self.log.book.is_finished:
            self.log = None
        text, has_values = self.template or ((sql, False) if type(sql) is str else self.text(sql, connection))
        entry = (self.log and self.log.find(text)) or self._first_seen(connection, text, has_values, cursor)
        self.count(connection, entry, rows)
        return entry

    @harmless
    def count(self, connection: Any, entry: Entry | None, rows: int) -> None:
        if entry:
            # An unbuffered MySQL cursor says 2**64 - 1.
            rows = rows if self._counts and rows < 1 << 62 else -1
            if entry.only_reads:
                entry.keep(rows)
            else:
                self.transaction.add(entry, rows)
        if not self.in_transaction(connection):
            self.transaction.commit()

    def _first_seen(self, connection: Any, text: str, has_values: bool, cursor: Any) -> Entry | None:
        book = (noted := notebook.current()) and noted.page(Logs)
        if text in ("BEGIN", "COMMIT", "ROLLBACK"):  # A loop may run these as often as anything.
            return self.end(text.lower())
        parts = sqltext.split(text, self.dialect)
        openings = [sqltext.opening(part, self.dialect) for part in parts]
        is_script, moves = len(parts) > 1, [opening for opening in openings if _MOVES.match(opening)]
        follows = is_script or not self.can_place
        if book:
            book.statements_seen += 1
            if moves and follows and self.open(connection, book).is_shared:
                # The parser follows it from where it began, which must not mislead another connection.
                self.log = self._adopt(book.at(self.open(connection, book).place, shared=False))
        entry = None
        for part, opening in zip(parts, openings, strict=True):
            if step := control(opening):
                self.end(*step, ends_log=not is_script)
                continue
            is_noted = follows if opening in moves else not _UPKEEP.match(opening)
            if (
                book
                and is_noted
                and (entry := self._enter(connection, book, part, has_values, is_script, cursor))
            ):
                if is_script:
                    self.transaction.add_from_script(entry, opening)
                elif part != text and not has_values:
                    self.open(connection, book).remember(text, entry)
            if made := _MAKES_TEMPORARY.match(opening):
                name = made[1] if made[1][0] in '"`' or self.dialect == "mysql" else made[1].lower()
                self.temporary.add(sqltext.unquoted(name))
        for statement in moves if self.can_place else ():
            self.move(statement)
        return None if is_script else entry

    def _enter(
        self, connection: Any, book: Logs, sql: str, has_values: bool, is_script: bool, cursor: Any
    ) -> Entry | None:
        log = self.open(connection, book)
        if entry := log.find(sql):
            return entry
        if book.is_full:
            book.has_room(sql[:1])
            return None
        entry, is_new = log.enter(sql, has_values, lambda: self.origin or _origin())
        if entry and is_new:
            if "*" in entry.sql and not is_script and (described := getattr(cursor, "description", None)):
                entry.columns = tuple(Column(str(one[0]), self.type_of(one[1])) for one in described)
            self.entered(connection, log, entry)
        return entry

    def entered(self, connection: Any, log: Log, entry: Entry) -> None:
        if not self.asks_first:
            self.learn(connection, log, sqltext.opening(entry.sql, self.dialect))

    def open(self, connection: Any, book: Logs) -> Log:
        self.log = self.log or self._adopt(book.at(self.place(connection)))
        return self.log

    def _adopt(self, log: Log) -> Log:
        log.temporary |= self.temporary
        return log

    @harmless
    def learn(self, connection: Any, log: Log, statement: str, always: bool = False) -> None:
        """Look up the tables of a statement that cannot be understood without them."""
        if log.book.is_full or len(statement) > 100_000 or control(statement) or _UPKEEP.match(statement):
            return
        # With several schemas to search, only the database knows which has the table.
        is_needed = always or len(log.place.schemas) > 1 or _NEEDS_COLUMNS.match(statement)
        if not is_needed or not (names := log.unasked(statement)):
            return
        if (rows := self.look_up(connection, names)) is None:
            log.asked.difference_update(names)
            return
        found: dict[str, list[Column]] = {}
        for table, column, kind in rows:
            found.setdefault(table, []).append(Column(column, kind or None))
        log.tables.update((table, tuple(columns)) for table, columns in found.items())

    @harmless
    def end(self, kind: str, savepoint: str = "", ends_log: bool = True) -> None:
        """Follow a commit, a rollback or a savepoint, by its name in ``transactions.control``."""
        self.gather()
        self.transaction.follow(kind, savepoint)
        # A search path may have been set for this transaction only.
        if self._moved and ends_log and kind in ("commit", "rollback", "back") and self.dialect == "postgres":
            self.log, self._moved = None, kind == "back"

    @harmless
    def settle(self, connection: Any) -> None:
        """After a call that may have committed on the side."""
        if not self.in_transaction(connection):
            self.end("commit")

    @harmless
    def failed(self, connection: Any, error: BaseException, sql: Any = None) -> None:
        if not self.lasts_despite(connection, error):
            self.end("rollback")
        if not sql or not (noted := notebook.current()):
            return
        # What is neither text nor composed is the driver's to refuse.
        with suppress(Exception):
            text, has_values = self.template or self.text(sql, connection)
            noted.page(Logs).failure = (self.dialect, text, has_values) if len(text) <= MAX_LENGTH else None
        if isinstance(sql, str) and len(sqltext.split(sql, self.dialect)) > 1:
            noted.gap("A SQL script failed, and what its first statements did was not noted.")


def _origin() -> Origin:
    frame: FrameType | None = sys._getframe() if sys.modules.keys() & _OPERATORS else None
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_OPERATORS) and (".sql." in module or ".hooks." in module):
            return "parsed"
        frame = frame.f_back
    return "observed"


def observe(
    journal: Journal, connection: Any, sql: Any, cursor: Any, call: Any, /, *args: Any, **kwargs: Any
) -> Any:
    """Make a driver's call that runs ``sql``, and note what came of it."""
    log = journal.log
    is_plain = log and type(sql) is str and not journal.template and not log.book.is_finished
    if not (entry := log.find(sql) if log and is_plain else None):
        journal.before(connection, sql)
    try:
        result = call(*args, **kwargs)
    except BaseException as error:
        journal.failed(connection, error, sql)
        raise
    if entry:
        journal.count(connection, entry, rows_of(cursor))
    else:
        journal.ran(connection, sql, cursor, rows_of(cursor))
    return result


def ending(journal: Journal, connection: Any, kind: str, call: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Make a driver's call that commits or rolls back."""
    try:
        result = call(*args, **kwargs)
    except BaseException as error:
        journal.failed(connection, error)
        raise
    journal.end(kind)
    return result


def rows_of(cursor: Any) -> int:
    try:
        return int(cursor.rowcount)
    except Exception:
        return -1


def statement_in(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Drivers and their subclasses have several names for a method's first argument."""
    return args[0] if args else kwargs.get("query") or kwargs.get("operation") or kwargs.get("sql") or ""


def disguised(like: type, *bases: type) -> Any:
    """A subclass under its base's name, for libraries that tell drivers apart by that."""
    return type(like)(like.__name__, bases, {"__module__": like.__module__, "__slots__": ()})
