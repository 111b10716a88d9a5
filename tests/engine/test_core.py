import pytest

from cauce.engine.retries import retry_delay
from cauce.model.problems import Refusal
from cauce.model.runs import AttemptId, Outcome
from cauce.model.spec import Combined, Fixed, InputSpec, ItemsOf, RetryPolicy, Source
from cauce.model.states import Rule, State
from tests.support.specs import Driver, node, workflow

BRACKETED = (
    node("setup", role="setup"),
    node("work", "setup", retry=RetryPolicy(3)),
    node("later", "work"),
    node("teardown", "setup", "later", role="teardown", rule=Rule.ALL_DONE_SETUP_SUCCESS, decides_run=False),
)


def test_a_cycle_is_refused_and_shown():
    with pytest.raises(Refusal, match="a -> b -> c -> a"):
        Driver(node("a", "c"), node("b", "a"), node("c", "b"))


def test_a_workflow_without_tasks_succeeds():
    assert Driver().run.record.state == "success"


def test_only_deciding_nodes_fail_the_run():
    driver = Driver(node("a", decides_run=False), node("b", "a", rule=Rule.ALL_DONE))
    driver.end("a", "failed")
    driver.end("b")
    assert driver.run.record.state == "success"


def test_a_retry_waits_for_its_delay_and_a_late_report_cannot_settle_it():
    driver = Driver(node("load", retry=RetryPolicy(1, delay=10)))
    first = driver.running["load"]
    assert driver.end("load", "failed").will_retry
    driver.wait(9.9)
    assert driver.states == {"load": "waiting"}
    driver.wait(0.1)
    assert driver.engine.attempt_ended(first, Outcome(State.SUCCESS), driver.now) is None
    assert driver.states == {"load": "running"}
    assert not driver.end("load", "failed").will_retry
    assert driver.run.record.state == "failed"


def test_an_outcome_can_replace_the_retry_policy():
    driver = Driver(node("hopeless", retry=RetryPolicy(5)), node("hopeful"))
    assert not driver.end("hopeless", "failed", retry=RetryPolicy()).will_retry
    assert driver.end("hopeful", "failed", retry=RetryPolicy(1)).will_retry


@pytest.mark.parametrize(
    ("fields", "waits"),
    [
        ({}, [3, 3, 3]),
        ({"backoff": "linear"}, [3, 6, 9]),
        ({"backoff": "exponential"}, [3, 6, 12]),
        ({"backoff": "cumulative"}, [3, 9, 21]),
        ({"backoff": "exponential", "max_delay": 7}, [3, 6, 7]),
    ],
)
def test_backoff(fields, waits):
    policy = RetryPolicy(9, 3, **fields)
    assert [retry_delay(policy, AttemptId("r", "n", -1, tries), tries) for tries in (1, 2, 3)] == waits


@pytest.mark.parametrize(("jitter", "low", "high"), [("full", 0, 8), ("above", 8, 16), ("around", 4, 12)])
def test_jitter_spreads_tasks_within_its_range(jitter, low, high):
    policy = RetryPolicy(9, 4, "linear", jitter=jitter)
    waits = {retry_delay(policy, AttemptId("r", "n", index, 2), 2) for index in range(200)}
    assert low <= min(waits) < low + 1
    assert high - 1 < max(waits) < high


def test_a_waiting_attempt_holds_no_slot_and_uses_no_retry():
    driver = Driver(node("sensor"), node("writer"), slots=1)
    driver.end("sensor", "waiting", resume_at=5)
    driver.end("writer")
    driver.wait(5)
    assert driver.running["sensor"] == AttemptId("run", "sensor", -1, 1, round=1)


def test_a_cancel_stops_work_without_retrying_it_and_still_tears_down():
    driver = Driver(*BRACKETED)
    driver.end("setup")
    driver.engine.cancel("run", "Enough", 0)
    driver.decide()
    assert driver.stops == ["work"]
    driver.end("work", "failed")
    driver.end("teardown")
    assert driver.states == {
        "setup": "success",
        "work": "failed",
        "later": "cancelled",
        "teardown": "success",
    }
    assert driver.run.record.state == "cancelled"


def test_a_run_times_out():
    driver = Driver(node("slow"), node("next", "slow"), timeout=60)
    assert driver.engine.next_deadline() == 60
    driver.wait(60)
    driver.end("slow", "cancelled")
    assert driver.states == {"slow": "failed", "next": "skipped"}
    assert "timeout of 60 s" in driver.run.record.reason
    assert driver.engine.next_deadline() is None


def test_fail_fast():
    driver = Driver(node("bad"), node("slow"), node("next", "slow"), fail_fast=True)
    driver.end("bad", "failed")
    assert driver.stops == ["slow"]
    driver.end("slow", "cancelled")
    assert (driver.run.record.state, driver.states["next"]) == ("failed", "skipped")


def test_priority_decides_who_gets_a_scarce_slot():
    driver = Driver(node("low"), node("high", priority=5), slots=1)
    assert list(driver.running) == ["high"]


def test_a_limited_node_holds_up_no_other():
    driver = Driver(node("copy", scope="s", max_active=2), node("other"), scopes={"s": Fixed(5)})
    assert sorted(driver.running) == ["copy[0]", "copy[1]", "other"]
    driver.end("copy[0]")
    assert sorted(driver.running) == ["copy[1]", "copy[2]", "other"]


def test_a_huge_run_does_not_starve_a_small_one():
    driver = Driver(node("copy", scope="s"), scopes={"s": Fixed(1000)}, slots=2)
    driver.add("small", workflow(node("only"), id="other"))
    driver.end("copy[0]")
    driver.end("copy[1]")
    assert "small/only" in driver.running


@pytest.mark.parametrize(("how", "count"), [("product", 6), ("shortest", 2), ("longest", 3), ("sum", 5)])
def test_sizes_combine(how, count):
    size = Combined(how, (Fixed(2), ItemsOf(Source("list", "out"))))
    driver = Driver(node("list"), node("copy", "list", scope="s"), scopes={"s": size})
    driver.end("list", produced={"out": 3})
    assert list(driver.running) == [f"copy[{index}]" for index in range(count)]


def test_copies_in_one_scope_go_on_without_waiting_for_their_siblings():
    driver = Driver(node("a", scope="s"), node("b", "a", scope="s"), node("end", "b"), scopes={"s": Fixed(2)})
    driver.end("a[1]")
    assert sorted(driver.running) == ["a[0]", "b[1]"]


@pytest.mark.parametrize(("produced", "collects"), [({"out": ()}, True), ({}, False)])
def test_collecting_no_parts_runs_unless_the_output_was_left_out(produced, collects):
    def fed_by(name):
        return {"rule": Rule.NONE_FAILED, "inputs": (InputSpec("x", (Source(name, "out"),), required=True),)}

    driver = Driver(
        node("parts"),
        node("each", "parts", scope="s", **fed_by("parts")),
        node("collect", "each", **fed_by("each")),
        scopes={"s": ItemsOf(Source("parts", "out"))},
    )
    driver.end("parts", produced=produced)
    assert driver.states["collect"] == ("running" if collects else "skipped")


def test_a_long_chain_of_skips_needs_no_recursion():
    driver = Driver(node("0"), *(node(str(number), str(number - 1)) for number in range(1, 5000)))
    driver.end("0", "skipped")
    assert set(driver.states.values()) == {"skipped"}
