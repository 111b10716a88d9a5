"""How the server is, and what it offers."""

from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from cauce.server.metrics import CONTENT_TYPE, exposition
from cauce.server.routes.common import Store
from cauce.server.sections import position_of
from cauce.server.security.access import ANYONE, SHARED, VIEWER
from cauce.store.coordination import bells, notices
from cauce.store.coordination.owners import SERVER

router = APIRouter(tags=["status"])


class Health(TypedDict):
    status: Literal["ok", "degraded"]
    scheduler_alive: bool
    """This server schedules, or another one on its store."""
    leading: bool
    loading: bool


@router.get("/health", openapi_extra=ANYONE)
async def health(database: Store, request: Request) -> Health:
    """It is answered with 503 while a shared store cannot be reached."""
    assert database.home is not None
    # On SQLite it needs no thread, and so answers though all are busy.
    alive = (
        await run_in_threadpool(database.is_alive, SERVER) if database.shared else database.is_alive(SERVER)
    )
    return {
        "status": "ok" if alive else "degraded",
        "scheduler_alive": alive,
        "leading": alive and bells.is_heard(database.home, notices.SCHEDULER),
        "loading": request.app.state.first_load.pending,
    }


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra=VIEWER)
def metrics(database: Store) -> PlainTextResponse:
    """In Prometheus's text format."""
    return PlainTextResponse(exposition(database), media_type=CONTENT_TYPE)


@router.get("/openapi.json", openapi_extra=VIEWER | SHARED)
async def openapi(request: Request) -> dict[str, Any]:
    # Not in a thread, as other requests are being routed.
    request.app.state.sections.add_all()
    description: dict[str, Any] = await run_in_threadpool(request.app.openapi)
    schemes = {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}}
    return description | {
        "paths": dict(sorted(description["paths"].items(), key=lambda item: position_of(item[0]))),
        "security": [{"bearer": []}],
        "components": description["components"] | schemes,
    }
