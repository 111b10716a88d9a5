"""Bearer tokens. Only a digest of each is kept: they are random, so a slow hash would add nothing."""

import secrets
from dataclasses import dataclass

from sqlalchemy import Connection, select

from cauce.store.queries import digest
from cauce.store.tables import token

_columns = select(*token.c["serial", "name", "role", "created_at", "expires_at", "account"])


@dataclass(frozen=True)
class Token:
    id: int
    name: str
    role: str
    created_at: float
    expires_at: float | None
    user: int | None
    """Who made it."""


def new_text() -> str:
    # The prefix lets a scanner recognise one, and keeps it from starting like an option.
    return f"cauce_{secrets.token_urlsafe(32)}"


def add(
    connection: Connection,
    text: str,
    name: str,
    role: str,
    now: float,
    expires_at: float | None,
    user: int | None = None,
) -> Token:
    row = {"digest": digest(text), "name": name, "role": role, "created_at": now, "expires_at": expires_at}
    connection.execute(token.insert(), row | {"account": user})
    return Token(*connection.execute(_columns.where(token.c.digest == row["digest"])).one())


def valid(connection: Connection, text: str, now: float) -> Token | None:
    unexpired = token.c.expires_at.is_(None) | (token.c.expires_at > now)
    row = connection.execute(_columns.where(token.c.digest == digest(text), unexpired)).first()
    return None if row is None else Token(*row)


def listed(connection: Connection) -> list[Token]:
    return [Token(*row) for row in connection.execute(_columns.order_by(token.c.serial))]


def revoke(connection: Connection, id: int) -> bool:
    return bool(connection.execute(token.delete().where(token.c.serial == id)).rowcount)
