"""Reads rows by key, lets a batch change them in memory, and writes back those that did change."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from cauce.store.lineage import bodies
from cauce.store.prepared import Prepared

Row = dict[str, Any]


class Keyed:
    """A table's statements. ``packed`` gives, for each column of msgpack, how to decode it."""

    def __init__(self, table: Table, **packed: Callable[[bytes], Any]) -> None:
        self.packed = packed
        self.columns = table.c.keys()
        self.blank = dict.fromkeys(self.columns)
        self.key = table.primary_key.columns.keys()
        found = [column == bindparam(column.name) for column in table.primary_key]
        self.select = Prepared(select(table).where(*found))
        self.insert = Prepared(table.insert().inline(), self.columns)
        # An update may not bind a column's own name in its condition.
        self.bound = [f"key_{name}" for name in self.key]
        found = [table.c[name] == bindparam(bound) for name, bound in zip(self.key, self.bound, strict=True)]
        if rest := [name for name in self.columns if name not in self.key]:
            self.update = Prepared(table.update().where(*found), rest)


class Merge:
    """Relies on there being one writer at a time. It runs for each dataset of each event, so it is lean."""

    def __init__(self, connection: Connection, table: Keyed) -> None:
        self._connection = connection
        self._table = table
        self._stored: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        self.rows: dict[tuple[Any, ...], Row] = {}

    def get(self, *key: Any, **fresh: Any) -> Row:
        """Return the row to change. If it is new, it starts with these values, and null for the rest."""
        if (row := self.rows.get(key)) is None:
            table = self._table
            row = self.rows[key] = table.blank | fresh
            row.update(zip(table.key, key, strict=True))
            for stored in table.select.all(self._connection, row):
                self._stored[key] = stored
                row.update(zip(table.columns, stored, strict=True))
                for name, decode in table.packed.items():
                    row[name] = decode(row[name])
        return row

    def save(self) -> None:
        """Call it once: it leaves the rows packed."""
        table, new, changed = self._table, [], []
        for key, row in self.rows.items():
            for name in table.packed:
                row[name] = bodies.pack(row[name])
            if (stored := self._stored.get(key)) is None:
                new.append(row)
            elif tuple(row.values()) != stored:
                row.update(zip(table.bound, key, strict=True))
                changed.append(row)
        table.insert.each(self._connection, new)
        if changed:
            table.update.each(self._connection, changed)


def raise_to(row: Row, name: str, value: Any) -> None:
    """Keep the greater, where None and a missing entry are the least."""
    if value is not None and ((held := row.get(name)) is None or value > held):
        row[name] = value
