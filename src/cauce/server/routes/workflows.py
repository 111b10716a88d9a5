"""The workflows in the server's folder."""

import time
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.engine.ticks import Tick
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import Schedule
from cauce.model.states import State
from cauce.scheduler.service import forecast, pausing
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.common import Page, Time, iso
from cauce.server.objects.workflows import Node, Upcoming, described, node_object, tick_object
from cauce.server.routes.common import Body, Store, Window
from cauce.server.security.access import FILTERED, OF_WORKFLOW, OPERATOR, VIEWER, Caller
from cauce.store.catalog import headings, versions, workflows
from cauce.store.catalog.headings import Heading
from cauce.store.catalog.workflows import StoredStarter, StoredWorkflow
from cauce.store.execution import overview

router = APIRouter(prefix="/api/workflows", tags=["workflows"], dependencies=[AFTER_FIRST_LOAD])


_RECENT = 10


class Pausing(Body):
    """`starter` names one schedule or sensor. Without it, all are meant."""

    starter: str | None = None


class Unpausing(Pausing):
    """`catch_up` answers for `unconfirmed_catch_up`: true runs all of it, and false only the latest tick."""

    catch_up: bool | None = None


class Starter(TypedDict):
    """A schedule, a sensor or a condition on assets. `skipped` and `error` are from its last evaluation."""

    name: str
    kind: str
    when: str
    crons: list[str]
    timezone: str | None
    paused: bool
    evaluated_at: Time | None
    skipped: str | None
    error: str | None


class CatchUp(TypedDict):
    runs: int
    exact: bool


class WorkflowSummary(TypedDict):
    id: str
    paused: bool
    task_count: int
    file: str
    description: str | None
    tags: list[str]
    owners: list[str]
    starters: list[Starter]
    next_run_at: Time | None
    changed_at: Time
    takes_config: bool
    partitioned: bool


class RecentRun(TypedDict):
    """`at` is when it started, or was queued."""

    run_id: str
    state: State
    at: Time


class ListedWorkflow(WorkflowSummary):
    """`recent_runs` has the last ten, oldest first."""

    recent_runs: list[RecentRun]


class Workflow(WorkflowSummary):
    """`unconfirmed_catch_up` counts the past runs that its schedule waits to be told about."""

    line: int | None
    version: str
    style: str
    defaults: str | None
    doc: str | None
    max_active_runs: int | None
    config_schema: dict[str, Any] | None
    unconfirmed_catch_up: CatchUp | None
    tasks: list[Node]


@router.get("", openapi_extra=VIEWER | FILTERED)
def list_workflows(
    database: Store,
    caller: Caller,
    window: Window,
    text: Annotated[str, Query(max_length=250)] = "",
    tag: Annotated[list[str] | None, Query()] = None,
    paused: bool | None = None,
    state: Annotated[list[State] | None, Query()] = None,
) -> Page[ListedWorkflow]:
    """Each word of `text` must be in the id or in a tag. `state` is that of the newest run."""
    words, wanted = text.casefold().split(), set(tag or ())
    with database.read() as connection:
        tags = headings.tags(connection)
        ids = overview.last_in(connection, state) if state else tags
        page = window.of(
            [
                one
                for one in workflows.listed(connection)
                if one.id in ids and paused in (None, one.paused) and wanted.issubset(tags[one.id])
                if all(word in " ".join((one.id, *tags[one.id])).casefold() for word in words)
                if caller.may_see(one.id)
            ]
        )
        shown = headings.of(connection, [one.version for one in page["items"]])
        recent = overview.recent_runs(connection, [one.id for one in page["items"]], _RECENT)
    items: list[ListedWorkflow] = [
        {
            **_summary(one, shown[one.version]),
            "recent_runs": [
                {"run_id": run.id, "state": State(run.state), "at": iso(run.started_at)}
                for run in recent[one.id]
            ],
        }
        for one in page["items"]
    ]
    return {"items": items, "total": page["total"]}


@router.get("/{id}", openapi_extra=VIEWER | OF_WORKFLOW)
def show_workflow(database: Store, id: str, tasks: bool = True) -> Workflow:
    """With `tasks=false` their list is left empty, which is lighter to poll."""
    with database.read() as connection:
        return _workflow(connection, id, tasks)


@router.get("/{id}/upcoming", openapi_extra=VIEWER | OF_WORKFLOW)
def list_upcoming(
    database: Store, id: str, count: Annotated[int, Query(ge=1, le=1000)] = 5
) -> list[Upcoming]:
    """The next runs of its schedules, overdue ones first. A paused schedule is taken to be unpaused now."""
    with database.read() as connection:
        return list(map(tick_object, islice(_ticks(workflows.find(connection, id).starters), count)))


@router.post("/{id}/pause", openapi_extra=OPERATOR | OF_WORKFLOW)
def pause_workflow(database: Store, id: str, body: Pausing = Pausing()) -> Workflow:
    """Runs that have begun go on, and it can still be triggered."""
    with database.write() as connection:
        pausing.pause(connection, id, time.time(), body.starter)
    return show_workflow(database, id)


@router.post("/{id}/unpause", openapi_extra=OPERATOR | OF_WORKFLOW)
def unpause_workflow(database: Store, id: str, body: Unpausing = Unpausing()) -> Workflow:
    """If the answer has an `unconfirmed_catch_up`, the schedule waits: ask again with `catch_up`."""
    with database.write() as connection:
        pausing.unpause(connection, id, time.time(), body.starter, body.catch_up)
    return show_workflow(database, id)


def _ticks(starters: Iterable[StoredStarter]) -> Iterator[Tick]:
    now = time.time()
    return iter(merge(*(pausing.ticks_of(one, now) for one in starters), key=lambda tick: tick.end))


def _summary(stored: StoredWorkflow, spec: WorkflowSpec | Heading) -> WorkflowSummary:
    return {
        "id": stored.id,
        "paused": stored.paused,
        "task_count": stored.task_count,
        "file": stored.file,
        "description": spec.description,
        "tags": list(spec.tags),
        "owners": list(spec.owners),
        "starters": list(map(_starter, stored.starters)),
        "next_run_at": iso(forecast.next_run_at(stored, time.time())),
        "changed_at": iso(stored.changed_at),
        "takes_config": spec.takes_config,
        "partitioned": spec.partitions is not None,
    }


def _workflow(connection: Connection, id: str, tasks: bool) -> Workflow:
    stored = workflows.find(connection, id)
    spec, backlog = versions.spec_of(connection, stored.version), pausing.unconfirmed(stored, time.time())
    return {
        **_summary(stored, spec),
        "line": spec.place.line,
        "version": stored.version,
        "style": spec.style,
        "defaults": spec.defaults,
        "doc": spec.doc,
        "max_active_runs": spec.max_active_runs,
        "config_schema": spec.config_schema,
        "unconfirmed_catch_up": None if backlog is None else {"runs": backlog.runs, "exact": backlog.exact},
        "tasks": list(map(node_object, spec.nodes)) if tasks else [],
    }


def _starter(stored: StoredStarter) -> Starter:
    kind, when = described(stored.spec)
    schedule = stored.spec if isinstance(stored.spec, Schedule) else None
    return {
        "name": stored.spec.name,
        "kind": kind,
        "when": when,
        "crons": list(schedule.crons) if schedule else [],
        "timezone": schedule.timezone if schedule else None,
        "paused": stored.paused,
        "evaluated_at": iso(stored.evaluated_at),
        "skipped": stored.skipped,
        "error": stored.error,
    }
