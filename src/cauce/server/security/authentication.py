"""Finds out who is calling. It stands before the router, so that no new path is open by accident."""

import asyncio
import time
from functools import partial
from hmac import compare_digest

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cauce.model import bounds
from cauce.server.airflow_api import basic, dialects
from cauce.server.failures import handle
from cauce.server.fast_path import is_event, is_exchange
from cauce.server.security import cookies
from cauce.server.security.callers import STRANGER, Identity
from cauce.store.access import roles, sessions, tokens, users
from cauce.store.database import Database, Unwritable

_OPEN_PATHS = {"/health", "/api/sign-in", "/api/sign-in/oidc", "/api/sign-in/oidc/callback"}
_OWNER = Identity(users.OWNER, "owner", "owner")
_LARGEST_OPEN_BODY = 16 << 10
_REMEMBERED = 1.0


class Authentication:
    def __init__(self, app: ASGIApp, database: Database, owner_token: str) -> None:
        self._app = app
        self._database = database
        self._basic = basic.Basic(database)
        self._owner_token = owner_token.encode()
        self._senders: dict[str, tuple[asyncio.Task[Identity | None], float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            caller = scope["auth"] = await self._identify(request)
            # A worker brings tasks' values.
            most = bounds.LARGEST_VALUE if caller.role == roles.WORKER else bounds.LARGEST_DATA
            receive = _limited(request, receive, _LARGEST_OPEN_BODY if caller is STRANGER else most)
        except (HTTPException, Unwritable) as refusal:
            await (await handle(request, refusal))(scope, receive, send)
        else:
            await self._app(scope, receive, send)
            # It may have revoked a token or changed a role.
            if caller.rank in ("admin", "owner") and scope["method"] != "GET" and not is_event(scope):
                self._senders.clear()

    async def _of_token(self, scope: Scope, text: str) -> Identity | None:
        """Looking up a token costs more than taking an event or a report, so it is kept for a moment."""
        if not (is_event(scope) or is_exchange(scope)):
            return await run_in_threadpool(_of_token, self._database, text)
        lookup, until = self._senders.get(text, (None, 0.0))
        if lookup is None or until <= time.monotonic():
            # Those who come while it is under way wait for this one.
            lookup = asyncio.create_task(run_in_threadpool(_of_token, self._database, text))
            lookup.add_done_callback(partial(self._forget_if_refused, text))
            self._senders[text] = lookup, time.monotonic() + _REMEMBERED
        return await asyncio.shield(lookup)

    def _forget_if_refused(self, text: str, lookup: asyncio.Task[Identity | None]) -> None:
        if lookup.cancelled() or lookup.exception() or lookup.result() is None:
            self._senders.pop(text, None)

    async def _identify(self, request: Request) -> Identity:
        if request.scope["path"] in _OPEN_PATHS:
            _refuse_forgery(request)
            return STRANGER
        if request.scope["path"] in dialects.OPEN_PATHS:
            _refuse_other_sites(request)
            return STRANGER
        airflow = dialects.version_at(request.scope["path"])
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic" and airflow == 2:
            # A browser that has once been given the password sends it for any site's page.
            _refuse_other_sites(request)
            return await run_in_threadpool(self._basic.identify, request, text.strip())
        if scheme.lower() == "bearer" and (text := text.strip()):
            if compare_digest(text.encode(), self._owner_token):
                return _OWNER
            caller = await self._of_token(request.scope, text)
            if caller is None and airflow:
                caller = await run_in_threadpool(of_session, self._database, text, "api")
            cause = "The token is unknown, revoked or expired. `cauce tokens create --role ROLE` makes one."
        elif cookie := cookies.read(request, cookies.SESSION):
            if caller := await run_in_threadpool(of_session, self._database, cookie):
                _refuse_forgery(request)
            cause = "The session has ended. Sign in again."
        else:
            caller = None
            cause = (
                "Sign in, or send `Authorization: Bearer TOKEN`. `cauce tokens create --role ROLE` makes one."
            )
        if caller is None:
            raise HTTPException(
                401, cause, basic.CHALLENGE if airflow == 2 else {"WWW-Authenticate": "Bearer"}
            )
        return caller


def _of_token(database: Database, text: str) -> Identity | None:
    with database.read() as connection:
        if token := tokens.valid(connection, text, time.time()):
            name = f"token {token.id} ({token.name})" if token.name else f"token {token.id}"
            if token.role in roles.OF_TOKENS:
                return Identity(name, token.role, "anyone", (), token.user)
            if role := roles.get(connection, token.role):
                return Identity(name, role.name, role.rank, role.workflows, token.user)
    return None


def of_session(database: Database, text: str, way: str | None = None) -> Identity | None:
    with database.read() as connection:
        found = sessions.valid(connection, text, time.time())
        if found and way in (None, found.way) and (role := roles.get(connection, found.role)):
            return Identity(found.name, role.name, role.rank, role.workflows, found.user, found.id)
    return None


def _refuse_forgery(request: Request) -> None:
    """Another origin's page can add a header only after a preflight, and none is ever granted."""
    if request.method in ("GET", "HEAD"):
        return
    if request.headers.get("x-requested-with") != "cauce":
        raise HTTPException(403, "Without a token, a change needs the header `X-Requested-With: cauce`.")
    _refuse_other_sites(request)


def _refuse_other_sites(request: Request) -> None:
    """Airflow's clients send no header of ours. Their changes are JSON, which takes a preflight too."""
    if (
        request.method not in ("GET", "HEAD")
        and request.headers.get("sec-fetch-site", "same-origin") != "same-origin"
    ):
        raise HTTPException(403, "This request came from another site's page.")


def _limited(request: Request, receive: Receive, most: int) -> Receive:
    def check(size: int) -> None:
        if size > most:
            raise HTTPException(413, f"The body is too large. This takes {most:,} bytes at most.")

    check(int(request.headers.get("content-length", 0)))
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return counting
