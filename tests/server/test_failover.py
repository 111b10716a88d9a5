"""Real servers, each with a home of its own, on one real database."""

import signal
from datetime import timedelta
from itertools import pairwise

import psutil
import pytest

from cauce.store.coordination import leases
from tests.support.api import Caller
from tests.support.command import until
from tests.support.serving import Server

FLOW = """
import os
from airflow.sdk import DAG, task
from gates import gate

with DAG("flow", default_args={"retries": RETRIES, "retry_delay": 0}):
    @task
    def large():
        return os.urandom(1_500_000)

    @task
    def first(data, ti):
        import fcntl
        from airflow.sdk import Variable

        began = open("began.txt", "a", buffering=1)
        # It fails while any process of an earlier attempt is alive.
        fcntl.flock(began, fcntl.LOCK_EX | fcntl.LOCK_NB)
        began.write("began\\n")
        print("before the gate")
        gate(f"first{ti.try_number}")
        print("after the gate")
        return data + Variable.get("absent", "!").encode()

    @task
    def second(data):
        return len(data)

    second(first(large()))
"""
TICKS = """
from datetime import UTC, datetime, timedelta
from cauce import DAG

with DAG(
    "ticks",
    schedule=timedelta(seconds=2),
    start_date=datetime.now(UTC),
    catchup=True,
    is_paused_upon_creation=False,
):
    from airflow.operators.empty import EmptyOperator

    EmptyOperator(task_id="nothing")
"""


@pytest.fixture
def pair(each_shared_store, cauce, stage):
    """Two servers that are yet to be started."""
    servers = [Server(cauce, stage, name) for name in "ab"]
    yield servers
    for server in servers:
        print(server.log if server.process else "")
        server.close()


def health(server):
    return Caller(server.url).get("/health")


def begin(pair, stage, retries=0, env=None):
    """Have the first server lead, and run a task up to its gate."""
    leader, standby = pair
    leader.write(FLOW.replace("RETRIES", str(retries)))
    leader.write(TICKS, "ticks.py")
    leader.start(env=env).until(lambda: "Leading" in leader.log)
    standby.start(env=env).until(lambda: "Standing by" in standby.log)
    leader.loaded("flow")
    run = Caller(standby.url, standby.token).post("/api/workflows/flow/trigger")["run_id"]
    stage.reached("first1")
    return run


def log_of(server, run):
    api = Caller(server.url, server.token)
    return "".join(
        one["text"] for one in api.get(f"/api/runs/{run}/output")["items"] if one["task"] == "first"
    )


def assert_ticks_go_on(server):
    before = len(server.runs("ticks"))
    server.until(lambda: len(server.runs("ticks")) > before)
    dates = [one.info.logical_date for one in server.runs("ticks")]
    assert {later - earlier for earlier, later in pairwise(dates)} <= {timedelta(seconds=2)}


def assert_ran_once(cauce, server, run):
    ended = server.ended(run)
    assert (ended.task_values["second"], set(ended.attempts.values())) == (1_500_001, {1})
    assert (cauce.folder / "began.txt").read_text() == "began\n"
    assert [line for line in log_of(server, run).splitlines() if "gate" in line] == [
        "before the gate",
        "after the gate",
    ]


def test_a_standby_takes_over_from_a_killed_leader_whose_task_finishes_once(cauce, pair, stage):
    leader, standby = pair
    run = begin(pair, stage)
    assert [health(one)["leading"] for one in pair] == [True, False]
    standby.until(lambda: "before the gate" in log_of(standby, run))
    leader.stop(signal.SIGKILL)
    standby.until(lambda: health(standby)["leading"])
    assert_ticks_go_on(standby)
    stage.open("first1")
    assert_ran_once(cauce, standby, run)
    assert standby.stop() == 0
    until(lambda: not stage.alive())


