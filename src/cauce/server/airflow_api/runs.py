"""Runs, as DAG runs. Airflow's ``dag_run_id`` is a run's name."""

import operator
import time
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import uuid4

from fastapi import Query
from msgspec import msgpack
from pydantic import Field, model_validator
from sqlalchemy import ColumnElement, Connection

from cauce.authoring.tasks.states import DagRunState, run_state
from cauce.model.problems import Conflict, NotFound, Refusal
from cauce.model.runs import NewRun
from cauce.model.states import State
from cauce.scheduler import launch
from cauce.server.airflow_api.dialects import Version
from cauce.server.airflow_api.routing import Json, Paging, Spoken, listed, route
from cauce.server.objects.common import iso
from cauce.server.objects.runs import run_summary
from cauce.server.routes.common import Body, Checker, Config, Moment, Store
from cauce.server.routes.run_config import shown_config
from cauce.server.security.access import FILTERED, OF_WORKFLOW, OPERATOR, VIEWER, Caller
from cauce.store import tables
from cauce.store.catalog import workflows
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.queries import count_rows

_NOTE = "note"
_CLOCK_SKEW = 60.0
_run = tables.run.c
_COLUMNS: dict[str, ColumnElement[Any]] = {
    "id": _run.serial,
    "dag_id": _run.workflow,
    "dag_run_id": _run.name,
    "run_id": _run.name,
    "state": _run.state,
    "execution_date": _run.logical_date,
    "logical_date": _run.logical_date,
    "run_after": _run.created_at,
    "start_date": _run.started_at,
    "end_date": _run.ended_at,
}
_TYPES = {"manual": "manual", "sensor": "manual", "scheduled": "scheduled", "backfill": "backfill"}


class DagRunFilter(Paging):
    state: list[str] = []
    run_type: list[Literal["manual", "scheduled", "backfill", "asset_triggered"]] = []
    run_id_pattern: str | None = None
    execution_date_gte: Moment | None = None
    execution_date_lte: Moment | None = None
    logical_date_gte: Moment | None = None
    logical_date_lte: Moment | None = None
    run_after_gte: Moment | None = None
    run_after_lte: Moment | None = None
    start_date_gte: Moment | None = None
    start_date_lte: Moment | None = None
    end_date_gte: Moment | None = None
    end_date_lte: Moment | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found: list[ColumnElement[bool]] = []
        if states := set(listed(self.state)):
            if unknown := states.difference(DagRunState):
                raise Refusal(f"A run cannot be {min(unknown)!r}. Choose from {', '.join(DagRunState)}.")
            found.append(_run.state.in_(states | {State.CANCELLED} if State.FAILED in states else states))
        if self.run_type:
            types = _TYPES | {"asset": "asset_triggered"}
            found.append(
                _run.trigger.in_([ours for ours, theirs in types.items() if theirs in self.run_type])
            )
        if self.run_id_pattern not in (None, "~"):
            found.append(_run.name.icontains(self.run_id_pattern))
        if self.start_date_gte or self.start_date_lte:
            found.append(_run.state != State.QUEUED)
        for name, moment in self:
            if isinstance(moment, datetime):
                column, compare = _COLUMNS[name[:-4]], operator.ge if name.endswith("gte") else operator.le
                found.append(compare(column, moment if column is _run.logical_date else moment.timestamp()))
        return found


class NewDagRun(Body):
    dag_run_id: str | None = None
    conf: Config | None = None
    note: Annotated[str, Field(max_length=1000)] | None = None
    logical_date: Moment | None = None
    execution_date: Moment | None = None
    data_interval_start: Moment | None = None
    data_interval_end: Moment | None = None
    run_after: Moment | None = None
    partition_key: None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        start, end = self.data_interval_start, self.data_interval_end
        if self.logical_date and self.execution_date and self.logical_date != self.execution_date:
            raise ValueError("logical_date and execution_date differ. Give one of them")
        if (start is None) != (end is None) or (start and end and start > end):
            raise ValueError("Give both data_interval_start and data_interval_end, in order, or neither")
        if self.run_after and self.run_after.timestamp() > time.time() + _CLOCK_SKEW:
            raise ValueError("A run starts when it is triggered, so run_after cannot be in the future")
        return self


