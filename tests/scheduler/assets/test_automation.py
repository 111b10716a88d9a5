import json
from itertools import groupby

import pytest
from msgspec.structs import replace

from cauce.authoring.ops.assets.automation import AutomationCondition as When
from cauce.engine.assets.automation import Automations, Evaluator
from cauce.model.asset_records import AssetRecord
from cauce.model.assets import Dependency, Freshness
from cauce.model.events import AssetReport
from cauce.model.partitions import DynamicPartitions, Overlap, PartitionChange, StaticPartitions
from cauce.scheduler import edits
from cauce.scheduler.assets import defining, recording
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.scheduler.service import pausing
from cauce.store.assets import records as asset_records
from cauce.store.database import Database
from cauce.store.execution import backfills
from cauce.store.owed import alerts
from tests.support.assets import DAILY, Assets, asset, day
from tests.support.simulated import at
from tests.support.specs import DATA, workflow

HOUR = 3600


def when(condition):
    return {"automation": condition.compile(set(), set)}


EAGER = when(When.eager())


def switch_on(assets, *defined, id="flow", **fields):
    assets.define(*defined, id=id, **fields)
    with assets.sim.editing() as connection:
        pausing.unpause(connection, id, assets.sim.now)


def test_conditions_request_what_dagster_does():
    namespace = {}
    exec((DATA / "automation/definitions.py").read_text(), namespace)
    specs = [replace(one, workflow="flow") for one in namespace["defs"].catalog.graph.assets.values()]
    steps = map(json.loads, (DATA / "automation/answers.jsonl").read_text().splitlines())
    for seed, history in groupby(steps, lambda step: step["seed"]):
        now, memories = at("2024-03-05T12:10Z").timestamp(), {}
        with Database(None) as database, database.write() as connection:
            defining.define(connection, {"flow": (workflow(), specs)}, now)
            automations = Automations(StoredLedger(connection, now), "flow")
            for step in history:
                for moment, made in enumerate(step["made"], int(now) + 1):
                    record = AssetRecord("materialization", AssetReport(*made), moment, "", "", "", moment)
                    recording.keep(connection, [record], moment)
                now = at(step["at"]).timestamp()
                scene, serial = StoredLedger(connection, now), asset_records.last_serial(connection)
                verdict = automations.decide(scene, automations.subjects, memories.get, serial)
                memories = {product: memory for product, (memory, _) in verdict.memories.items()}
                requested = {(one.asset, key) for one, keys in verdict.requested.items() for key in keys}
                assert requested == set(map(tuple, step["requested"])), (seed, step["at"])


def test_nothing_starts_at_first_or_for_what_happened_while_paused(assets, sim):
    defined = asset("a"), asset("b", "a", **EAGER), asset("days", partitions=DAILY, **when(When.on_missing()))
    assets.define(*defined)
    assets.make("a")
    switch_on(assets, *defined)
    sim.wait(HOUR)
    assert len(sim.runs()) == 1
    sim.wait(11 * HOUR)
    assert assets.finish() == [f"days@{day(5)}"]


def test_an_update_starts_a_chain_in_one_run_and_only_once(assets, sim):
    switch_on(assets, asset("a"), asset("b", "a", **EAGER), asset("c", "b", **EAGER))
    assets.make("a")
    sim.restart()
    assert assets.finish() == ["b", "c"]
    sim.wait(HOUR)
    assert [one.info.trigger for one in sim.runs()] == ["manual", "asset"]
    assets.make("a", "b", "c")
    assert assets.finish() == []


def test_updates_during_a_run_make_one_more(assets):
    switch_on(assets, asset("a"), asset("b", "a", **EAGER))
    for _ in range(3):
        assets.make("a")
    assets.end("b", state="failed")
    assert assets.finish() == ["b"]


def test_an_update_during_a_run_that_succeeds_is_not_lost(assets):
    switch_on(assets, asset("a"), asset("b", "a", **EAGER))
    assets.make("a")
    assets.make("a")
    assert assets.finish() == ["b", "b"]


def test_it_waits_for_upstream_work_even_if_that_is_then_cancelled(assets, sim):
    switch_on(assets, asset("a"), asset("b"), asset("c", "a", "b", **EAGER))
    assets.make("b")
    run = assets.start("b")
    assets.make("a")
    assert assets.running() == ["b"]
    sim.edit(edits.cancel, run)
    assets.end("b", state="cancelled")
    assert assets.finish() == ["c"]


def test_on_cron_waits_for_the_tick_and_then_for_its_inputs(assets, sim):
    switch_on(assets, asset("a"))
    switch_on(assets, asset("b", "a", **when(When.on_cron("0 13 * * *"))), id="other")
    assets.make("a")
    sim.wait(2 * HOUR)
    assert assets.running() == []
    assets.make("a")
    assert assets.finish() == ["b"]
    assets.make("a")
    assert assets.finish() == []


