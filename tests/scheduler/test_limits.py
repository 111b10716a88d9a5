"""What holds a task, and that `why` names it."""

from sqlalchemy import func, select

from cauce.model.messages import Fired, MissDeadline
from cauce.model.pools import Pool
from cauce.model.runs import Deferral
from cauce.model.spec import Deadline, Fixed, RetryPolicy
from cauce.model.starters import Schedule
from cauce.scheduler import edits
from cauce.scheduler.edits import Selection
from cauce.store import tables
from cauce.store.resources import pools
from tests.support.specs import node, workflow


def set_pool(sim, *fields, **options):
    with sim.editing() as connection:
        pools.put(connection, Pool(*fields, **options))


def test_a_full_pool_holds_up_no_other_and_a_change_takes_effect_at_once(sim):
    set_pool(sim, "db", 1)
    set_pool(sim, "api", 1)
    sim.add(
        workflow(
            node("huge", pool="db", pool_slots=2, priority=9),
            node("first", pool="db", priority=5),
            node("second", pool="db", priority=4),
            node("other", pool="api"),
            node("lost", pool="nowhere"),
            node("free", pool="nowhere", pool_optional=True),
        )
    )
    run = sim.trigger()
    assert sim.running() == ["first", "free", "other"]
    assert {task: reason.message for task, reason in sim.why(run).items()} == {
        "huge": "It needs 2 slots of the pool db, which has 1.",
        "second": "The pool db is full: 1 of its 1 slots are in use.",
        "lost": "There is no pool nowhere. `cauce pools set nowhere 1` makes one.",
    }
    set_pool(sim, "nowhere", 1)
    set_pool(sim, "db", 2)
    assert sim.running() == ["first", "free", "other"]
    assert "larger task" in sim.why(run)["second"].message
    sim.end("first")
    sim.end("free")
    assert sim.running() == ["huge", "lost", "other"]


def test_a_huge_run_never_starves_a_small_one_whatever_its_priority(simulate):
    sim = simulate(slots=2)
    sim.add(workflow(node("many", scope="s", priority=99), id="huge", scopes={"s": Fixed(500)}))
    sim.add(workflow(node("a"), node("b", "a")))
    sim.trigger("huge")
    small = sim.trigger()
    assert sim.holders(small) == {"a": "slots", "b": "upstream"}
    sim.end("many[0]")
    sim.end("a")
    assert sim.running() == ["b", "many[1]"]


def test_priorities_order_tasks_across_runs(simulate):
    sim = simulate(slots=1)
    for name, priority in [("first", 0), ("low", 1), ("high", 2)]:
        sim.add(workflow(node(name, priority=priority), id=name))
        sim.trigger(name)
    sim.end("first")
    assert sim.running() == ["high"]


def test_each_limit_and_wait_is_named(sim):
    sim.add(
        workflow(
            node("copies", scope="s", max_active=1, priority=3),
            *(node(name, priority=2, retry=RetryPolicy(1, 60)) for name in ("retried", "poked", "deferred")),
            *(node(f"plain{number}") for number in range(4)),
            scopes={"s": Fixed(2)},
            max_active_tasks=4,
        )
    )
    run = sim.trigger()
    sim.end("retried", "failed")
    sim.end("poked", "waiting", resume_at=sim.now + 30)
    sim.end("deferred", "waiting", deferral=Deferral(b"waiter", b"then"))
    assert sim.holders(run) == {
        "copies[1]": "max_active_copies",
        "retried": "retry",
        "poked": "rescheduled",
        "deferred": "deferred",
        "plain3": "max_active_tasks",
    }


