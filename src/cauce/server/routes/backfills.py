"""Backfills: runs for a schedule's past intervals."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.engine.assets.course import Course
from cauce.model.states import State
from cauce.scheduler.service import backfills as backfilling
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import LARGEST, Checker, Moment, Serial, Store, Window, unchecked
from cauce.server.routes.launching import Choice, Configured
from cauce.server.security.access import CHANGES_NOTHING, FILTERED, OF_BACKFILL, OPERATOR, VIEWER, Caller
from cauce.store import tables
from cauce.store.database import Database
from cauce.store.execution import backfills
from cauce.store.execution.backfills import BackfillState, Rerun

router = APIRouter(prefix="/api/backfills", tags=["backfills"], dependencies=[AFTER_FIRST_LOAD])


class BackfillRange(Choice):
    """`start` and `end` are logical dates, both included. `rerun` says which existing runs are run again."""

    workflow: str
    start: Moment
    end: Moment
    max_active_runs: Annotated[int, Field(ge=1, le=LARGEST)] = 10
    rerun: Rerun = "none"
    backwards: bool = False


class BackfillRequest(BackfillRange, Configured):
    dry_run: bool = False


class Backfill(TypedDict):
    """It has dealt with `reached` of its `intervals`. `runs` counts its runs by state.

    One of partitions has `assets`, which is empty for a job's, and no `start` or `end`. Its `intervals` are
    its planned runs, of which `left_out` were not made because what they follow had failed.
    """

    id: int
    workflow: str
    state: BackfillState
    start: Time | None
    end: Time | None
    assets: list[str] | None
    left_out: int
    tasks: list[str] | None
    max_active_runs: int
    rerun: Rerun
    intervals: int
    reached: int
    runs: dict[State, int]
    created_at: Time
    ended_at: Time | None


class Interval(TypedDict):
    interval_start: Time
    interval_end: Time
    action: Literal["new", "rerun", "keep"]


class PlannedBackfill(TypedDict):
    """A dry run has `intervals`, with what it would do about each. Any other has `backfill`."""

    backfill: Backfill | None
    intervals: list[Interval] | None


@router.get("", openapi_extra=VIEWER | FILTERED)
def list_backfills(
    database: Store, caller: Caller, window: Window, workflow: str | None = None
) -> Page[Backfill]:
    """Newest first."""
    with database.read() as connection:
        found = backfills.listed(connection, workflow, caller.sees(tables.backfill.c.workflow))
        page = window.of([one for one in reversed(found) if all(map(caller.may_see, one.workflows))])
        return {"items": [backfill_object(connection, one) for one in page["items"]], "total": page["total"]}


@router.post("", openapi_extra=OPERATOR | FILTERED)
def create_backfill(
    database: Store, caller: Caller, checker: Checker, wanted: BackfillRequest
) -> PlannedBackfill:
    with database.read() as connection:
        caller.require(connection, wanted.workflow)
    config = wanted.checked(checker, wanted.workflow)
    request = backfilling.Request(**wanted.model_dump(include=set(BackfillRange.model_fields)), config=config)
    if wanted.dry_run:
        with database.read() as connection:
            return {"backfill": None, "intervals": _intervals(connection, request)}
    with database.write() as connection:
        made = backfilling.create(connection, database.sealer, request, time.time())
        return {"backfill": backfill_object(connection, made), "intervals": None}


@router.post("/preview", response_model=list[Interval], openapi_extra=OPERATOR | FILTERED | CHANGES_NOTHING)
def preview_backfill(database: Store, caller: Caller, wanted: BackfillRange) -> Response:
    """The intervals of a dry run, before there is a config."""
    with database.read() as connection:
        caller.require(connection, wanted.workflow)
        intervals = _intervals(connection, backfilling.Request(**wanted.model_dump()))
    return unchecked(intervals)


@router.get("/{id}", openapi_extra=VIEWER | OF_BACKFILL)
def show_backfill(database: Store, id: Serial) -> Backfill:
    with database.read() as connection:
        return backfill_object(connection, backfills.find(connection, id))


@router.post("/{id}/pause", openapi_extra=OPERATOR | OF_BACKFILL)
def pause_backfill(database: Store, id: Serial) -> Backfill:
    """Its runs that have begun go on."""
    return _switch(database, id, "paused")


@router.post("/{id}/unpause", openapi_extra=OPERATOR | OF_BACKFILL)
def unpause_backfill(database: Store, id: Serial) -> Backfill:
    return _switch(database, id, "running")


@router.post("/{id}/cancel", openapi_extra=OPERATOR | OF_BACKFILL)
def cancel_backfill(database: Store, id: Serial) -> Backfill:
    """Its queued runs are cancelled, and those that have begun go on."""
    return _switch(database, id, "cancelled")


def _intervals(connection: Connection, request: backfilling.Request) -> list[Interval]:
    return [
        Interval(interval_start=iso(tick.start), interval_end=iso(tick.end), action=action)
        for tick, action in backfilling.preview(connection, request, time.time())
    ]


def _switch(database: Database, id: int, state: Literal["running", "paused", "cancelled"]) -> Backfill:
    with database.write() as connection:
        backfilling.switch(connection, id, state, time.time())
    return show_backfill(database, id)


def backfill_object(connection: Connection, stored: backfills.Backfill) -> Backfill:
    plan = stored.plan
    course = plan.assets and Course(plan.assets, stored.created_at, stored.progress)
    return {
        "id": stored.id,
        "workflow": stored.workflow,
        "state": stored.state,
        "start": None if course else iso(min(plan.intervals)[0]),
        "end": None if course else iso(max(plan.intervals)[0]),
        "assets": course.plan.assets if course else None,
        "left_out": course.left_out if course else 0,
        "tasks": None if plan.nodes is None else list(plan.nodes),
        "max_active_runs": plan.max_active_runs,
        "rerun": plan.rerun,
        "intervals": len(course.progress if course else plan.intervals),
        "reached": stored.made,
        "runs": backfills.run_counts(connection, stored.id),
        "created_at": iso(stored.created_at),
        "ended_at": iso(stored.ended_at),
    }
