"""Timeouts and deaths, on real processes."""

import os
import signal

import psutil
import pytest

from tests.support.command import until

TREE = """
    import signal, subprocess
    from datetime import timedelta
    from airflow import DAG
    from airflow.decorators import task
    from airflow.models import BaseOperator
    from airflow.operators.bash import BashOperator
    from gates import gate, mark

    def sleeper(name, first=""):
        return f"sh -c '{first} echo $$ > {name}.pid; exec sleep 600'"

    class Spawner(BaseOperator):
        def execute(self, context):
            subprocess.Popen(f"{sleeper('grandchild')}; true", shell=True)
            subprocess.run(f"setsid {sleeper('daemon')} &", shell=True)
            subprocess.run("setsid " + sleeper("stubborn", 'trap "" TERM;') + " &", shell=True)
            gate("spawner")

        def on_kill(self):
            mark("on_kill")

    with DAG("tree", default_args={"execution_timeout": timedelta(seconds=2)}):
        @task(on_failure_callback=lambda context: mark("callback"))
        def deaf():
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            gate("deaf")

        @task
        def swallows():
            try:
                gate("swallows")
            except BaseException:
                return "half done"

        @task(trigger_rule="all_done", execution_timeout=None)
        def after():
            gate("after")

        bash = BashOperator(task_id="bash", bash_command=f"setsid {sleeper('from_bash')} & wait", cwd=".")
        [Spawner(task_id="spawner"), deaf(), swallows(), bash] >> after()
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_timeout_ends_the_whole_tree_before_the_next_task_starts(cauce, stage, method):
    settings = {"CAUCE_STOP_GRACE": "1", "CAUCE_START_METHOD": method}
    process = stage.start("run", cauce.write(TREE), "--json", env=settings)
    stage.reached("after")
    tree = {stage.reached(name) for name in ("grandchild", "daemon", "stubborn", "from_bash", "deaf")}
    assert not tree & {process.pid for process in stage.alive()}
    stage.open("after")
    run = stage.finish(process)
    stopped = [task for task in run["tasks"] if task["id"] != "after"]
    assert [(task["state"], task["value"]) for task in stopped] == [("failed", None)] * 4
    assert {task["error"]["message"] for task in stopped} == {
        "The task ran for longer than its timeout of 2 s"
    }
    assert stage.has_reached("on_kill") and stage.has_reached("callback")
    assert stage.alive() == []


def test_a_task_that_dies_says_how_and_takes_its_children_along(cauce, stage):
    flow = cauce.write("""
        import ctypes, os, resource, signal, subprocess, time
        from airflow import DAG
        from airflow.decorators import task

        with DAG("deaths"):
            @task
            def killed():
                subprocess.Popen(["sleep", "600"], start_new_session=True)
                print("last words")
                os.kill(os.getpid(), signal.SIGKILL)

            @task
            def crashed():
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                ctypes.string_at(0)

            @task
            def terminated():
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(600)

            @task
            def exited():
                os._exit(7)

            @task
            def vanished():
                os._exit(0)

            @task
            def odd_name():
                raise ValueError(os.fsdecode(b"caf\\xe9.csv"))

            @task(retries=1, retry_delay=0)
            def second_time(ti=None):
                if ti.try_number == 1:
                    os.kill(os.getpid(), signal.SIGKILL)

            killed(), crashed(), terminated(), exited(), vanished(), odd_name(), second_time()
    """)
    run = cauce.run(flow)
    errors = {task["id"]: task["error"] and task["error"]["message"] for task in run["tasks"]}
    assert "SIGKILL" in errors["killed"]
    assert "SIGSEGV" in errors["crashed"]
    assert "SIGTERM" in errors["terminated"]
    assert "exited with code 7" in errors["exited"]
    assert "exited with code 0" in errors["vanished"]
    assert errors["odd_name"] == r"ValueError: caf\udce9.csv"
    assert (run.states["second_time"], run.attempts["second_time"]) == ("success", 2)
    assert "killed | last words" in run.output
    assert stage.alive() == []


@pytest.mark.parametrize("victim", ["template", "worker"])
@pytest.mark.cold
def test_a_killed_template_or_worker_loses_only_its_running_attempts(cauce, stage, victim):
    flow = cauce.write("""
        import subprocess
        from airflow import DAG
        from airflow.decorators import task
        from gates import gate, mark

        with DAG("losses"):
            @task
            def before():
                return "kept"

            @task(on_failure_callback=lambda context: mark("callback"))
            def lost(value):
                subprocess.Popen(["sleep", "600"], start_new_session=True)
                gate("lost")

            @task(retries=1, retry_delay=0)
            def retried(value, ti=None):
                if ti.try_number == 1:
                    gate("retried")
                return value

            @task
            def after(value):
                return f"{value}, old code"

            value = before()
            lost(value), after(retried(value))
    """)
    process = stage.start("run", flow, "--json")
    stage.reached("retried")
    template, worker, owner = psutil.Process(stage.reached("lost")).parents()[:3]
    assert owner.pid == process.pid
    flow.write_text(flow.read_text().replace("old code", "new code"))
    os.kill({"template": template, "worker": worker}[victim].pid, signal.SIGKILL)
    run = stage.finish(process)
    assert run.states == {"before": "success", "lost": "failed", "retried": "success", "after": "success"}
    assert run.attempts == {"before": 1, "lost": 1, "retried": 2, "after": 1}
    assert run.task_values["after"] == "kept, old code"
    assert "SIGKILL" in next(task["error"]["message"] for task in run["tasks"] if task["id"] == "lost")
    assert stage.has_reached("callback")
    until(lambda: not stage.alive())


def test_an_import_that_hangs_or_crashes_is_refused(cauce, stage):
    hangs = cauce.write("""
        import subprocess
        subprocess.run(["setsid", "sleep", "600"])
    """)
    done = cauce("run", hangs, env={"CAUCE_IMPORT_TIMEOUT": "0.5"})
    assert done.returncode == 2
    assert done.stderr.startswith("flow.py: error: The import took longer than 0.5 s.")
    assert "CAUCE_IMPORT_TIMEOUT" in done.stderr
    done = cauce("run", cauce.write("import os; os.kill(os.getpid(), 9)"))
    assert (done.returncode, "SIGKILL" in done.stderr) == (2, True)
    assert stage.alive() == []
