"""Schedules, sensors and assets making runs."""

import pytest
from msgspec.structs import replace

from cauce.model.messages import Evaluate
from cauce.model.problems import NotFound, Problem
from cauce.model.starters import AssetUpdate, Condition, Evaluation, OnAssets, RunRequest, Schedule, Sensor
from cauce.scheduler.service import pausing
from cauce.store.catalog import workflows
from tests.support.simulated import at
from tests.support.specs import node, workflow

HOUR, DAY = 3600, 86400
DAILY = Schedule("cron", ("@daily",), start=at("2024-03-01T00:00Z"), paused_at_first=False)


def flow(*starters, **fields):
    return workflow(node("a"), starters=starters, **fields)


def unpause(sim, **options):
    with sim.editing() as connection:
        pausing.unpause(connection, "flow", sim.now, **options)


def pause(sim, name="flow"):
    with sim.editing() as connection:
        pausing.pause(connection, name, sim.now)


@pytest.mark.parametrize(
    ("fields", "days"),
    [
        ({}, [4]),
        ({"catchup": True}, [1, 2, 3, 4]),
        ({"catchup": True, "end": at("2024-03-02T00:00Z")}, [1, 2]),
        ({"end": at("2024-03-02T00:00Z")}, []),
        ({"intervals": False}, [5]),
        ({"intervals": False, "look_back": 0}, []),
        ({"start": None}, [4]),
        ({"start": at("2024-03-05T11:59:59.123Z")}, []),
        ({"kind": "delta", "crons": (), "seconds": DAY, "catchup": True}, [1, 2, 3, 4]),
        ({"kind": "once"}, [1]),
    ],
)
def test_which_past_ticks_get_a_run(sim, fields, days):
    sim.add(flow(replace(DAILY, **fields)))
    assert [record.info.logical_date.day for record in sim.runs()] == days


def test_a_run_starts_at_its_tick_with_the_interval_that_has_just_ended(sim):
    sim.add(flow(DAILY))
    sim.finish()
    assert sim.why_workflow().until == at("2024-03-06T00:00Z").timestamp()
    sim.wait(DAY)
    info = sim.runs()[-1].info
    assert (info.interval_start, info.interval_end) == (at("2024-03-05T00:00Z"), at("2024-03-06T00:00Z"))
    assert (info.started_at, info.name) == (
        info.interval_end.timestamp(),
        "scheduled__2024-03-05T00:00:00+00:00",
    )


def test_pausing_stops_ticks_but_not_triggers_and_outlasts_a_reload(sim):
    sim.add(flow(replace(DAILY, paused_at_first=True)))
    assert (sim.runs(), sim.why_workflow().kind) == ([], "paused")
    assert sim.running(sim.trigger()) == ["a"]
    unpause(sim)
    sim.finish()
    pause(sim)
    with sim.editing() as connection:
        workflows.withdraw(connection, "flow")
    assert sim.why_workflow().kind == "absent"
    sim.add(flow(DAILY), b"edited")
    sim.wait(3 * DAY)
    unpause(sim)
    assert sim.dates() == ["03-05 12:00", "03-04 00:00", "03-07 00:00"]
    with pytest.raises(NotFound, match="Did you mean 'flow'"):
        pause(sim, "flwo")


@pytest.mark.parametrize(("catch_up", "runs"), [(True, 4), (False, 1)])
def test_a_guessed_catch_up_waits_for_an_answer_and_is_not_asked_again_after_downtime(sim, catch_up, runs):
    sim.add(flow(replace(DAILY, catchup=True, catchup_guessed=True)))
    unpause(sim)
    assert sim.runs() == []
    assert "4 runs" in sim.why_workflow().message
    unpause(sim, catch_up=catch_up)
    assert len(sim.runs()) == runs
    sim.now += 3 * DAY
    sim.restart()
    assert len(sim.runs()) == runs + 3


def test_years_of_minutes_are_estimated(sim):
    sim.add(
        flow(
            replace(
                DAILY, crons=("* * * * *",), start=at("2023-03-06T12:00Z"), catchup=True, catchup_guessed=True
            )
        )
    )
    assert "about 525,600 runs" in sim.why_workflow().message


def test_at_max_active_runs_one_run_queues_and_a_pause_holds_it(sim):
    sim.add(flow(replace(DAILY, catchup=True), max_active_runs=1))
    first, second = sim.runs()
    assert (first.state, second.state) == ("running", "queued")
    assert sim.holders(second.info.id) == {"a": "max_active_runs"}
    assert sim.why_workflow().kind == "max_active_runs"
    pause(sim)
    sim.finish()
    assert sim.holders(second.info.id) == {"a": "paused"}
    unpause(sim)
    sim.finish()
    assert [record.state for record in sim.runs()] == ["success"] * 4


def test_continuous_runs_follow_each_other(sim):
    sim.add(flow(replace(DAILY, kind="continuous")))
    sim.wait(HOUR)
    assert (len(sim.runs()), sim.why_workflow().kind) == (1, "continuous")
    sim.end("a")
    first, second = sim.runs()
    assert (second.info.interval_start, second.info.started_at) == (first.info.interval_end, sim.now)


def test_a_sensor_keeps_its_cursor_and_makes_one_run_for_each_key(sim):
    sim.add(workflow(node("b"), id="other"))
    sim.add(flow(Sensor(interval=30, name="files", paused_at_first=False)))
    sim.answer(
        Evaluation(
            (RunRequest("x", tags={"file": "x"}), RunRequest("x"), RunRequest("y", workflow="other")), "1"
        )
    )
    assert sim.running() == ["a", "b"]
    sim.wait(29)
    assert not sim.calls(Evaluate)
    sim.restart()
    sim.wait(1)
    occasion = sim.answer(Evaluation((RunRequest("x"),), "2"))
    assert (occasion.cursor, occasion.last_key) == ("1", "y")
    assert [record.info.tags for record in sim.runs()] == [{"file": "x"}]
    assert "used before" in sim.why_workflow().message


def test_a_sensor_that_fails_keeps_its_cursor_and_says_why(sim):
    sim.add(flow(Sensor(interval=30, name="files", paused_at_first=False)))
    sim.answer(problems=[Problem("OSError: no bucket")])
    assert "no bucket" in sim.why_workflow().message
    sim.wait(30)
    sim.answer(Evaluation((RunRequest("x"), RunRequest("y", workflow="missing")), "1"))
    assert ("no workflow 'missing'" in sim.why_workflow().message, sim.runs()) == (True, [])
    sim.wait(30)
    assert sim.answer(Evaluation((RunRequest("x"),), "1")).cursor is None
    assert (len(sim.runs()), sim.why_workflow().kind) == (1, "sensor")


def test_assets_start_a_run_when_their_condition_holds(sim):
    condition = Condition("any", (Condition("all", ("x", "y")), "z"))
    sim.add(flow(OnAssets(condition, paused_at_first=False)))
    sim.add(workflow(node("p"), id="producer"))

    def update(name, state="success"):
        sim.trigger("producer")
        sim.end("p", state, updated=(AssetUpdate(name),))

    update("x")
    update("y", "failed")
    assert (sim.runs(), sim.why_workflow().message) == ([], "It waits for an update to y or z.")
    update("y")
    update("z")
    pause(sim)
    update("z")
    unpause(sim)
    assert [[event.update.name for event in run.info.asset_events] for run in sim.runs()] == [
        ["x", "y"],
        ["z"],
    ]
