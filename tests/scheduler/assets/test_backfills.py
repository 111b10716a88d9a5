import pytest

from cauce.engine.assets.staleness import stale
from cauce.model.assets import Dependency
from cauce.model.partitions import MultiPartitions, Overlap, StaticPartitions, TimePartitions
from cauce.model.problems import Refusal
from cauce.scheduler import edits
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.scheduler.service import backfills
from cauce.store.execution import backfills as stored
from tests.support.assets import DAILY, asset, day
from tests.support.simulated import at

TWO_DAYS = TimePartitions("0 0 */2 * *", at("2024-03-01T00:00Z"), "%Y-%m-%d")
YESTERDAY = Overlap(-1, -1)
ALL = {"partitions": ["..."]}


def on(key, *days):
    return [f"{key}@{day(one)}" for one in days]


def state(assets, backfill):
    return assets.read(stored.find, backfill.id).state


def outdated(assets, key, keys=(None,)):
    found = assets.read(lambda connection: stale(StoredLedger(connection, assets.sim.now), key, keys))
    return {key: [cause.upstream for cause in causes] for key, causes in found.items()}


def test_assets_with_the_same_partitions_share_a_run_for_each(assets, sim):
    assets.define(asset("a", partitions=DAILY), asset("b", "a", partitions=DAILY))
    backfill = assets.materialize("a", "b", most=3, **ALL)
    assert assets.running() == on("a", 1, 2, 3)
    assert sorted(assets.finish()) == on("a", 1, 2, 3, 4) + on("b", 1, 2, 3, 4)
    assert (sim.dates(), state(assets, backfill)) == ([f"03-0{n} 00:00" for n in range(1, 5)], "ended")


def test_a_run_waits_only_for_the_partitions_that_it_is_made_from(assets):
    assets.define(
        asset("a", partitions=DAILY), asset("total", "pairs"), asset("pairs", "a", partitions=TWO_DAYS)
    )
    assets.materialize("total", upstream=True)
    assets.end(*on("a", 3))
    assets.end(*on("a", 1))
    assert assets.running() == on("a", 2, 4)
    assets.end(*on("a", 4))
    assert assets.running() == on("a", 2) + on("pairs", 3)
    assert assets.finish()[-2:] == [*on("pairs", 3), "total"]


def test_keys_that_an_asset_lacks_reach_it_through_its_mapping(assets):
    assets.define(asset("a", partitions=DAILY), asset("pairs", "a", partitions=TWO_DAYS))
    assets.materialize("a", "pairs", partitions=[day(4)])
    assert assets.finish() == on("a", 4) + on("pairs", 3)


def test_an_asset_that_follows_its_own_past_goes_in_order_and_stops_at_a_failure(assets, sim):
    assets.define(asset("a", Dependency("a", YESTERDAY), partitions=DAILY))
    backfill = assets.materialize("a", **ALL)
    assert assets.running() == on("a", 1)
    assets.end(*on("a", 1))
    assets.end(*on("a", 2), state="failed")
    assert (len(sim.runs()), state(assets, backfill)) == (2, "ended")
    assets.materialize("a", only=["missing", "failed"])
    assert assets.finish() == on("a", 2, 3, 4)


def test_a_range_is_as_long_as_the_policy_allows_and_has_no_gaps(assets):
    assets.define(
        asset("a", partitions=DAILY, partitions_per_run=3),
        asset("b", partitions=DAILY, partitions_per_run=None),
    )
    assets.make("b", partition=day(2))
    assets.materialize("a", "b", only=["missing"])
    assert assets.running() == [f"a@{day(1)}...{day(3)}", *on("a", 4), *on("b", 1), f"b@{day(3)}...{day(4)}"]


def test_a_range_of_two_dimensions_covers_nothing_unwanted(assets):
    both = MultiPartitions((("day", DAILY), ("shop", StaticPartitions(("x", "y")))))
    assets.define(asset("a", partitions=both, partitions_per_run=None))
    assets.make("a", partition=f"{day(1)}|x")
    assets.materialize("a", partitions=[f"...{day(2)}|y"], only=["missing"])
    assert assets.finish() == [f"a@{day(1)}|y", f"a@{day(2)}|x...{day(2)}|y"]
    assets.materialize("a", **ALL)
    assert assets.finish() == [f"a@{day(1)}|x...{day(4)}|y"]


def test_only_what_follows_a_failure_is_left_out(assets):
    days = [asset(key, partitions=DAILY) for key in ("a", "b")]
    assets.define(*days, asset("of_a", "a"), asset("of_b", "b"), asset("last", "of_a"))
    assets.materialize("a", "b", "of_a", "of_b", "last", partitions=[day(1)])
    assets.end(*on("a", 1), state="failed")
    assert assets.finish() == [*on("b", 1), "of_b"]


def test_a_blocking_check_holds_back_later_runs(assets):
    assets.define(asset("a", partitions=DAILY, checks=["blocking"]), asset("total", "a"))
    backfill = assets.materialize("a", "total", partitions=[day(1)])
    assets.end(*on("a", 1))
    assets.end(*on("a_blocking", 1), state="failed", reports=True, passed=False)
    assert (assets.finish(), state(assets, backfill)) == ([], "ended")


