"""Prometheus metrics. Each query reads what is active or recent, never the whole history."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args

from sqlalchemy import Connection, func, select

from cauce.model.states import ACTIVE, State
from cauce.server.objects.pool_use import pool_use
from cauce.store import tables
from cauce.store.catalog import files
from cauce.store.coordination import owners
from cauce.store.database import Database
from cauce.store.owed import alerts, outbox
from cauce.store.resources import pools
from cauce.store.tables import run, task, workflow

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_OUTCOMES = (State.SUCCESS, State.FAILED, State.CANCELLED)
_RECENT = 3600


@dataclass(frozen=True)
class _Gauge:
    name: str
    meaning: str
    samples: Mapping[Any, float]
    """By the tuple of their labels' values."""
    labels: tuple[str, ...] = ()


def exposition(database: Database) -> bytes:
    from prometheus_client import generate_latest
    from prometheus_client.core import GaugeMetricFamily
    from prometheus_client.registry import Collector

    class Scrape(Collector):
        def collect(self) -> Iterator["Metric"]:
            for gauge in gauges:
                family = GaugeMetricFamily(f"cauce_{gauge.name}", gauge.meaning, labels=gauge.labels)
                for labels, value in gauge.samples.items():
                    family.add_metric(labels, value)
                yield family

    now, alive = time.time(), database.is_alive(owners.SERVER)
    with database.read() as connection:
        gauges = [
            _Gauge("scheduler_alive", "1 if a server schedules this store's runs.", {(): alive}),
            *_faults(connection, now),
            *_active(connection, now),
            *_pools(connection),
            *_outcomes(connection, now),
        ]
    return generate_latest(Scrape())


def _faults(connection: Connection, now: float) -> Iterator[_Gauge]:
    errors, _ = files.problems(connection)
    yield _Gauge("load_errors", "Errors in the folder's files.", {(): len(errors)})
    owed = {(channel,): alerts.count(connection, channel) for channel in get_args(alerts.Channel)}
    yield _Gauge("alerts_undelivered", "Alerts that have yet to be delivered.", owed, ("channel",))
    stages = {
        "graph": outbox.backlog(connection, tables.outbox),
        "collector": outbox.backlog(connection, tables.delivery),
    }
    counts = {(stage,): backlog.count for stage, backlog in stages.items()}
    yield _Gauge(
        "lineage_backlog",
        "Entries that the graph is owed, and events that the collector is.",
        counts,
        ("to",),
    )
    ages = {(stage,): max(now - (backlog.oldest or now), 0) for stage, backlog in stages.items()}
    yield _Gauge("lineage_backlog_age_seconds", "How long the oldest has waited, or 0.", ages, ("to",))


def _active(connection: Connection, now: float) -> Iterator[_Gauge]:
    active = run.c.state.in_(ACTIVE)
    counts = connection.execute(select(run.c.state, func.count()).where(active).group_by(run.c.state))
    yield _Gauge("runs", "Active runs.", _by_state([State.QUEUED, State.RUNNING], counts), ("state",))
    of_active = task.c.run.in_(select(run.c.serial).where(active))
    tasks = connection.execute(select(task.c.state, func.count()).where(of_active).group_by(task.c.state))
    yield _Gauge("tasks", "The tasks of active runs.", _by_state(State, tasks), ("state",))
    oldest = connection.scalar(select(func.min(run.c.started_at)).where(run.c.state == State.QUEUED))
    age = 0 if oldest is None else max(now - oldest, 0)
    yield _Gauge("oldest_queued_run_age_seconds", "How long it has waited, or 0.", {(): age})


def _by_state(states: Iterable[State], counts: Iterable[tuple[str, int]]) -> dict[tuple[str, ...], float]:
    return {(state,): count for state, count in [*((state, 0) for state in states), *counts]}


def _pools(connection: Connection) -> Iterator[_Gauge]:
    known = pools.by_name(connection)
    used, queued = pool_use(connection, known.values())
    sizes = {name: math.inf if pool.slots is None else pool.slots for name, pool in known.items()}
    for name, meaning, counts in (
        ("pool_slots", "A pool's size.", sizes),
        ("pool_used_slots", "Slots that tasks hold.", used),
        ("pool_queued_slots", "Slots that queued tasks ask for.", queued),
    ):
        yield _Gauge(name, meaning, {(pool,): counts[pool] for pool in known}, ("pool",))


def _outcomes(connection: Connection, now: float) -> Iterator[_Gauge]:
    recent: dict[tuple[str, ...], float] = {}
    last: dict[str, tuple[float, float, State]] = {}
    succeeded: dict[tuple[str, ...], float] = {}
    for state in _OUTCOMES:
        same = run.alias("same")
        alike = (same.c.workflow == workflow.c.id, same.c.state == state)
        latest = select(same.c.serial).where(*alike).order_by(same.c.ended_at.desc()).limit(1)
        lately = select(func.count()).where(*alike, same.c.ended_at > now - _RECENT)
        query = select(workflow.c.id, lately.scalar_subquery(), run.c.started_at, run.c.ended_at)
        query = query.outerjoin_from(workflow, run, run.c.serial == latest.scalar_subquery())
        for id, count, started_at, ended_at in connection.execute(query.where(workflow.c.present)):
            recent[id, state] = count
            if ended_at is not None:
                found = (ended_at, ended_at - started_at, state)
                last[id] = max(last.get(id, found), found)
                if state is State.SUCCESS:
                    succeeded[id,] = ended_at
    both, one = ("workflow", "state"), ("workflow",)
    yield _Gauge("runs_ended_last_hour", "Runs that ended in the last hour.", recent, both)
    yield _Gauge(
        "workflow_last_run_state",
        "1 for the state of the run that ended last.",
        {(id, state): state is ended for id, (*_, ended) in last.items() for state in _OUTCOMES},
        both,
    )
    yield _Gauge(
        "workflow_last_run_duration_seconds",
        "How long the run that ended last took.",
        {(id,): took for id, (_, took, _) in last.items()},
        one,
    )
    yield _Gauge("workflow_last_success_timestamp_seconds", "When a run last succeeded.", succeeded, one)
