import psutil
import pytest

from cauce.server import checking
from tests.support.api import guess_catch_up
from tests.support.command import until

DAGS = """
    from datetime import datetime
    from airflow import DAG
    from airflow.models.param import Param
    from airflow.operators.empty import EmptyOperator

    with DAG("daily", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 10)):
        EmptyOperator(task_id="first") >> EmptyOperator(task_id="second")
    with DAG("tuned", schedule=None, params={"size": Param(3, type="integer", minimum=1)}):
        EmptyOperator(task_id="only")
    with DAG("unfinished", schedule=None, params={"table": Param(None, type="string")}):
        EmptyOperator(task_id="only")
"""
JOB = """
    from dagster import Field, job, op

    @op(config_schema={"table": str})
    def copy(): ...

    @job
    def needy():
        copy()

    @op(config_schema={"limit": Field(int, default_value=3)})
    def count(): ...

    @job
    def easy():
        count()
"""


def test_listing_pausing_and_the_catch_up_that_waits(api, load):
    load(dags=DAGS, broken="import airflow\n1 / 0")
    guess_catch_up("daily")
    page = api.get("/api/workflows?limit=2&offset=0")
    assert page["total"] == 3
    assert [(one["id"], one["paused"], one["task_count"]) for one in page["items"]] == [
        ("daily", True, 2),
        ("tuned", False, 1),
    ]
    [error] = api.get("/api/load-errors")["items"]
    assert (error["file"].endswith("broken.py"), error["line"]) == (True, 2)
    assert api.get("/api/workflows/daily/why")["reason"]["kind"] == "paused"
    missing = api("GET", "/api/workflows/dayly")
    assert (missing.status, "Did you mean 'daily'?" in missing.message) == (404, True)

    waiting = api.ok("POST", "/api/workflows/daily/unpause")
    assert (waiting["paused"], waiting["unconfirmed_catch_up"]) == (False, {"runs": 10, "exact": True})
    assert api.post("/api/workflows/daily/unpause", catch_up=True)["unconfirmed_catch_up"] is None
    assert api.get("/api/workflows/daily/upcoming?count=1") == [
        {
            "fires_at": "2024-01-02T00:00:00+00:00",
            "interval_start": "2024-01-01T00:00:00+00:00",
            "interval_end": "2024-01-02T00:00:00+00:00",
        }
    ]
    assert api.post("/api/workflows/daily/pause")["next_run_at"] is None


@pytest.mark.cold
def test_a_worker_checks_a_config_only_when_it_could_be_wrong(api, load, monkeypatch):
    load(dags=DAGS, job=JOB)
    monkeypatch.setattr(checking, "_IDLE_SECONDS", 0.5)
    before = set(psutil.Process().children())
    run = api.post("/api/workflows/tuned/trigger", name="mine", logical_date="2024-03-05T06:00+01:00")
    assert (run["state"], run["name"], run["logical_date"]) == ("queued", "mine", "2024-03-05T05:00:00+00:00")
    api.post("/api/workflows/easy/trigger")
    assert set(psutil.Process().children()) <= before

    for workflow, body, status, said in [
        ("tuned", {"name": "mine"}, 409, "already has a run"),
        ("tuned", {"logical_date": "2024"}, 400, "Write a time as"),
        ("tuned", {"config": {"size": 2**70}}, 400, "64 bits"),
        ("tuned", {"config": {"size": [float("nan")]}}, 400, "finite"),
        ("tuned", {"config": {"size": 0}}, 400, "'size' is not valid"),
        ("unfinished", {}, 400, "'table'"),
        ("needy", {}, 400, "table"),
    ]:
        answer = api("POST", f"/api/workflows/{workflow}/trigger", body)
        assert answer.status == status, body
        assert said in answer.message
    api.post("/api/workflows/needy/trigger", config={"ops": {"copy": {"config": {"table": "a"}}}})
    assert [run["workflow"] for run in api.get("/api/runs")["items"]] == ["needy", "easy", "tuned"]
    until(lambda: set(psutil.Process().children()) <= before)
    api.post("/api/workflows/tuned/trigger", config={"size": 2})


def test_a_backfill_is_previewed_made_paused_and_cancelled(api, load):
    load(dags=DAGS)
    wanted = {"workflow": "daily", "start": "2024-01-02", "end": "2024-01-04", "tasks": ["second"]}
    preview = api.post("/api/backfills", **wanted, dry_run=True)
    assert [(one["interval_start"][:10], one["action"]) for one in preview["intervals"]] == [
        (f"2024-01-0{day}", "new") for day in (2, 3, 4)
    ]
    assert api.get("/api/backfills")["total"] == 0
    made = api.post("/api/backfills", **wanted, upstream=True)["backfill"]
    assert (made["intervals"], made["tasks"]) == (3, ["first", "second"])
    path = f"/api/backfills/{made['id']}"
    states = [api.post(f"{path}/{action}")["state"] for action in ("pause", "unpause", "cancel")]
    assert states == ["paused", "running", "cancelled"]
    assert api("POST", f"{path}/pause").status == 409
