"""What queries of any table have in common."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, FromClause, Insert, func, select

T = TypeVar("T")


def digest(text: str) -> str:
    """Return a key for text that is a secret, or may be too long for an index."""
    return sha256(text.encode()).hexdigest()


def insert_one(connection: Connection, statement: Insert, row: dict[str, Any] | None = None) -> int:
    """Return the new row's serial."""
    inserted = connection.execute(statement, row).inserted_primary_key
    assert inserted is not None
    return int(inserted[0])


def count_rows(connection: Connection, table: FromClause, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
