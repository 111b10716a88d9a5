"""Roles: the three that are built in, and custom ones that are limited to some workflows."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from cauce.model.problems import Refusal, suggest
from cauce.store.tables import role


@dataclass(frozen=True)
class Role:
    name: str
    rank: Literal["viewer", "operator", "admin"]
    workflows: tuple[str, ...] | None = None
    """Ids, in which ``*`` and ``?`` are wild. None for no limit."""


BUILT_IN = {
    one.name: one for one in (Role("viewer", "viewer"), Role("operator", "operator"), Role("admin", "admin"))
}
SENDER = "lineage"
"""A role for tokens only, which may post OpenLineage events and nothing else."""
WORKER = "worker"
"""Another, for `cauce worker`."""
OF_TOKENS = (SENDER, WORKER)


def listed(connection: Connection) -> list[Role]:
    rows = connection.execute(select(role).order_by(role.c.name))
    return [*BUILT_IN.values(), *(Role(name, rank, tuple(lines.split("\n"))) for name, rank, lines in rows)]


def get(connection: Connection, name: str) -> Role | None:
    return BUILT_IN.get(name) or next((one for one in listed(connection) if one.name == name), None)


def require(connection: Connection, name: str) -> None:
    if get(connection, name) is None:
        hint = suggest(name, [one.name for one in listed(connection)])
        raise Refusal(f"There is no role {name!r}.{hint} `cauce roles list` shows them.")


def put(connection: Connection, custom: Role) -> None:
    assert custom.workflows
    delete(connection, custom.name)
    row = {"name": custom.name, "rank": custom.rank, "workflows": "\n".join(custom.workflows)}
    connection.execute(role.insert(), row)


def delete(connection: Connection, name: str) -> None:
    connection.execute(role.delete().where(role.c.name == name))
