"""From the scheduler's turns to events, on a real store, with a scripted worker."""

import json
import random
import time
from uuid import uuid4

import pytest
from sqlalchemy import func, select

from cauce.lineage.findings import MOST_CARRIED
from cauce.model.errors import ErrorInfo
from cauce.model.lineage import Column, Footprint, Session, Statement, Touch
from cauce.model.messages import Ended, Recorded
from cauce.model.problems import Place
from cauce.model.runs import NewRun, Outcome
from cauce.model.settings import Secret
from cauce.model.spec import Fixed, RetryPolicy
from cauce.model.states import State
from cauce.scheduler import edits, launch
from cauce.scheduler.edits import Selection
from cauce.server.relay.keeping import catch_up
from cauce.store import tables
from cauce.store.lineage import intake
from cauce.store.lineage import tables as graph
from cauce.store.owed import outbox
from cauce.store.resources import connections, variables
from cauce.store.upkeep.cleaning import Sweep
from tests.scheduler.test_random_edits import any_workflow, edit, end_one, set_pool
from tests.support.openlineage import assert_paired, end_of, names, told
from tests.support.openlineage_schemas import assert_as_the_client_has_it
from tests.support.simulated import Simulated, label
from tests.support.specs import node, workflow


class Traced(Simulated):
    def __init__(self, database, **settings):
        super().__init__(database, **{"lineage_transport": Secret.of("http://127.0.0.1:1")} | settings)

    def leave(self, task, footprint, state="success", **fields):
        attempt = next(one for one in self.worker.attempts if label(one) == task)
        self.worker.report(Ended(Recorded(attempt.id), Outcome(State(state), **fields), footprint=footprint))
        self.settle()

    def events(self):
        """Relay as a new process would, and return all that the collector is owed."""
        catch_up(self.database, self.settings)
        with self.database.read() as connection:
            events = [json.loads(owed.event) for owed in outbox.owed(connection, 100_000)]
        for event in events:
            assert_as_the_client_has_it(event)
        return events

    def count(self, table):
        with self.database.read() as connection:
            return connection.scalar(select(func.count()).select_from(table))


@pytest.fixture
def sim(store):
    return Traced(store)


def file(name, writes=False, origin="observed", **fields):
    return Touch("file", name, writes, origin, **fields)


