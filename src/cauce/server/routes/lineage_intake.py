"""OpenLineage's own API: where Spark, dbt, Airflow and others post their events."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from cauce.server.access import FOR_SENDERS, OPERATOR
from cauce.server.lineage import receiving
from cauce.store.lineage.reports import Report

router = APIRouter(prefix="/api/v1/lineage", tags=["openlineage"])

_SMALL = 16 << 10
"""Up to so many bytes, reading an event takes less than a trip to another thread."""


def _takes(schema: dict[str, Any]) -> dict[str, Any]:
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    return OPERATOR | FOR_SENDERS | {"requestBody": body}


@router.post("", status_code=201, response_class=Response, openapi_extra=_takes({"type": "object"}))
async def receive_event(request: Request) -> Response:
    """A run, job or dataset event, in gzip or not. It is durable when this answers.

    The role `lineage` may do this, and nothing else.
    """
    await _receive(request, lambda text: [receiving.read_event(text)], receiving.LARGEST_EVENT)
    return Response(status_code=201)


@router.post(
    "/batch", response_class=Response, openapi_extra=_takes({"type": "array", "items": {"type": "object"}})
)
async def receive_events(request: Request) -> Response:
    """A list of events. If one is refused, none is taken."""
    await _receive(request, receiving.read_batch, receiving.LARGEST_BATCH)
    return Response()


async def _receive(request: Request, read: Callable[[bytes], list[Report]], most: int) -> None:
    body, encoding = await request.body(), request.headers.get("content-encoding", "").strip().lower()
    text = receiving.unzipped(body, encoding, most)
    reports = read(text) if len(text) <= _SMALL else await run_in_threadpool(read, text)
    state = request.app.state
    if not hasattr(state, "receiver"):
        state.receiver = receiving.Receiver(state.database)
    await state.receiver.take(reports)
