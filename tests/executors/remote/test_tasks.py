"""What tasks can do on workers that share nothing with the server but a broker and its API."""

import os
import subprocess
import sys

import pytest

from tests.support.servers import free_port, program

MIXED = """
import json, os
from datetime import timedelta
from pathlib import Path
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensorAsync
from airflow.sdk import DAG, BaseHook, Variable, task
from helpers.words import GREETING

HERE = Path(__file__).parent
STAGE = Variable.get("stage", default="first")

def where():
    return os.environ.get("WORKER", "server")

with DAG("mixed", schedule=None):
    @task
    def here():
        return "x" * 100_000

    @task(queue="a")
    def on_a(text, ti):
        print("password:", BaseHook.get_connection("db").password)
        ti.xcom_push("own", 7)
        Variable.set("stage", "second")
        return {"where": where(), "text": text + "y", "own": ti.xcom_pull("on_a", key="own"), "stage": STAGE}

    @task(queue="b")
    def on_b(got):
        return [got["where"], where(), len(got["text"]), got["own"], got["stage"]]

    @task(queue="a")
    def looks(_):
        return {
            "data": json.loads((HERE / "data/table.json").read_text()),
            "greeting": GREETING,
            "stage": STAGE,
            "files": sorted(str(path.relative_to(HERE)) for path in HERE.rglob("*") if path.is_file()),
            "secrets": sorted({"CAUCE_TOKEN", "CAUCE_BROKER_URL"} & set(os.environ)),
            "sees": os.listdir(os.environ["CAUCE_HOME"] + "/../dags"),
        }

    @task(queue="b")
    def many():
        return [str(number) * 9_000 for number in range(3)]

    @task(queue="a")
    def twice(text):
        return text * 2

    @task(queue="b")
    def size(text):
        return [text[0], len(text)]

    @task
    def back(got):
        return [where(), len(got["text"])]

    got = on_a(here())
    looks(on_b(got)), back(got), size.expand(text=twice.expand(text=many()))
    BashOperator(task_id="script", bash_command="hello.sh", queue="b")
    TimeDeltaSensorAsync(task_id="deferred", delta=timedelta(seconds=4), queue="a")
"""


@pytest.mark.parametrize("cluster", ["redis", "rabbitmq"], indirect=True)
def test_one_run_mixes_the_server_and_two_workers(cluster, server):
    server.write(MIXED)
    server.write("GREETING = 'hola'", "helpers/words.py")
    server.write("[1]", "data/table.json")
    server.write("echo {{ task.task_id }} on $WORKER", "hello.sh")
    server.write("KEY=private", ".env")
    server.write("big", "data/dump.csv")
    server.write("\ufeff*.csv\r\n", ".cauceignore")
    cluster.start()
    cluster.api.post("/api/connections", connections={"db": {"uri": "postgres://etl:hunter-two@db/shop"}})
    cluster.worker("one", "a"), cluster.worker("two", "b")

    run = server.ended(id := server.trigger("mixed"))
    assert set(run.states.values()) == {"success"}, cluster.api.get(f"/api/runs/{id}/output")
    values = run.task_values
    assert values["on_b"] == ["one", "two", 100_001, 7, "first"]
    assert values["back"] == ["server", 100_001]
    assert [values[f"size[{number}]"] for number in range(3)] == [[digit, 18_000] for digit in "012"]
    assert values["script"] == "script on two"
    assert values["looks"] == {
        "data": [1],
        "greeting": "hola",
        "stage": "second",
        "files": ["data/table.json", "flow.py", "gates.py", "hello.sh", "helpers/words.py"],
        "secrets": [],
        "sees": [],
    }
    assert "password: ***" in cluster.log(id, "on_a")

    server.write("[2]", "data/table.json")
    server.write("new", "data/new.txt")
    (server.folder / "gates.py").unlink()
    seen = server.ended(server.trigger("mixed")).task_values["looks"]
    assert seen["data"] == [2]
    assert seen["files"] == ["data/new.txt", "data/table.json", "flow.py", "hello.sh", "helpers/words.py"]


