import os
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

import psutil
import pytest

from cauce.executors import WorkerGone
from cauce.executors.lasting import Lasting
from cauce.model.messages import Answer, Ask, Ended, Evaluate, GetVariable, Returned, Start
from cauce.model.starters import Occasion
from tests.support.command import until
from tests.support.driving import attempt, collect, opening, result, settings_in, shown, start
from tests.support.servers import NotInstalled, program

FLOW = """
    import os, subprocess
    from datetime import timedelta
    from airflow import DAG
    from airflow.decorators import task
    from airflow.models import Variable
    from gates import gate, mark

    with DAG("flow"):
        @task
        def quick():
            print("something for the log")
            return os.environ.get("WORD", "quick")

        @task
        def held():
            gate("held")
            return "held"

        @task
        def parent():
            subprocess.Popen(["sleep", "600"], start_new_session=True)
            gate("parent")

        @task
        def asks():
            gate("asks")
            return Variable.get("colour")

        @task(execution_timeout=timedelta(seconds=0.5))
        def overdue():
            gate("overdue")

        quick(), held(), parent(), asks(), overdue()
"""

SCHEDULER = """
import os, signal, sys
from pathlib import Path
from cauce.executors.lasting import Lasting
from tests.support.driving import opening, settings_in, start

folder = Path(sys.argv[1])
with Lasting(settings_in(folder), os.pipe()[0]) as executor:
    print(executor.attach(None).worker, flush=True)
    executor.send([*opening("a", folder / "flow.py"), *(start("a", node) for node in sys.argv[2:])])
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def flow(cauce, stage):
    return cauce.write(FLOW)


@contextmanager
def lasting(folder, **settings):
    bell, rope = os.pipe()
    with (
        os.fdopen(bell),
        os.fdopen(rope, "wb", buffering=0) as ring,
        Lasting(settings_in(folder, **settings), bell) as executor,
    ):
        executor.ring = lambda: ring.write(b".")
        yield executor


def killed_scheduler(folder, *nodes):
    """Return its worker's name. Waiting for the pipes shows that the worker does not hold them."""
    done = subprocess.run(
        [sys.executable, "-c", SCHEDULER, folder, *nodes], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == -signal.SIGKILL, done.stderr
    return done.stdout.strip()


def worker_of(stage):
    alive = stage.alive()
    return next(
        process
        for process in alive
        if os.getsid(process.pid) == process.pid and "cauce.worker.lasting" in process.cmdline()
    )


def test_tasks_outlive_a_killed_scheduler_and_report_once(flow, stage, tmp_path):
    name = killed_scheduler(tmp_path, "held", "asks", "overdue")
    overdue = stage.reached("overdue")
    stage.reached("held")
    stage.open("asks")
    until(lambda: not psutil.pid_exists(overdue))
    with lasting(tmp_path) as executor:
        holdings = executor.attach(None)
        assert (holdings.worker, holdings.templates) == (name, {"a"})
        assert holdings.jobs == {attempt("a", node) for node in ("held", "asks", "overdue")}
        timed_out, ask = collect(executor, 2, object)
        assert "timeout" in timed_out.outcome.error.summary
        assert ask.question == GetVariable("colour")

        # As after a commit that failed: both come again.
        assert executor.attach(None).jobs == holdings.jobs
        assert collect(executor, 2, object) == [timed_out, ask]

        # As after a commit that was never acknowledged.
        assert attempt("a", "overdue") not in executor.attach(executor.mark).jobs
        assert collect(executor, 1, object) == [ask]
        assert result(executor, Answer(ask.asker, text="blue")) == '"blue"'
        executor.acknowledge()
        assert executor.attach(None).jobs == {attempt("a", "held")}
        stage.open("held")
        assert [shown(message) for message in collect(executor, 1, Ended | Ask)] == ['"held"']
        assert executor.mark.reports == 3
    assert stage.alive() == []


def test_a_sensor_that_its_scheduler_has_left_learns_nothing_more(cauce, stage, tmp_path):
    file = cauce.write("""
        from dagster import sensor

        @sensor
        def watch(context):
            context.instance.get_runs()
    """)
    with lasting(tmp_path) as executor:
        executor.attach(None)
        load = opening("a", file)[0]
        executor.send([load, Start("a", Evaluate("watch", Occasion("watch", datetime.now(UTC))), -1)])
        collect(executor, 1, Ask)
        executor.attach(None)
        (returned,) = collect(executor, 1, Ask | Returned)
        assert "has stopped" in returned.problems[0].message


def test_a_worker_with_nothing_left_hands_over_and_exits(flow, stage, tmp_path):
    name = killed_scheduler(tmp_path, "quick")
    until(lambda: not stage.alive())
    with lasting(tmp_path) as executor:
        holdings = executor.attach(None)
        assert (holdings.worker, holdings.jobs, holdings.templates) == (name, {attempt("a", "quick")}, set())
        assert result(executor) == '"quick"'
        committed = executor.mark
    with lasting(tmp_path) as executor:
        assert executor.attach(committed).jobs == set()
        assert executor.mark == committed
        assert not (tmp_path / "home/worker/handover").exists()


def test_a_killed_worker_takes_its_tasks_and_its_name_along(flow, stage, tmp_path):
    killed_scheduler(tmp_path, "quick")
    until(lambda: not stage.alive())
    with lasting(tmp_path) as executor:
        name = executor.attach(None).worker
        executor.send([*opening("a", flow), start("a", "parent")])
        task = psutil.Process(stage.reached("parent"))
        family = {task, *task.children()}
        worker_of(stage).kill()
        with pytest.raises(WorkerGone):
            collect(executor, 2)
        holdings = executor.attach(executor.mark)
        assert (holdings.worker != name, holdings.jobs, executor.mark.reports) == (True, set(), 0)
        assert len(family) == 2
        until(lambda: not family & set(stage.alive()))
        assert result(executor, *opening("a", flow), start("a", "quick")) == '"quick"'
    until(lambda: not stage.alive())


def test_a_worker_from_another_environment_is_replaced_once_idle(flow, stage, tmp_path, monkeypatch):
    name = killed_scheduler(tmp_path, "held")
    monkeypatch.setenv("WORD", "new")
    with lasting(tmp_path) as executor:
        executor.attach(None)
        stage.open("held")
        assert result(executor) == '"held"'
        executor.acknowledge()
        with pytest.raises(WorkerGone):
            executor.receive(None)
        assert executor.attach(executor.mark).worker == name
        assert result(executor, *opening("a", flow), start("a", "quick")) == '"new"'


def test_a_long_home_is_private_and_the_bell_ends_a_wait(flow, stage, tmp_path):
    folder = tmp_path / ("long" * 50)
    with lasting(folder) as executor:
        executor.attach(None)
        assert stat.S_IMODE((folder / "home/worker/socket").stat().st_mode) == 0o600
        executor.ring()
        assert executor.receive(None) == []
        executor.attach(None)
        assert result(executor, *opening("a", flow), start("a", "quick")) == '"quick"'
    assert stage.alive() == []


FULL_DISK = """
import os, subprocess, sys
from pathlib import Path
from tests.executors.test_lasting import *

folder = Path(sys.argv[1])
home = folder / "home"
home.mkdir()
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", home], check=True)
with lasting(folder, stop_grace=0.1) as executor:
    name = executor.attach(None).worker
    subprocess.run(["cp", "/dev/zero", home / "filler"], stderr=subprocess.DEVNULL)
    assert result(executor, *opening("a", folder / "flow.py"), start("a", "quick")) == '"quick"'
(worker,) = psutil.Process().children()
assert worker.status() != psutil.STATUS_ZOMBIE and not (home / "worker/handover").exists()
(home / "filler").unlink()
worker.wait(60)
with lasting(folder) as executor:
    assert executor.attach(None).worker == name
    assert result(executor) == '"quick"'
"""


def test_a_full_disk_keeps_the_worker_and_its_reports(flow, tmp_path):
    if subprocess.run([program("unshare"), "-rm", "true"]).returncode:
        raise NotInstalled("this user cannot make a mount namespace")
    subprocess.run(["unshare", "-rm", sys.executable, "-c", FULL_DISK, tmp_path], check=True, timeout=200)
