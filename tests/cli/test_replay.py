import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

DAG = """
    import json, os
    from datetime import timedelta
    from airflow.decorators import dag, task
    from airflow.models import Variable

    @dag(schedule=None)
    def sales():
        @task
        def extract():
            Variable.set("api_token", "hunter2")
            return [{"text": text, "token": "hunter2", "pad": "x" * 20_000} for text in ("1", "{oops")]

        @task(execution_timeout=timedelta(seconds=200))
        def parse(row, ti=None, ds=None, dag_run=None):
            stale = ti.xcom_pull(ti.task_id, key="seen", map_indexes=ti.map_index)
            ti.xcom_push("seen", row["pad"])
            own = ti.xcom_pull(ti.task_id, key="seen", map_indexes=ti.map_index)
            Variable.set("last", ds + str(ti.map_index) + os.environ.get("MARK", ""))
            print("saw", ds, dag_run.conf, stale, len(own), Variable.get("last"), row["token"])
            print("password", os.environ.get("CAUCE_SMTP_PASSWORD"))
            return json.loads(row["text"])

        @task(trigger_rule="all_done")
        def report(rows, ds=None):
            return [ds, rows and len(rows)]

        rows = extract()
        parse.expand(row=rows) >> report(rows)

    sales()
"""

JOB = """
    from dagster import DynamicOut, DynamicOutput, job, op

    @op(out=DynamicOut())
    def split():
        yield from (DynamicOutput(number, key) for key, number in {"north": 4, "south": 0}.items())

    @op(config_schema={"top": int})
    def divide(context, number):
        return context.op_config["top"] // number

    @job
    def shares():
        split().map(divide)
"""


def everything_stored():
    home = Path(os.environ["CAUCE_HOME"])
    with closing(sqlite3.connect(home / "cauce.db")) as connection:
        return list(connection.iterdump()), {file: file.read_bytes() for file in home.glob("[lv]*/*/*")}


def debug(cauce, commands, *arguments):
    with cauce.start("tasks", "test", *arguments, stdin=subprocess.PIPE) as process:
        return process.communicate(commands)[0], process.returncode


def test_a_dags_task_is_replayed_with_its_past_and_the_newest_code_and_leaves_no_trace(cauce):
    flow, conf = cauce.write(DAG), cauce.write("region: north", "conf.yaml")
    run = cauce.run(flow, "--logical-date", "2024-03-05", "-c", conf)["run_id"]
    before = everything_stored()

    out, code = debug(
        cauce, "p row['text']\ndown\nq\n", "sales", "parse", run[:8], "--map-index", "1", "--pdb"
    )
    assert code == 1
    assert out.index("flow.py(21)parse()") < out.index("'{oops'") < out.index("loads()")

    cauce.write(DAG.replace('json.loads(row["text"])', 'row["text"] + "!"'))
    env = {"MARK": "new", "CAUCE_SMTP_PASSWORD": "secret"}
    done = cauce("tasks", "test", "sales", "parse", "2024-03-05", "--map-index", "1", env=env)
    assert done.returncode == 0, done.stderr
    assert "saw 2024-03-05 {'region': 'north'} None 20000 2024-03-051new ***\npassword None" in done.stdout
    assert 'return_value = "{oops!"' in done.stdout

    done = cauce("tasks", "test", "sales", "report", "2020-01-01")
    assert 'return_value = ["2020-01-01",null]' in done.stdout
    assert "no recorded inputs" in done.stderr

    stop = (
        'breakpoint()\n            import signal; print("timer", signal.getitimer(0)[0])\n            stale ='
    )
    cauce.write(DAG.replace("stale =", stop))
    out, code = debug(cauce, "p ds * 2\nc\n", "sales", "parse", "--map-index", "0")
    assert (code, "'2024-03-052024-03-05'" in out, "timer 0.0" in out) == (0, True, True)
    assert everything_stored() == before


def test_an_op_is_replayed_and_what_cannot_be_is_refused(cauce):
    flow, config = cauce.write(JOB), cauce.write("ops: {divide: {config: {top: 12}}}", "config.yaml")
    done = cauce("tasks", "test", "shares", "split", "-f", flow, "-c", config)
    assert done.stdout == "result[north] = 4\nresult[south] = 0\n", done.stderr
    cauce.run(flow, "-c", config)
    assert cauce("tasks", "test", "shares", "divide", "--map-index", "north").stdout == "result = 3\n"
    out, code = debug(cauce, "p number, context.op_config\nq\n", "shares", "divide", "--map-index", "1", "-m")
    assert (code, "(0, {'top': 12})" in out) == (1, True)

    cauce.write(JOB.replace("split().map(divide)", "divide(op(name='new')(lambda: 1)())"))
    for arguments, message in (
        (["share", "divide"], "Did you mean 'shares'?"),
        (["shares", "divid"], "Did you mean 'divide'?"),
        (["shares", "divide", "yesterday"], "neither a run of 'shares' nor a date"),
        (["shares", "divide"], "needs its input 'number' from new"),
    ):
        done = cauce("tasks", "test", *arguments)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_task_that_waits_is_followed_to_its_end(cauce):
    flow = cauce.write("""
        import asyncio
        from datetime import timedelta
        from airflow.sdk import DAG, BaseOperator, PokeReturnValue, task
        from airflow.triggers.base import BaseTrigger, TriggerEvent

        class After(BaseTrigger):
            def __init__(self, seconds):
                self.seconds = seconds

            def serialize(self):
                return f"{__name__}.After", {"seconds": self.seconds}

            async def run(self):
                await asyncio.sleep(self.seconds)
                yield TriggerEvent("fired")

        class Defers(BaseOperator):
            def execute(self, context):
                seconds, limit = (0, 200) if self.task_id == "soon" else (200, 0.05)
                self.defer(trigger=After(seconds), method_name="resume", timeout=timedelta(seconds=limit))

            def resume(self, context, event):
                return event

        with DAG("waits"):
            Defers(task_id="soon"), Defers(task_id="never")
            pokes = []

            @task.sensor(mode="reschedule", poke_interval=0.01)
            def poked():
                pokes.append(1)
                return PokeReturnValue(len(pokes) == 3, len(pokes))

            poked()
    """)
    for name, code, out in (
        ("poked", 0, "return_value = 3\n"),
        ("soon", 0, 'return_value = "fired"\n'),
        ("never", 1, ""),
    ):
        done = cauce("tasks", "test", "waits", name, "-f", flow)
        assert (done.returncode, done.stdout) == (code, out), done.stderr
    assert "time" in done.stderr.partition("never failed at")[2].lower()


@pytest.mark.cold
def test_a_file_that_the_task_left_open_is_written_out(cauce):
    flow = cauce.write("""
        from airflow.sdk import DAG, task

        with DAG("careless"):
            @task
            def write():
                held = [open("out.txt", "w")]
                held.append(held)
                held[0].write("all of it")
            write()
    """)
    done = cauce("tasks", "test", "careless", "write", "-f", flow)
    assert done.returncode == 0, done.stderr
    assert (cauce.folder / "out.txt").read_text() == "all of it"
