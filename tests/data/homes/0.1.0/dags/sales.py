"""Airflow's style: a schedule, a pool, a retry, a mapped task, SQL, secrets, and a run that fails."""

import os
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from airflow.sdk import BaseHook, Variable, dag, task

FOLDER = Path(__file__).parents[1]


@dag(schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 2), catchup=True)
def sales():
    @task(pool="warehouse", retries=1, retry_delay=timedelta(0))
    def regions(ti=None):
        if ti.try_number == 1:
            raise ConnectionError("the shop is busy")
        return ["north", "south"]

    @task
    def count(region):
        print("counting", region)
        return len(region)

    @task
    def total(counts):
        with closing(sqlite3.connect(FOLDER / "shop.db", timeout=60)) as shop, shop:
            shop.execute("CREATE TABLE IF NOT EXISTS orders (cents INTEGER)")
            shop.execute("CREATE TABLE IF NOT EXISTS totals (cents INTEGER)")
            shop.execute("INSERT INTO totals SELECT sum(cents) FROM orders")
        return sum(counts)

    total(count.expand(region=regions()))


@dag(schedule=None, params={"password": ""})
def report():
    @task
    def small():
        return {"day": date(2024, 1, 1), "password": BaseHook.get_connection("shop").password}

    @task
    def large():
        return "a line of the report\n" * 1000

    @task
    def send(heading, text, params=None):
        """It fails until there is an outbox."""
        print("sending with", heading["password"])
        if "OUTBOX" not in os.environ:
            raise FileNotFoundError("there is no outbox")
        stored = [BaseHook.get_connection("shop").password, Variable.get("api_token")]
        secrets = " ".join([heading["password"], *stored, params["password"]])
        return [heading["day"].isoformat(), len(text), sha256(secrets.encode()).hexdigest()]

    send(small(), large())


sales()
report()
