"""Pools: named limits that the server's runs share."""

from dataclasses import asdict

from sqlalchemy import Connection, select

from cauce.model.pools import Pool
from cauce.store.coordination import notices
from cauce.store.tables import pool


def listed(connection: Connection) -> list[Pool]:
    return [Pool(*row) for row in connection.execute(select(pool).order_by(pool.c.name))]


def by_name(connection: Connection) -> dict[str, Pool]:
    return {one.name: one for one in listed(connection)}


def put(connection: Connection, new: Pool) -> None:
    delete(connection, new.name)
    connection.execute(pool.insert(), asdict(new))


def delete(connection: Connection, name: str) -> bool:
    notices.post(connection, notices.SCHEDULER, "pools")
    return bool(connection.execute(pool.delete().where(pool.c.name == name)).rowcount)
