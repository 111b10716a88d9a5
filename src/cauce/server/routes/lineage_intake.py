"""OpenLineage's own API: where Spark, dbt, Airflow and others post their events."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from cauce.server.lineage.receiving import Post
from cauce.server.security.access import FOR_SENDERS, OPERATOR

router = APIRouter(prefix="/api/v1/lineage", tags=["openlineage"])


def _takes(schema: dict[str, Any]) -> dict[str, Any]:
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    return OPERATOR | FOR_SENDERS | {"requestBody": body}


@router.post("", status_code=201, response_class=Response, openapi_extra=_takes({"type": "object"}))
async def receive_event(request: Request) -> Response:
    """A run, job or dataset event, in gzip or not. It is durable when this answers.

    The role `lineage` may do this, and nothing else.
    """
    await _receive(request, is_batch=False)
    return Response(status_code=201)


@router.post(
    "/batch", response_class=Response, openapi_extra=_takes({"type": "array", "items": {"type": "object"}})
)
async def receive_events(request: Request) -> Response:
    """A list of events. If one is refused, none is taken."""
    await _receive(request, is_batch=True)
    return Response()


async def _receive(request: Request, *, is_batch: bool) -> None:
    body, encoding = await request.body(), request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, f"The Content-Encoding {encoding!r} cannot be read. Send gzip, or none.")
    if refused := await request.app.state.receiver.take(Post(body, encoding == "gzip", is_batch)):
        raise HTTPException(*refused)
