"""Tasks that go through a broker: beside Airflow's CeleryExecutor, and with simulated workers.

Both systems get PostgreSQL, Redis and one worker with its default number of slots.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from statistics import median
from typing import Any

import psutil
from cryptography.fernet import Fernet
from msgspec import msgpack

from benchmarks import peers
from benchmarks.measuring import SIZES, Figure, figure, service, timed
from benchmarks.ours import recorded
from benchmarks.serving import folder, served
from cauce.executors.broker import Consumer
from cauce.executors.remote.api import Api, Unreachable
from cauce.model.api_url import ApiUrl
from cauce.model.messages import Ended, Recorded
from cauce.model.remote import Join, Offer, Reply, Request, Terms
from cauce.model.runs import Outcome
from cauce.model.settings import Secret
from cauce.model.states import State
from tests.support.brokers import running_redis
from tests.support.servers import running_postgres

OURS, AIRFLOW = "Cauce, a worker, PostgreSQL, Redis", "Airflow 3, CeleryExecutor, PostgreSQL, Redis"
CROWDS = (1, 10, 100, 300, 1_000)

_RESULTS = {"chain": SIZES["chain"], "fanout": sum(range(SIZES["fanout"]))}
_WIDE, _SLOTS, _WATCHED = 2_000, 32, 10


@contextmanager
def _cluster(programs: Path, *workloads: str) -> Iterator[tuple[Any, dict[str, str]]]:
    """Yield a server that runs no task itself, and the environment of its workers."""
    with running_postgres(durable=True) as postgres, running_redis() as broker:
        store = {
            "CAUCE_DATABASE_URL": postgres.sibling().uri,
            "CAUCE_SECRET_KEY": Fernet.generate_key().decode(),
        }
        env = {"CAUCE_BROKER_URL": broker.url}
        with served(programs, folder(0, *workloads), CAUCE_LOCAL_QUEUES="local", **env, **store) as server:
            server.loaded(len(workloads))
            token = server.call("tokens", {"role": "worker"})["token"]
            yield server, env | {"CAUCE_API_URL": server.url, "CAUCE_TOKEN": token}


def _run(server: Any, workload: str, size: int) -> tuple[float, object]:
    run = server.call(f"workflows/{workload}/trigger", {})["run_id"]
    server.slowly_until(lambda: server.call("runs?limit=1")["items"][0]["ended_at"])
    return recorded(server.call(f"runs/{run}"), size)


def cauce(programs: Path, runs: int) -> Iterator[Figure]:
    with (
        _cluster(programs, *SIZES) as (server, env),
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
    """The workers use the real broker and API, and report success for each attempt at once."""
    for crowd in CROWDS:
        with (
            _cluster(programs, "wide") as (server, env),
            service(
                sys.executable, "-m", __name__, crowd, PYTHONPATH=Path(__file__).parents[1], **env
            ) as workers,
        ):
            yield from _against(server, psutil.Process(workers.pid), crowd, runs)


def _against(server: Any, workers: psutil.Process, crowd: int, runs: int) -> Iterator[Figure]:
    def joined() -> set[int]:
        return {one["id"] for one in server.call("workers")["workers"]}

    def seconds() -> list[float]:
        # In its sandbox, only this benchmark's own processes can be seen. Those of PostgreSQL come and go,
        # and the time of one that has ended passes to its parent.
        seen = [one.info for one in psutil.process_iter(["name", "cpu_times"])]
        database = sum(sum(one["cpu_times"][:4]) for one in seen if one["name"] == "postgres")
        return [
            sum(psutil.Process(server.process.pid).cpu_times()[:2]),
            database,
            sum(workers.cpu_times()[:2]),
        ]

    def used(what: str, before: list[float], factor: float, unit: str) -> Iterator[Figure]:
        for part, first, last in zip(("server", "PostgreSQL", "simulation"), before, seconds(), strict=True):
            yield Figure(system, f"{what}: {part}", None, (last - first) * factor, unit=unit)

    system = f"Cauce, {crowd:,} simulated workers"
    server.slowly_until(lambda: len(joined()) == crowd)
    _run(server, "wide", _WIDE)
    everyone = joined()
    before = seconds()
    took = [_run(server, "wide", _WIDE)[0] for _ in range(runs - 1)]
    yield Figure(system, "wide", _WIDE, median(took))
    yield from used("processor time a task", before, 1000 / (_WIDE * len(took)), "ms")
    before = seconds()
    time.sleep(_WATCHED)
    yield from used("processor while idle", before, 100 / _WATCHED, "% of a core")
    yield Figure(system, "leases lost", None, len(everyone - joined()), unit="workers")


def _simulate(name: str) -> None:
    def post(route: str, body: object, kind: type) -> Any:
        while True:
            with suppress(Unreachable):
                return api.post(route, body, kind)
            time.sleep(0.2)

    api = Api([ApiUrl(os.environ["CAUCE_API_URL"])], os.environ["CAUCE_TOKEN"])
    ids: SimpleQueue[str] = SimpleQueue()
    reports: list[tuple[str, Recorded | Ended]] = []
    with Consumer(Secret.of(os.environ["CAUCE_BROKER_URL"]), ["default"], _SLOTS, ids.put) as consumer:
        post("join", Join(name, ("default",), _SLOTS), Terms)
        for number in count(1):
            claims = []
            with suppress(Empty):
                claims.append(ids.get(timeout=0 if reports else 3))
                while True:
                    claims.append(ids.get_nowait())
            grants = post("exchange", Request(number, claims, reports=reports), Reply).grants
            attempts = {one.job: msgpack.decode(one.offer, type=Offer).job.attempt.id for one in grants}
            reports = [(id, Ended(Recorded(one), Outcome(State.SUCCESS))) for id, one in attempts.items()]
            for _ in claims:
                consumer.free()


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for number in range(int(sys.argv[1])):
        threading.Thread(target=_simulate, args=[f"simulated{number}"]).start()
        time.sleep(0.01)
    # Once this thread has ended, others cannot import all that they need.
    threading.Event().wait()
