"""Random graphs, outcomes and orders. A failure names its seed."""

import random
from collections import Counter

import pytest

from cauce.model.messages import Code
from cauce.model.runs import UNMAPPED
from cauce.model.states import ACTIVE, UNSUCCESSFUL, Rule
from cauce.scheduler import edits
from cauce.store.database import Database
from cauce.store.execution import runs
from tests.support import random_runs
from tests.support.random_runs import Simulation, random_workflow
from tests.support.specs import RECORDED_RULES

BATCHES = [range(start, start + 100) for start in range(0, 400, 100)]
WITNESSES = {
    Rule.ONE_SUCCESS: {"success"},
    Rule.ONE_FAILED: {"failed", "upstream_failed"},
    Rule.ONE_DONE: {"success", "failed"},
}
RECORDED = {frozenset(row["upstream_states"].split(",")): row for row in RECORDED_RULES}


@pytest.fixture
def database():
    with Database(None) as database:
        yield database


@pytest.mark.parametrize("seeds", BATCHES)
def test_final_states_never_depend_on_the_order(database, seeds):
    seen = Counter()
    for seed in seeds:
        spec = random_workflow(seed)
        first, *others = (
            Simulation(database, spec, f"{seed}-{order}.", slots).finish(random.Random(order)).result()
            for order, slots in enumerate([1000, 1000, 1000, 2, 1])
        )
        assert all(other == first for other in others), seed
        seen.update(state for state, _ in first[1].values())
    assert set(seen) == {"success", "failed", "skipped", "upstream_failed"}


@pytest.mark.parametrize("seeds", BATCHES)
def test_nothing_starts_before_its_upstreams_allow(database, seeds):
    checked = 0
    for seed in seeds:
        simulation = Simulation(database, random_workflow(seed), f"{seed}.", slots=3)
        nodes = {node.id: node for node in simulation.spec.nodes}

        def check(attempt, simulation=simulation, nodes=nodes, seed=seed):
            nonlocal checked
            node, (_, tasks, _) = nodes[attempt.node], simulation.stored()
            own = next(task for task in tasks if (task.node, task.index) == (attempt.node, attempt.index))
            assert (own.state, own.attempts) == ("running", attempt.number), "it started before its commit"
            assert len(simulation.running) <= 3

            def relevant(names):
                return [
                    task
                    for task in tasks
                    if task.node in names
                    and (nodes[task.node].scope != node.scope or task.index in (attempt.index, UNMAPPED))
                ]

            states = frozenset(task.state for task in relevant(node.upstream))
            if node.rule is Rule.ALWAYS or not states:
                return
            checked += 1
            assert {task.state for task in relevant(node.needs)} <= {"success"}, seed
            for task in relevant(nodes):
                if task.index == UNMAPPED or nodes[task.node].scope == node.scope:
                    assert node.id not in task.skip, seed
            if node.rule in WITNESSES:
                assert states & WITNESSES[node.rule], seed
            else:
                assert not states & ACTIVE, seed
                assert RECORDED.get(states, {}).get(node.rule, "runs") == "runs", seed

        for _, attempt in simulation.started:
            check(attempt)
        simulation.on_start = check
        simulation.finish(random.Random(seed))
    assert checked > 100


@pytest.mark.parametrize("seeds", BATCHES)
def test_a_repeated_event_changes_nothing(database, seeds):
    for seed in seeds:
        simulation, history = Simulation(database, random_workflow(seed), f"{seed}."), []

        def repeat(reports, simulation=simulation, history=history, seed=seed):
            history += reports
            before = simulation.stored(), list(simulation.started)
            simulation.scheduler.turn(history)
            assert (simulation.stored(), simulation.started) == before, seed

        simulation.finish(random.Random(seed), repeat)


@pytest.mark.parametrize("seeds", BATCHES)
def test_a_run_rebuilt_from_the_store_carries_on_identically(database, seeds):
    for seed in seeds:
        # Which of two copies gets a limited place first is not stored, and does not change a result.
        spec = random_runs.without_limits(random_workflow(seed))
        steady = Simulation(database, spec, f"{seed}-steady")
        steady.finish(random.Random(seed))
        rebuilt = Simulation(database, spec, f"{seed}-rebuilt")
        rebuilt.finish(
            random.Random(seed), lambda _, rebuilt=rebuilt: rebuilt.scheduler.runs and rebuilt.rebuild()
        )

        def story(simulation):
            return Counter((at, one.node, one.index, one.number, one.round) for at, one in simulation.started)

        assert story(rebuilt) == story(steady), seed
        assert rebuilt.stored()[1] == steady.stored()[1], seed
        assert rebuilt.result() == steady.result(), seed


@pytest.mark.parametrize("seeds", BATCHES)
def test_a_retry_reruns_each_failure_and_nothing_that_does_not_follow_one(database, seeds):
    retried = 0
    for seed in seeds:
        spec = random_workflow(seed)
        nodes = {node.id: node for node in spec.nodes}
        simulation = Simulation(database, spec, f"{seed}.").finish(random.Random(seed))
        _, before, _ = simulation.stored()
        failures = {task.node for task in before if task.state in UNSUCCESSFUL}
        sized = {node.id for node in spec.nodes if node.scope}
        with database.read() as connection:
            stored = runs.find(connection, simulation.run.id)
        simulation.started = []
        simulation.open(
            edits.retry_here(database, stored, spec, Code("flow.py", "."), "owner", simulation.now)
        )
        simulation.finish(random.Random(seed))
        _, after, _ = simulation.stored()
        assert not {task.state for task in after} & ACTIVE
        for _, attempt in simulation.started:
            retried += 1
            family = {attempt.node} | random_runs.ancestors(nodes, attempt.node)
            assert family & failures or family & sized, seed
        for task in after:
            assert task.state != "failed" or task.attempts > task.spent, seed
    assert retried > 50
