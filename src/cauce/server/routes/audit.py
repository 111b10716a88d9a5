"""What an admin looks over: the audit log, and the settings in force."""

from typing import Any

from fastapi import APIRouter, Request
from sqlalchemy import ColumnElement, or_
from typing_extensions import TypedDict

from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import Moment, Store, Window
from cauce.server.security.access import ADMIN
from cauce.store import tables
from cauce.store.access import audit

router = APIRouter(prefix="/api", tags=["admin"])


class AuditEntry(TypedDict):
    """`action` is the route's operation id. `detail` is the body, with `***` for whatever might be secret."""

    id: int
    at: Time
    actor: str | None
    address: str | None
    action: str
    method: str
    path: str
    status: int
    detail: dict[str, Any]


class Setting(TypedDict):
    """`source` is `default`, `command line`, a variable's name or a file's path. A secret is `***`."""

    name: str
    value: Any
    source: str


@router.get("/audit", openapi_extra=ADMIN)
def list_audit(
    database: Store,
    window: Window,
    actor: str | None = None,
    action: str | None = None,
    search: str | None = None,
    refused: bool | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Page[AuditEntry]:
    """Newest first. `search` is text to find in the actor, the action, the path or the detail."""
    row = tables.audit.c
    conditions: list[ColumnElement[bool]] = [
        column == given for column, given in ((row.actor, actor), (row.action, action)) if given
    ]
    if search:
        conditions.append(
            or_(*(one.icontains(search, autoescape=True) for one in row["actor", "action", "path", "detail"]))
        )
    if refused is not None:
        conditions.append(row.status >= 400 if refused else row.status < 400)
    if since:
        conditions.append(row.at >= since.timestamp())
    if until:
        conditions.append(row.at <= until.timestamp())
    with database.read() as connection:
        found = audit.search(connection, *conditions, limit=window.limit, offset=window.offset)
        # Counting what a search finds reads the whole log again.
        is_all = window.offset == 0 and len(found) < window.limit
        total = len(found) if is_all else audit.count(connection, *conditions)
    return {"items": [_entry(*pair) for pair in found.items()], "total": total}


@router.get("/settings", openapi_extra=ADMIN)
def list_settings(request: Request, window: Window) -> Page[Setting]:
    """As the server read them when it started."""
    return window.of(request.app.state.configuration.shown())


def _entry(id: int, entry: audit.Entry) -> AuditEntry:
    return {
        "id": id,
        "at": iso(entry.at),
        "actor": entry.actor,
        "address": entry.address,
        "action": entry.action,
        "method": entry.method,
        "path": entry.path,
        "status": entry.status,
        "detail": entry.detail,
    }
