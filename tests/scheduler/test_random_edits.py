"""Seeded edits of runs whose workflow keeps changing. Each run ends, and frees its places."""

import random
from contextlib import suppress

import pytest

from cauce.model.messages import Ended, Recorded
from cauce.model.pools import Pool
from cauce.model.problems import Refusal
from cauce.model.runs import Deferral, Outcome
from cauce.model.spec import Fixed, InputSpec, ItemsOf, RetryPolicy, Source
from cauce.model.states import ACTIVE, Rule, State
from cauce.scheduler import edits
from cauce.scheduler.edits import Selection
from cauce.store.resources import pools
from tests.support.specs import node, workflow

NAMES = "abcde"


def any_workflow(chance):
    names = [name for name in NAMES if name == "a" or chance.random() < 0.85]
    nodes = [node("a", role=chance.choice(["work", "setup"]))]
    for position, name in enumerate(names[1:], 1):
        scope = chance.choice([None, None, "items", "items", "fixed"])
        parents = {one for one in names[:position] if chance.random() < 0.5}
        parents |= {"a"} if scope == "items" else set()
        is_teardown = name == "e" and chance.random() < 0.5
        nodes.append(
            node(
                name,
                *sorted(parents),
                inputs=tuple(InputSpec(one, (Source(one, "out"),)) for one in sorted(parents)),
                scope=scope,
                role="teardown" if is_teardown else "work",
                rule=Rule.ALL_DONE_SETUP_SUCCESS if is_teardown else chance.choice([Rule.ALL_SUCCESS, *Rule]),
                retry=RetryPolicy(chance.randrange(2), 5),
                pool=chance.choice([None, "pool"]),
                pool_slots=chance.choice([1, 2]),
            )
        )
    scopes = {"items": ItemsOf(Source("a", "out")), "fixed": Fixed(chance.randrange(4))}
    return workflow(*nodes, scopes=scopes, max_active_runs=1, fail_fast=chance.random() < 0.2)


def end_one(sim, chance, states):
    attempt, state = chance.choice(sim.worker.attempts), State(chance.choice(states))
    deferral = Deferral(b"", b"", sim.now + 10) if state is State.WAITING else None
    outcome = Outcome(state, {"out": chance.randrange(4)}, deferral=deferral)
    sim.worker.report(Ended(Recorded(attempt.id), outcome))
    sim.settle()


def edit(sim, chance, run):
    labels = [*sim.states(run)[1], *NAMES]
    selection = Selection([chance.choice(labels)], chance.random() < 0.2, chance.random() < 0.5)
    clear, mark = (edits.clear, run, selection), (edits.mark, run, selection, chance.choice(edits.MARKS))
    with suppress(Refusal):
        sim.edit(*chance.choice([clear, clear, clear, mark, mark, (edits.retry, run), (edits.cancel, run)]))


def set_pool(sim, chance):
    with sim.editing() as connection:
        pools.put(connection, Pool("pool", chance.choice([2, 3]), None, chance.random() < 0.5))


@pytest.mark.parametrize("seed", range(8))
def test_every_run_ends_and_frees_its_places(simulate, seed):
    sim, chance = simulate(slots=3), random.Random(seed)
    set_pool(sim, chance)
    sim.add(any_workflow(chance))
    runs = [sim.trigger(), sim.trigger()]
    for _ in range(80):
        draw, run = chance.random(), chance.choice(runs)
        if draw < 0.5 and sim.worker.attempts:
            end_one(sim, chance, ["success", "success", "success", "failed", "waiting"])
        elif draw < 0.8:
            edit(sim, chance, run)
        elif draw < 0.9:
            sim.add(any_workflow(chance))
        else:
            chance.choice([sim.restart, lambda: sim.wait(6), lambda: set_pool(sim, chance)])()
        assert "starting" not in sim.holders(run).values()
        tasks = [(one.id.run, one.id.node, one.id.index) for one in sim.worker.attempts]
        assert len(set(tasks)) == len(tasks) == sim.service.busy <= 3
    for _ in range(100):
        end_one(sim, chance, ["success"]) if sim.worker.attempts else sim.wait(20)
    for record in sim.runs():
        assert "scheduler" not in (record.reason or "")
        assert ACTIVE.isdisjoint([record.state, *sim.states(record.info.id)[1].values()])
    assert (sim.service.busy, sim.worker.watches, sim.worker.templates) == (0, {}, {})