@route("POST", "/dags/{id}/dagRuns", OPERATOR | OF_WORKFLOW)
def trigger_dag(database: Store, checker: Checker, version: Spoken, id: str, wanted: NewDagRun) -> Json:
    """A `dag_run_id` or a `logical_date` that is taken is refused, so a request can be repeated."""
    date, start, end = (
        wanted.logical_date or wanted.execution_date,
        wanted.data_interval_start,
        wanted.data_interval_end,
    )
    new = NewRun(str(uuid4()), id, wanted.conf or {}, wanted.dag_run_id, date)
    checker.check(id, new.config)
    with database.write() as connection:
        same_date = (_run.workflow == id, _run.logical_date == date, runs.SERVED)
        if date and runs.search(connection, *same_date, limit=1):
            raise Conflict(f"{id!r} already has a run for {iso(date)}.")
        queued = launch.queue_manual(connection, database.sealer, new, time.time())
        given: Json = {"interval_start": start, "interval_end": end} if start else {}
        if given := given | ({"tags": msgpack.encode({_NOTE: wanted.note})} if wanted.note else {}):
            connection.execute(tables.run.update().where(_run.serial == queued.serial), given)
        return _dag_run(database, connection, runs.find(connection, new.id), version)


@route("GET", "/dags/{id}/dagRuns", VIEWER | FILTERED)
def list_dag_runs(
    database: Store, caller: Caller, version: Spoken, id: str, wanted: Annotated[DagRunFilter, Query()]
) -> Json:
    """Oldest first. `~` stands for every DAG."""
    order = [column.desc() if downwards else column for column, downwards in wanted.order(_COLUMNS)]
    conditions = [*wanted.conditions(), caller.sees(_run.workflow)]
    with database.read() as connection:
        if id != "~":
            caller.require(connection, id)
            workflows.find(connection, id)
            conditions.append(_run.workflow == id)
        found = runs.search(
            connection, *conditions, order=[*order, _run.serial], limit=wanted.most, offset=wanted.offset
        )
        return {
            "dag_runs": [_dag_run(database, connection, one, version) for one in found],
            "total_entries": count_rows(connection, tables.run, *conditions),
        }


@route("GET", "/dags/{id}/dagRuns/{name}", VIEWER | OF_WORKFLOW)
def show_dag_run(database: Store, version: Spoken, id: str, name: str) -> Json:
    with database.read() as connection:
        return _dag_run(database, connection, find(connection, id, name), version)


def find(connection: Connection, workflow: str, name: str) -> StoredRun:
    if found := launch.named(connection, workflow, name):
        return found
    workflows.find(connection, workflow)
    raise NotFound(f"{workflow!r} has no run {name!r}.")


def _dag_run(database: Database, connection: Connection, stored: StoredRun, version: Version) -> Json:
    ours, record = run_summary(stored), stored.record
    kind = _TYPES.get(record.info.trigger, "dataset_triggered" if version == 2 else "asset_triggered")
    dag_run = {
        "dag_id": ours["workflow"],
        "dag_run_id": ours["name"],
        "state": run_state(record.state),
        "run_type": kind,
        "logical_date": ours["logical_date"],
        "data_interval_start": ours["interval_start"],
        "data_interval_end": ours["interval_end"],
        "start_date": ours["started_at"],
        "end_date": ours["ended_at"],
        "last_scheduling_decision": None,
        "conf": shown_config(database, connection, stored)["config"] if stored.sealed_config else {},
        "note": record.info.tags.get(_NOTE),
    }
    if version == 2:
        return dag_run | {"execution_date": ours["logical_date"], "external_trigger": kind == "manual"}
    return dag_run | {
        "dag_display_name": ours["workflow"],
        "dag_versions": [],
        "queued_at": ours["created_at"],
        "run_after": ours["created_at"],
        "duration": record.ended_at and record.ended_at - record.info.started_at,
    }
