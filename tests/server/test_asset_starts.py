"""What starts assets under a real server, and what they start."""

from cauce.store.assets import records as asset_records
from cauce.store.catalog import workflows
from cauce.store.coordination import notices
from tests.support.api import Caller

DAGS = """
import sqlite3
from pathlib import Path
from airflow.sdk import DAG, Asset, task
from cauce import WritesTo

here = Path(__file__).parents[1]

with DAG("extract"):
    task(lambda: None, task_id="fetch", outlets=[Asset("raw", "s3://shop/raw")])()

with DAG("legacy"):
    @task
    def dump():
        (here / "prices.csv").write_text("1")
        with sqlite3.connect(here / "shop.db") as db:
            db.execute("CREATE TABLE orders AS SELECT 1 AS id")
    dump()

with DAG("publish", schedule=[Asset("shop/clean")], is_paused_upon_creation=False):
    task(lambda: None, task_id="send")()

with DAG("audit", schedule=[WritesTo(f"sqlite://{here}/shop.db/orders")], is_paused_upon_creation=False):
    @task
    def mark():
        with sqlite3.connect(here / "shop.db") as db:
            db.execute("UPDATE orders SET id = 2")
    mark()
"""
ASSETS = """
from pathlib import Path
from dagster import *

eager = AutomationCondition.eager()
prices = AssetSpec("prices", metadata={"cauce/writes_to": str(Path(__file__).parents[1] / "prices.csv")})

@asset(key=["shop", "clean"], deps=["raw"], automation_condition=eager)
def clean(): ...

@asset(deps=[prices], automation_condition=eager)
def margins(): ...

ticks = DailyPartitionsDefinition("2024-01-01")

@asset(partitions_def=ticks)
def days(): ...

@asset(deps=[days])
def total(): ...

daily = define_asset_job("daily", [days])
nightly = build_schedule_from_partitioned_job(daily, default_status=DefaultScheduleStatus.RUNNING)
defs = Definitions([prices, clean, margins, days, total], schedules=[nightly])
"""


def test_the_two_styles_start_each_other(server, cauce):
    server.write(DAGS, "flows.py")
    server.write(ASSETS, "shop.py")
    api = Caller(server.start().url, server.token)
    server.loaded("__assets_shop")
    api.post("/api/workflows/__assets_shop/unpause")
    server.until(lambda: api.get("/api/workflows/__assets_shop")["starters"][0]["evaluated_at"])

    def succeeded(workflow):
        return [run for run in server.runs(workflow) if run.state == "success"]

    server.trigger("extract")
    (published,) = server.until(lambda: succeeded("publish"))
    assert [(one.workflow, one.update.name) for one in published.info.asset_events] == [
        ("__assets_shop", "shop/clean")
    ]

    server.trigger("legacy")
    (audited,) = server.until(lambda: succeeded("audit"))
    assert [one.node for one in audited.info.asset_events] == ["dump"]
    server.until(lambda: server.read(asset_records.summaries, ["margins"]))

    # A schedule of a partitioned job, once a tick has passed, and a backfill through the command line.
    with server.database.write() as connection:
        stored = workflows.find(connection, "daily").starters[0]
        workflows.advance(connection, stored, since=stored.since - 86_400)
        notices.post(connection, notices.SCHEDULER, "workflow", "daily")
    (ticked,) = server.until(lambda: succeeded("daily"))
    assert ticked.info.target.partition == api.get("/api/assets/partitions?key=days")["keys"][-1]
    range_ = "--partition", "...2024-01-03"
    done = cauce.json("assets", "materialize", "--select", "days,total", *range_, "--wait")
    assert done["backfill"]["runs"] == {"success": 4}
    assert (len(server.runs("audit")), len(server.runs("publish"))) == (1, 1)
