"""Alerts that have yet to be delivered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.alerts import Alert
from cauce.store.coordination import notices
from cauce.store.queries import count_rows
from cauce.store.tables import alert

Channel = Literal["email", "webhook"]

_OF = {"email": alert.c.emails.is_not(None), "webhook": alert.c.emails.is_(None)}


@dataclass(frozen=True)
class Owed:
    serial: int
    alert: Alert
    emails: list[str]
    due_at: float
    tries: int


def post(connection: Connection, new: Alert, emails: Sequence[str] | None) -> None:
    """Owe an alert to some addresses, or with None to the webhook."""
    if emails is None or emails:
        row = {"emails": emails and "\n".join(emails), "body": msgpack.encode(new)}
        connection.execute(alert.insert(), row | {"due_at": new.at, "tries": 0})
        notices.ring_after_commit(connection, notices.ALERTS)


def first(connection: Connection, channel: Channel) -> Owed | None:
    """Return the one that is due soonest."""
    query = select(alert).where(_OF[channel]).order_by(alert.c.due_at, alert.c.serial).limit(1)
    if (row := connection.execute(query).first()) is None:
        return None
    body = msgpack.decode(row.body, type=Alert)
    return Owed(row.serial, body, (row.emails or "").splitlines(), row.due_at, row.tries)


def count(connection: Connection, channel: Channel) -> int:
    return count_rows(connection, alert, _OF[channel])


def postpone(connection: Connection, owed: Owed, until: float, emails: Sequence[str]) -> None:
    """Note a failed try. ``emails`` are those still owed, if some have been reached."""
    row = {"due_at": until, "tries": owed.tries + 1} | ({"emails": "\n".join(emails)} if emails else {})
    connection.execute(alert.update().where(alert.c.serial == owed.serial), row)


def delete(connection: Connection, owed: Owed) -> None:
    connection.execute(alert.delete().where(alert.c.serial == owed.serial))
