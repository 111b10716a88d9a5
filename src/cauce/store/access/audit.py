"""The audit log: who changed what, and who signed in."""

from dataclasses import asdict, dataclass
from typing import Any

from msgspec import json
from sqlalchemy import ColumnElement, Connection, select

from cauce.store.queries import count_rows
from cauce.store.tables import audit


@dataclass(frozen=True)
class Entry:
    at: float
    actor: str | None
    address: str | None
    action: str
    method: str
    path: str
    status: int
    detail: dict[str, Any]


def add(connection: Connection, entry: Entry) -> None:
    connection.execute(audit.insert(), asdict(entry) | {"detail": json.encode(entry.detail).decode()})


def search(
    connection: Connection, *conditions: ColumnElement[bool], limit: int, offset: int
) -> dict[int, Entry]:
    """Return entries by their number, newest first."""
    query = select(audit).where(*conditions).order_by(audit.c.serial.desc()).limit(limit).offset(offset)
    return {
        row.serial: Entry(
            row.at,
            row.actor,
            row.address,
            row.action,
            row.method,
            row.path,
            row.status,
            json.decode(row.detail),
        )
        for row in connection.execute(query)
    }


def count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return count_rows(connection, audit, *conditions)
