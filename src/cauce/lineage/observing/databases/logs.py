"""The statements that an attempt has run on each database, with repeats counted and not kept."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cauce.lineage import sqltext
from cauce.lineage.observing.databases import embedded
from cauce.lineage.observing.notebook import Notebook
from cauce.model.lineage import IN_MEMORY, Column, Origin, Session, Statement

MAX_STATEMENTS = 2_000
MAX_CHARACTERS = 2_000_000
MAX_LENGTH = 200_000
_MAX_NAMES = 5_000
_MAX_PATTERNS = 8
# Compiling a pattern costs as much as taking this many statements apart.
_WORTH_A_PATTERN = 8
_ONLY_READS = re.compile(r"(?:SELECT|FROM|VALUES)\b(?!.*\bINTO\b)|COPY\b.*\bTO\s+STDOUT\b", re.I | re.S)

_RESHAPES = re.compile(r"(?:CREATE|DROP|ALTER|TRUNCATE|RENAME)\b(?![\w\s]*\bIF\s+NOT\s+EXISTS)", re.I)

Matcher = Callable[[str], Any]


class Place(NamedTuple):
    """What the names in a connection's statements mean."""

    dialect: str
    namespace: str
    database: str | None = None
    schemas: tuple[str, ...] = ()
    attached: tuple[tuple[str, str], ...] = ()
    folder: str | None = None


@dataclass(slots=True, eq=False)
class Entry:
    sql: str
    origin: Origin
    only_reads: bool
    reshapes: bool
    """After it, the same text may mean other tables, so what comes next is noted anew."""
    kept: bool = False
    rows: int | None = None
    columns: tuple[Column, ...] = ()
    variants: int = 0
    matches: Matcher | None = None

    def keep(self, rows: int) -> None:
        self.kept = True
        if rows >= 0:
            self.rows = (self.rows or 0) + rows


@dataclass(eq=False)
class Log:
    place: Place
    book: "Logs"
    is_shared: bool
    entries: list[Entry] = field(default_factory=list)
    known: dict[str, Entry] = field(default_factory=dict)
    """By first text, and by shape."""
    patterns: list[Entry] = field(default_factory=list)
    tables: dict[str, tuple[Column, ...]] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)
    temporary: set[str] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)
    """The local files that its statements wrote, as they spell them and in full."""

    def find(self, sql: str) -> Entry | None:
        if entry := self.known.get(sql):
            return entry
        for entry in self.patterns:
            if entry.matches and entry.matches(sql):
                return entry
        return None

    def enter(self, sql: str, has_values: bool, origin: Callable[[], Origin]) -> tuple[Entry | None, bool]:
        """Give one statement's entry, unless there is no room, and say whether it is new."""
        dialect = self.place.dialect
        shape = sqltext.shape(sql, dialect)
        if entry := self.known.get(shape):
            self._vary(entry, sql, shape)
            self.remember(sql, entry)
            return entry, False
        text = shape if has_values or len(sql) > 2 * len(shape) else sql
        if not self.book.has_room(text):
            return None, False
        opening = sqltext.opening(text, dialect)
        # A loop that drops and creates tables is followed only for a while.
        reshapes = bool(_RESHAPES.match(opening)) and self.book.count < MAX_STATEMENTS // 4
        entry = Entry(text, origin(), bool(_ONLY_READS.match(opening)), reshapes)
        if reshapes:
            self.known.clear()
            self.patterns.clear()
            self.asked.clear()
        self.entries.append(entry)
        if not reshapes:
            self.known[shape] = self.known[text] = entry
        return entry, True

    def remember(self, sql: str, entry: Entry) -> None:
        """Know another text for an entry at a glance."""
        if (
            not entry.reshapes
            and len(sql) < 10_000
            and len(self.known) < 2 * MAX_STATEMENTS
            and entry.variants < 4
        ):
            self.known[sql] = entry

    def _vary(self, entry: Entry, sql: str, shape: str) -> None:
        if sql == entry.sql:
            return
        entry.sql = shape
        entry.variants += 1
        if entry.variants == _WORTH_A_PATTERN and len(sql) < 2_000:
            entry.matches = sqltext.pattern(sql, self.place.dialect).fullmatch
            self.patterns = [entry, *self.patterns[: _MAX_PATTERNS - 1]]

    def unasked(self, sql: str) -> list[str]:
        """The statement's words that may be tables, and have not been looked up."""
        if len(self.asked) > _MAX_NAMES:
            return []
        names = sorted(sqltext.names(sql, self.place.dialect) - self.asked)
        self.asked.update(names)
        return names

    def _lasting_place(self) -> Place:
        """A database file that the task set up and then deleted was as good as memory."""
        place = self.place
        scheme, _, path = place.namespace.partition("://")
        is_file = scheme in ("sqlite", "duckdb") and path.startswith("/") and not path.endswith(IN_MEMORY)
        is_set_up = any(sqltext.verb(one.sql, place.dialect) == "CREATE" for one in self.entries)
        if not (is_file and is_set_up and embedded.is_gone(path)):
            return place
        gone = place.namespace + IN_MEMORY
        attached = tuple((alias, gone if one == place.namespace else one) for alias, one in place.attached)
        return place._replace(namespace=gone, attached=attached)

    def session(self) -> Session:
        place = self._lasting_place()
        self.temporary.update(spelt for spelt, path in self.files.items() if embedded.is_gone(path))
        statements = tuple(Statement(e.sql, e.origin, e.rows, e.kept, e.columns) for e in self.entries)
        return Session(
            *place[:4],
            statements,
            self.tables,
            tuple(sorted(self.temporary)),
            dict(place.attached),
            place.folder,
        )


