"""The other orchestrators, each with its default scheduling and its state persisted.

Each function runs in a scratch folder and a process of its own, so it may change the environment.
"""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from benchmarks.measuring import SIZES, WORKLOADS, Figure, figure, printed, service, start_up, timed
from benchmarks.ours import beside
from tests.support.command import until
from tests.support.servers import Database, running_postgres

AIRFLOW = "Airflow 3, LocalExecutor, PostgreSQL"
LUIGI = "Luigi, two workers"
DBOS_SQLITE, DBOS_POSTGRES = "DBOS, SQLite", "DBOS, PostgreSQL"
OTHER = WORKLOADS / "other"
_TO_CATCH_UP = 3


def _url(database: Database, scheme: str) -> str:
    return database.uri.replace("postgres", scheme, 1)


def airflow_run(database: Database, workload: str) -> tuple[float, float, Any]:
    """Return when it was asked for, how long it took, and its last task's value."""
    api = "http://127.0.0.1:8080"
    with urlopen(f"{api}/auth/token") as answer:
        headers = {
            "Authorization": f"Bearer {json.load(answer)['access_token']}",
            "Content-Type": "application/json",
        }
    asked = time.time()
    with urlopen(
        Request(f"{api}/api/v2/dags/{workload}/dagRuns", b'{"logical_date": null}', headers)
    ) as answer:
        this_run = f"dag_id = '{workload}' AND run_id = '{json.load(answer)['dag_run_id']}'"

    def ended() -> Any:
        time.sleep(2)  # Seldom, and not through the API, which the run's own tasks need.
        return database.query(
            f"SELECT state, end_date - start_date FROM dag_run WHERE {this_run} AND end_date > start_date"
        )

    ((state, took),) = until(ended, seconds=1800)
    if state != "success":
        raise RuntimeError(f"Airflow's run of {workload} ended as {state}")
    ((result,),) = database.query(f"SELECT value FROM xcom WHERE {this_run} AND task_id = 'last'")
    return asked, took.total_seconds(), result


def set_up_airflow(dags: Path, database: Database) -> None:
    os.environ.update(
        AIRFLOW_HOME=str(dags.parent),
        AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=_url(database, "postgresql+psycopg2"),
        AIRFLOW__CORE__EXECUTOR="LocalExecutor",
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="False",
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS="True",
    )


def airflow_api(command: Path) -> AbstractContextManager[subprocess.Popen[bytes]]:
    return service(command, "api-server", health="http://127.0.0.1:8080/api/v2/monitor/health")


@contextmanager
def airflow_services(command: Path) -> Iterator[list[subprocess.Popen[bytes]]]:
    with (
        airflow_api(command) as api,
        service(command, "scheduler") as scheduler,
        service(command, "dag-processor") as processor,
    ):
        yield [api, scheduler, processor]


def await_dags(database: Database, count: int) -> None:
    until(
        lambda: time.sleep(1) or len(database.query("SELECT DISTINCT dag_id FROM serialized_dag")) == count,
        600,
    )


def airflow(programs: Path, runs: int) -> Iterator[Figure]:
    dags = Path("airflow-home/dags").resolve()
    dags.mkdir(parents=True)
    for workload in SIZES:
        shutil.copy(WORKLOADS / "airflow_style" / f"{workload}.py", dags)
    command = programs / "airflow"
    with running_postgres(durable=True) as server:
        database = server.sibling()
        set_up_airflow(dags, database)
        timed(command, "db", "migrate")
        yield from start_up("Airflow 3", programs, "airflow", runs)
        with airflow_services(command) as services:
            await_dags(database, len(SIZES))

            def tell_all(number: signal.Signals) -> None:
                for process in services:
                    os.killpg(process.pid, number)

            def turn(workload: str) -> tuple[float, Any]:
                """Between its turns it is stopped, since it takes half of a core to idle."""
                tell_all(signal.SIGCONT)
                time.sleep(_TO_CATCH_UP)
                done = airflow_run(database, workload)[1:]
                tell_all(signal.SIGSTOP)
                return done

            for workload, expected in [("chain", 20), ("fanout", sum(range(200)))]:
                yield from beside(AIRFLOW, workload, partial(turn, workload), expected, runs, repeats=3)


def dagster(programs: Path, runs: int) -> Iterator[Figure]:
    Path("dagster.yaml").write_text("telemetry: {enabled: false}\n")
    os.environ["DAGSTER_HOME"] = str(Path.cwd())
    # The default executor would take minutes over each full fan-out, at the same rate.
    for name, executor, sizes in [
        ("in process", "in_process", SIZES),
        ("default executor", "multiprocess", SIZES | {"fanout": 50}),
    ]:
        for workload, size in sizes.items():
            command = [
                programs / "python",
                OTHER / "dagster_run.py",
                WORKLOADS / "dagster_style" / f"{workload}.py",
            ]
            done = [printed(*command, workload, executor, BENCHMARK_SIZE=size) for _ in range(runs)]
            yield figure(f"Dagster, {name}", workload, size, done, size)


def luigi(programs: Path, runs: int) -> Iterator[Figure]:
    options = ["--address", "127.0.0.1", "--port", 8082, "--state-path", "state.pickle"]
    with service(programs / "luigid", *options, health="http://127.0.0.1:8082/"):
        for workload, expected in [("chain", 20), ("fanout", 201)]:
            done = [printed(programs / "python", OTHER / "luigi_run.py", workload, 8082) for _ in range(runs)]
            yield figure(LUIGI, workload, SIZES[workload], done, expected)


def dbos(programs: Path, runs: int) -> Iterator[Figure]:
    command, sqlite = [programs / "python", OTHER / "dbos_run.py"], "sqlite:///dbos.db"

    def fan_outs(system: str, url: str) -> Iterator[Figure]:
        yield figure(system, "fanout", 200, printed(*command, "steps", runs, url), 201)
        yield figure(
            f"{system}, child workflows", "fanout", 200, printed(*command, "children", runs, url), 201
        )

    def turn() -> tuple[float, int]:
        return figure(DBOS_SQLITE, "chain", 20, printed(*command, "chain", 4, sqlite), 20).value, 20

    yield from beside(DBOS_SQLITE, "chain", turn, 20, 5 * runs)
    yield from fan_outs(DBOS_SQLITE, sqlite)
    with running_postgres(durable=True) as server:
        url = _url(server.sibling(), "postgresql")
        yield figure(DBOS_POSTGRES, "chain", 20, printed(*command, "chain", runs, url), 20)
        yield from fan_outs(DBOS_POSTGRES, url)


def prefect(programs: Path, runs: int) -> Iterator[Figure]:
    api = "http://127.0.0.1:4200/api"
    os.environ.update(
        PREFECT_HOME=str(Path.cwd()), PREFECT_API_URL=api, PREFECT_SERVER_ANALYTICS_ENABLED="false"
    )
    with service(programs / "prefect", "server", "start", "--no-ui", health=f"{api}/health"):
        for workload, size in SIZES.items():
            done = printed(programs / "python", OTHER / "prefect_run.py", workload, runs)
            yield figure("Prefect", workload, size, done, size)
