"""Has a real Airflow run dags.py, and prints the rows and columns that an import reads, as SQL.

    python record.py AIRFLOW_PROGRAM SCRATCH_FOLDER [POSTGRESQL_URL] > airflow2.sqlite.sql

Run it without a network, as under `bwrap --unshare-net`. Given a folder that exists, it only prints.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from sqlalchemy import create_engine, inspect

from cauce.cli.airflow_import.source import COLUMNS

OLD_KEY = "b2xkLWtleS1vZi10aGUtcmVjb3JkZWQtYWlyZmxvdyE="
NEW_KEY = "bmV3LWtleS1vZi10aGUtcmVjb3JkZWQtYWlyZmxvdyE="
SETTLED = {
    ("nightly", "success"): 3,
    ("broken", "failed"): 1,
    ("stuck", "running"): 1,
    ("latest", "success"): 1,
    ("spaced", "success"): 1,
    ("once", "success"): 1,
    ("by_hand", "success"): 2,
}


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make(program, home, url, engine):
    (home / "dags").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("dags.py"), home / "dags")
    env = os.environ | {
        "PATH": f"{program.parent}:{os.environ['PATH']}",
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": url,
        "AIRFLOW__DATABASE__LOAD_DEFAULT_CONNECTIONS": "False",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__PARALLELISM": "3",
        "LAST_DAY": "3",
    }
    options = {"stdout": sys.stderr, "start_new_session": True}

    def airflow(*arguments, key=f"{NEW_KEY},{OLD_KEY}"):
        subprocess.run(
            [program, *arguments], env=env | {"AIRFLOW__CORE__FERNET_KEY": key}, check=True, **options
        )

    def until(query, wanted):
        while True:
            with engine.connect() as connection:
                if wanted <= set(map(tuple, connection.exec_driver_sql(query))):
                    return
            time.sleep(1)

    airflow("db", "migrate")
    uri = "postgres://etl:p%40ss%2Fw%C3%B6rd@db.example:5432/sales?sslmode=require"
    airflow("connections", "add", "warehouse", "--conn-uri", uri, "--conn-description", "Sales", key=OLD_KEY)
    airflow("connections", "add", "plain", "--conn-uri", "http://me:in-the-clear@api.example", key="")
    airflow("variables", "set", "api_token", "señal", "--description", "For the shop")
    airflow("variables", "set", "regions", '["north", "south"]', key=OLD_KEY)
    airflow("variables", "set", "empty", "")
    airflow("pools", "set", "narrow", "2", "Two at a time", "--include-deferred")
    airflow("pools", "set", "boundless", "-1", "")
    airflow("dags", "reserialize")
    airflow("dags", "pause", "resting")
    airflow("dags", "unpause", "--treat-dag-id-as-regex", "--yes", "^(?!resting)")
    is_three = "run_after" in {column["name"] for column in inspect(engine).get_columns("dag_run")}
    airflow("dags", "trigger", "by_hand", "--run-id", "undated", "--conf", '{"password": "hunter2", "n": 1}')
    airflow("dags", "trigger", "by_hand", "--logical-date" if is_three else "--exec-date", "2024-03-09")
    airflow("dags", "trigger", "resting", "--run-id", "held")
    env["AIRFLOW__CORE__FERNET_KEY"] = f"{NEW_KEY},{OLD_KEY}"
    counts = "SELECT dag_id, state, count(*) FROM dag_run GROUP BY 1, 2"
    services = [subprocess.Popen([program, "api-server"], env=env, **options)] if is_three else []
    try:
        while is_three and not is_listening(8080):
            time.sleep(1)
        # Airflow 2 on SQLite runs one task at a time, so the one that never ends goes last.
        with engine.begin() as connection:
            connection.exec_driver_sql("UPDATE dag SET is_paused = true WHERE dag_id = 'stuck'")
        services.append(subprocess.Popen([program, "scheduler"], env=env, **options))
        until(counts, {(*key, count) for key, count in SETTLED.items() if key[0] != "stuck"})
        with engine.begin() as connection:
            connection.exec_driver_sql("UPDATE dag SET is_paused = false WHERE dag_id = 'stuck'")
        lingering = "SELECT state, count(*) FROM task_instance WHERE task_id = 'linger' GROUP BY 1"
        until(lingering, {("success", 1), ("running", 1)})
    finally:
        for service in services:
            os.killpg(service.pid, signal.SIGKILL)


def dump(engine):
    quoted = 'quote("{}")' if engine.name == "sqlite" else 'quote_nullable("{}")'
    with engine.connect() as connection:
        for table, names in COLUMNS.items():
            found = [one for one in inspect(connection).get_columns(table) if one["name"] in names.split()]
            columns = ", ".join(f'"{one["name"]}" {one["type"].compile(engine.dialect)}' for one in found)
            values = ", ".join(quoted.format(one["name"]) for one in found)
            rows = connection.exec_driver_sql(f'SELECT {values} FROM "{table}"')
            print(f'CREATE TABLE "{table}" ({columns});\nINSERT INTO "{table}" VALUES')
            print(",\n".join(f"({', '.join(row)})" for row in rows) + ";")


if __name__ == "__main__":
    program, home = (Path(given).absolute() for given in sys.argv[1:3])
    url = sys.argv[3] if sys.argv[3:] else f"sqlite:///{home}/airflow.db"
    engine = create_engine(url)
    if not home.exists():
        make(program, home, url, engine)
    dump(engine)
