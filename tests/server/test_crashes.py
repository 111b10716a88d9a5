"""What a real server does when its processes are killed, and when its disk is full."""

import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.support.command import until
from tests.support.servers import NotInstalled

FLOW = """
from airflow.sdk import DAG, task
from gates import gate, mark

defaults = {"retries": RETRIES, "retry_delay": 0}
with DAG("flow", default_args=defaults, on_success_callback=lambda _: mark("called")):
    @task
    def first(ti):
        with open("began.txt", "a") as file:
            file.write("began\\n")
        ti.xcom_push("early", 1)
        gate("first")
        print("finished")
        return 41

    @task
    def second(number):
        return number + 1

    second(first())
"""


def begin(server, stage, retries=0):
    server.write(FLOW.replace("RETRIES", str(retries)))
    run = server.start().trigger("flow")
    return run, stage.reached("first")


def is_gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@pytest.mark.parametrize("ends", ["after the restart", "before it"])
def test_a_task_outlives_its_scheduler_and_finishes_once(cauce, server, stage, ends):
    run, task = begin(server, stage)
    server.stop(signal.SIGKILL)
    if ends == "before it":
        stage.open("first")
        until(lambda: not stage.alive())
    server.start()
    if ends == "after the restart":
        server.loaded("flow")
        assert not is_gone(task)
        stage.open("first")
    ended = server.ended(run)
    assert (ended.task_values, ended.attempts) == ({"first": 41, "second": 42}, {"first": 1, "second": 1})
    assert (cauce.folder / "began.txt").read_text() == "began\n"
    assert "finished" in cauce("runs", "logs", run, "first").stdout
    stage.reached("called")
    assert server.stop() == 0
    until(lambda: not stage.alive())


def test_after_everything_is_killed_the_lost_attempt_is_settled_and_a_live_run_is_left_alone(
    cauce, server, stage
):
    run, _ = begin(server, stage)
    # None may see another die. Some end by themselves meanwhile, and others are born.
    frozen = set()
    while awake := set(stage.alive()) - frozen:
        send(signal.SIGSTOP, awake)
        frozen |= awake
    send(signal.SIGKILL, frozen)
    server.process.wait()
    path = cauce.write("""
        from dagster import job, op
        from gates import gate

        @op
        def wait():
            gate("own")

        @job
        def own():
            wait()
    """)
    own = stage.start("run", path, "--json")
    stage.reached("own")
    ended = server.start().ended(run)
    assert ended.states == {"first": "failed", "second": "upstream_failed"}
    assert "lost" in ended["tasks"][0]["error"]["message"]
    assert [record.state for record in server.runs("own")] == ["running"]
    stage.open("own")
    assert stage.finish(own).states == {"wait": "success"}


def test_the_server_fails_a_run_whose_own_process_has_gone(cauce, server, stage):
    server.start()
    own = stage.start("run", cauce.write(FLOW.replace("RETRIES", "0")))
    stage.reached("first")
    own.kill()
    server.until(lambda: server.runs("flow")[0].state == "failed")


def test_a_killed_task_is_noticed_and_its_signal_named(server, stage):
    run, task = begin(server, stage)
    os.kill(task, signal.SIGKILL)
    assert "SIGKILL" in server.ended(run)["tasks"][0]["error"]["message"]


@pytest.mark.cold
def test_a_killed_worker_costs_only_the_running_attempt(cauce, server, stage):
    run, task = begin(server, stage, retries=1)
    workers = [one for one in stage.alive() if "cauce.worker.lasting" in one.cmdline()]
    next(one for one in workers if one.ppid() == server.process.pid).kill()
    until(lambda: is_gone(task))
    stage.open("first")
    ended = server.ended(run)
    assert (ended["state"], ended.attempts) == ("success", {"first": 2, "second": 1})


def test_sigterm_lets_running_tasks_end_and_starts_no_more(server, stage):
    run, _ = begin(server, stage)
    server.process.terminate()
    server.until(lambda: "Waiting for 1 running" in server.log)
    stage.open("first")
    assert server.process.wait(60) == 0
    assert server.states(run) == {"first": "success", "second": "queued"}
    until(lambda: not stage.alive())
    assert server.start().ended(run)["state"] == "success"


def test_a_second_server_on_one_home_is_refused(cauce, server):
    server.start()
    done = cauce("serve", server.folder, "--port", 0)
    assert (done.returncode, "already running" in done.stderr) == (2, True)


@pytest.fixture
def small_disk(server):
    """The home, on a small file system of its own."""
    server.home.mkdir()
    as_root = ["env", "sudo", "--non-interactive"] if os.geteuid() else []
    command = [
        *as_root,
        "mount",
        "-t",
        "tmpfs",
        "-o",
        f"size=8m,mode=700,uid={os.geteuid()}",
        "tmpfs",
        server.home,
    ]
    if subprocess.run(command, capture_output=True).returncode:
        raise NotInstalled("mounting a small file system needs root")
    yield server.home
    subprocess.run([*as_root, "umount", "--lazy", server.home], check=True)


def test_a_full_disk_loses_nothing_and_work_resumes_when_there_is_room(server, stage, small_disk):
    run, _ = begin(server, stage)
    ballast = small_disk / "ballast"
    with pytest.raises(OSError, match="No space"):
        ballast.write_bytes(bytes(9 << 20))
    stage.open("first")
    server.until(lambda: "cannot be written" in server.log)
    assert server.states(run) == {"first": "running", "second": "waiting"}
    ballast.unlink()
    ended = server.ended(run)
    assert (ended.task_values, ended.attempts) == ({"first": 41, "second": 42}, {"first": 1, "second": 1})
    server.until(lambda: "can be written again" in server.log)
