"""Copies all that one store holds into another, of any kind."""

from collections import Counter

from sqlalchemy import Connection, Table, exists, select, true

from cauce.model.problems import Conflict
from cauce.store import sealed, tables
from cauce.store.database import Database, Unfit
from cauce.store.sealing import write_key

SHELVED = ("logs", "values", "assets")
"""The folders of a store's files."""
_ROWS = 200
# Leases belong to the processes of one store, and pieces are copied as the files that they make up.
TABLES = [table for table in tables.metadata.sorted_tables if table not in (tables.lease, tables.chunk)]


def copy(source: Database, target: Database, *, with_key: bool = True) -> Counter[str]:
    """Return how many rows each table had, and how many "files" there were. The rows arrive all or none."""
    with target.read() as connection:
        _refuse_unless_empty(connection, target)
    copied: Counter[str] = Counter()
    with source.read() as reading:
        # On MySQL, the moment that is copied is that of the first query, which must precede the files.
        if needs_key := sealed.is_any(reading) and with_key:
            _share_key(source, target)
        counters = source.counters(reading)
        for path in (path for folder in SHELVED for path in source.files.paths(folder)):
            copied["files"] += copy_file(source, target, path)
        with target.write() as writing:
            _refuse_unless_empty(writing, target)
            # Rows refer to serials of deleted ones, as a starter does to the last event that it has seen.
            target.count_from(writing, counters)
            for table in TABLES:
                copied[table.name] = _copy_rows(reading, writing, table)
            if needs_key:
                # Which makes this key the target's, and refuses it if it opens nothing.
                target.sealer.seal(b"")
    return copied


def copy_file(source: Database, target: Database, path: str) -> bool:
    """Return False if there is no such file."""
    try:
        with source.files.open(path) as file:
            target.files.put(path, file)
    except FileNotFoundError:
        return False
    return True


def _refuse_unless_empty(connection: Connection, target: Database) -> None:
    for table in TABLES:
        if connection.scalar(select(exists().select_from(table).where(true()))):
            raise Conflict(
                f"The store in {target.label} is not empty: it has rows in {table.name!r}. "
                "Copy into a new database or a new folder."
            )


def _share_key(source: Database, target: Database) -> None:
    assert source.home is not None and target.home is not None
    if (key := source.sealer.key) is None:
        raise Conflict(f"The store has secrets, and {source.home.key} is missing. Set CAUCE_SECRET_KEY.")
    if target.sealer.key is None:
        write_key(target.home, key)
    elif target.sealer.key != key:
        raise Conflict(
            f"The secrets in {source.label} need another key than the one set for {target.label}. "
            f"Set CAUCE_SECRET_KEY to the text of {source.home.key}."
        )


def _copy_rows(reading: Connection, writing: Connection, table: Table) -> int:
    count = 0
    with reading.execute(select(table).execution_options(yield_per=_ROWS)) as result:
        for rows in result.mappings().partitions():
            try:
                writing.execute(table.insert(), [dict(row) for row in rows])
            except Unfit as error:
                raise Unfit(f"A row of the table {table.name!r} cannot be copied. {error}") from None
            count += len(rows)
    return count
