import random

import pytest

from cauce.store.catalog import workflows
from cauce.store.database import Database
from cauce.store.lineage import catalogue, history, intake, tables, walks
from cauce.store.lineage.view import View
from cauce.store.upkeep.cleaning import Sweep
from tests.support.history import CODE, History
from tests.support.lineage_graph import event, graph_of, own, rows_of, run_id, table, take_own
from tests.support.specs import node, workflow


@pytest.fixture
def store(each_store):
    with History() as history:
        yield history


def receive(database, *events):
    with database.write() as connection:
        intake.take(connection, events, ours=False)


def edges(database):
    with database.read() as connection:
        view = View(connection)
        names = {row.id: row.name for row in view.all(catalogue.visible(view, tables.dataset))}
        jobs = [row.id for row in view.all(catalogue.visible(view, tables.job))]
        return {"<>"[one.writes] + names[one.dataset] for one in walks.edges_of(view, "job", jobs)}


def some_events(chance):
    def datasets():
        return [
            table(
                name,
                *chance.choice([(), ("id",), ("id:int", "note")]),
                made_from=chance.choice([None, {"id": "a.id"}, {"id": "b.id", "*": "c.note"}]),
                documentation={"description": chance.choice("xyz")},
            )
            for name in chance.sample("abcde", chance.choice([0, 0, 1, 2]))
        ]

    for number in range(25):
        job, began, cohort = chance.choice(["flow.a", "flow.b"]), chance.randrange(30), chance.choice("pqr")
        is_ours, index = chance.random() < 0.5, chance.choice([None, number])
        ends = chance.sample(["COMPLETE", "COMPLETE", "FAIL", "ABORT", "OTHER"], chance.choice([0, 1, 1, 2]))
        for type in ("START", *ends):
            parts = job, began + chance.randrange(3) * (type != "START"), type, datasets(), datasets()
            facets = chance.choice([{}, {"sql": {"query": f"select {chance.randrange(9)}"}}])
            if is_ours:
                state, origin = chance.choice(["success", "skipped"]), chance.choice(["declared", "parsed"])
                yield own(
                    *parts, of=cohort, index=index, state=state, origin=origin, run=f"r{number}", **facets
                )
            else:
                parent = chance.choice([{}, {"parent": {"run": {"runId": run_id(cohort)}}}])
                yield event(*parts, run=f"r{number}", run_facets=parent, **facets)
    for at in range(0, 30, 10):
        timed = event("flow.a", at + 0.5, reads=datasets())
        yield {name: timed[name] for name in ("eventTime", "job", "inputs")}
        yield {"eventTime": timed["eventTime"], "dataset": table("a", chance.choice(["id", "key"]))}


@pytest.mark.parametrize("seed", range(8))
def test_any_order_and_any_repetition_give_the_same_graph(seed):
    def is_ours(one):
        return "cauce" in one.get("run", {}).get("facets", {})

    chance = random.Random(seed)
    events = sorted(some_events(chance), key=lambda one: one["eventTime"])
    in_order = graph_of(events, 1, is_ours)
    assert all(in_order.values())
    for at_once in (1, 7, 1000):
        assert graph_of(chance.sample(events * 2, 2 * len(events)), at_once, is_ours) == in_order


def test_edges_are_those_of_the_latest_run_and_all_its_mapped_copies(store):
    take_own(store, own("flow.load", 1, "COMPLETE", ["old"], ["all"], of="monday"))
    for index in range(3):
        take_own(store, own("flow.load", 10 + index, "COMPLETE", [f"part{index}"], ["all"], index=index))
    assert edges(store) == {"<part0", "<part1", "<part2", ">all"}
    take_own(
        store,
        own("flow.load", 20, "FAIL", of="failed", state="failed"),
        own("flow.load", 21, "COMPLETE", of="skipped", state="skipped"),
        own("flow.load", 22, "START", ["new"], of="friday"),
    )
    assert edges(store) == {"<part0", "<part1", "<part2", "<new", ">all"}
    take_own(store, own("flow.load", 23, "COMPLETE", [], ["all"], of="friday"))
    assert edges(store) == {"<new", ">all"}


