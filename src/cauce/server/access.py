"""Who is calling, and what they may do. Both checks refuse unless they are told otherwise."""

import time
from hmac import compare_digest
from typing import Any, Literal

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from cauce.model.problems import Problem
from cauce.server.failures import answer
from cauce.store import tokens
from cauce.store.database import Database

Rank = Literal["anyone", "viewer", "operator", "admin", "owner"]
"""Each may do all that those before it may. The owner is whoever can read the home."""

_RANKS: tuple[Rank, ...] = ("anyone", "viewer", "operator", "admin", "owner")
_OPEN_PATHS = {"/health"}


def needs(rank: Rank) -> dict[str, Any]:
    """Return a route's ``openapi_extra``. A route without it is for admins."""
    return {"x-role": rank} | ({"security": []} if rank == "anyone" else {})


VIEWER, OPERATOR, ADMIN, OWNER = map(needs, _RANKS[1:])


class Authentication:
    """Stands before the router, so that no path, present or future, is reached without a token."""

    def __init__(self, app: ASGIApp, database: Database, owner_token: str) -> None:
        self._app = app
        self._database = database
        self._owner_token = owner_token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, text = Headers(scope=scope).get("authorization", "").partition(" ")
        text = text.strip() if scheme.lower() == "bearer" else ""
        rank: str | None = None
        if scope["path"] in _OPEN_PATHS:
            rank = "anyone"
        elif compare_digest(text.encode(), self._owner_token):
            rank = "owner"
        elif text:
            rank = await run_in_threadpool(self._role, text)
        if rank is not None:
            await self._app(scope | {"auth": rank}, receive, send)  # type: ignore[operator]
            return
        cause = "The token is unknown, revoked or expired" if text else "Send `Authorization: Bearer TOKEN`"
        problem = Problem(f"{cause}. `cauce tokens create --role ROLE` makes one.")
        await answer(401, [problem], {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _role(self, text: str) -> str | None:
        with self._database.read() as connection:
            token = tokens.valid(connection, text, time.time())
        return None if token is None else token.role


async def authorize(request: Request) -> None:
    needed = (request.scope["route"].openapi_extra or ADMIN)["x-role"]
    if _RANKS.index(request.auth) >= _RANKS.index(needed):
        return
    if needed == "owner":
        raise HTTPException(
            403, "No token may read secrets. Run this where the server's home is, without CAUCE_TOKEN."
        )
    raise HTTPException(403, f"This needs the role {needed!r}, and the token has {request.auth!r}.")
