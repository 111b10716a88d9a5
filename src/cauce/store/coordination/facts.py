"""Small things that a server leaves for the next one, or for those who explain it."""

from typing import TypeVar

from msgspec import Struct, msgpack
from sqlalchemy import Connection, select

from cauce.model.data import Data
from cauce.store.tables import fact

T = TypeVar("T")


class Capacity(Data, frozen=True):
    """The server's own limits, stored for those who say why something waits."""

    slots: int
    max_active_runs: int
    local_queues: tuple[str, ...] | None = None
    """None without a broker."""


def get(connection: Connection, kind: type[T]) -> T | None:
    return get_named(connection, kind.__name__, kind)


def put(connection: Connection, value: Struct) -> None:
    """There is one of each type, stored under the type's name."""
    put_named(connection, type(value).__name__, value)


def get_named(connection: Connection, name: str, kind: type[T]) -> T | None:
    body = connection.scalar(select(fact.c.body).where(fact.c.name == name))
    return None if body is None else msgpack.decode(body, type=kind)


def put_named(connection: Connection, name: str, value: object) -> None:
    body = msgpack.encode(value)
    if not connection.execute(fact.update().where(fact.c.name == name), {"body": body}).rowcount:
        connection.execute(fact.insert(), {"name": name, "body": body})
