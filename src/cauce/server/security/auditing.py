"""Writes the audit log. It stands around the router, so no route has to remember to."""

import json
import logging
import time
from contextlib import suppress
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cauce.server.airflow_api import dialects
from cauce.server.security.callers import STRANGER
from cauce.server.security.hiding import MASK
from cauce.store.access import audit, roles
from cauce.store.database import Database, Unwritable

_log = logging.getLogger("cauce")

_HARMLESS = {
    *("name", "role", "rank", "workflows", "disabled", "days", "existing", "path", "starter", "catch_up"),
    *("workflow", "start", "end", "rerun", "logical_date", "tasks", "state", "upstream", "downstream"),
    *("only_failed", "only_running", "dry_run", "key"),
    *dialects.HARMLESS_FIELDS,
    *("assets", "selection", "partition", "partitions", "only", "only_checks"),
}
"""The fields of a body whose values are kept. Of any other, only the name is."""
_BY_NAME = {"connections", "variables", "pools"}
_NOTE = "cauce.audit"


def note(scope: Scope, actor: str | None, **detail: str) -> None:
    """Have a stranger's request recorded. Others of theirs are not, or anyone could fill the disk."""
    scope[_NOTE] = actor, detail


def address_of(scope: Scope) -> str | None:
    return client[0][:64] if (client := scope.get("client")) else None


class Auditing:
    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app = app
        self._database = database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # It changes nothing by itself, and the values that it brings may not fit in memory.
        if scope["auth"].role == roles.WORKER:
            return await self._app(scope, receive, send)
        body: list[bytes] = []
        answered = False

        async def keeping() -> Message:
            message = await receive()
            body.append(message.get("body", b""))
            return message

        async def record(status: int) -> None:
            nonlocal answered
            answered = True
            if _is_audited(scope):
                await run_in_threadpool(self._record, scope, b"".join(body), status)

        async def recording(message: Message) -> None:
            if message["type"] == "http.response.start":
                await record(message["status"])
            await send(message)

        try:
            await self._app(scope, keeping, recording)
        except Exception:
            if not answered:
                await record(500)
            raise

    def _record(self, scope: Scope, body: bytes, status: int) -> None:
        # Only a body that its route has checked and taken means what it says.
        fields = _fields(body) if status < 400 and scope["route"].body_field else {}
        if fields.get("dry_run") is True:
            return
        actor, detail = scope.get(_NOTE) or (scope["auth"].name, _without_secrets(fields))
        route, path = scope["route"].name, scope["path"][:1000]
        entry = audit.Entry(
            time.time(), actor, address_of(scope), route, scope["method"], path, status, detail
        )
        try:
            with self._database.write() as connection:
                audit.add(connection, entry)
        except Unwritable as error:
            _log.warning("The audit log cannot be written (%s), so this is not in it: %r", error, entry)


def _is_audited(scope: Scope) -> bool:
    if scope["auth"] is STRANGER:
        return _NOTE in scope
    if (route := scope.get("route")) is None or scope["method"] not in route.methods:
        return False
    return bool((route.openapi_extra or {}).get("x-audited", scope["method"] not in ("GET", "HEAD")))


def _fields(body: bytes) -> dict[str, Any]:
    """With the router's own parser: what only that could read, such as UTF-16, would go unrecorded."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(body), dict):
            return fields
    return {}


def _without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value if name in _HARMLESS else list(value) if name in _BY_NAME else MASK
        for name, value in fields.items()
        if value not in (None, {})
    }