def test_on_missing_waits_for_the_new_partition_upstream_and_fires_once(assets, sim):
    switch_on(
        assets, asset("a", partitions=DAILY), asset("b", "a", partitions=DAILY, **when(When.on_missing()))
    )
    sim.wait(13 * HOUR)
    assets.make("a", partition=day(4))
    assert assets.running() == []
    assets.make("a", partition=day(5))
    assert assets.finish() == [f"b@{day(5)}"]
    assets.make("a", partition=day(5))
    sim.wait(HOUR)
    assert assets.finish() == []


def test_an_eager_asset_that_follows_its_own_past_goes_on_each_day_once_that_is_made(assets, sim):
    switch_on(assets, asset("a", Dependency("a", Overlap(-1, -1)), partitions=DAILY, **EAGER))
    sim.wait(13 * HOUR)
    assert assets.running() == []
    assets.make("a", partition=day(4))
    assert assets.finish() == [f"a@{day(5)}"]
    sim.wait(24 * HOUR)
    assert assets.finish() == [f"a@{day(6)}"]
    sim.wait(HOUR)
    assert assets.finish() == []


def test_a_new_dynamic_partition_is_made(assets, sim):
    switch_on(assets, asset("a", partitions=DynamicPartitions("files"), **when(When.on_missing())))
    with sim.editing() as connection:
        defining.change_partitions(connection, PartitionChange("files", ("x", "y")), sim.now)
    assert assets.finish() == ["a@x", "a@y"]


def test_a_check_has_a_condition_of_its_own(assets, sim):
    checked = asset("a", checks=["filled"])
    hourly = replace(checked.checks[0], **when(When.cron_tick_passed("0 * * * *")))
    switch_on(assets, replace(checked, checks=(hourly,)))
    sim.wait(HOUR)
    assert assets.finish() == ["a_filled"]


def test_a_condition_that_stays_true_does_not_spin(assets, sim):
    switch_on(assets, asset("a", **when(When.missing())))
    sim.wait(100)
    assets.end("a", state="failed")
    assets.end("a", state="failed")
    assert assets.running() == []
    sim.wait(30)
    assert assets.finish() == ["a"]
    sim.wait(HOUR)
    assert len(sim.runs()) == 3


def test_many_runs_at_a_first_evaluation_wait_for_a_confirmation(assets, sim):
    many = StaticPartitions(tuple(map(str, range(101))))
    switch_on(assets, asset("a", partitions=many, **when(When.missing())))
    sim.wait(HOUR)
    assert (sim.runs(), [one.state for one in assets.read(backfills.listed)]) == ([], ["paused"])


def test_only_what_looks_at_a_change_is_evaluated(assets, sim, monkeypatch):
    pairs = ((asset(f"a{n}"), asset(f"b{n}", f"a{n}", **EAGER)) for n in range(20))
    switch_on(assets, *(one for pair in pairs for one in pair))
    evaluated, evaluate = set(), Evaluator.evaluate
    monkeypatch.setattr(
        Evaluator, "evaluate", lambda self, tree: evaluated.add(self._root.asset) or evaluate(self, tree)
    )
    assets.make("a7")
    assets.finish()
    sim.wait(HOUR)
    assert (evaluated, sim.service.due_at()) == ({"b7"}, None)


def test_a_cycle_through_two_files_is_an_error_and_not_an_endless_chain(assets, sim):
    switch_on(assets, asset("a", "b", **EAGER))
    switch_on(assets, asset("b", "a", **EAGER), id="other")
    assets.make("a")
    assert assets.running() == []
    assert "depend on each other" in sim.why_workflow("other").message


@pytest.mark.parametrize(
    ("policy", "late_after"), [(Freshness(2 * HOUR), 2), (Freshness(HOUR, cron="0 */4 * * *"), 4)]
)
def test_a_missed_freshness_deadline_is_told_once(simulate, policy, late_after):
    assets = Assets(sim := simulate(alert_webhook="http://127.0.0.1/unused"))
    assets.define(asset("a", freshness=policy), asset("never", freshness=policy))
    for told in (0, 1):
        assets.make("a")
        sim.wait(late_after * HOUR - 60)
        assert assets.read(alerts.count, "webhook") == told
        sim.wait(120)
        assert assets.read(alerts.count, "webhook") == told + 1
        sim.restart()
        sim.wait((24 - late_after) * HOUR - 60)
    assert "The asset a had not been updated" in assets.read(alerts.first, "webhook").alert.summary
