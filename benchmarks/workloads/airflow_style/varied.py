"""A bit of all that leaves something to clear up: processes, secrets, files, SQL, triggers and failures."""

import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor
from airflow.sdk import Asset, Variable, dag, task

EDITION = 0
DATA = Path(os.environ["BENCHMARK_DATA"])
report = Asset("soak://report")


@dag(schedule=None, on_success_callback=print)
def varied():
    @task
    def numbers():
        print("using", Variable.get("api_token"))
        return list(range(5))

    @task
    def large(number):
        return [os.urandom(20_000), number]

    @task(outlets=[report])
    def load(parts, run_id):
        with closing(sqlite3.connect(DATA / "shop.db")) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS loads (run text, total integer)")
            database.execute(f"INSERT INTO loads VALUES ('{run_id}', {sum(part[1] for part in parts)})")
        (DATA / "report.txt").write_text(run_id)

    @task(retries=1, retry_delay=timedelta(0), on_retry_callback=print)
    def killed_once(ti):
        if ti.try_number == 1:
            subprocess.Popen(["sleep", "3600"])
            os.kill(os.getpid(), 9)

    load(large.expand(number=numbers()))
    killed_once()
    BashOperator(task_id="shell", bash_command="seq 1000; echo {{ run_id }}")
    TimeDeltaSensor(task_id="wait", delta=timedelta(seconds=2), deferrable=True)


@dag(schedule=[report], is_paused_upon_creation=False)
def follower():
    @task
    def fail():
        raise ValueError((DATA / "report.txt").read_text())

    fail()


@dag(schedule=timedelta(seconds=30), is_paused_upon_creation=False)
def timed():
    BashOperator(task_id="overrun", bash_command="sleep 3600", execution_timeout=timedelta(seconds=0.2))


varied()
follower()
timed()