def sql(*statements):
    made = tuple(one if isinstance(one, Statement) else Statement(one, "parsed") for one in statements)
    columns = {"shop.public.orders": (Column("id", "int4"), Column("amount", "numeric"))}
    return Footprint(
        sessions=(Session("postgres", "postgres://db:5432", "shop", ("public",), made, columns),)
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_start_gets_one_end_whatever_is_done_to_a_run(store, seed):
    sim, chance = Traced(store, slots=3), random.Random(seed)
    set_pool(sim, chance)
    sim.add(any_workflow(chance))
    runs = [sim.trigger(), sim.trigger()]
    for _ in range(60):
        if (draw := chance.random()) < 0.5 and sim.worker.attempts:
            end_one(sim, chance, ["success", "success", "failed", "waiting", "skipped"])
        elif draw < 0.85:
            edit(sim, chance, chance.choice(runs))
        else:
            chance.choice([sim.restart, lambda: sim.wait(6), lambda: sim.add(any_workflow(chance))])()
    for _ in range(100):
        end_one(sim, chance, ["success"]) if sim.worker.attempts else sim.wait(20)
    events = sim.events()
    assert_paired(events)
    started = [name for kind, name in told(events) if kind == "START" and name != "flow"]
    assert len(started) == sim.count(tables.attempt)
    assert sim.count(graph.event) == len(events)


def test_a_run_that_makes_room_for_an_earlier_one_starts_once(sim):
    sim.add(workflow(node("a", depends_on_past=True), max_active_runs=1))
    first = sim.trigger(date="2024-03-01T00:00Z")
    sim.end("a", "failed")
    second = sim.trigger(date="2024-03-02T00:00Z")
    assert sim.states(second)[0] == "running"
    sim.edit(edits.retry, first)
    assert sim.states(second)[0] == "queued"
    sim.finish()
    assert_paired(events := sim.events())
    assert told(events).count(("START", "flow")) == 3


def test_an_attempt_is_told_with_the_standard_facets(store):
    sim = Traced(store, lineage_namespace="prod")
    load = node("load", function=Place("flow.py", 2), owner="ana", doc="Loads.")
    sim.add(workflow(load, owners=("ana", "bo"), tags=("daily",)), b"x = 1\ndef load():\n    pass\ny = 2\n")
    run = sim.trigger(date="2024-03-01T00:00Z")
    query = "INSERT INTO totals (total) SELECT sum(amount) FROM orders WHERE id > 1"
    sim.leave("load", sql(Statement(query, "parsed", rows=7), "SELECT FROM WHERE ((("))
    first, start, end, last = events = sim.events()
    assert told(events) == [
        ("START", "flow"),
        ("START", "flow.load"),
        ("COMPLETE", "flow.load"),
        ("COMPLETE", "flow"),
    ]
    assert_paired(events)
    assert {event["job"]["namespace"] for event in events} == {"prod"}
    assert [one["name"] for one in last["job"]["facets"]["ownership"]["owners"]] == ["ana", "bo"]
    assert first["job"]["facets"]["jobType"]["jobType"] == "DAG"
    job, facets = end["job"]["facets"], end["run"]["facets"]
    assert (job["jobType"]["jobType"], job["ownership"]["owners"]) == ("TASK", [{"name": "ana"}])
    assert job["sourceCode"]["sourceCode"] == "def load():\n    pass\n"
    assert job["sourceCode"] == start["job"]["facets"]["sourceCode"]
    assert job["sql"]["query"].startswith(query)
    assert facets["parent"]["job"] == {"namespace": "prod", "name": "flow"}
    assert facets["nominalTime"]["nominalStartTime"].startswith("2024-03-01T00:00:00")
    assert (facets["extractionError"]["failedTasks"], facets["extractionError"]["totalTasks"]) == (1, 2)
    assert [facets["cauce"][key] for key in ("run", "task", "index", "attempt")] == [run, "load", None, 1]
    (orders,), (totals,) = end["inputs"], end["outputs"]
    assert [field["name"] for field in orders["facets"]["schema"]["fields"]] == ["id", "amount"]
    assert orders["facets"]["dataSource"]["uri"] == "postgres://db:5432"
    assert orders["inputFacets"]["cauce_origin"]["origins"] == ["parsed"]
    assert totals["outputFacets"]["outputStatistics"]["rowCount"] == 7
    (source,) = totals["facets"]["columnLineage"]["fields"]["total"]["inputFields"]
    assert (source["name"], source["field"]) == ("shop.public.orders", "amount")
    assert source["transformations"][0]["subtype"] == "AGGREGATION"


def test_a_failure_lists_only_what_was_written_and_a_retry_is_another_run(sim):
    sim.add(workflow(node("a", retry=RetryPolicy(1))))
    sim.trigger()
    undone = Statement("INSERT INTO copy SELECT * FROM orders", "observed", kept=False)
    touches = (file("/promised", True, "declared"), file("/written", True))
    error = ErrorInfo("ValueError: no", trace="Traceback...")
    sim.leave("a", Footprint(touches, sql(undone).sessions), "failed", error=error)
    sim.leave("a", Footprint(touches))
    assert_paired(events := sim.events())
    failed, completed = events[2], events[4]
    assert (failed["eventType"], names(failed["outputs"])) == ("FAIL", ["/written"])
    assert names(failed["inputs"]) == ["shop.public.orders"]
    assert failed["run"]["facets"]["errorMessage"]["stackTrace"] == "Traceback..."
    assert names(completed["outputs"]) == ["/promised", "/written"]


def test_a_statement_that_failed_is_shown_only_if_its_attempt_failed(sim):
    sim.add(workflow(node("a", retry=RetryPolicy(1))))
    sim.trigger()
    footprint = sql(Statement("INSERT INTO copy SELECT nope FROM orders", "observed", failed=True))
    sim.leave("a", footprint, "failed", error=ErrorInfo("No column nope"))
    sim.leave("a", footprint)
    failed, completed = sim.events()[2:5:2]
    assert failed["job"]["facets"]["sql"]["query"] == "INSERT INTO copy SELECT nope FROM orders"
    assert not failed["inputs"] and not failed["outputs"]
    assert "sql" not in completed["job"]["facets"]


def test_the_rounds_of_an_attempt_add_up_to_one_event(sim):
    sim.add(workflow(node("a")))
    sim.trigger()
    for _ in range(3):
        sim.leave("a", Footprint((file("/log", True, rows=2),)), "waiting")
        assert told(sim.events()) == [("START", "flow"), ("START", "flow.a")]
    sim.leave("a", Footprint((file("/ready"),)))
    end = end_of(sim.events(), "flow.a")
    assert names(end["inputs"]) == ["/ready"]
    assert end["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == 6


def test_a_value_carries_its_sources_until_its_task_runs_again(sim):
    sim.add(workflow(node("a"), node("b", "a"), node("c", "b")))
    run = sim.trigger()
    sim.leave("a", sql("SELECT amount FROM orders"))
    sim.events()
    sim.leave("b", Footprint((file("/rates"), file("/aside", True)), values_from=(("a", -1),)))
    saving = Footprint((file("/out", True),), values_from=(("b", -1), ("c", -1)))
    sim.leave("c", saving)
    end = end_of(sim.events(), "flow.c")
    origins = {one["name"]: one["inputFacets"]["cauce_origin"] for one in end["inputs"]}
    assert {name: (one["origins"], one["via"]) for name, one in origins.items()} == {
        "/rates": (["observed"], ["b"]),
        "shop.public.orders": (["parsed"], ["b"]),
    }
    assert "columnLineage" not in end["outputs"][0]["facets"]
    sim.edit(edits.clear, run, Selection(["b"], downstream=True))
    sim.end("b")
    sim.leave("c", saving)
    assert end_of(sim.events(), "flow.c")["inputs"] == []


def test_a_join_lists_every_copys_source_and_its_value_carries_the_nearest(store):
    sim, wide = Traced(store, slots=200), MOST_CARRIED + 5
    nodes = node("read", scope="wide"), node("join", "read"), node("save", "join")
    sim.add(workflow(*nodes, scopes={"wide": Fixed(wide)}))
    sim.trigger()
    for attempt in sim.worker.attempts:
        read = Footprint((file(f"/{attempt.id.index}"),))
        sim.worker.report(Ended(Recorded(attempt.id), Outcome(State.SUCCESS), footprint=read))
    sim.settle()
    sim.leave("join", Footprint((file("/own"),), values_from=tuple(("read", n) for n in range(wide))))
    sim.leave("save", Footprint(values_from=(("join", -1),)))
    join, save = (end_of(sim.events(), f"flow.{name}") for name in ("join", "save"))
    assert (len(join["inputs"]), len(save["inputs"])) == (wide + 1, MOST_CARRIED)
    assert save["inputs"][0]["name"] == "/own"
    assert [one["run"]["facets"]["cauce"].get("sourcesOmitted") for one in (join, save)] == [None, True]


def test_no_secret_is_in_an_event(store, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_LOCAL", "postgres://postgres:postgres@db/shop")
    monkeypatch.setenv("AIRFLOW_CONN_FAR", "mysql://me:hush%2F1@far/db")
    monkeypatch.setenv("CRM_TOKEN", "hush-16-of-the-crm")
    monkeypatch.setenv("TOKEN_TABLE", "public.orders")
    transport = {"type": "http", "url": "http://127.0.0.1:1", "auth": {"type": "api_key", "apiKey": "hush-2"}}
    sim = Traced(store, lineage_transport=Secret.of(json.dumps(transport)))
    source = (
        b'def a():\n    connect("mysql://me:hush-3@far", password="hush-4")\n    use("hush/1", "hush-2")\n'
    )
    sim.add(workflow(node("a", function=Place("flow.py", 1), doc="Use hush-5")), source)
    with sim.editing() as connection:
        variables.put(connection, store.sealer, "api_token", "hush-5")
        connections.put(connection, store.sealer, "kept", '{"password": "hush-6"}')
        launch.queue_manual(
            connection, store.sealer, NewRun(str(uuid4()), "flow", {"secret": "hush-7"}), sim.now
        )
    statements = (
        "ALTER ROLE me WITH PASSWORD 'hush-8'",
        "CREATE USER me IDENTIFIED BY 'hush-9'",
        "UPDATE orders SET api_key = 'hush-10' WHERE note = 'hush-6'",
        "DELETE FROM orders WHERE note = 'hush-16-of-the-crm'",
        "NOT SQL AT ALL ((( 'hush-7'",
    )
    touches = (
        Touch("https://me:hush-11@host", "/data?X-Amz-Signature=hush-12&page=2", False, "declared"),
        file("/out/hush-7.csv", True, facets={"mine": {"token": "hush-13", "notes": ["hush-5"]}}),
    )
    error = ErrorInfo("Refused: https://host/?token=hush-14", trace='  login(password="hush-15")')
    command = "curl -u me:{} -H 'Authorization: Bearer {}' && load --password {} -u 1000:1000 --token-file t"
    shell = {"shell": {"command": command.format("hush-17", "hush-18", "'hush 19'")}}
    sim.leave("a", Footprint(touches, sql(*statements).sessions, job_facets=shell), "failed", error=error)
    events = sim.events()
    assert "hush" not in json.dumps(events)
    end = end_of(events, "flow.a")
    assert end["job"]["facets"]["shell"]["command"] == command.format(*["***"] * 3)
    assert "shop.public.orders" in names(end["outputs"])
    assert "ALTER ROLE me" in end["job"]["facets"]["sql"]["query"]
    assert "connect(" in end["job"]["facets"]["sourceCode"]["sourceCode"]
    assert {one["namespace"] for one in end["outputs"]} == {"postgres://db:5432", "file"}


def test_a_tasks_own_facets_are_stamped_and_its_gaps_are_told(sim):
    sim.add(workflow(node("a")))
    sim.trigger()
    shell = {"sourceCode": {"language": "bash", "sourceCode": "ls"}, "odd": 1}
    sim.leave(
        "a", Footprint(job_facets=shell, run_facets={"mine": {"_producer": "urn:me"}}, gaps=("Too many",))
    )
    end = end_of(sim.events(), "flow.a")
    assert end["job"]["facets"].keys() == {"jobType", "sourceCode"}
    assert end["job"]["facets"]["sourceCode"]["_schemaURL"].endswith("/SourceCodeJobFacet")
    assert end["run"]["facets"]["mine"]["_producer"] == "urn:me"
    assert end["run"]["facets"]["extractionError"]["errors"] == [{"errorMessage": "Too many"}]


def test_source_code_can_be_left_out(store):
    sim = Traced(store, lineage_source_code=False)
    sim.add(workflow(node("a", function=Place("flow.py", 1))), b"def a(): private()\n")
    sim.trigger()
    sim.leave("a", Footprint(job_facets={"sourceCode": {"language": "bash", "sourceCode": "private"}}))
    assert len(events := sim.events()) == 4
    assert "private" not in json.dumps(events)


def test_a_run_is_reported_as_the_settings_were_when_it_started(store):
    sim = Traced(store)
    sim.add(workflow(node("a")))
    sim.trigger()
    off = Traced(store, lineage=False)
    off.trigger()
    off.finish()
    assert told(off.events()) == [
        ("START", "flow"),
        ("START", "flow.a"),
        ("FAIL", "flow.a"),
        ("FAIL", "flow"),
    ]
    unsent = Traced(store, lineage_transport=None)
    unsent.trigger()
    unsent.finish()
    assert (len(sim.events()), sim.count(graph.event)) == (4, 8)


def test_what_the_relay_cannot_handle_blocks_nothing(sim, monkeypatch):
    sim.add(workflow(node("a"), node("b"), node("c")))
    sim.trigger()
    sim.leave("a", Footprint((file(""),)))
    with sim.editing() as connection:
        connection.execute(tables.outbox.insert().values(run=1, version="", at=0, tracing=b"?", steps=b"?"))
    sim.finish()
    take = intake.take_reports

    def choking(connection, reports):
        take(connection, reports)
        assert all(report.name != "flow.b" for report in reports)

    monkeypatch.setattr(intake, "take_reports", choking)
    assert_paired(events := sim.events())
    assert (len(events), sim.count(graph.event), sim.count(tables.outbox)) == (8, 6, 0)
    assert end_of(events, "flow.a")["run"]["facets"]["extractionError"]["failedTasks"] == 1


def test_cleaning_keeps_a_run_until_it_has_been_relayed(sim):
    sim.add(workflow(node("a")))
    sim.trigger()
    sim.leave("a", Footprint((file("/in"),)))
    list(Sweep(sim.database, time.time()).steps())
    assert (len(sim.runs()), len(sim.events()), sim.count(tables.carried)) == (1, 4, 1)
    list(Sweep(sim.database, time.time()).steps())
    assert (len(sim.runs()), len(sim.events()), sim.count(tables.carried)) == (0, 4, 0)
