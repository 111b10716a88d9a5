import time
from itertools import islice

import pytest

from cauce.model.runs import TaskRecord
from cauce.model.settings import Settings
from cauce.model.starters import AssetUpdate, Condition, OnAssets
from cauce.server.process.retention import Retention
from cauce.store import tables
from cauce.store.assets import updates
from cauce.store.coordination.owners import Owner
from cauce.store.upkeep import cleaning
from cauce.store.upkeep.cleaning import Sweep
from tests.support.command import until
from tests.support.history import History, running
from tests.support.specs import node, run_info, workflow

PARTS = (tables.task, tables.attempt, tables.value, tables.event, tables.deadline)


@pytest.fixture
def store(each_store):
    with History() as store:
        yield store


def sweep(store, before=1000):
    done = Sweep(store, before)
    expected = done.preview()
    list(done.steps())
    assert (done.runs, done.asset_events) == expected


def add_whole(store, size, **fields):
    serial, id = store.add(tasks=[("a", "success")] * size, **fields)
    each = [{"run": serial, "node": "a", "idx": index} for index in range(size)]
    store.insert(tables.attempt, *(row | {"number": 1, "state": "success", "started_at": 0} for row in each))
    store.insert(tables.value, *(row | {"name": "x", "part": "", "format": "", "type": ""} for row in each))
    store.insert(tables.event, *(row | {"position": row["idx"], "at": 0, "body": b""} for row in each))
    store.insert(tables.deadline, {"run": serial, "due_at": 0, "body": b""})
    for path in (f"{folder}/{id}/{name}" for folder in ("logs", "values") for name in "abc"):
        store.files.write(path, 0, b".")
    return serial, id


def test_what_is_still_needed_stays(store):
    gone = [store.add("plain", state)[0] for state in ("success", "failed", "cancelled")]
    kept = [store.add("plain", at=2000), store.add("plain", "running"), store.add("plain", "queued")]
    kept.append(owing := store.add("owing"))
    store.insert(tables.call, {"run": owing[0], "body": b""})

    gone.append(store.add("daily", day=1, trigger="scheduled")[0])
    kept.append(store.add("daily", day=2, trigger="scheduled"))
    gone.append(store.add("daily", day=3)[0])
    gone.append(store.add("daily", day=0, trigger="scheduled")[0])

    kept.append(store.add("busy", day=1, trigger="scheduled"))
    kept.append(store.add("busy", day=2))
    kept.append(store.add("busy", "running", day=3, trigger="scheduled"))

    plan = {"workflow": "filled", "state": "", "plan": b"", "made": 1, "created_at": 0}
    store.insert(tables.backfill, plan | {"ended_at": None}, plan | {"ended_at": 5})
    kept.append(store.add("filled"))
    gone.append(store.add("filled")[0])
    with store.write() as connection:
        for backfill, serial in enumerate((kept[-1][0], gone[-1]), 1):
            connection.execute(
                tables.run.update().where(tables.run.c.serial == serial), {"backfill": backfill}
            )

    store.serve(workflow(node("a"), id="served"))
    gone += [store.add("served")[0], store.add("forgotten", owner="dead")[0]]
    with Owner(store.home) as owner:
        kept.append(store.add("plain", owner=owner.id))
        sweep(store)
    assert store.column(tables.run.c.serial) == [serial for serial, _ in kept]
    assert store.count(tables.run) + len(gone) == kept[-1][0]
    assert store.column(tables.backfill.c.serial) == [1]
    assert store.column(tables.version.c.workflow) == ["busy", "daily", "filled", "owing", "plain", "served"]


def test_a_run_that_is_reopened_during_a_sweep_stays_whole(store, monkeypatch):
    monkeypatch.setattr(cleaning, "_RUNS", 1)
    add_whole(store, 2)
    serial, _ = add_whole(store, 2)
    steps = Sweep(store, 1000).steps()
    next(steps)
    with store.write() as connection:
        connection.execute(tables.run.update(), {"state": "queued", "ended_at": None})
    list(steps)
    assert store.column(tables.task.c.run) == [serial, serial]


def test_wherever_a_sweep_is_cut_off_no_half_run_shows_and_the_next_finishes_it(store, monkeypatch):
    monkeypatch.setattr(cleaning, "ROWS", 3)
    kept, kept_id = add_whole(store, 1, at=2000)
    for cut in range(1, 11):
        add_whole(store, 5)
        assert len(list(islice(Sweep(store, 1000).steps(), cut))) == cut
        assert store.column(tables.run.c.serial) == [kept]
        sweep(store, before=0)
        assert [store.column(table.c.run) for table in PARTS] == [[kept]] * len(PARTS)
        for folder in ("logs", "values"):
            assert [path.split("/")[1] for path in store.files.paths(folder)] == [kept_id] * 3
        assert {path.name for path in store.home.path.glob("[lv]*/*")} <= {kept_id}
        assert not store.count(tables.remains)


only_sqlite = pytest.mark.parametrize("each_store", ["sqlite"], indirect=True)


@only_sqlite
def test_no_step_grows_with_the_size_of_a_run(store):
    def largest_step(size):
        add_whole(store, size)
        largest = 0
        with store.counting_work() as work:
            for _ in Sweep(store, 1000).steps():
                largest, work[0] = max(largest, work[0]), 0
        assert not any(map(store.count, PARTS))
        return largest

    assert 0 < largest_step(20_000) < 1.5 * largest_step(2_000)


def test_asset_events_stay_until_every_starter_has_dealt_with_them(store):
    for id, names, paused in (("one", ("a", Condition("any", ("b",))), False), ("off", ("c",), True)):
        starter = OnAssets(Condition("all", names), paused_at_first=paused)
        store.serve(workflow(node("a"), id=id, starters=(starter,)))
    for name, at in (("a", 1), ("a", 1), ("b", 1), ("c", 1), ("unwatched", 1), ("unwatched", 2000)):
        with store.write() as connection:
            updates.record(connection, AssetUpdate(name), run_info(), TaskRecord("a"), at)
    with store.write() as connection:
        connection.execute(tables.starter.update(), {"last_event": 1})
    sweep(store)
    assert store.column(tables.asset_event.c.serial) == [2, 3, 6]


@only_sqlite
def test_retention_deletes_only_when_it_is_set(store):
    store.add(at=time.time() - 3 * 86400)
    recent, _ = store.add(at=time.time() - 86400)
    with store.counting_work() as work, running(Retention(store, Settings())):
        pass
    assert (work, store.count(tables.run)) == ([0], 2)
    with running(Retention(store, Settings(retention_days=2))):
        until(lambda: store.column(tables.run.c.serial) == [recent])
