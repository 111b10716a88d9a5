"""Reads rows by key, lets a batch change them in memory, and writes back those that did change."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from cauce.store.prepared import Prepared

Row = dict[str, Any]


class Keyed:
    """A table's statements. ``packed`` gives, for each column of msgpack, how to decode and encode it."""

    def __init__(self, table: Table, **packed: tuple[Callable[[bytes], Any], Callable[[Any], bytes]]) -> None:
        self.packed = packed
        self.columns = table.c.keys()
        self.key = table.primary_key.columns.keys()
        self.bound = [f"key_{name}" for name in self.key]
        found = [table.c[name] == bindparam(bound) for name, bound in zip(self.key, self.bound, strict=True)]
        self.select = Prepared(select(table).where(*found))
        self.insert = Prepared(table.insert(), self.columns)
        if rest := [name for name in self.columns if name not in self.key]:
            self.update = Prepared(table.update().where(*found), rest)


class Merge:
    """Relies on there being one writer at a time."""

    def __init__(self, connection: Connection, table: Keyed) -> None:
        self._connection = connection
        self._table = table
        self._stored: dict[tuple[Any, ...], Row] = {}
        self.rows: dict[tuple[Any, ...], Row] = {}

    def get(self, *key: Any, **fresh: Any) -> Row:
        """Return the row to change. If it is new, it starts with these values, and null for the rest."""
        if (row := self.rows.get(key)) is None:
            table = self._table
            if found := table.select.all(self._connection, self._bind(key)):
                stored = self._stored[key] = dict(zip(table.columns, found[0], strict=True))
                row = stored | {name: decode(stored[name]) for name, (decode, _) in table.packed.items()}
            else:
                row = dict.fromkeys(table.columns) | dict(zip(table.key, key, strict=True)) | fresh
            self.rows[key] = row
        return row

    def save(self) -> None:
        table, new, changed = self._table, [], []
        for key, row in self.rows.items():
            packed = row | {name: encode(row[name]) for name, (_, encode) in table.packed.items()}
            if key not in self._stored:
                new.append(packed)
            elif packed != self._stored[key]:
                changed.append(packed | self._bind(key))
        table.insert.each(self._connection, new)
        if changed:
            table.update.each(self._connection, changed)

    def _bind(self, key: tuple[Any, ...]) -> Row:
        return dict(zip(self._table.bound, key, strict=True))


def raise_to(row: Row, name: str, value: Any) -> None:
    """Keep the greater, where None and a missing entry are the least."""
    if value is not None and ((held := row.get(name)) is None or value > held):
        row[name] = value
