"""Pools: named limits that the server's runs share."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from cauce.store import notices
from cauce.store.tables import pool


@dataclass(frozen=True)
class Pool:
    name: str
    slots: int | None
    """None is no limit."""
    description: str | None = None
    include_deferred: bool = False
    """A deferred task keeps its places."""


def listed(connection: Connection) -> list[Pool]:
    return [Pool(*row) for row in connection.execute(select(pool).order_by(pool.c.name))]


def put(connection: Connection, new: Pool) -> None:
    delete(connection, new.name)
    connection.execute(pool.insert(), asdict(new))


def delete(connection: Connection, name: str) -> bool:
    notices.post(connection, notices.SCHEDULER, "pools")
    return bool(connection.execute(pool.delete().where(pool.c.name == name)).rowcount)