def test_a_frozen_leader_is_replaced_and_thaws_as_a_standby_that_can_lead_again(cauce, pair, stage):
    leader, standby = pair
    run = begin(pair, stage)
    leader.process.send_signal(signal.SIGSTOP)
    standby.until(lambda: health(standby)["leading"])
    assert_ticks_go_on(standby)
    leader.process.send_signal(signal.SIGCONT)
    leader.until(lambda: "Standing by" in leader.log)
    assert (health(leader)["leading"], health(leader)["scheduler_alive"]) == (False, True)
    # One that is stopped hands over, and the first takes its own task back.
    assert standby.stop() == 0
    leader.until(lambda: health(leader)["leading"])
    assert_ticks_go_on(leader)
    stage.open("first1")
    assert_ran_once(cauce, leader, run)


def test_a_restart_of_the_database_costs_no_task_and_no_tick(cauce, pair, stage, each_shared_store):
    leader, standby = pair
    run = begin(pair, stage, env={"CAUCE_WORKER_LEASE": "120"})
    with each_shared_store.down():
        stage.open("first1")
    assert_ran_once(cauce, standby, run)
    assert_ticks_go_on(leader)
    assert all(one.process.poll() is None for one in pair)


only_postgres = pytest.mark.parametrize("each_shared_store", ["postgres"], indirect=True)


@only_postgres
@pytest.mark.cold
def test_a_task_of_a_machine_that_hangs_is_dead_before_its_retry(cauce, pair, stage):
    leader, standby = pair
    run = begin(pair, stage, retries=1, env={"CAUCE_WORKER_LEASE": "12"})
    stage.open("first2")
    server = psutil.Process(leader.process.pid)
    for process in (server, *server.children()):
        process.suspend()
    ended = standby.ended(run)
    assert (ended.task_values["second"], ended.attempts["first"]) == (1_500_001, 2)
    assert (cauce.folder / "began.txt").read_text() == "began\n" * 2


@only_postgres
def test_a_leader_that_is_stopped_hands_over_at_once_and_waits_for_its_task(cauce, pair, stage):
    leader, standby = pair
    run = begin(pair, stage)
    leader.process.terminate()
    standby.until(lambda: health(standby)["leading"])
    assert_ticks_go_on(standby)
    assert leader.process.poll() is None
    stage.open("first1")
    assert leader.process.wait(60) == 0
    assert_ran_once(cauce, standby, run)


@only_postgres
def test_a_cancel_reaches_the_task_of_a_former_leader(pair, stage):
    leader, standby = pair
    run = begin(pair, stage)
    leader.stop(signal.SIGKILL)
    standby.until(lambda: health(standby)["leading"])
    Caller(standby.url, standby.token).post(f"/api/runs/{run}/cancel")
    assert standby.ended(run).states["first"] == "cancelled"


@only_postgres
def test_a_server_with_another_key_is_refused(cauce, pair):
    pair[0].start()
    for key in ("A" * 43 + "=", ""):
        refused = cauce("serve", pair[0].folder, "--port", 0, env={"CAUCE_SECRET_KEY": key})
        assert (refused.returncode, "Set CAUCE_SECRET_KEY" in refused.stderr) == (2, True)


@only_postgres
def test_a_run_of_the_command_line_is_seen_from_another_machine_and_failed_once_it_is_gone(
    cauce, pair, stage
):
    server = pair[0]
    flow = server.write(FLOW.replace("RETRIES", "0"))
    server.start().loaded("flow")
    command = stage.start("run", flow, env={"CAUCE_WORKER_LEASE": "8"})
    stage.reached("first1")
    (record,) = server.runs("flow")
    server.until(lambda: "before the gate" in log_of(server, record.info.id))
    (own,) = (one for one in server.read(leases.listed) if one.address is None and one.holder)
    server.until(lambda: server.read(leases.get, own.name).expires_at > own.expires_at + 4)
    assert server.states(record.info.id)["first"] == "running"
    command.send_signal(signal.SIGSTOP)
    assert server.ended(record.info.id).states["first"] == "failed"
    assert not psutil.pid_exists(task := stage.reached("first1")) or psutil.Process(task).status() == "zombie"
    command.send_signal(signal.SIGCONT)
    assert "was given up" in command.communicate(timeout=60)[1]
