"""The commands that Airflow's users know, against a real server."""

import json
import os
import pty
import subprocess

from tests.support.api import guess_catch_up
from tests.support.command import Run, until

DAILY = """
    import os
    from datetime import datetime
    from airflow.decorators import dag, task
    from airflow.models.param import Param

    @dag(schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 5), catchup=False,
         params={"size": Param(1, type="integer")})
    def daily():
        @task
        def first(params):
            return params["size"]

        @task
        def fragile(size):
            assert not os.path.exists(os.environ["CAUCE_HOME"] + "/../broken"), "it is broken"

        @task
        def last(size): ...

        last(fragile(first()))

    daily()
"""


def test_triggering_retrying_clearing_and_marking(server, cauce):
    server.write(DAILY)
    server.start().loaded("daily")
    assert [(one["id"], one["paused"], one["task_count"]) for one in cauce.json("dags", "list")] == [
        ("daily", True, 3)
    ]
    assert json.loads(cauce("dags", "list", "--columns", "dag_id,is_paused", "-o", "json").stdout) == [
        {"dag_id": "daily", "is_paused": True}
    ]
    assert cauce("tasks", "list", "daily").stdout.split() == ["first", "fragile", "last"]
    refused = cauce("dags", "trigger", "daily", "--config", cauce.write("\n# How many\nsize: big", "c.yaml"))
    assert (refused.returncode, refused.stderr[:9]) == (2, "c.yaml:2:")

    broken = cauce.write("", "broken")
    run = cauce.json("dags", "trigger", "daily", "-c", '{"size": 7}', "-r", "mine", "-e", "2024-01-03")[
        "run_id"
    ]
    assert server.ended(run).task_values["first"] == 7
    assert cauce("dags", "state", "daily", "2024-01-03T01:00:00+01:00").stdout == "failed\n"
    assert cauce("tasks", "state", "daily", "last", "mine").stdout == "upstream_failed\n"
    assert cauce("runs", "retry", run).returncode == 1
    cauce("tasks", "mark", "daily", "fragile", run[:8], "--state", "success")
    assert server.ended(run).states == dict.fromkeys(["first", "fragile", "last"], "success")

    unasked = cauce("tasks", "clear", "daily", "-t", "^frag", "-d")
    assert (unasked.returncode, "Clear 2 tasks? If so, add --yes." in unasked.stderr) == (2, True)
    assert cauce.json("tasks", "clear", "daily", "-s", "2024-01-04", "-y") == []
    assert len(cauce.json("tasks", "clear", "daily", "-t", "^frag", "-d", "-y")) == 2
    assert server.ended(run)["state"] == "failed"
    broken.unlink()
    retried = Run(cauce.json("runs", "retry", run))
    assert (retried["state"], retried["served"]) == ("success", True)
    assert retried.attempts == {"first": 1, "fragile": 4, "last": 2}


def test_a_pool_shows_its_use_and_why_names_it(server, cauce):
    server.write("""
        import time
        from airflow.sdk import dag, task

        @dag
        def heavy():
            @task(pool="db", pool_slots=2)
            def hold(number):
                time.sleep(300)

            hold.expand(number=[0, 1])

        heavy()
    """)
    cauce("pools", "set", "db", "3", "The database")
    run = server.start().trigger("heavy")
    server.until(lambda: sorted(server.states(run).values()) == ["queued", "running"])
    pool = cauce.json("pools", "get", "db")
    assert (pool["used"], pool["queued"]) == (2, 2)
    assert "The pool db is full" in cauce("runs", "why", run).stdout
    assert cauce.json("runs", "why", "heavy", "hold[1]")["tasks"][0]["reason"]["kind"] == "pool"
    assert cauce.json("runs", "why", "heavy")["active_runs"] == [run]
    assert "Did you mean 'heavy'?" in cauce("runs", "why", "heavi").stderr
    assert cauce("runs", "cancel", run).returncode == 0
    assert server.ended(run)["state"] == "cancelled"


