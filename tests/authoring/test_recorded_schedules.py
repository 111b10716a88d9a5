"""The ticks that Airflow and Dagster gave, from files in each style."""

import json
from datetime import datetime

import pytest

from tests.support.specs import DATA

ROWS = [json.loads(line) for line in (DATA / "schedules.jsonl").read_text().splitlines()]
DAG = """
import pendulum
from {module} import DAG
from airflow.operators.empty import EmptyOperator

with DAG({name!r}, schedule={cron!r}, start_date=pendulum.datetime(2020, 1, 1, tz={timezone!r})):
    EmptyOperator(task_id="nothing")
"""
JOB = """
from dagster import ScheduleDefinition, job, op

@op
def nothing(): ...

@job
def dagster():
    nothing()

schedule = ScheduleDefinition(job=dagster, cron_schedule={cron!r}, execution_timezone={timezone!r})
"""


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['cron']} {row['after']}")
def test_inspect_gives_the_recorded_ticks(cauce, row):
    cauce.write(DAG.format(name="two", module="airflow", **row), "flows/two.py")
    cauce.write(DAG.format(name="three", module="airflow.sdk", **row), "flows/three.py")
    cauce.write(JOB.format(**row), "flows/job.py")
    found = cauce.json("inspect", "flows", "--upcoming", 5, "--after", row["after"])
    assert found["errors"] == []
    ticks = {
        workflow["id"]: [
            datetime.fromisoformat(tick["fires_at"]).isoformat() for tick in workflow["upcoming"]
        ]
        for workflow in found["workflows"]
    }
    assert ticks == {"two": row["airflow"], "three": row["airflow"], "dagster": row["dagster"]}