def test_logs_errors_callbacks_and_timeouts(cluster, server, stage):
    server.write("""
        import os, sys, time
        from datetime import timedelta
        from airflow.sdk import DAG, PokeReturnValue, task
        from gates import gate, mark

        def called(name):
            return lambda context: mark(f"{name}-{os.environ.get('WORKER', 'server')}")

        with DAG("flow", schedule=None, default_args={"queue": "a"}, on_failure_callback=called("run")):
            @task
            def talks():
                print("so far")
                gate("talks")
                sys.stdout.write("".join(f"{number:099}\\n" for number in range(25_000)))

            @task(on_failure_callback=called("failed"))
            def fails():
                raise ValueError("no rows")

            @task(on_failure_callback=called("crashed"))
            def crashes():
                os._exit(3)

            @task(execution_timeout=timedelta(seconds=0.3))
            def slow():
                time.sleep(600)

            @task.sensor(mode="reschedule", poke_interval=0.1)
            def pokes():
                print("again" if os.path.exists("poked.pid") else "first")
                return PokeReturnValue(os.path.exists("poked.pid") or bool(mark("poked")))

            talks(), fails(), crashes(), slow(), pokes()
    """)
    cluster.start().worker("one", "a")
    id = server.trigger("flow")
    server.until(lambda: cluster.log(id, "talks") == "so far\n")
    stage.open("talks")

    run = server.ended(id)
    assert {task for task, state in run.states.items() if state == "success"} == {"pokes", "talks"}
    logs = {one["task"]: one for one in cluster.api.get(f"/api/runs/{id}/logs")["items"]}
    whole = cluster.api.get(f"/api/runs/{id}/logs/{logs['talks']['file']}/download")
    assert whole.startswith("so far\n" + "".join(f"{number:099}\n" for number in range(25_000)))
    assert [line for line in cluster.log(id, "pokes").split("\n") if line in ("first", "again")] == [
        "first",
        "again",
    ]
    assert (logs["fails"]["error"]["file"], logs["fails"]["error"]["line"]) == (
        str(server.folder / "flow.py"),
        18,
    )
    assert "timeout of 0.3 s" in str(logs["slow"]["error"])
    for name in ("failed-one", "crashed-server", "run-server"):
        stage.reached(name)


def test_an_assets_value_passes_between_workers_and_runs(cluster, server):
    server.write("""
        import os
        import dagster as dg

        def on(queue):
            return {"op_tags": {"dagster-celery/queue": queue}}

        @dg.asset(**on("a"))
        def large():
            return os.environ["WORKER"] * 50_000

        @dg.asset(**on("a"))
        def small():
            return 5

        @dg.asset(**on("b"))
        def both(large, small):
            return [os.environ["WORKER"], len(large), small]

        defs = dg.Definitions(
            [large, small, both],
            jobs=[dg.define_asset_job("whole"), dg.define_asset_job("last", selection="both")],
        )
    """)
    cluster.start().worker("one", "a"), cluster.worker("two", "b")
    early = server.ended(server.trigger("last"))
    assert "There is no stored value of" in cluster.log(early["run_id"], "both")
    for job in ("whole", "last"):
        assert server.ended(server.trigger(job)).task_values["both"] == ["two", 150_000, 5]


def test_large_values_go_to_an_object_store(request, tmp_path):
    """It runs again where there is only a loopback, so that no cloud library can call home."""
    if not os.environ.get("WITHOUT_NETWORK"):
        offline = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        again = [
            sys.executable,
            "-m",
            "pytest",
            f"{__file__}::{request.node.name}",
            f"--basetemp={tmp_path}/in",
        ]
        done = subprocess.run(
            [*offline, *again], env=os.environ | {"WITHOUT_NETWORK": "1"}, capture_output=True, text=True
        )
        assert "1 passed" in done.stdout, done.stdout
        return
    import fsspec
    from moto.server import ThreadedMotoServer

    cluster, server, monkeypatch = map(request.getfixturevalue, ("cluster", "server", "monkeypatch"))
    ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    s3 = fsspec.filesystem("s3", use_listings_cache=False)
    s3.mkdir("bucket")
    server.write("""
        from airflow.sdk import DAG, task

        @task
        def grow(text):
            return text + "x" * 20_000

        @task(queue="a")
        def size(text):
            return len(text)

        with DAG("flow", schedule=None):
            size(grow(grow.override(queue="b")(grow.override(queue="a")(""))))
    """)
    cluster.start(value_store="s3://bucket/cauce").worker("one", "a"), cluster.worker("two", "b")
    run = server.ended(id := server.trigger("flow"))
    assert run.task_values["size"] == 60_000, cluster.api.get(f"/api/runs/{id}/output")
    assert len(s3.find(f"bucket/cauce/values/{id}")) == 3
    assert list(server.database.files.paths("values")) == []

    request.getfixturevalue("cauce").json(
        "db", "clean", "--before", "2999-01-01", "--yes", env={"CAUCE_VALUE_STORE": "s3://bucket/cauce"}
    )
    assert s3.find("bucket") == []
