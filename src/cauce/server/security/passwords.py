"""Hashes and checks passwords. Argon2 is imported when one is first used."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import StringConstraints
from sqlalchemy import Connection
from starlette.requests import Request

from cauce.server.security.auditing import address_of
from cauce.store.access import users
from cauce.store.database import Database

if TYPE_CHECKING:
    from argon2 import PasswordHasher

NewPassword = Annotated[str, StringConstraints(min_length=10, max_length=1000)]
WRONG = "The name or the password is wrong."

_one_at_a_time = threading.Lock()
"""Each hash takes 64 MiB."""


@cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    return PasswordHasher()


def hashed(password: str) -> str:
    with _one_at_a_time:
        return _hasher().hash(password)


def matches(stored: str | None, password: str) -> bool:
    """It takes as long with nothing stored, so the time does not tell which names exist."""
    from argon2.exceptions import VerificationError

    if stored is None:
        hashed(password)
        return False
    try:
        with _one_at_a_time:
            return _hasher().verify(stored, password)
    except VerificationError:
        return False


@contextmanager
def checked(
    database: Database, request: Request, name: str, password: str
) -> Iterator[tuple[Connection, str | None, users.User | None]]:
    """Try it, if the throttle allows. Yield a write, the name to record, and the user if it is right."""
    throttle, address = request.app.state.throttle, address_of(request.scope)
    throttle.admit(name, address)
    with database.read() as connection:
        named = users.get(connection, name=name)
    is_right = matches(named.password if named else None, password)
    with database.write() as connection:
        user = None
        # It may have changed during the hash.
        if (
            named
            and is_right
            and (user := users.get(connection, serial=named.id, password=named.password, disabled=False))
        ):
            throttle.succeeded(name, address)
        # A name that nobody has may be a password in the wrong field.
        yield connection, named.name if named else None, user
