"""Ctrl-C and `kill`, sent to a real `cauce run`."""

import os
import signal

import pytest

from tests.support.command import Run, until

FLOW = """
    import subprocess
    from airflow import DAG
    from airflow.decorators import task
    from airflow.models import BaseOperator
    from gates import gate, mark

    class Slow(BaseOperator):
        def execute(self, context):
            server = subprocess.Popen(["sleep", "600"], start_new_session=True)
            gate("slow")
            server.kill()

        def on_kill(self):
            mark("on_kill")

    with DAG("flow"):
        @task
        def first():
            with open("firsts", "a") as file:
                file.write("x")

        @task
        def last():
            mark("last")

        first() >> Slow(task_id="slow") >> last()
"""


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


@pytest.mark.parametrize(("number", "name"), [(signal.SIGINT, "Ctrl-C"), (signal.SIGTERM, "SIGTERM")])
def test_one_signal_cancels_the_run(cauce, stage, number, name):
    process = stage.start("run", cauce.write(FLOW), "--json")
    stage.reached("slow")
    os.killpg(process.pid, number)
    run = stage.finish(process)
    assert (process.returncode, run["state"], run["reason"]) == (
        1,
        "cancelled",
        f"It was cancelled by {name}",
    )
    assert run.states == {"first": "success", "slow": "cancelled", "last": "cancelled"}
    assert stage.has_reached("on_kill")
    assert "Traceback" not in run.output
    assert stage.alive() == []


def test_a_second_ctrl_c_does_not_wait_for_the_grace(cauce, stage):
    flow = cauce.write("""
        import signal
        from dagster import job, op
        from gates import gate, mark

        @op
        def deaf():
            signal.signal(signal.SIGTERM, lambda *_: mark("asked"))
            gate("deaf")

        @job
        def flow():
            deaf()
    """)
    process = stage.start("run", flow, "--json", env={"CAUCE_STOP_GRACE": "600"})
    stage.reached("deaf")
    press_ctrl_c(process)
    stage.reached("asked")
    press_ctrl_c(process)
    assert stage.finish(process).states == {"deaf": "cancelled"}
    assert stage.alive() == []


def test_teardowns_run_after_one_ctrl_c_and_stop_at_the_second(cauce, stage):
    flow = cauce.write("""
        from airflow import DAG
        from airflow.decorators import task
        from gates import gate

        with DAG("flow"):
            @task
            def step(name):
                if name != "up":
                    gate(name)

            up, work, down = (step.override(task_id=name)(name) for name in ("up", "work", "down"))
            up >> work >> down.as_teardown(setups=up)
    """)
    process = stage.start("run", flow, "--json", env={"CAUCE_STOP_GRACE": "600"})
    stage.reached("work")
    press_ctrl_c(process)
    stage.reached("down")
    press_ctrl_c(process)
    assert stage.finish(process).states == {"up": "success", "work": "cancelled", "down": "cancelled"}
    assert stage.alive() == []


def test_ctrl_c_during_the_import_makes_no_run(cauce, stage):
    flow = cauce.write("""
        import subprocess
        from gates import gate
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        gate("import")
    """)
    process = stage.start("run", flow, "--json")
    stage.reached("import")
    press_ctrl_c(process)
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 130
    assert stage.alive() == []
    assert cauce.json("runs", "list") == []


def test_ctrl_c_while_a_retry_is_awaited(cauce, stage):
    flow = cauce.write("""
        from airflow import DAG
        from airflow.operators.bash import BashOperator

        with DAG("flow"):
            BashOperator(task_id="flaky", bash_command="false", retries=1, retry_delay=600)
    """)
    process = stage.start("run", flow, "--json")
    assert any("flaky retrying in 10 min" in line for line in process.stderr)
    press_ctrl_c(process)
    assert stage.finish(process).states == {"flaky": "cancelled"}


def test_ctrl_c_during_the_runs_own_callback(cauce, stage):
    flow = cauce.write("""
        from airflow import DAG
        from airflow.operators.bash import BashOperator
        from gates import gate

        with DAG("flow", on_success_callback=lambda context: gate("callback")):
            BashOperator(task_id="only", bash_command="true")
    """)
    process = stage.start("run", flow, "--json")
    stage.reached("callback")
    press_ctrl_c(process)
    assert any("Ctrl-C again" in line for line in process.stderr)
    press_ctrl_c(process)
    assert stage.finish(process)["state"] == "success"
    assert stage.alive() == []


def test_a_run_killed_outright_stops_its_tasks_and_can_be_retried(cauce, stage):
    process = stage.start("run", cauce.write(FLOW))
    stage.reached("slow")
    (listed,) = cauce.json("runs", "list")
    assert listed["state"] == "running"
    assert "still running" in cauce("runs", "retry", listed["run_id"]).stderr

    process.kill()
    until(lambda: not stage.alive())
    assert stage.has_reached("on_kill") and not stage.has_reached("last")
    shown = Run(cauce.json("runs", "show", listed["run_id"]))
    assert (shown["state"], shown["reason"]) == ("failed", "The process that ran it is gone")
    assert (shown.states["first"], shown.states["slow"]) == ("success", "failed")

    stage.open("slow")
    retried = Run(cauce.json("runs", "retry", listed["run_id"]))
    assert (retried["state"], retried.attempts) == ("success", {"first": 1, "slow": 2, "last": 1})
    assert (cauce.folder / "firsts").read_text() == "x"