def test_a_deferred_task_holds_no_slot_and_is_watched_again_after_a_restart(simulate):
    sim = simulate(slots=1)
    set_pool(sim, "db", 1, include_deferred=True)
    sim.add(workflow(node("a", pool="db", priority=1), node("b", pool="db"), node("c")))
    run = sim.trigger()
    sim.end("a", "waiting", deferral=Deferral(b"hunter2", b"then", sim.now + 60))
    sim.restart()
    assert (sim.running(), sim.holders(run)) == (["c"], {"a": "deferred", "b": "pool"})
    assert not any(b"hunter2" in file.read_bytes() for file in sim.database.home.path.glob("cauce.db*"))
    ((attempt, waiter),) = sim.worker.watches.items()
    assert waiter == b"hunter2"
    sim.end("c")
    sim.settle(Fired(attempt, b"event"))
    (resumed,) = sim.worker.attempts
    assert (resumed.id.number, resumed.deferral.then, resumed.deferral.event) == (1, b"then", b"event")
    sim.end("a", "waiting", deferral=Deferral(b"again", b"then", sim.now + 120))
    sim.wait(119)
    assert sim.running() == []
    sim.wait(1)
    (timed_out,) = sim.worker.attempts
    assert (timed_out.deferral.fired, timed_out.deferral.event, sim.worker.watches) == (True, None, {})


def test_depends_on_past_and_wait_for_downstream(sim):
    sim.add(
        workflow(
            node("a", depends_on_past=True),
            node("b", depends_on_past=True, wait_for_downstream=True),
            node("c", "b"),
        )
    )
    first, second = sim.trigger(date="2024-03-01T00:00Z"), sim.trigger(date="2024-03-02T00:00Z")
    sim.end("a", "failed")
    sim.end("b")
    assert sim.holders(second) == {"a": "depends_on_past", "b": "wait_for_downstream", "c": "upstream"}
    sim.end("c", "skipped")
    assert sim.running(second) == ["b"]
    sim.edit(edits.clear, first, Selection(["a"]))
    sim.end("a", run=first)
    assert sim.running(second) == ["a", "b"]


def test_a_run_that_waits_for_the_past_gives_its_place_to_it(sim):
    sim.add(workflow(node("a", depends_on_past=True), max_active_runs=1))
    first = sim.trigger(date="2024-03-01T00:00Z")
    sim.end("a", "failed")
    sim.trigger(date="2024-03-02T00:00Z")
    sim.edit(edits.retry, first)
    assert [record.state for record in sim.runs()] == ["running", "queued"]
    sim.finish()
    assert [record.state for record in sim.runs()] == ["success", "success"]


def test_a_run_times_out_from_its_start_and_not_from_its_queueing(sim):
    sim.add(workflow(node("a"), node("b", "a"), timeout=60, max_active_runs=1))
    first, second = sim.trigger(), sim.trigger()
    sim.wait(60)
    sim.end("a", "cancelled")
    sim.wait(59)
    assert sim.states(first) == ("failed", {"a": "failed", "b": "skipped"})
    assert (len(sim.worker.stops), sim.running(second)) == (1, ["a"])


def test_a_deadline_fires_once_even_if_the_task_never_started(sim):
    deadlines = (Deadline(60, "created", "a", has_callback=True),)
    sim.add(workflow(node("a", emails=("data@example.com",)), deadlines=deadlines, max_active_runs=1))
    sim.trigger()
    sim.end("a")
    slow, queued = sim.trigger(), sim.trigger()
    sim.wait(60)
    sim.restart()
    sim.wait(600)
    assert sorted(start.job.run.info.id for start in sim.calls(MissDeadline)) == sorted([slow, queued])
    with sim.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(tables.alert)) == 2
    sim.finish()
    assert [record.state for record in sim.runs()] == ["success"] * 3


def test_a_task_that_has_become_too_large_for_its_pool_still_fills_it(sim):
    set_pool(sim, "db", 2)
    sim.add(workflow(node("large", pool="db", pool_slots=2, priority=1), node("small", pool="db")))
    sim.trigger()
    set_pool(sim, "db", 1)
    assert sim.running() == ["large"]
    sim.end("large")
    assert sim.running() == ["small"]


def test_failures_in_a_row_pause_a_workflow(sim):
    hourly = Schedule("cron", ("@hourly",), paused_at_first=False)
    sim.add(workflow(node("a"), starters=(hourly,), pause_after_failures=2))
    for state in ("failed", "success", "failed", "failed"):
        assert sim.why_workflow().kind == "not_due"
        sim.end("a", state)
        sim.wait(3600)
    assert (sim.running(), sim.why_workflow().kind) == ([], "paused")
