import pytest

from cauce.model.asset_records import RecordQuery
from cauce.model.partitions import DynamicPartitions, KeyRange, PartitionChange, StaticPartitions
from cauce.model.starters import AssetUpdate
from cauce.scheduler.assets import defining
from cauce.store.assets import records as asset_records
from cauce.store.execution import runs
from cauce.store.upkeep.cleaning import Sweep
from tests.support.assets import DAILY, asset, day
from tests.support.specs import node, workflow


def history(assets, /, **query):
    return assets.read(asset_records.search, RecordQuery(**query))


def counts(assets, key):
    return assets.summary(key).made, assets.summary(key).failed


def test_a_failure_leaves_the_last_good_materialization_until_the_next(assets):
    assets.define(asset("a"))
    assets.make("a", data_version="one")
    assets.make("a", state="failed")
    latest = assets.summary("a").latest
    assert (latest.made.data_version, latest.made.run, latest.failed.run) == ("one", "run-0001", "run-0002")
    assets.make("a")
    assert assets.summary("a").latest.failed is None


def test_what_a_failed_attempt_had_made_stands(assets):
    assets.define(asset("a"))
    assets.make("a", state="failed", reports=True)
    assert assets.summary("a").latest.made
    assert not assets.summary("a").latest.failed


def test_a_record_is_committed_with_its_task_or_not_at_all(assets, sim, monkeypatch):
    assets.define(asset("a"))
    run = assets.start("a")
    monkeypatch.setattr(sim.service, "_decide", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        assets.end("a")
    assert (history(assets), sim.states(run)[1]) == ([], {"a": "running"})
    sim.restart()
    assert (len(history(assets)), sim.states(run)[1]) == (1, {"a": "success"})


def test_each_partition_of_a_range_is_counted_once(assets):
    assets.define(asset("a", partitions=DAILY))
    assets.make("a", partition=KeyRange(day(1), day(3)))
    assets.make("a", partition=day(1))
    assets.make("a", partition=KeyRange(day(3), day(4)), state="failed")
    assert counts(assets, "a") == (2, 2)
    assets.make("a", partition=day(4))
    assert counts(assets, "a") == (3, 1)
    standing = assets.read(asset_records.standings, "a", [day(3)])[day(3)]
    assert (standing.made.run, standing.failed.run) == ("run-0001", "run-0003")


def test_counts_follow_the_definition(assets, sim):
    assets.define(asset("a", partitions=StaticPartitions(("x", "y"))))
    assets.make("a", partition=KeyRange("x", "y"))
    assets.define(asset("a", partitions=StaticPartitions(("y", "z"))))
    assert counts(assets, "a") == (1, 0)
    assets.define(asset("a", partitions=DynamicPartitions("files")))
    assert counts(assets, "a") == (0, 0)
    for change, made in ({"added": ("x", "y")}, 2), ({"deleted": ("x",)}, 1):
        with sim.editing() as connection:
            defining.change_partitions(connection, PartitionChange("files", **change), sim.now)
        assert counts(assets, "a") == (made, 0)


def test_the_history_can_be_narrowed_and_paged(assets):
    assets.define(asset("a", partitions=DAILY, checks=["filled"]), asset("b"))
    for number in (1, 2, 1):
        assets.make("a", partition=day(number), passed=number == 2)
    assets.make("b")
    every = history(assets, assets=("a",))
    assert [one.report.partition for one in every] == [day(1), day(2), day(1)]
    assert history(assets, assets=("a",), partitions=(day(1),), limit=1) == every[:1]
    assert history(assets, before=every[0].serial) == every[1:]
    assert history(assets, after=every[2].serial, oldest_first=True, limit=2) == every[1::-1]
    assert [one.passed for one in history(assets, kinds=("check",), check="filled")] == [False, True, False]
    assert history(assets, assets=("c",)) == []


def test_cleaning_keeps_the_last_of_each_kind_and_partition(assets, sim):
    assets.define(asset("a", partitions=DAILY))
    for number, state in (1, "success"), (2, "success"), (1, "success"), (1, "failed"):
        assets.make("a", partition=day(number), state=state)
    list(Sweep(sim.database, sim.now + 1).steps())
    assert assets.read(runs.recent, None, 10) == []
    assert [one.run for one in history(assets)] == ["run-0003", "run-0002"]
    assert counts(assets, "a") == (1, 1)


def test_an_outlet_is_a_materialization_that_shows_only_numbers(assets, sim):
    sim.add(workflow(node("load")))
    sim.trigger()
    update = AssetUpdate("s3://orders", {"rows": 3, "token": "secret"}, materializes=("orders",))
    sim.end("load", updated=(update,))
    (record,) = history(assets, assets=("orders",))
    assert {label: one.value for label, one in record.metadata.items()} == {"rows": 3}
