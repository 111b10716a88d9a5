"""The start dates that schedules go by. They outlive their files, as a pause does."""

from datetime import datetime
from hashlib import sha256

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.data import Data
from cauce.store.tables import fact


class Reading(Data, frozen=True):
    """A start date as one import gave it."""

    start: datetime
    began: float
    ended: float
    inputs: str | None
    """A digest of all that the import went by, if that is known."""


class Pin(Data, frozen=True):
    start: datetime
    latest: Reading


def get(connection: Connection, workflow: str) -> dict[str, Pin]:
    """Return a workflow's pins, by the names of its schedules."""
    body = connection.scalar(select(fact.c.body).where(fact.c.name == _name(workflow)))
    return msgpack.decode(body, type=dict[str, Pin]) if body else {}


def put(connection: Connection, workflow: str, pins: dict[str, Pin]) -> None:
    connection.execute(fact.delete().where(fact.c.name == _name(workflow)))
    connection.execute(fact.insert(), {"name": _name(workflow), "body": msgpack.encode(pins)})


def _name(workflow: str) -> str:
    return f"pins {sha256(workflow.encode()).hexdigest()}"
