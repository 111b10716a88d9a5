"""What each route asks of its caller. A route that says nothing is for admins.

A route states a rank and a scope: ``openapi_extra=VIEWER | OF_RUN``. The scope says how it serves a role
that is limited to some workflows. With a rank alone, such roles are refused.

``OF_WORKFLOW``, ``OF_RUN``, ``OF_BACKFILL``
    The path's ``{id}`` names one, and the answer is about that one only. It is checked here: what the caller
    may not see gets the same 404 as what is not there. Whatever else the request names, such as a version,
    the route must find to belong to it.
``FILTERED``
    The route takes ``caller: Caller`` and narrows its answer, totals too: ``caller.sees(column)`` in SQL,
    ``caller.may_see(id)`` in Python, ``caller.require(connection, id)`` for an id in a query or a body, and
    ``caller.files(connection)`` for paths.
``SHARED``
    The answer says nothing about any workflow.

Every request but a GET is written to the audit log. Add ``| CHANGES_NOTHING`` to a POST that only asks.
"""

from typing import Annotated, Any, get_args

from fastapi import Depends, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from cauce.server.security.callers import Identity, Rank
from cauce.store import tables
from cauce.store.access import roles
from cauce.store.database import Database
from cauce.store.execution import backfills, runs

_RANKS: tuple[Rank, ...] = get_args(Rank)

OF_WORKFLOW, OF_RUN, OF_BACKFILL, FILTERED, SHARED = (
    {"x-scope": scope} for scope in ("workflow", "run", "backfill", "filtered", "shared")
)
CHANGES_NOTHING = {"x-audited": False}
AUDITED = {"x-audited": True}
FOR_SENDERS = {"x-also-role": roles.SENDER, "x-audited": False}
"""The role that can do nothing else may post here too. The events are their own record."""

VIEWER: dict[str, Any] = {"x-role": "viewer"}
OPERATOR: dict[str, Any] = {"x-role": "operator"}
ADMIN: dict[str, Any] = {"x-role": "admin"}
OWNER: dict[str, Any] = {"x-role": "owner"} | AUDITED
WORKER: dict[str, Any] = {"x-role": roles.WORKER} | CHANGES_NOTHING
"""No rank will do in its place, as tasks' secrets pass here. Its token can do nothing else."""
ANYONE: dict[str, Any] = {"x-role": "anyone", "security": []} | SHARED
"""Its path must also be among the open ones in ``authentication``."""


async def _caller(request: Request) -> Identity:
    caller: Identity = request.auth
    return caller


Caller = Annotated[Identity, Depends(_caller)]


def may_send(caller: Identity) -> bool:
    """Say whether ``authorize`` would let it through to a route that states ``OPERATOR | FOR_SENDERS``."""
    is_operator = _RANKS.index(caller.rank) >= _RANKS.index("operator")
    return caller.role == roles.SENDER or (is_operator and not caller.limited)


async def authorize(request: Request) -> None:
    caller, stated = await _caller(request), request.scope["route"].openapi_extra or {}
    needed, scope = stated.get("x-role", "admin"), stated.get("x-scope")
    if caller.role == stated.get("x-also-role") or caller.role == needed == roles.WORKER:
        return
    if needed == roles.WORKER or _RANKS.index(caller.rank) < _RANKS.index(needed):
        if needed == "owner":
            raise HTTPException(
                403,
                "No token may read secrets or make sign-in links. "
                "Run this where the server's home is, without CAUCE_TOKEN.",
            )
        raise HTTPException(403, f"This needs the role {needed!r}, and yours is {caller.role!r}.")
    if not caller.limited or scope in ("filtered", "shared"):
        return
    if scope is None:
        raise HTTPException(403, f"This concerns all workflows, and the role {caller.role!r} has only some.")
    if scope == "workflow":
        await request.app.state.first_load.wait()
    given = request.path_params
    given["id"] = await run_in_threadpool(_within, request.app.state.database, caller, scope, given["id"])


def _within(database: Database, caller: Identity, scope: str, id: str) -> str:
    """Return the whole id, as the start of one may also fit another workflow's run."""
    with database.read() as connection:
        if scope == "run":
            return runs.find(connection, id, caller.sees(tables.run.c.workflow)).record.info.id
        if scope == "backfill":
            if not (id.isascii() and id.isdigit() and len(id) < 11):
                raise HTTPException(400, "A backfill's id is a whole number.")
            backfill = backfills.find(connection, int(id), caller.sees(tables.backfill.c.workflow))
            if not all(map(caller.may_see, backfill.workflows)):
                raise backfills.unknown(backfill.id)
            return str(backfill.id)
        caller.require(connection, id)
        return id