def test_a_backfill_goes_through_several_files_and_a_restart(assets, sim):
    assets.define(asset("a", partitions=DAILY))
    assets.define(asset("a", role="external"), asset("b", "a", partitions=DAILY), id="other")
    backfill = assets.materialize("a", "b", partitions=[f"{day(3)}..."], most=1)
    assets.end(*on("a", 3))
    sim.restart()
    assert assets.finish() == on("a", 4) + on("b", 3, 4)
    assert (len(sim.runs("other")), state(assets, backfill)) == (2, "ended")


def test_pausing_and_cancelling_make_no_more_runs(assets, sim):
    assets.define(asset("a", partitions=DAILY))
    backfill = assets.materialize("a", most=1, **ALL)
    for switched, ran in ("paused", on("a", 1)), ("running", []), ("cancelled", on("a", 2)):
        with sim.editing() as connection:
            backfills.switch(connection, backfill.id, switched, sim.now)
        assert switched == "running" or assets.finish() == ran


def test_asking_again_for_what_is_missing_doubles_nothing(assets, sim):
    assets.define(asset("a", partitions=DAILY))
    first = assets.materialize("a", most=1, only=["missing"])
    assert assets.materialize("a", only=["missing"]) is None
    with sim.editing() as connection:
        backfills.switch(connection, first.id, "paused", sim.now)
    assets.materialize("a", only=["missing"])
    assert assets.finish() == on("a", 1, 2, 3, 4)


def test_what_is_under_way_is_made_again_if_something_missing_must_wait_for_it(assets):
    assets.define(asset("a", partitions=DAILY), asset("b", "a", partitions=DAILY))
    assets.start("a", partition=day(1))
    assets.materialize("a", "b", partitions=[day(1)], only=["missing"])
    assert assets.running() == on("a", 1, 1)


def test_a_run_that_is_cancelled_in_the_queue_ends_its_backfill(assets, sim):
    assets.define(asset("a", partitions=DAILY), max_active_runs=1)
    backfill = assets.materialize("a", partitions=[day(1), day(3)])
    sim.edit(edits.cancel, sim.runs()[1].info.id)
    assert (assets.finish(), state(assets, backfill)) == (on("a", 1), "ended")


def test_assets_of_one_unit_are_made_together(assets):
    assets.define(asset("a", unit="both"), asset("b", unit="both"))
    assets.materialize("b")
    assert assets.running() == ["a", "b"]


@pytest.mark.parametrize(
    ("keys", "wish", "message"),
    [
        (["a"], {}, "'a' is partitioned. Give a key"),
        (["a"], {"partitions": [day(5)]}, "'2024-03-05' is not a partition of 'a'. The keys go from"),
        (["a"], {"partitions": [f"{day(3)}...{day(1)}"]}, "comes after"),
        (["plain"], ALL, "None of these assets is partitioned"),
        (["plane"], {}, "Did you mean 'plain'"),
        (["outside"], {}, "external"),
        (["x", "y"], {}, "depend on each other: x -> y -> x"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(assets, sim, keys, wish, message):
    assets.define(
        asset("a", partitions=DAILY), asset("plain"), asset("outside", role="external"), asset("x", "y")
    )
    assets.define(asset("y", "x"), id="other")
    with pytest.raises(Refusal, match=message):
        assets.materialize(*keys, **wish)
    assert sim.runs() == []


def test_stale_is_what_has_newer_inputs_or_code_and_making_it_takes_what_follows(assets):
    chain = asset("a"), asset("b", "a", code_version="1"), asset("c", "b"), asset("apart")
    assets.define(*chain)
    assets.make("a", "b", "c", "apart")
    assert assets.materialize("a", "b", "c", "apart", only=["stale"]) is None
    assets.make("a")
    assert (outdated(assets, "b"), outdated(assets, "c")) == ({None: ["a"]}, {})
    assets.materialize("a", "b", "c", "apart", only=["stale"])
    assert assets.finish() == ["b", "c"]
    assets.define(chain[0], asset("b", "a", code_version="2"), *chain[2:])
    assert outdated(assets, "b") == {None: [None]}


def test_the_same_data_makes_nothing_stale(assets):
    assets.define(asset("a"), asset("b", "a", code_version="1"), asset("c", "b"))
    assets.make("a", data_version="same")
    assets.make("b", "c")
    assets.make("a", data_version="same")
    assets.make("b")
    assert (outdated(assets, "b"), outdated(assets, "c")) == ({}, {})
    assets.make("a", data_version="other")
    assets.make("b")
    assert outdated(assets, "c") == {None: ["b"]}


def test_an_input_that_changed_while_it_was_being_made_leaves_it_stale(assets):
    assets.define(asset("a"), asset("b", "a"))
    assets.start("b")
    assets.make("a")
    assets.end("b")
    assert outdated(assets, "b") == {None: ["a"]}


def test_partitions_are_stale_through_their_mapping(assets):
    assets.define(asset("a", partitions=DAILY), asset("b", Dependency("a", YESTERDAY), partitions=DAILY))
    assets.materialize("a", "b", **ALL)
    assets.finish()
    assets.make("a", partition=day(2))
    assert outdated(assets, "b", list(map(day, range(1, 5)))) == {day(3): ["a"]}
