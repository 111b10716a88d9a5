"""The caller's own account, and everyone's sessions."""

import time
from typing import Literal, cast

from fastapi import APIRouter, Request, Response
from sqlalchemy import ColumnElement, false
from typing_extensions import TypedDict

from cauce.model.problems import Conflict, NotFound, Refusal
from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import Body, Serial, Store, Window
from cauce.server.security import cookies, passwords
from cauce.server.security.access import ADMIN, SHARED, VIEWER, Caller
from cauce.server.security.auditing import address_of
from cauce.server.security.callers import Identity
from cauce.store import tables
from cauce.store.access import sessions, users

router = APIRouter(prefix="/api", tags=["account"])

_Rank = Literal["viewer", "operator", "admin", "owner"]


class Me(TypedDict):
    """`workflows` holds the patterns of a role that is limited to some."""

    name: str
    role: str
    rank: _Rank
    workflows: list[str] | None


class OwnPassword(TypedDict):
    exists: bool


class PasswordChange(Body):
    current_password: str
    password: passwords.NewPassword


class Session(TypedDict):
    """`way` is `password`, `link`, `oidc` or `api`. `current` marks the one that is asking."""

    id: int
    name: str
    way: str
    address: str | None
    browser: str | None
    current: bool
    created_at: Time
    expires_at: Time


@router.get("/me", openapi_extra=VIEWER | SHARED)
def show_me(caller: Caller) -> Me:
    workflows = None if caller.workflows is None else list(caller.workflows)
    return {
        "name": caller.name,
        "role": caller.role,
        "rank": cast(_Rank, caller.rank),
        "workflows": workflows,
    }


@router.post("/sign-out", status_code=204, openapi_extra=VIEWER | SHARED)
def sign_out(database: Store, caller: Caller, request: Request, response: Response) -> None:
    if caller.session is None:
        raise Conflict("A token has no session to end. `cauce tokens revoke` stops one.")
    with database.write() as connection:
        sessions.end(connection, caller.session)
    cookies.write(request, response, cookies.SESSION, "", 0)


@router.get("/me/password", openapi_extra=VIEWER | SHARED)
def show_whether_password(database: Store, caller: Caller) -> OwnPassword:
    """Whether you have a password that you could change."""
    with database.read() as connection:
        user = users.get(connection, serial=caller.user) if caller.session else None
    return {"exists": user is not None and user.password is not None}


@router.post("/me/password", status_code=204, openapi_extra=VIEWER | SHARED)
def change_password(database: Store, caller: Caller, request: Request, change: PasswordChange) -> None:
    """Your other sessions end."""
    with database.read() as connection:
        user = users.get(connection, serial=caller.user) if caller.session else None
    if user is None or user.password is None:
        raise Conflict("You have no password to change. An admin can set one with `cauce users password`.")
    throttle, address = request.app.state.throttle, address_of(request.scope)
    throttle.admit(user.name, address)
    if not passwords.matches(user.password, change.current_password):
        raise Refusal("The current password is wrong.")
    throttle.succeeded(user.name, address)
    hashed = passwords.hashed(change.password)
    with database.write() as connection:
        if users.get(connection, serial=user.id, password=user.password) is None:
            raise Conflict("The password has just been changed by someone else.")
        users.sign_out(connection, users.update(connection, user, password=hashed), but=caller.session)


@router.get("/me/sessions", openapi_extra=VIEWER | SHARED)
def list_my_sessions(database: Store, caller: Caller, window: Window) -> Page[Session]:
    with database.read() as connection:
        found = sessions.listed(connection, time.time(), _own(caller))
    return window.of([_session(one, caller) for one in found])


@router.delete("/me/sessions/{id}", status_code=204, openapi_extra=VIEWER | SHARED)
def revoke_my_session(database: Store, caller: Caller, id: Serial) -> None:
    with database.write() as connection:
        if not sessions.end(connection, id, _own(caller)):
            raise NotFound(f"You have no session {id}.")


@router.get("/sessions", openapi_extra=ADMIN)
def list_sessions(database: Store, caller: Caller, window: Window, name: str | None = None) -> Page[Session]:
    """Newest first."""
    with database.read() as connection:
        found = sessions.listed(connection, time.time())
    return window.of([_session(one, caller) for one in found if name in (None, one.name)])


@router.delete("/sessions/{id}", status_code=204, openapi_extra=ADMIN)
def revoke_session(database: Store, id: Serial) -> None:
    with database.write() as connection:
        if not sessions.end(connection, id):
            raise NotFound(f"There is no session {id}. `cauce users sessions` shows them.")


def _own(caller: Identity) -> ColumnElement[bool]:
    return false() if caller.session is None else tables.session.c.account == caller.user


def _session(stored: sessions.Session, caller: Identity) -> Session:
    return {
        "id": stored.id,
        "name": stored.name,
        "way": stored.way,
        "address": stored.address,
        "browser": stored.browser,
        "current": stored.id == caller.session,
        "created_at": iso(stored.created_at),
        "expires_at": iso(stored.expires_at),
    }
