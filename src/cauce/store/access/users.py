"""The people who may sign in."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from cauce.model.problems import NotFound, suggest
from cauce.store.tables import account, session, sign_in_link, token

OWNER = "owner"
"""The name of whoever can read the home. No user may have it."""


@dataclass(frozen=True)
class User:
    id: int
    name: str
    role: str
    password: str | None = field(repr=False)
    """Its Argon2 hash."""
    subject: str | None
    """A digest of who the OIDC provider says they are."""
    disabled: bool
    created_at: float
    signed_in_at: float | None


def listed(connection: Connection, *conditions: ColumnElement[bool]) -> list[User]:
    rows = connection.execute(select(account).where(*conditions).order_by(account.c.name))
    return [User(*row) for row in rows]


def get(connection: Connection, **fields: Any) -> User | None:
    row = connection.execute(select(account).filter_by(**fields)).first()
    return None if row is None else User(*row)


def find(connection: Connection, name: str) -> User:
    if user := get(connection, name=name):
        return user
    hint = suggest(name, [one.name for one in listed(connection)])
    raise NotFound(f"There is no user {name!r}.{hint} `cauce users list` shows them.")


def any_has_password(connection: Connection) -> bool:
    usable = select(account.c.serial).where(account.c.password.is_not(None), ~account.c.disabled)
    return connection.execute(usable.limit(1)).first() is not None


def add(connection: Connection, name: str, role: str, now: float, **fields: Any) -> User:
    row = {"name": name, "role": role, "disabled": False, "created_at": now}
    connection.execute(account.insert(), row | fields)
    return find(connection, name)


def update(connection: Connection, user: User, **fields: Any) -> User:
    """Only admins make tokens, so whoever stops being one keeps no way back in through theirs."""
    if fields:
        connection.execute(account.update().where(account.c.serial == user.id), fields)
    user = find(connection, user.name)
    if user.disabled:
        sign_out(connection, user)
    if user.disabled or user.role != "admin":
        connection.execute(token.delete().where(token.c.account == user.id))
    return user


def sign_out(connection: Connection, user: User, but: int | None = None) -> None:
    """End their sessions, and the links that would begin one."""
    connection.execute(session.delete().where(session.c.account == user.id, session.c.serial != but))
    connection.execute(sign_in_link.delete().where(sign_in_link.c.account == user.id))


def delete(connection: Connection, user: User) -> None:
    update(connection, user, disabled=True)
    connection.execute(account.delete().where(account.c.serial == user.id))