def test_an_outside_run_keeps_what_only_its_start_told_and_an_empty_one_erases_nothing(store):
    sibling = {"parent": {"run": {"runId": run_id("dag")}}}
    receive(
        store,
        event("load", 1, "COMPLETE", ["old"]),
        event("load", 3, "COMPLETE", run="one"),
        event("load", 2, "START", ["a"], ["b"], run="one", run_facets=sibling),
        event("load", 4, "COMPLETE", ["c"], run_facets=sibling),
        event("load", 5, "COMPLETE"),
        event("load", 6, "FAIL", [], ["b"]),
    )
    assert edges(store) == {"<a", "<c", ">b"}
    assert [at for *_, at, _, _ in rows_of(store)["lineage_touch"] if at] == [3]


def test_a_task_that_is_taken_out_of_its_workflow_loses_its_edges_until_it_runs_again(store):
    store.serve(workflow(node("a"), node("b")))
    take_own(store, own("flow.a", 58, "COMPLETE", ["x"]), own("flow.b", 59, "COMPLETE", ["y"]))
    with store.write() as connection:
        workflows.register(connection, workflow(node("a")), CODE, 100)
    assert edges(store) == {"<x"}
    take_own(store, own("flow.b", 200, "COMPLETE", ["y"], of="again"))
    assert edges(store) == {"<x", "<y"}


def test_an_event_that_cannot_be_read_holds_up_no_other(caplog):
    with Database(None) as database:
        take_own(database, event("anonymous", 1, "COMPLETE", ["a"]), own("flow.a", 1, "COMPLETE", ["b"]))
        assert edges(database) == {"<b"}
    assert "facet `cauce`" in caplog.text


def test_pruning_keeps_the_current_graph_each_last_version_and_the_changes_of_schemas(store):
    for day, fields in enumerate(["id", "id", "id", "id note", "id note", "id note"], 1):
        made = table("orders", *fields.split(), made_from={"id": f"day{day}.id"})
        receive(store, event("load", day, "COMPLETE", [table(f"day{day}", f"only{day}")], [made]))
    receive(store, event("load", 7, "FAIL"), event("idle", 1), event("recent", 200))
    receive(store, {"eventTime": "1970-01-01T00:00:01Z", "dataset": table("announced")})
    _, active = store.add(state="running")
    take_own(
        store,
        *(own("flow.a", 1 + index, "COMPLETE", [f"p{index}"], of=active, index=index) for index in (0, 1)),
    )

    def kept():
        with store.read() as connection:
            view = View(connection)
            orders = catalogue.resolve(view, "orders")[0][0].id
            changes = [row.at for row in history.schema_changes(view, orders)]
            return (
                edges(store),
                changes,
                history.current_schemas(view, [orders]),
                history.last_writes(view, [orders]),
            )

    before = kept()
    assert before[:2] == ({"<day6", ">orders", "<p0", "<p1"}, [1, 4])
    list(Sweep(store, 100).steps())
    assert kept() == before
    assert store.column(tables.event.c.at) == [200]
    assert store.column(tables.dataset.c.name) == ["announced", "day6", "orders", "p0", "p1"]
    assert store.column(tables.job.c.name) == ["flow.a", "load", "recent"]
    assert store.column(tables.run.c.last_at) == [1, 2, 6, 7, 200]
    assert [store.count(one) for one in (tables.column_edge, tables.sighting, tables.schema)] == [1, 4, 3]
    receive(store, event("load", 2, "COMPLETE", ["day2"], ["orders"]))
    assert kept() == before


@pytest.mark.parametrize("each_store", ["sqlite"], indirect=True)
def test_an_event_costs_the_same_however_many_copies_came_before(store):
    def cost(first):
        with store.counting_work() as work:
            for index in range(first, first + 50):
                take_own(
                    store,
                    own("flow.a", 1 + index, "COMPLETE", [f"in{index}"], [table("all", "id")], index=index),
                )
        return work[0]

    early = cost(0)
    take_own(
        store,
        *(
            own("flow.a", index, "COMPLETE", [f"in{index}"], ["all"], index=index)
            for index in range(100, 1500)
        ),
    )
    assert cost(2000) < early * 1.5
