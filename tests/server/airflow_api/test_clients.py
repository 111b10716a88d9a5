"""Airflow's own clients, against a real server."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

from tests.support.api import Caller

CLIENTS = {2: "2.10.0", 3: "3.3.2"}
PASSWORD = "contraseña: larga"
DAGS = """
from datetime import datetime, timedelta
from airflow.sdk import DAG, task

with DAG("sales", schedule="0 6 * * *", start_date=datetime(2999, 1, 1), tags=["shop"]):
    @task
    def parts(dag_run=None):
        return list(range(dag_run.conf["n"]))

    @task
    def load(part):
        assert part == 0

    load.expand(part=parts()) >> task(lambda: None, task_id="after")()

with DAG("often", schedule=timedelta(hours=2), start_date=datetime(2024, 1, 1)):
    parts()
"""


def installed(cache, release):
    """They have one name, so each gets a folder. What they depend on is in our own environment."""
    target = cache / release
    if not target.exists():
        draft = Path(mkdtemp(dir=cache))
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-deps", "--target", draft]
        subprocess.run(
            [*install, "--python", sys.executable, f"apache-airflow-client=={release}"], check=True
        )
        draft.rename(target)
    return target


def test_both_clients_work(server, request):
    server.write(DAGS)
    server.start().loaded("sales")
    Caller(server.url, server.token).post("/api/users", name="ana", role="admin", password=PASSWORD)
    for version, release in CLIENTS.items():
        target = installed(request.config.cache.mkdir("airflow-clients"), release)
        script = Path(__file__).with_name("clients") / f"use_{version}.py"
        env = os.environ | {"PYTHONPATH": str(target), "no_proxy": "127.0.0.1"}
        subprocess.run([sys.executable, script, server.url, PASSWORD], env=env, check=True, timeout=200)
