"""Real commands and servers, and a collector that comes and goes."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from cauce.model.settings import Secret, Settings
from cauce.server.metrics import exposition
from cauce.server.relay import keeping
from cauce.server.relay.working import Relay
from cauce.store import tables
from cauce.store.lineage import tables as graph
from cauce.store.owed import outbox
from tests.server.relay.test_events import Traced
from tests.support.command import until
from tests.support.openlineage import Collector, assert_paired, end_of, told
from tests.support.openlineage_schemas import assert_as_the_client_has_it
from tests.support.servers import free_port
from tests.support.specs import node, workflow

FLOW = """
import os
from airflow.sdk import dag, task

@task
def first():
    return [text for text in os.environ.values() if "hunter2" in text]

@task
def second(seen):
    assert not seen and not os.environ.get("BREAK")

@dag(schedule=None)
def flow():
    second(first())

flow()
"""
GATED = """
from airflow.sdk import dag, task
from gates import gate

@dag(schedule=None)
def gated():
    task(gate)("held")

gated()
"""
TOLD = [
    ("START", "flow"),
    *((kind, f"flow.{task}") for task in ("first", "second") for kind in ("START", "COMPLETE")),
    ("COMPLETE", "flow"),
]


def test_a_command_delivers_before_it_exits_and_a_retry_is_a_new_run(cauce, collector):
    transport = {"type": "http", "url": collector.url, "auth": {"type": "api_key", "apiKey": "hunter2"}}
    env = {
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
        "AIRFLOW__OPENLINEAGE__NAMESPACE": "prod",
    }
    run = cauce.run(cauce.write(FLOW), env=env | {"BREAK": "1"})
    assert told(collector.events) == [*TOLD[:4], ("FAIL", "flow.second"), ("FAIL", "flow")]
    assert (
        "AssertionError"
        in end_of(collector.events, "flow.second")["run"]["facets"]["errorMessage"]["message"]
    )
    assert cauce("runs", "retry", run["run_id"], env=env).returncode == 0
    assert told(collector.events)[6:] == [TOLD[0], *TOLD[3:]]
    assert_paired(collector.events)
    for event, (path, headers) in zip(collector.events, collector.requests, strict=True):
        assert_as_the_client_has_it(event)
        assert (event["job"]["namespace"], path) == ("prod", "/api/v1/lineage")
        assert headers["Authorization"] == "Bearer hunter2"


def test_a_hanging_collector_holds_up_no_command_and_gets_everything_later(cauce, collector):
    collector.awake.clear()
    env = {"CAUCE_LINEAGE_TRANSPORT": json.dumps({"type": "http", "url": collector.url, "timeout": 3600})}
    run = cauce.run(cauce.write(FLOW), env=env)
    assert run["state"] == "success"
    assert "have not reached the collector" in run.output
    down = cauce("lineage", "check", "--json", env={"OPENLINEAGE_URL": "http://me:hunter2@127.0.0.1:1"})
    report = json.loads(down.stdout)
    assert (down.returncode, report["answers"], report["backlog"]) == (1, False, 6)
    assert (report["collector"], report["sources"]["collector"]) == (
        "http://127.0.0.1:1/api/v1/lineage",
        "OPENLINEAGE_URL",
    )
    assert "hunter2" not in down.stdout + down.stderr
    collector.awake.set()
    assert cauce("lineage", "flush", env=env).returncode == 0
    assert "The collector answers.\nBacklog: 0" in cauce("lineage", "check", env=env).stdout
    assert told(collector.events) == TOLD


def test_a_start_is_sent_while_the_task_runs_and_is_ended_after_a_kill(cauce, stage, collector):
    env = {"OPENLINEAGE_URL": collector.url}
    process = stage.start("run", cauce.write(GATED), env=env)
    until(lambda: len(collector.events) == 2)
    process.send_signal(signal.SIGKILL)
    process.wait()
    until(lambda: not stage.alive())
    assert cauce("lineage", "flush", env=env).returncode == 0
    assert told(collector.events)[2:] == [("FAIL", "gated.gate"), ("FAIL", "gated")]
    assert_paired(collector.events)


@pytest.mark.cold
def test_a_server_keeps_events_across_a_restart_and_relays_those_of_commands(cauce, server):
    port, flow = free_port(), server.write(FLOW)
    env = {"OPENLINEAGE_URL": f"http://127.0.0.1:{port}", "OPENLINEAGE_API_KEY": "hunter2"}
    server.start(env=env)
    assert server.ended(server.trigger("flow"))["state"] == "success"
    server.until(lambda: server.read(outbox.backlog, tables.delivery).count == 6)
    assert b'cauce_lineage_backlog{to="collector"} 6.0' in exposition(server.database)
    server.until(lambda: "Lineage events wait" in server.log)
    relays = psutil.Process(server.process.pid).children()
    assert not any("hunter2" in part for one in relays for part in one.cmdline())
    server.stop(signal.SIGKILL)
    with ExitStack() as stack:
        server.start(env=env)
        collector = Collector(stack, port)
        assert told(collector.until_ended("flow")) == TOLD
        cauce.run(flow)
        server.until(lambda: server.read(outbox.is_empty, tables.outbox))
        assert "other settings" in cauce("lineage", "check").stderr
        assert server.stop() == 0
    assert told(collector.events) == TOLD
    assert "hunter2" not in server.log


def test_turned_off_nothing_is_recorded_or_sent(cauce, collector, store):
    cauce.run(
        cauce.write(FLOW), env={"OPENLINEAGE_URL": collector.url, "AIRFLOW__OPENLINEAGE__DISABLED": "True"}
    )
    with store.read() as connection:
        assert outbox.is_empty(connection, tables.outbox)
    assert collector.requests == []


def test_a_transport_that_cannot_be_served_is_refused_before_anything_runs(cauce):
    env = {"AIRFLOW__OPENLINEAGE__TRANSPORT": '{"type": "datadog", "apiKey": "hunter2"}'}
    for command in (("run", cauce.write(FLOW)), ("serve", "--port", 0)):
        done = cauce(*command, env=env)
        assert (done.returncode, "hunter2" in done.stderr) == (2, False)
        assert "AIRFLOW__OPENLINEAGE__TRANSPORT cannot be used. Cauce cannot send by 'datadog'" in done.stderr


def test_a_relay_leaves_once_it_has_nothing_to_do(store, collector):
    sim = Traced(store, lineage_transport=Secret.of(collector.url))
    sim.add(workflow(node("a")))
    sim.trigger()
    sim.finish()
    Relay(store, sim.settings).work(linger=1)
    assert (len(collector.events), sim.count(tables.delivery)) == (4, 0)


def test_neither_a_server_nor_a_relay_starts_with_a_parser_or_an_http_client():
    code = "import sys, cauce.server.process.serve, cauce.server.relay.working; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"sqlglot", "requests", "openlineage", "confluent_kafka"}.isdisjoint(loaded)


def test_commands_keep_the_outbox_short_when_nobody_reads_it(store, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_WAITING", 150)
    sim, sizes = Traced(store, lineage_transport=None), []
    sim.add(workflow(*(node(f"t{number}") for number in range(70))))
    for _ in range(3):
        with keeping.relaying(store, Settings(), print):
            sim.trigger()
            sim.finish()
        sizes.append((sim.count(tables.outbox), sim.count(graph.event) > 0))
    assert sizes[:2] == [(72, False), (144, False)]
    assert sizes[2][0] <= 150
    assert sizes[2][1]
