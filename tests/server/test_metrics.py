import math
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from cauce.model.alerts import Alert
from cauce.model.pools import Pool
from cauce.model.problems import Problem
from cauce.model.runs import Deferral, TaskRecord
from cauce.model.states import State
from cauce.server.metrics import exposition
from cauce.store import tables
from cauce.store.catalog import files
from cauce.store.execution.writer import _task_row
from cauce.store.owed import alerts
from cauce.store.resources import pools
from tests.support.history import History
from tests.support.specs import node, workflow
from tests.support.stores import as_server


@pytest.fixture
def store():
    with History() as store:
        yield store


def scrape(store):
    return {
        (sample.name.removeprefix("cauce_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(exposition(store).decode())
        for sample in family.samples
    }


def test_a_scrape_describes_the_store(store):
    assert set(scrape(store).values()) == {0}
    now, odd = time.time(), 'w"}\\\n'
    spec = workflow(node("a", pool="db", pool_slots=2), node("b"), node("c", pool="free"), id=odd)
    store.serve(spec)
    store.add(spec, at=now - 7200, took=5)
    store.add(spec, "failed", at=now - 10, took=3)
    store.add(spec, "failed", at=now - 20, tasks=[("a", "failed")])
    store.add(spec, "queued", at=now - 599)
    store.add(spec, "running", owner="a trial", tasks=[("a", "running")])
    states = [("a", "running"), ("a", "running"), ("a", "queued"), ("b", "running"), ("c", "running")]
    serial, _ = store.add(spec, "running", tasks=states)
    for index, (name, deferral) in enumerate(
        [("a", Deferral(b"", b"")), ("c", Deferral(b"", b"")), ("a", None)]
    ):
        resting = TaskRecord(name, state=State.WAITING, round=1, due_at=now, deferral=deferral)
        store.insert(tables.task, {"run": serial, "node": name, "idx": 10 + index} | _task_row(resting))
    with store.write() as connection:
        pools.put(connection, Pool("db", 8, include_deferred=True))
        pools.put(connection, Pool("free", None))
        files.put(connection, "broken.py", [Problem("one"), Problem("two")], [Problem("a warning")], now)
        alerts.post(connection, Alert("run_failed", now, odd, "It failed"), None)
    with as_server(store):
        found = scrape(store)
    assert 600 <= found.pop(("oldest_queued_run_age_seconds",)) <= 600.1 + time.time() - now
    assert {key: value for key, value in found.items() if value} == {
        ("scheduler_alive",): 1,
        ("load_errors",): 2,
        ("alerts_undelivered", "webhook"): 1,
        ("runs", "queued"): 1,
        ("runs", "running"): 2,
        ("tasks", "running"): 5,
        ("tasks", "queued"): 1,
        ("tasks", "waiting"): 3,
        ("pool_slots", "db"): 8,
        ("pool_used_slots", "db"): 6,
        ("pool_queued_slots", "db"): 2,
        ("pool_slots", "free"): math.inf,
        ("pool_used_slots", "free"): 1,
        ("runs_ended_last_hour", "failed", odd): 2,
        ("workflow_last_run_state", "failed", odd): 1,
        ("workflow_last_run_duration_seconds", odd): 3,
        ("workflow_last_success_timestamp_seconds", odd): now - 7200,
    }


def test_a_scrape_costs_the_same_however_long_the_history_is(store):
    spec = workflow(node("a", pool="db"))
    store.serve(spec)
    store.add(spec, tasks=[("a", "success")])
    store.add(spec, "running", tasks=[("a", "running")])
    with store.write() as connection:
        pools.put(connection, Pool("db", 1))
        run, task = (connection.execute(one.select()).mappings().first() for one in (tables.run, tables.task))

    def cost():
        with store.counting_work() as work:
            exposition(store)
        return work[0]

    short, serials = cost(), range(10, 5000)
    store.insert(tables.run, *(dict(run, serial=one, id=str(one), name=str(one)) for one in serials))
    store.insert(tables.task, *(dict(task, run=one) for one in serials))
    assert 0 < cost() < short + 10