def test_backfills_in_both_spellings_and_a_forced_reload(server, cauce):
    server.write(DAILY)
    server.start().loaded("daily")
    create = [
        "backfill",
        "create",
        "--dag-id",
        "daily",
        "--from-date",
        "2024-01-01",
        "--to-date",
        "2024-01-02",
    ]
    assert [one["action"] for one in cauce.json(*create, "--dry-run")] == ["new", "new"]
    ended = cauce.json("dags", "backfill", "daily", "-s", "2024-01-02", "-e", "2024-01-03", "-t", "fragile")
    assert (ended["runs"], ended["tasks"]) == ({"success": 2}, ["first", "fragile"])
    made = cauce.json(*create, "--dag-run-conf", '{"size": 2}')
    server.until(lambda: cauce.json("backfill", "list")[0]["state"] == "ended")
    assert "already over" in cauce("backfill", "cancel", made["id"]).stderr
    runs = cauce.json("dags", "list-runs", "-d", "daily", "-e", "2024-01-02")
    assert [(run["logical_date"][:10], run["state"]) for run in runs] == [
        ("2024-01-01", "success"),
        ("2024-01-02", "success"),
    ]

    server.write("import airflow\n1 / 0", "wrong.py")
    server.until(lambda: cauce("dags", "list-import-errors").returncode == 1)
    again = cauce("dags", "reserialize", "--json")
    assert (again.returncode, json.loads(again.stdout)[0]["line"]) == (1, 2)


def test_a_guessed_catch_up_is_asked_about(api, load, cauce):
    load(daily=DAILY)
    guess_catch_up("daily")
    refused = cauce("dags", "unpause", "daily")
    assert (refused.returncode, "5 runs" in refused.stderr, "--no-catch-up" in refused.stderr) == (
        2,
        True,
        True,
    )
    assert api.get("/api/workflows/daily")["paused"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    with cauce.start("dags", "unpause", "daily", stdin=terminal, stdout=subprocess.DEVNULL) as asking:
        assert "5 runs" in asking.stderr.read()
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert api.get("/api/workflows/daily")["unconfirmed_catch_up"] is None
    assert cauce("dags", "next-execution", "daily", "-n", 2).stdout.split() == [
        "2024-01-01T00:00:00+00:00",
        "2024-01-02T00:00:00+00:00",
    ]
    assert "None of the workflows has the id" in cauce("dags", "details", "daily/why").stderr
    assert cauce.json("dags", "pause", "^d", "--treat-dag-id-as-regex", "-y")[0]["paused"]


def test_without_a_server(cauce):
    cauce.write(DAILY, "airflow/dags/daily.py")
    env = {"AIRFLOW_HOME": str(cauce.folder / "airflow")}
    tested = Run(cauce.json("dags", "test", "daily", "2024-01-02", "-c", '{"size": 4}', env=env))
    assert (tested["logical_date"][:10], tested.task_values["first"]) == ("2024-01-02", 4)
    assert cauce("dags", "reserialize", env=env).returncode == 0
    queued = cauce("dags", "trigger", "daily", "--json")
    assert (json.loads(queued.stdout)["state"], "No server is up" in queued.stderr) == ("queued", True)


def test_reserializing_waits_for_a_slow_file(cauce):
    cauce.write("    import time; time.sleep(5.5)\n" + DAILY, "dags/daily.py")
    assert cauce("dags", "reserialize", "-S", "dags").returncode == 0
    assert [one["id"] for one in cauce.json("dags", "list")] == ["daily"]


def test_another_commands_run_can_be_cancelled(api, cauce, stage):
    flow = cauce.write("""
        import time
        from airflow.sdk import dag, task

        dag(dag_id="slow")(lambda: task(task_id="sleep")(lambda: time.sleep(300))())()
    """)
    running = stage.start("run", flow)
    [run] = until(lambda: api.get("/api/runs")["items"])
    assert cauce("runs", "cancel", run["run_id"]).returncode == 0
    assert running.wait(120) == 1
    assert api.get(f"/api/runs/{run['run_id']}")["state"] == "cancelled"
