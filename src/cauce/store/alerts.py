"""Alerts that have yet to be delivered."""

from collections.abc import Sequence

from msgspec import msgpack
from sqlalchemy import Connection

from cauce.model.alerts import Alert
from cauce.store import notices
from cauce.store.tables import alert


def post(connection: Connection, new: Alert, emails: Sequence[str] | None) -> None:
    """Owe an alert to some addresses, or with None to the webhook."""
    row = {"emails": emails and "\n".join(emails), "body": msgpack.encode(new), "due_at": new.at, "tries": 0}
    connection.execute(alert.insert(), row)
    notices.ring_after_commit(connection, notices.ALERTS)
