"""Cancels, drains and every way for a worker to lose its lease."""

import signal

import psutil
import pytest

from tests.support.command import until
from tests.support.servers import free_port

FLOW = """
import os, subprocess
from datetime import timedelta
from pathlib import Path
from airflow.sdk import DAG, task
from gates import gate

with DAG("flow", schedule=None):
    @task(queue="a", retries=1, retry_delay=timedelta(0))
    def work(ti, params):
        name = f"{params.get('name', 'try')}{ti.try_number}"
        earlier = [Path(f"/proc/{path.read_text()}/cmdline") for path in Path().glob("try1*.pid")]
        overlaps = any(path.exists() and path.read_bytes() for path in earlier)
        if name == "try1":
            helper = subprocess.Popen(["sleep", "600"], start_new_session=True)
            Path("try1-helper.pid").write_text(str(helper.pid))
        gate(name)
        return [os.environ["WORKER"], overlaps]

    work()
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def why(cluster, run):
    reason = cluster.api.get(f"/api/runs/{run}/why?task=work")["tasks"][0]["reason"]
    return reason and (reason["kind"], reason["message"])


def errors(cluster, run):
    return [
        one["error"] and one["error"]["message"] for one in cluster.api.get(f"/api/runs/{run}/logs")["items"]
    ]


def test_a_queue_says_what_it_waits_for_and_a_worker_drains(cluster, server, stage, cauce):
    server.write(FLOW)
    cluster.start()
    first = server.trigger("flow")
    server.until(lambda: server.states(first) == {"work": "queued"})
    assert why(cluster, first) == (
        "no_worker",
        "No worker takes the queue a. Start one with `cauce worker --queues a`.",
    )

    worker = cluster.worker("one", "a", slots=1)
    stage.reached("try1")
    second = server.trigger("flow", config={"name": "other"})
    server.until(lambda: server.states(second) == {"work": "queued"})
    assert why(cluster, second) == ("workers", "All 1 slots of the workers of the queue a are in use.")
    listed = cauce.json("workers")
    assert listed["queues"] == [
        {"name": "a", "local": False, "workers": 1, "slots": 1, "running": 1, "queued": 1}
    ]
    assert [(one["name"], one["state"], one["running"]) for one in listed["workers"]] == [
        ("one", "working", 1)
    ]

    worker.send_signal(signal.SIGTERM)
    server.until(lambda: cluster.workers()["one"]["state"] == "draining")
    stage.open("try1")
    assert worker.wait(60) == 0
    assert server.ended(first).attempts == {"work": 1}
    assert (cluster.workers(), why(cluster, second)[0]) == ({}, "no_worker")

    worker = cluster.worker("two", "a")
    stage.reached("other1")
    worker.send_signal(signal.SIGTERM)
    server.until(lambda: cluster.workers()["two"]["state"] == "draining")
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(60) == 0
    server.until(
        lambda: errors(cluster, second) == ["The attempt was stopped, because its worker was shut down"]
    )


def test_a_cancel_reaches_a_task_and_what_it_started(cluster, server, stage):
    server.write(FLOW)
    cluster.start().worker("one", "a")
    run = server.trigger("flow")
    task, helper = stage.reached("try1"), stage.reached("try1-helper")
    cluster.api.post(f"/api/runs/{run}/cancel")
    assert server.ended(run).states == {"work": "cancelled"}
    assert is_gone(helper)
    # The task's own process reports first, and then exits.
    until(lambda: is_gone(task))


@pytest.mark.parametrize("cluster", ["redis", "rabbitmq"], indirect=True)
def test_a_message_holds_only_an_id_and_may_be_lost(cluster, server, stage):
    server.write(FLOW)
    cluster.start(worker_lease=600).worker("one", "a")
    cluster.joined("one")
    # It still counts as a worker, and takes nothing.
    cluster.processes[0].kill()
    cluster.processes[0].wait()
    with cluster.broker.channel() as channel:
        channel.queue_declare("cauce.a", durable=True, auto_delete=False)
        run, cancelled = server.trigger("flow"), server.trigger("flow", config={"password": "hunter-two"})
        message = server.until(lambda: channel.basic_get("cauce.a", no_ack=True))
    assert (message.content_type, message.headers["task"]) == ("application/json", "cauce.attempt")
    assert len(message.body) < 150 and message.headers["id"] in str(message.body)

    server.until(lambda: server.states(cancelled) == {"work": "running"})
    assert why(cluster, cancelled)[0] == "offered"
    cluster.api.post(f"/api/runs/{cancelled}/cancel")
    assert server.ended(cancelled).states == {"work": "cancelled"}

    cluster.broker.flush("a")
    stage.open("try1")
    cluster.worker("two", "a")
    assert server.ended(run).attempts == {"work": 1}


@pytest.mark.parametrize("fault", ["killed", "frozen", "runner killed"])
def test_a_task_is_dead_before_it_is_retried(cluster, server, stage, fault):
    server.write(FLOW)
    worker = cluster.start(worker_lease=8).worker("one", "a")
    run = server.trigger("flow")
    stage.reached("try1"), stage.open("try2")
    cluster.worker("two", "a"), cluster.joined("two")
    (runner,) = psutil.Process(worker.pid).children()
    if fault == "frozen":
        worker.send_signal(signal.SIGSTOP), runner.suspend()
    else:
        (worker if fault == "killed" else runner).kill()

    ended = server.ended(run)
    assert (ended.attempts["work"], ended.task_values["work"][1]) == (2, False)
    cause = "its process died" if fault == "runner killed" else "the worker one was silent for 8 s"
    assert cause in errors(cluster, run)[0]
    if fault == "frozen":
        worker.send_signal(signal.SIGCONT)
        cluster.joined("one")
        assert "This worker's lease has ended." in cluster.said("one")


def test_a_lease_outlasts_the_server_and_a_worker_with_none_stops_its_tasks(cluster, server, stage):
    server.write(FLOW)
    cluster.start(port := free_port(), worker_lease=600)
    cluster.worker("one", "a")
    run = server.trigger("flow")
    stage.reached("try1")
    server.stop(signal.SIGKILL)
    stage.open("try1")
    cluster.start(port, worker_lease=600)
    assert server.ended(run).attempts == {"work": 1}

    server.stop()
    cluster.start(port, worker_lease=8)
    run = server.trigger("flow", config={"name": "cut"})
    pid = stage.reached("cut1")
    server.stop(signal.SIGKILL)
    until(lambda: is_gone(pid))
    stage.open("cut2")
    cluster.start(port, worker_lease=60)
    assert server.ended(run).attempts == {"work": 2}
    assert "its worker reached no server" in errors(cluster, run)[0]


def test_what_a_worker_is_refused_says_what_to_do(cluster, server, cauce):
    assert "A worker needs CAUCE_BROKER_URL and CAUCE_API_URL and CAUCE_TOKEN." in cauce("worker").stderr
    cluster.start()
    admin = cluster.api.as_role("admin").token
    for name, queues, settings, said in [
        ("local", "default", {}, "CAUCE_LOCAL_QUEUES=local"),
        ("admin", "a", {"token": admin}, "This needs the role 'worker'"),
        ("broker", "a", {"broker_url": "sqs://user:hunter-two@"}, "must start with redis://"),
        ("queue", ",", {}, "a queue or more"),
    ]:
        assert cluster.worker(name, queues, **settings).wait(120) == 2
        assert said in cluster.said(name) and "hunter-two" not in cluster.said(name)
