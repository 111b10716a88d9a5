"""Cancelling, clearing, marking and backfilling."""

import pytest

from cauce.model.problems import Conflict, NotFound, Refusal
from cauce.model.runs import Deferral
from cauce.model.spec import Fixed, ItemsOf, Source
from cauce.model.starters import Schedule
from cauce.model.states import Rule, State
from cauce.scheduler import edits
from cauce.scheduler.edits import Selection
from cauce.scheduler.service import backfills, pausing
from cauce.store.execution import backfills as stored_backfills
from tests.support.simulated import at
from tests.support.specs import node, workflow

CHAIN = (node("a"), node("b", "a"), node("c", "b"))
DAILY = (Schedule("cron", ("@daily",), start=at("2024-01-01T00:00Z")),)


def labels(tasks):
    return sorted(task.label for task in tasks)


def test_cancel_stops_tasks_once_runs_teardowns_and_ends_a_queued_run(sim):
    teardown = node("down", "a", role="teardown", rule=Rule.ALL_DONE)
    sim.add(workflow(node("a"), node("deferred"), teardown, max_active_runs=1))
    run, queued = sim.trigger(), sim.trigger()
    sim.end("deferred", "waiting", deferral=Deferral(b"", b""))
    sim.edit(edits.cancel, queued)
    sim.edit(edits.cancel, run)
    assert ([stop.node for stop in sim.worker.stops], sim.worker.watches) == (["a"], {})
    sim.end("a", "cancelled")
    sim.end("down")
    assert sim.states(run) == ("cancelled", {"a": "cancelled", "deferred": "cancelled", "down": "success"})
    assert sim.states(queued) == ("cancelled", dict.fromkeys(["a", "deferred", "down"], "cancelled"))
    with pytest.raises(Conflict, match="already ended"):
        sim.edit(edits.cancel, run)


def test_a_cleared_task_runs_again_only_once_its_old_attempt_has_gone(sim):
    sim.add(workflow(*CHAIN))
    run = sim.trigger()
    sim.end("a")
    assert labels(sim.edit(edits.clear, run, Selection(["a"], downstream=True), dry_run=True)) == ["a", "b"]
    assert not sim.worker.stops
    sim.edit(edits.clear, run, Selection(["a"], downstream=True))
    sim.restart()
    sim.end("a")
    assert [(one.id.node, one.id.number) for one in sim.worker.attempts] == [("b", 1)]
    sim.end("b", "success")
    assert [(one.id.node, one.id.number) for one in sim.worker.attempts] == [("b", 2)]
    sim.finish()
    assert sim.states(run)[0] == "success"


def test_a_retry_uses_the_newest_code_and_old_runs_keep_their_graph(sim):
    sim.add(workflow(*CHAIN), b"old")
    untouched = sim.trigger()
    sim.finish()
    run = sim.trigger()
    sim.end("a")
    sim.end("b", "failed")
    sim.add(workflow(*CHAIN[:2], node("d", "b")), b"new")
    assert labels(sim.edit(edits.retry, run)) == ["b", "c", "d"]
    assert (sim.running(), sim.worker.templates[run].sources) == (["b"], {"flow.py": b"new"})
    sim.finish()
    assert sim.states(run) == ("success", {"a": "success", "b": "success", "c": "removed", "d": "success"})
    assert set(sim.states(untouched)[1]) == {"a", "b", "c"}


def test_marking_a_failure_as_a_success_lets_the_run_go_on(sim):
    sim.add(workflow(*CHAIN))
    run = sim.trigger()
    sim.end("a", "failed")
    assert labels(sim.edit(edits.mark, run, Selection(["a"]), State.SUCCESS)) == ["a", "b", "c"]
    sim.edit(edits.mark, run, Selection(["b"]), State.SKIPPED)
    sim.end("b", "cancelled")
    assert sim.states(run) == ("success", {"a": "success", "b": "skipped", "c": "skipped"})
    with pytest.raises(NotFound, match="no task 'z'"):
        sim.edit(edits.mark, run, Selection(["z"]), State.SUCCESS)


