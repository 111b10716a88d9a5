"""How one process tells another that the store has changed. A notice is committed with its change."""

from typing import Literal

from sqlalchemy import Connection, bindparam

from cauce.store.prepared import Prepared
from cauce.store.tables import notice

SCHEDULER, CATALOG, ALERTS, RELAY = "scheduler", "catalog", "alerts", "relay"
"""The server's readers. Any other reader is the owner of a run."""

Kind = Literal["run", "workflow", "asset", "assets", "pools", "workers", "variable", "connection", "reload"]

_for_reader = notice.c.reader == bindparam("reader")
_read = Prepared(notice.select().with_only_columns(notice.c.kind, notice.c.subject).where(_for_reader))
_same = Prepared(
    notice.select().where(
        _for_reader, notice.c.kind == bindparam("kind"), notice.c.subject == bindparam("subject")
    )
)
_insert = Prepared(notice.insert().inline(), ["reader", "kind", "subject"])
_delete = Prepared(notice.delete().where(_for_reader))


def post(connection: Connection, reader: str, kind: Kind, subject: str = "") -> None:
    row = {"reader": reader, "kind": kind, "subject": subject}
    # With no server to take them, the same notices would pile up.
    if not _same.all(connection, row):
        _insert.each(connection, [row])
    ring_after_commit(connection, reader)


def ring_after_commit(connection: Connection, reader: str) -> None:
    connection.info["bells"].add(reader)


def take(connection: Connection, reader: str) -> list[tuple[Kind, str]]:
    """Return and delete a reader's notices, each once. Call it in a write."""
    found = list(dict.fromkeys(_read.all(connection, {"reader": reader})))
    if found:
        _delete.each(connection, [{"reader": reader}])
    return found
