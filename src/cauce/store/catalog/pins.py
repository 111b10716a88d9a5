"""The start dates that schedules go by. They outlive their files, as a pause does."""

from datetime import datetime

from sqlalchemy import Connection

from cauce.model.data import Data
from cauce.store.coordination import facts
from cauce.store.queries import digest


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
    return facts.get_named(connection, _name(workflow), dict[str, Pin]) or {}


def put(connection: Connection, workflow: str, pins: dict[str, Pin]) -> None:
    facts.put_named(connection, _name(workflow), pins)


def _name(workflow: str) -> str:
    return f"pins {digest(workflow)}"