class Logs:
    """The notebook's page. Connections to one place share a log, since hooks open one for each call."""

    def __init__(self) -> None:
        self.count = self.characters = 0
        self.statements_seen = 0
        """Tells a hook's observer whether the driver has one of its own."""
        self.gaps: set[str] = set()
        self.observed_hooks: set[type] = set()
        self.gatherers: set[Callable[[], None]] = set()
        """Of the connections that have counts in hand."""
        self.failure: tuple[str, str, bool] | None = None
        """The last statement to fail: its dialect, its text, and whether the driver put values into it."""
        self.is_finished = False
        self._logs: dict[object, Log] = {}

    @property
    def is_full(self) -> bool:
        return self.count >= MAX_STATEMENTS or self.characters >= MAX_CHARACTERS

    def has_room(self, text: str) -> bool:
        if len(text) > MAX_LENGTH:
            self.gaps.add(f"A SQL statement of over {MAX_LENGTH} characters was not noted.")
            return False
        if self.is_full:
            self.gaps.add(f"Only the first {self.count} different SQL statements were noted.")
            return False
        self.count += 1
        self.characters += len(text)
        return True

    def at(self, place: Place, shared: bool = True) -> Log:
        key = place if shared or self.is_full else object()
        return self._logs.get(key) or self._logs.setdefault(key, Log(place, self, key is place))

    def finish(self, notebook: Notebook) -> None:
        self.is_finished = True
        for gather in list(self.gatherers):
            gather()
        for log in list(self._logs.values()):
            place = log.place
            # SQLite has no way out of memory but to attach a file.
            is_idle = place.dialect == "sqlite" and place.namespace.endswith(IN_MEMORY) and not place.attached
            if log.entries and not (is_idle and not any("attach" in e.sql.lower() for e in log.entries)):
                notebook.session(log.session())
        if self.failure:
            dialect, sql, has_values = self.failure
            sql = sqltext.shape(sql, dialect) if has_values else sql
            notebook.session(Session(dialect, "", statements=(Statement(sql, "observed", failed=True),)))
        for gap in sorted(self.gaps):
            notebook.gap(gap)
