from itertools import permutations

import pytest

from cauce.model.states import Rule
from tests.support.specs import RECORDED_RULES, Driver, node


def verdict(rule, states):
    """End one upstream in each of the states, in this order, and say what became of their child."""
    nodes = []
    for number, state in enumerate(states):
        cause = [node(f"cause{number}")] if state == "upstream_failed" else []
        nodes += [*cause, node(f"up{number}", *(each.id for each in cause))]
    driver = Driver(*nodes, node("child", *(f"up{number}" for number in range(len(states))), rule=Rule(rule)))
    for number, state in enumerate(states):
        if state == "upstream_failed":
            driver.end(f"cause{number}", "failed")
        else:
            driver.end(f"up{number}", state)
    return "runs" if "child" in driver.running else driver.states["child"]


@pytest.mark.parametrize("row", RECORDED_RULES, ids=lambda row: row["upstream_states"])
def test_each_recorded_cell_holds_in_every_order(row):
    expected = {rule: answer for rule, answer in row.items() if rule != "upstream_states"}
    for states in set(permutations(row["upstream_states"].split(","))):
        assert {rule: verdict(rule, states) for rule in expected} == expected


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        (["success", "failed"], "runs"),
        (["failed", "upstream_failed"], "upstream_failed"),
        (["success", "skipped"], "skipped"),
        (["failed", "skipped"], "skipped"),
    ],
)
def test_all_done_min_one_success(states, expected):
    assert verdict("all_done_min_one_success", states) == expected


@pytest.mark.parametrize(
    ("rule", "first", "expected"),
    [
        ("one_success", "success", "running"),
        ("one_failed", "failed", "running"),
        ("all_success", "failed", "upstream_failed"),
        # A later failure would make this upstream_failed, so it cannot be skipped yet.
        ("all_success", "skipped", "waiting"),
        ("all_done", "success", "waiting"),
        ("none_failed", "success", "waiting"),
    ],
)
def test_a_verdict_comes_early_only_if_nothing_can_change_it(rule, first, expected):
    driver = Driver(node("a"), node("b"), node("child", "a", "b", rule=Rule(rule)))
    driver.end("a", first)
    assert driver.states["child"] == expected


def test_an_eager_rule_waits_for_a_distant_short_circuit():
    driver = Driver(
        node("gate", may_skip="descendants"),
        node("middle", "gate"),
        node("other"),
        node("join", "middle", "other", rule=Rule.ONE_SUCCESS),
    )
    driver.end("other")
    assert driver.states["join"] == "waiting"
    driver.end("gate", skip=("middle", "join"))
    assert driver.states["join"] == "skipped"


@pytest.mark.parametrize(
    ("setup", "work", "teardown"),
    [("failed", "upstream_failed", "upstream_failed"), ("skipped", "skipped", "skipped")],
)
def test_work_and_teardown_follow_a_setup_that_did_not_succeed(setup, work, teardown):
    driver = Driver(
        node("setup", role="setup"),
        node("first", "setup"),
        node("work", "first", rule=Rule.ALL_DONE, needs=("setup",)),
        node("teardown", "setup", "work", role="teardown", rule=Rule.ALL_DONE_SETUP_SUCCESS),
    )
    driver.end("setup", setup)
    assert (driver.states["work"], driver.states["teardown"]) == (work, teardown)
