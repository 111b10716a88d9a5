"""Browser sessions, and the links that begin one. As with tokens, only digests are kept."""

import secrets
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from cauce.store.access import users
from cauce.store.queries import digest
from cauce.store.tables import account, session, sign_in_link

LINK_SECONDS = 900


@dataclass(frozen=True)
class Session:
    id: int
    user: int | None
    """None for the home's owner."""
    name: str
    role: str
    way: str
    address: str | None
    browser: str | None
    created_at: float
    expires_at: float


def begin(
    connection: Connection,
    user: users.User | None,
    way: str,
    address: str | None,
    browser: str | None,
    now: float,
    seconds: float,
) -> str:
    """Return what its cookie holds."""
    text = secrets.token_urlsafe(32)
    connection.execute(session.delete().where(session.c.expires_at <= now))
    row = {"digest": digest(text), "account": user and user.id, "way": way, "address": address}
    times = {"created_at": now, "expires_at": now + seconds}
    connection.execute(session.insert(), row | times | {"browser": browser and browser[:250]})
    if user:
        users.update(connection, user, signed_in_at=now)
    return text


def listed(connection: Connection, now: float, *conditions: ColumnElement[bool]) -> list[Session]:
    """Return those that have not expired, newest first."""
    query = select(
        session.c.serial,
        session.c.account,
        func.coalesce(account.c.name, users.OWNER),
        func.coalesce(account.c.role, "admin"),
        *session.c["way", "address", "browser", "created_at", "expires_at"],
    ).outerjoin_from(session, account, session.c.account == account.c.serial)
    query = query.where(session.c.expires_at > now, *conditions).order_by(session.c.serial.desc())
    return [Session(*row) for row in connection.execute(query)]


def valid(connection: Connection, text: str, now: float) -> Session | None:
    return next(iter(listed(connection, now, session.c.digest == digest(text))), None)


def end(connection: Connection, id: int, *conditions: ColumnElement[bool]) -> bool:
    return bool(connection.execute(session.delete().where(session.c.serial == id, *conditions)).rowcount)


def new_code(connection: Connection, user: users.User | None, now: float) -> str:
    code = secrets.token_urlsafe(32)
    connection.execute(sign_in_link.delete().where(sign_in_link.c.expires_at <= now))
    row = {"digest": digest(code), "account": user and user.id, "expires_at": now + LINK_SECONDS}
    connection.execute(sign_in_link.insert(), row)
    return code


def spend_code(connection: Connection, code: str, now: float) -> tuple[bool, users.User | None]:
    """Say whether it was good, and whose it was."""
    this = (sign_in_link.c.digest == digest(code), sign_in_link.c.expires_at > now)
    if (row := connection.execute(select(sign_in_link.c.account).where(*this)).first()) is None:
        return False, None
    connection.execute(sign_in_link.delete().where(*this))
    return True, users.get(connection, serial=row.account)
