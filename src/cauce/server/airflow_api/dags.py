"""Workflows, as DAGs."""

import time
from datetime import timedelta
from typing import Annotated, Literal

from fastapi import Query
from sqlalchemy import Connection

from cauce.model.problems import Refusal
from cauce.model.starters import OnAssets, Schedule
from cauce.scheduler.service import forecast, pausing
from cauce.server.airflow_api.dialects import Version
from cauce.server.airflow_api.routing import Json, Mask, Paging, Spoken, like, listed, route
from cauce.server.objects.common import iso
from cauce.server.objects.workflows import described
from cauce.server.routes import workflows as ours
from cauce.server.routes.common import Body, Store
from cauce.server.security.access import FILTERED, OF_WORKFLOW, OPERATOR, VIEWER, Caller
from cauce.store.catalog import files, headings, versions, workflows
from cauce.store.catalog.workflows import StoredWorkflow


class DagFilter(Paging):
    tags: list[str] = []
    tags_match_mode: Literal["any", "all"] = "any"
    paused: bool | None = None
    dag_id_pattern: str | None = None
    only_active: bool = True
    exclude_stale: bool = True


class DagChange(Body):
    is_paused: bool


@route("GET", "/dags", VIEWER | FILTERED)
def list_dags(
    database: Store, caller: Caller, version: Spoken, wanted: Annotated[DagFilter, Query()]
) -> Json:
    """A DAG whose file is gone is never listed."""
    tags, matches = listed(wanted.tags), any if wanted.tags_match_mode == "any" else all
    with database.read() as connection:
        tagged = headings.tags(connection)
        found = [
            one
            for one in workflows.listed(connection)
            if caller.may_see(one.id) and wanted.paused in (None, one.paused)
            if like(wanted.dag_id_pattern, one.id)
            if not tags or matches(tag in tagged[one.id] for tag in tags)
        ]
        page = wanted.of(found, dict.fromkeys(("dag_id", "dag_display_name"), lambda one: one.id))
        return {"dags": [_dag(connection, one, version) for one in page], "total_entries": len(found)}


@route("GET", "/dags/{id}", VIEWER | OF_WORKFLOW)
def show_dag(database: Store, version: Spoken, id: str) -> Json:
    """`timetable_description` says so if a catch-up waits for a confirmation."""
    with database.read() as connection:
        stored = workflows.find(connection, id)
        dag = _dag(connection, stored, version)
    if backlog := pausing.unconfirmed(stored, time.time()):
        dag["timetable_description"] += f". A catch-up of {backlog} waits to be confirmed in Cauce"
    return dag


@route("PATCH", "/dags/{id}", OPERATOR | OF_WORKFLOW)
def pause_dag(database: Store, version: Spoken, id: str, change: DagChange, update_mask: Mask = None) -> Json:
    if set(listed(update_mask)) - {"is_paused"}:
        raise Refusal("Only is_paused can be changed.")
    (ours.pause_workflow if change.is_paused else ours.unpause_workflow)(database, id)
    return show_dag(database, version, id)


def _dag(connection: Connection, stored: StoredWorkflow, version: Version) -> Json:
    spec = versions.spec_of(connection, stored.version)
    starter = next((one for one in stored.starters if isinstance(one.spec, Schedule)), None)
    schedule = starter.spec if starter and isinstance(starter.spec, Schedule) else None
    tick = forecast.next_tick(starter, time.time()) if starter else None
    start, end = (iso(tick.start), iso(tick.end)) if tick else (None, None)
    summary = _summary(schedule)
    if summary is None and any(isinstance(one.spec, OnAssets) for one in stored.starters):
        summary = "Dataset" if version == 2 else "Asset"
    dag = {
        "dag_id": stored.id,
        "dag_display_name": stored.id,
        "is_paused": stored.paused,
        "description": spec.description,
        "fileloc": stored.file,
        "file_token": stored.version,
        "owners": spec.owners,
        "last_parsed_time": iso(files.load_times(connection, {stored.file}).get(stored.file)),
        "has_import_errors": bool(files.problems(connection, {stored.file})[0]),
        "timetable_description": ", ".join(described(one.spec)[1] for one in stored.starters) or "Never",
        "max_active_runs": spec.max_active_runs,
        "max_active_tasks": spec.max_active_tasks or spec.max_active_tasks_across_runs or 0,
        "max_consecutive_failed_dag_runs": spec.pause_after_failures or 0,
        "has_task_concurrency_limits": any(
            node.max_active or node.max_active_across_runs for node in spec.nodes
        ),
        "next_dagrun_data_interval_start": start,
        "next_dagrun_data_interval_end": end,
    }
    if version == 2:
        return dag | {
            "is_active": True,
            "is_subdag": False,
            "tags": [{"name": tag} for tag in spec.tags],
            "schedule_interval": _interval(schedule, summary),
            "next_dagrun": start,
            "next_dagrun_create_after": end,
        }
    periodic = schedule is not None and schedule.kind in ("cron", "delta")
    return dag | {
        "is_stale": False,
        "tags": [{"name": tag, "dag_id": stored.id, "dag_display_name": stored.id} for tag in spec.tags],
        "timetable_summary": summary,
        "timetable_periodic": periodic,
        "timetable_partitioned": False,
        "is_backfillable": periodic,
        "next_dagrun_logical_date": start,
        "next_dagrun_run_after": end,
    }


def _summary(schedule: Schedule | None) -> str | None:
    if schedule is None:
        return None
    if schedule.kind == "delta" and not schedule.months:
        return str(timedelta(seconds=schedule.seconds))
    return ", ".join(schedule.crons) or described(schedule)[1]


def _interval(schedule: Schedule | None, summary: str | None) -> Json | None:
    if schedule is None or schedule.kind != "delta":
        return {"__type": "CronExpression", "value": summary} if summary else None
    step = timedelta(seconds=schedule.seconds)
    kind = (
        {"__type": "RelativeDelta", "months": schedule.months} if schedule.months else {"__type": "TimeDelta"}
    )
    return kind | {"days": step.days, "seconds": step.seconds, "microseconds": step.microseconds}
