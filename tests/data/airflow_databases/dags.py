"""What Airflow ran to make the dumps beside this file. Cauce then runs it, with a later LAST_DAY."""

import os
import time
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.exceptions import AirflowSkipException

START = datetime(2024, 3, 1)
DAYS = {"start_date": START, "end_date": datetime(2024, 3, int(os.environ["LAST_DAY"])), "catchup": True}
ON = {"is_paused_upon_creation": False}


@task
def work():
    pass


with DAG("nightly", schedule="@daily", default_args={"depends_on_past": True}, **DAYS):

    @task
    def parts():
        return ["a", "b"]

    @task
    def load(part):
        pass

    load.expand(part=parts()) >> work()

with DAG("broken", schedule="@daily", default_args={"depends_on_past": True}, **DAYS):

    @task(retries=1, retry_delay=timedelta(0))
    def check(ds=None):
        if ds == "2024-03-03" and os.environ["LAST_DAY"] == "3":
            raise ValueError("no rows")

    @task
    def optional():
        raise AirflowSkipException

    check() >> work()
    optional()

with DAG("stuck", schedule="@daily", max_active_runs=1, **DAYS):

    @task
    def linger(ds=None):
        if ds == "2024-03-02" and os.environ["LAST_DAY"] == "3":
            time.sleep(3600)

    work() >> linger() >> work()

with DAG("latest", schedule="@daily", start_date=START, catchup=False):
    work()

with DAG("spaced", schedule=timedelta(hours=7), start_date=START, catchup=False):
    work()

with DAG("once", schedule="@once", start_date=START):
    work()

with DAG("resting", schedule="@daily", **DAYS, **ON):
    work()

with DAG("by_hand", schedule=None, start_date=START):
    work()
