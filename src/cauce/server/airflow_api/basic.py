"""Airflow 2's way of signing in: a name and a password with every request."""

import hmac
import secrets
import threading
import time
from base64 import b64decode

from sqlalchemy import Connection
from starlette.exceptions import HTTPException
from starlette.requests import Request

from cauce.server.security import auditing, passwords
from cauce.server.security.callers import Identity
from cauce.store.access import audit, roles, users
from cauce.store.database import Database

CHALLENGE = {"WWW-Authenticate": 'Basic realm="Cauce", charset="UTF-8"'}
_MOST_KEPT = 10_000


class Basic:
    """Remembers the password that a name last proved from an address, so that a poll costs no hash.

    A wrong one makes it forget. Or whoever shares the address could tell a right guess from the throttle's
    refusals, at any speed.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._key = secrets.token_bytes()
        self._proved: dict[tuple[str, str | None], bytes] = {}
        self._proving = threading.Lock()

    def identify(self, request: Request, text: str) -> Identity:
        try:
            name, password = _decoded(b64decode(text, validate=True)).split(":", 1)
        except ValueError:
            raise HTTPException(401, "Basic takes NAME:PASSWORD in base64.", CHALLENGE) from None
        place = name.strip().lower()[:250], auditing.address_of(request.scope)
        if caller := self._recalled(place, password):
            return caller
        # Of many first requests at once, one is checked. They would otherwise use up the free tries.
        with self._proving:
            caller = self._recalled(place, password) or self._prove(request, place, password)
        if caller is None:
            raise HTTPException(401, passwords.WRONG, CHALLENGE)
        return caller

    def _recalled(self, place: tuple[str, str | None], password: str) -> Identity | None:
        if (proved := self._proved.get(place)) is None:
            return None
        with self._database.read() as connection:
            user = users.get(connection, name=place[0], disabled=False)
            if user and hmac.compare_digest(proved, self._digest(user, password)):
                return _identity(connection, user)
        self._proved.pop(place, None)
        return None

    def _prove(self, request: Request, place: tuple[str, str | None], password: str) -> Identity | None:
        with passwords.checked(self._database, request, place[0], password) as (connection, name, user):
            # The audit log's own middleware comes after this one.
            called = (request.method, request.scope["path"][:1000], 200 if user else 401)
            audit.add(
                connection, audit.Entry(time.time(), name, place[1], "sign_in", *called, {"way": "basic"})
            )
            if user is None:
                return None
            caller = _identity(connection, user)
        if len(self._proved) >= _MOST_KEPT:
            self._proved.clear()
        self._proved[place] = self._digest(user, password)
        return caller

    def _digest(self, user: users.User, password: str) -> bytes:
        """With the stored hash in it, it ends when the password is changed."""
        return hmac.digest(self._key, f"{user.password}\0{password}".encode(), "sha256")


def _identity(connection: Connection, user: users.User) -> Identity | None:
    role = roles.get(connection, user.role)
    return Identity(user.name, role.name, role.rank, role.workflows, user.id) if role else None


def _decoded(given: bytes) -> str:
    try:
        return given.decode()
    except UnicodeDecodeError:
        # As requests and urllib3 send it.
        return given.decode("latin-1")
