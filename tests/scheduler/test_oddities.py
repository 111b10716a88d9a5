"""One odd workflow, request or edit harms no other, and leaves nothing stuck."""

import time
from uuid import uuid4

import pytest
from msgspec.structs import replace

from cauce.model.messages import Answer, Ask, Code, GetRuns, GetValues, StartRun
from cauce.model.problems import Refusal
from cauce.model.runs import Deferral, NewRun, RunQuery
from cauce.model.spec import Combined, Deadline, InputSpec, ItemsOf, RetryPolicy, Source
from cauce.model.starters import Evaluation, RunRequest, Schedule, Sensor
from cauce.model.states import Rule
from cauce.model.values import ValueQuery
from cauce.scheduler import edits
from cauce.scheduler.edits import Selection
from cauce.scheduler.service import backfills, pausing
from cauce.store.catalog import workflows
from cauce.store.database import Unwritable
from cauce.store.execution import runs
from tests.support.simulated import at
from tests.support.specs import node, workflow

DAY = 86400
DAILY = Schedule("cron", ("@daily",), start=at("2024-03-01T00:00Z"), paused_at_first=False)
ITEMS = ItemsOf(Source("a", "out"))


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "delta", "crons": (), "seconds": 9000 * 365 * DAY},
        {"kind": "delta", "crons": (), "months": 200_000},
        {"kind": "delta", "crons": (), "seconds": DAY, "start": at("9999-12-31T00:00Z")},
        {"start": at("9999-12-31T00:00Z")},
    ],
)
def test_a_schedule_ends_with_the_calendar(sim, fields):
    sim.add(workflow(node("a"), starters=(replace(DAILY, **fields),)))
    assert (sim.runs(), sim.why_workflow().kind) == ([], "ended")


def test_a_schedule_that_cannot_be_worked_out_says_so_until_it_is_mended(sim):
    sim.add(workflow(node("a"), starters=(replace(DAILY, timezone="Mars/Olympus"),)))
    assert "Mars/Olympus" in sim.why_workflow().message
    sim.restart()
    sim.add(workflow(node("a"), starters=(DAILY,)))
    assert (sim.dates(), sim.why_workflow().kind) == (["03-04 00:00"], "not_due")


def test_a_sensor_whose_request_cannot_be_stored_makes_none_of_its_runs(sim):
    sim.add(workflow(node("a"), starters=(Sensor(name="look", paused_at_first=False),)))
    sim.answer(Evaluation((RunRequest("one"), RunRequest("two", {"odd": {None: 1}})), cursor="on"))
    assert (sim.runs(), sim.why_workflow().kind) == ([], "error")
    sim.wait(30)
    assert sim.answer(Evaluation((RunRequest("one"),))).cursor is None
    assert len(sim.runs()) == 1


def test_enormous_waits_and_limits_are_kept_and_explained(sim):
    deadlines = (Deadline(-1e14, "created"), Deadline(1e14, "created"))
    retry = RetryPolicy(1, 1e14, "cumulative", factor=1e200)
    tasks = node("a", retry=replace(retry, retries=2, delay=0)), node("b", retry=retry)
    sim.add(workflow(*tasks, deadlines=deadlines, max_active_runs=2**64 - 1))
    run = sim.trigger()
    for task in "aab":
        sim.end(task, "failed")
    assert "9999" in sim.why(run)["b"].message


@pytest.mark.parametrize(
    "question",
    [
        lambda run: StartRun(NewRun(str(uuid4()), "flow", logical_date=at("0001-01-01T00:00Z"))),
        lambda run: StartRun(NewRun(str(uuid4()), "flow", {"odd": {None: 1}})),
        lambda run: GetValues(run, ValueQuery(index=2**63)),
        lambda run: GetValues(run, ValueQuery(nodes=("typo",), name="out", nth=0)),
        lambda run: GetRuns(RunQuery("flow", (at("2024-01-01T00:00Z"),) * 300_000)),
    ],
)
def test_an_odd_question_is_refused_to_the_task_that_asked(sim, question):
    sim.add(workflow(node("a"), starters=(replace(DAILY, paused_at_first=True),)))
    run, sent = sim.trigger(), []
    sim.worker.send = sent.extend
    sim.settle(Ask(7, question(run)))
    (answer,) = (one for one in sent if isinstance(one, Answer))
    assert answer.refusal
    assert len(sim.runs()) == 1


