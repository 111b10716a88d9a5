"""Tasks that go through a broker: beside Airflow's CeleryExecutor, and with simulated workers.

Both systems get PostgreSQL, Redis and one worker with its default number of slots.
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil
from cryptography.fernet import Fernet

from benchmarks import peers
from benchmarks.measuring import SIZES, Figure, figure, service, timed
from benchmarks.ours import recorded
from benchmarks.serving import folder, served
from cauce.executors.remote.membership import IDLE_SILENCE
from tests.support.brokers import running_redis
from tests.support.servers import Database, running_postgres

OURS, AIRFLOW = "Cauce, a worker, PostgreSQL, Redis", "Airflow 3, CeleryExecutor, PostgreSQL, Redis"
CROWDS = (1, 10, 100, 1_000, 3_000, 6_000, 9_000)

_RESULTS = {"chain": SIZES["chain"], "fanout": sum(range(SIZES["fanout"]))}
_WIDE = 2_000
_PATIENCE = 30.0
"""Seconds for a crowd to join, and for its run. The first crowd that needs more is the last."""


@contextmanager
def _cluster(programs: Path, *workloads: str) -> Iterator[tuple[Any, dict[str, str], Database]]:
    """Yield a server that runs no task itself, the environment of its workers, and its database."""
    with running_postgres(durable=True) as postgres, running_redis() as broker:
        store = {
            "CAUCE_DATABASE_URL": (database := postgres.sibling()).uri,
            "CAUCE_SECRET_KEY": Fernet.generate_key().decode(),
        }
        env = {"CAUCE_BROKER_URL": broker.url}
        with served(programs, folder(0, *workloads), CAUCE_LOCAL_QUEUES="local", **env, **store) as server:
            server.loaded(len(workloads))
            token = server.call("tokens", {"role": "worker"})["token"]
            yield server, env | {"CAUCE_API_URL": server.url, "CAUCE_TOKEN": token}, database


def _run(server: Any, workload: str, size: int) -> tuple[float, object]:
    run = server.call(f"workflows/{workload}/trigger", {})["run_id"]
    server.slowly_until(lambda: server.call("runs?limit=1")["items"][0]["ended_at"])
    return recorded(server.call(f"runs/{run}"), size)


def cauce(programs: Path, runs: int) -> Iterator[Figure]:
    with (
        _cluster(programs, *SIZES) as (server, env, _),
        service(programs / "cauce", "worker", CAUCE_HOME=Path("worker").resolve(), **env),
    ):
        for workload, size in SIZES.items():
            done = [_run(server, workload, size) for _ in range(runs)]
            yield figure(OURS, workload, size, done, _RESULTS[workload])


def airflow(programs: Path, runs: int) -> Iterator[Figure]:
    command = programs / "airflow"
    with running_postgres(durable=True) as postgres, running_redis() as broker:
        peers.set_up_airflow(folder(0, *SIZES), database := postgres.sibling())
        os.environ.update(AIRFLOW__CORE__EXECUTOR="CeleryExecutor", AIRFLOW__CELERY__BROKER_URL=broker.url)
        # On a small machine its API can take longer than the default of 5 s, which fails the task.
        os.environ["AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT"] = "120"
        timed(command, "db", "migrate")
        with peers.airflow_services(command), service(command, "celery", "worker", C_FORCE_ROOT=1):
            peers.await_dags(database, len(SIZES))
            for workload, size in SIZES.items():
                done = [peers.airflow_run(database, workload)[1:] for _ in range(runs)]
                yield figure(AIRFLOW, workload, size, done, _RESULTS[workload])


def simulated(programs: Path, runs: int) -> Iterator[Figure]:
    """One leader, under a crowd that grows. Each size gets one run, whatever ``runs`` says."""
    with _cluster(programs, "wide") as (server, env, database), ExitStack() as stack:
        parts = {server.process.pid: "server"}
        for before, crowd in pairwise((0, *CROWDS)):
            command = sys.executable, "-m", "benchmarks.simulation", before, crowd
            more = stack.enter_context(service(*command, PYTHONPATH=Path(__file__).parents[1], **env))
            parts[more.pid] = "simulation"
            if not (yield from _against(server, database, parts, crowd)):
                return


def _against(
    server: Any, database: Database, parts: dict[int, str], crowd: int
) -> Generator[Figure, None, bool]:
    """Return whether the leader held this crowd."""

    def within(seconds: float, condition: Callable[[], object]) -> bool:
        end = time.monotonic() + seconds
        while not (holds := bool(condition())) and time.monotonic() < end:
            time.sleep(0.25)
        return holds

    def count(rows: str) -> int:
        with line.cursor() as cursor:
            return int(cursor.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])

    def shares(what: str, began: float, before: Counter[str]) -> Iterator[Figure]:
        after, took = _seconds(parts), time.monotonic() - began
        for part in ("server", "PostgreSQL", "simulation", "the rest"):
            yield Figure(
                system, f"{what}: {part}", None, 100 * (after[part] - before[part]) / took, unit=unit
            )

    system, unit, joined = f"Cauce, {crowd:,} simulated workers", "% of a core", "worker WHERE slots > 0"
    with database.connect() as line:
        has_joined = within(_PATIENCE, lambda: count(joined) == crowd)
        # The last run's lineage is no part of idling.
        within(_PATIENCE / 3, lambda: not count("outbox"))
        began, before = time.monotonic(), _seconds(parts)
        time.sleep(IDLE_SILENCE)
        yield from shares("idle", began, before)

        began, before = time.monotonic(), _seconds(parts)
        run = server.call("workflows/wide/trigger", {})["run_id"]
        has_ended = within(_PATIENCE, lambda: not count("run WHERE ended_at IS NULL"))
        yield from shares("at work", began, before)
        done = count(f"task WHERE state = 'success' AND run = (SELECT serial FROM run WHERE id = '{run}')")
        took = recorded(server.call(f"runs/{run}"), _WIDE)[0] if has_ended else time.monotonic() - began
        yield Figure(system, "wide", max(done, 1), took)
        yield Figure(system, "missing", None, missing := crowd - count(joined), unit="workers")
    return has_joined and has_ended and not missing


def _seconds(parts: dict[int, str]) -> Counter[str]:
    """In its sandbox, only this benchmark's own processes can be seen."""
    used = Counter[str]()
    for one in psutil.process_iter(["name", "cpu_times"]):
        part = parts.get(one.pid) or ("PostgreSQL" if one.info["name"] == "postgres" else "the rest")
        if times := one.info["cpu_times"]:
            # The time of a process that has ended passes to its parent.
            used[part] += sum(times[:2])
            used[part if part == "PostgreSQL" else "the rest"] += sum(times[2:4])
    return used
