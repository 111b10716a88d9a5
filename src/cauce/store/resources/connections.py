"""Connections, encrypted whole, as the JSON that ``AIRFLOW_CONN_*`` takes."""

from sqlalchemy import Connection, select

from cauce.store import tables
from cauce.store.coordination import notices
from cauce.store.sealing import Sealer

_table = tables.connection


def get(connection: Connection, sealer: Sealer, id: str) -> str | None:
    sealed = connection.scalar(select(_table.c.sealed).where(_table.c.id == id))
    return None if sealed is None else sealer.unseal(sealed).decode()


def every(connection: Connection, sealer: Sealer) -> dict[str, str]:
    rows = connection.execute(select(_table.c.id, _table.c.sealed).order_by(_table.c.id))
    return {id: sealer.unseal(sealed).decode() for id, sealed in rows}


def ids(connection: Connection) -> list[str]:
    return list(connection.scalars(select(_table.c.id)))


def put(connection: Connection, sealer: Sealer, id: str, text: str | None) -> None:
    connection.execute(_table.delete().where(_table.c.id == id))
    if text is not None:
        connection.execute(_table.insert().values(id=id, sealed=sealer.seal(text.encode())))
    for reader in (notices.SCHEDULER, notices.CATALOG):
        notices.post(connection, reader, "connection", id)