def test_a_task_mapped_over_too_much_fails_and_says_why(sim):
    cube = Combined("product", (ITEMS,) * 3)
    sim.add(workflow(node("a"), node("b", "a", scope="s"), scopes={"s": cube}))
    run = sim.trigger()
    sim.end("a", produced={"out": 70})
    assert sim.states(run) == ("failed", {"a": "success", "b": "failed"})
    with sim.database.read() as connection:
        said = [one.event.message or "" for one in runs.events(connection, runs.find(connection, run).serial)]
    assert any("343,000 copies" in message for message in said)


def test_a_run_that_the_scheduler_cannot_handle_fails_alone(sim):
    sim.add(workflow(node("a"), node("b", "a", scope="s"), node("c", "b", scope="s"), scopes={"s": ITEMS}))
    sim.add(workflow(node("x"), id="other"))
    run, other = sim.trigger(), sim.trigger("other")
    sim.end("a", produced={"out": 2})
    with sim.database.write() as connection:
        connection.exec_driver_sql("UPDATE task SET idx = 5 WHERE node = 'c' AND idx = 1")
    sim.restart()
    (record,) = sim.runs()
    assert (record.state, "could not go on" in record.reason) == ("failed", True)
    assert {stop.run for stop in sim.worker.stops} == {run}
    sim.end("x")
    assert sim.states(other)[0] == "success"


@pytest.mark.parametrize("event", ["deadline", "file gone"])
def test_a_paused_workflows_queued_run_stays_queued(sim, event):
    spec = workflow(node("a"), starters=(DAILY,), max_active_runs=1, deadlines=(Deadline(DAY, "created"),))
    sim.add(spec)
    sim.wait(DAY)
    with sim.editing() as connection:
        pausing.pause(connection, "flow", sim.now)
        if event == "file gone":
            workflows.withdraw(connection, "flow")
    sim.wait(DAY if event == "deadline" else 0)
    sim.end("a")
    assert [record.state for record in sim.runs()] == ["success", "queued"]
    assert sim.holders(sim.runs()[1].info.id) == {"a": "paused"}


def test_a_schedule_that_becomes_continuous_goes_on(sim):
    sim.add(workflow(node("a"), starters=(replace(DAILY, intervals=False),)))
    sim.finish()
    sim.add(workflow(node("a"), starters=(replace(DAILY, kind="continuous", crons=()),)))
    sim.wait(2)
    assert sim.running() == ["a"]


def test_runs_that_wait_for_the_past_make_room_also_over_a_lowered_limit(sim):
    tasks = (node("a", depends_on_past=True),)
    sim.add(workflow(*tasks, max_active_runs=2))
    first = sim.trigger(date="2024-01-01T00:00Z")
    sim.end("a", "failed")
    for day in "23":
        sim.trigger(date=f"2024-01-0{day}T00:00Z")
    sim.add(workflow(*tasks, max_active_runs=1))
    sim.edit(edits.retry, first)
    sim.finish()
    assert [record.state for record in sim.runs()] == ["success"] * 3


def test_a_run_that_waits_for_the_past_makes_room_once_it_is_idle(sim):
    sim.add(workflow(node("a", depends_on_past=True), node("b"), max_active_runs=1))
    first = sim.trigger(date="2024-01-01T00:00Z")
    sim.finish()
    sim.trigger(date="2024-01-02T00:00Z")
    sim.end("a", "failed")
    sim.end("b")
    sim.trigger(date="2024-01-03T00:00Z")
    sim.edit(edits.clear, first, Selection(["a"]))
    sim.end("b")
    assert sim.running(first) == ["a"]


