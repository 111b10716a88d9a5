"""What needs attention, across all workflows."""

import time
from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import select
from typing_extensions import TypedDict

from cauce.model.states import ACTIVE, State
from cauce.scheduler.service import forecast
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.common import Page, Time, iso
from cauce.server.objects.lateness import Late, Lateness
from cauce.server.objects.runs import ListedRun, RunSummary, listed_runs, run_summary
from cauce.server.routes.common import Store
from cauce.server.security.access import FILTERED, VIEWER, Caller
from cauce.store import tables
from cauce.store.catalog import headings, workflows
from cauce.store.execution import overview, runs
from cauce.store.queries import count_rows

router = APIRouter(prefix="/api/overview", tags=["overview"])

Limit = Annotated[int, Query(ge=1, le=1000, description="Of each list.")]

_DAY = 86_400.0

run = tables.run.c


class FailedRun(ListedRun):
    """It has `recovered` if a run of its workflow has succeeded since."""

    recovered: bool


class ActiveRun(RunSummary):
    """`task_count` grows as mapped tasks get their copies."""

    ended_tasks: int
    task_count: int


class Activity(TypedDict):
    """`failed` has the last failure of each workflow that failed within a day, or has not recovered."""

    failed: Page[FailedRun]
    active: Page[ActiveRun]
    has_runs: bool


class Coming(TypedDict):
    workflow: str
    at: Time


class Outlook(TypedDict):
    late: Page[Late]
    next: Page[Coming]
    workflows: int
    paused: int


@router.get("/activity", openapi_extra=VIEWER | FILTERED)
def show_activity(database: Store, caller: Caller, limit: Limit = 10) -> Activity:
    """What has failed, and what is running or queued."""
    seen, is_active = caller.sees(run.workflow), run.state.in_(ACTIVE)
    with database.read() as connection:
        failures = overview.last_failures(connection, time.time() - _DAY, seen)
        shown = dict(failures[:limit])
        found = runs.search(connection, run.serial.in_(shown))
        listed = dict(zip((one.serial for one in found), listed_runs(connection, found), strict=True))
        active = runs.search(
            connection, is_active, seen, order=[run.state != State.RUNNING, run.serial], limit=limit
        )
        progress = overview.progress(connection, [one.serial for one in active])
        return {
            "failed": {
                "items": [{**listed[serial], "recovered": recovered} for serial, recovered in shown.items()],
                "total": len(failures),
            },
            "active": {
                "items": [
                    {**run_summary(one), "ended_tasks": ended, "task_count": count}
                    for one in active
                    for ended, count in [progress.get(one.serial, (0, 0))]
                ],
                "total": count_rows(connection, tables.run, is_active, seen),
            },
            "has_runs": connection.scalar(select(run.serial).where(seen).limit(1)) is not None,
        }


@router.get("/tags", dependencies=[AFTER_FIRST_LOAD], openapi_extra=VIEWER | FILTERED)
def count_tags(database: Store, caller: Caller) -> dict[str, int]:
    """How many workflows have each tag."""
    with database.read() as connection:
        tagged = headings.tags(connection)
    return Counter(tag for id, tags in tagged.items() if caller.may_see(id) for tag in set(tags))


@router.get("/outlook", dependencies=[AFTER_FIRST_LOAD], openapi_extra=VIEWER | FILTERED)
def show_outlook(database: Store, caller: Caller, limit: Limit = 10) -> Outlook:
    """What is late and why, and which workflows run next."""
    now = time.time()
    with database.read() as connection:
        stored = [one for one in workflows.listed(connection) if caller.may_see(one.id)]
        late = Lateness(connection, caller, now).page(stored, limit)
    times = ((forecast.next_run_at(one, now), one.id) for one in stored)
    coming = sorted((at, id) for at, id in times if at and at > now)
    return {
        "late": late,
        "next": {
            "items": [{"workflow": id, "at": iso(at)} for at, id in coming[:limit]],
            "total": len(coming),
        },
        "workflows": len(stored),
        "paused": sum(one.paused for one in stored),
    }