def test_one_copy_is_cleared_with_only_its_own_followers(sim):
    sim.add(workflow(node("a", scope="s"), node("b", "a", scope="s"), node("c", "b"), scopes={"s": Fixed(2)}))
    run = sim.trigger()
    sim.finish()
    assert labels(sim.edit(edits.clear, run, Selection(["a[1]"], downstream=True))) == ["a[1]", "b[1]", "c"]


def test_running_copies_are_not_dropped(sim):
    sim.add(workflow(node("a"), node("b", "a", scope="s"), scopes={"s": ItemsOf(Source("a", "out"))}))
    run = sim.trigger()
    sim.end("a", produced={"out": 2})
    with pytest.raises(Conflict, match="is running"):
        sim.edit(edits.clear, run, Selection(["a"], downstream=True))
    sim.finish()
    assert sim.states(run)[0] == "success"


def request(first=1, last=4, **options):
    return backfills.Request("flow", at(f"2024-03-0{first}T00:00Z"), at(f"2024-03-0{last}T00:00Z"), **options)


def backfill(sim, *arguments, **options):
    with sim.editing() as connection:
        return backfills.create(connection, sim.database.sealer, request(*arguments, **options), sim.now).id


def switch(sim, id, state):
    with sim.editing() as connection:
        backfills.switch(connection, id, state, sim.now)


def test_a_backfill_slides_pauses_and_is_cancelled(sim):
    sim.add(workflow(node("a"), starters=DAILY))
    id = backfill(sim, 1, 9, max_active_runs=2, backwards=True)
    assert sim.dates() == ["03-04 00:00", "03-03 00:00"]
    sim.end("a", run=sim.runs()[1].info.id)
    assert [record.state for record in sim.runs()] == ["running", "success", "running"]
    switch(sim, id, "paused")
    sim.finish()
    sim.restart()
    assert len(sim.runs()) == 3
    switch(sim, id, "running")
    sim.finish()
    with sim.database.read() as connection:
        assert (stored_backfills.find(connection, id).state, len(sim.runs())) == ("ended", 4)
    switch(sim, backfill(sim, rerun="completed", max_active_runs=1), "cancelled")
    assert sim.running() == ["a"]
    sim.end("a")
    assert sim.running() == []


def test_a_backfill_reruns_only_what_it_is_asked_to_and_the_schedule_does_not_repeat_it(sim):
    sim.add(workflow(node("a"), starters=DAILY))
    backfill(sim, 3, 4)
    sim.end("a", "failed")
    sim.end("a")
    with sim.editing() as connection:
        pausing.unpause(connection, "flow", sim.now)
        previews = [
            backfills.preview(connection, request(2, rerun=rerun), sim.now) for rerun in ("none", "failed")
        ]
    assert [[action for _, action in one] for one in previews] == [
        ["new", "keep", "keep"],
        ["new", "rerun", "keep"],
    ]
    assert sim.dates() == ["03-03 00:00", "03-04 00:00"]
    backfill(sim, 2, rerun="failed")
    sim.finish()
    assert [record.state for record in sim.runs()] == ["success"] * 3


def test_a_backfill_of_some_tasks_leaves_the_rest_for_a_later_one(sim):
    sim.add(workflow(*CHAIN, starters=DAILY))
    backfill(sim, 1, 1, tasks=["b"])
    assert sim.running() == ["b"]
    sim.finish()
    run = sim.runs()[0].info.id
    assert sim.states(run) == ("success", {"a": "removed", "b": "success", "c": "removed"})
    backfill(sim, 1, 1)
    sim.finish()
    assert sim.states(run) == ("success", dict.fromkeys("abc", "success"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"first": 4, "last": 1}, "after its end"),
        ({"first": 8, "last": 9}, "no whole interval"),
        ({"tasks": ["z"]}, "no task"),
    ],
)
def test_a_backfill_that_cannot_be_done_is_refused(sim, options, cause):
    sim.add(workflow(*CHAIN, starters=DAILY))
    with pytest.raises(Refusal, match=cause):
        backfill(sim, **options)