def test_a_deferred_task_that_the_newest_code_lacks_is_let_go(sim):
    sim.add(workflow(node("a"), node("gone")), b"old")
    run = sim.trigger()
    sim.end("gone", "waiting", deferral=Deferral(b"", b""))
    sim.end("a")
    sim.add(workflow(node("a", pool="none")), b"new")
    sim.edit(edits.clear, run, Selection(["a"]))
    assert (sim.holders(run), sim.worker.watches) == ({"a": "no_pool"}, {})


def test_copies_follow_a_setup_that_runs_again_for_its_teardown(sim):
    down = node("down", "a", "c", role="teardown", rule=Rule.ALL_DONE_SETUP_SUCCESS)
    mapped = node("b", "a", scope="s"), node("c", "b", scope="s")
    sim.add(workflow(node("a", role="setup"), *mapped, down, scopes={"s": ITEMS}))
    run = sim.trigger()
    sim.end("a", produced={"out": 2})
    sim.finish()
    sim.edit(edits.clear, run, Selection(["c"], downstream=True))
    assert sim.running() == ["a"]
    sim.end("a", produced={"out": 1})
    sim.finish()
    assert sim.states(run) == ("success", dict.fromkeys(["a", "b[0]", "c[0]", "down"], "success"))


def test_a_key_that_cannot_be_stored_is_like_a_full_disk(sim):
    sim.database.home.key.with_suffix(".new").mkdir()
    with pytest.raises(Unwritable), sim.database.write():
        sim.database.sealer.seal(b"secret")


def test_a_server_outlives_a_scheduled_run_that_breaks_the_turn_that_made_it(server):
    server.write("from airflow import DAG\ndag = DAG('sound', schedule=None)\n")
    server.start()
    server.loaded("sound")
    # No loader gives a node whose input comes from nowhere.
    broken = node("a", inputs=(InputSpec("x", (Source("nowhere", "out"),)),))
    with server.database.write() as connection:
        workflows.register(connection, workflow(broken, starters=(DAILY,)), Code("flow.py", "."), time.time())
    server.until(lambda: [record.state for record in server.runs("flow")] == ["failed"])
    assert "KeyError: 'nowhere'" in server.runs("flow")[0].reason
    assert server.ended(server.trigger("sound"))["state"] == "success"


def test_a_queued_task_that_the_newest_code_maps_is_expanded(sim):
    sim.add(workflow(node("a"), node("b", "a", pool="none"), node("c")))
    run = sim.trigger()
    sim.end("a", produced={"out": 2})
    sim.end("c")
    sim.add(workflow(node("a"), node("b", "a", scope="s"), node("c"), scopes={"s": ITEMS}))
    sim.edit(edits.clear, run, Selection(["c"]))
    assert sim.running() == ["b[0]", "b[1]", "c"]


def test_a_backfill_of_an_interval_that_never_ends_is_refused(sim):
    sim.add(workflow(node("a"), starters=(replace(DAILY, kind="delta", crons=(), months=200_000),)))
    with pytest.raises(Refusal, match="no whole interval"), sim.database.read() as connection:
        backfills.preview(connection, backfills.Request("flow", DAILY.start, DAILY.start), sim.now)


def test_cancelling_a_run_that_was_sent_back_still_tears_down(sim):
    down = node("down", "up", "a", role="teardown", rule=Rule.ALL_DONE_SETUP_SUCCESS)
    tasks = node("up", role="setup"), node("a", "up", depends_on_past=True), down
    sim.add(workflow(*tasks, max_active_runs=1))
    first = sim.trigger(date="2024-01-01T00:00Z")
    for task, state in (("up", "success"), ("a", "failed"), ("down", "success")):
        sim.end(task, state)
    second = sim.trigger(date="2024-01-02T00:00Z")
    sim.end("up")
    sim.edit(edits.retry, first)
    assert sim.states(second)[0] == "queued"
    sim.edit(edits.cancel, second)
    sim.finish()
    assert sim.states(second) == ("cancelled", {"up": "success", "a": "cancelled", "down": "success"})
