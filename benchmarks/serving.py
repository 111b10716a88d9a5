"""The servers: how soon they are up and start a task, and what they cost while they wait."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import Any
from urllib.parse import urljoin
from urllib.request import Request, urlopen

import psutil

from benchmarks import peers
from benchmarks.measuring import WORKLOADS, Figure, service, timed
from tests.support.command import until
from tests.support.servers import running_postgres

OURS, AIRFLOW = "Cauce", "Airflow 3"
START, TRIGGER = "empty home to a working API", "trigger to first task"
MEMORY, PROCESSOR = "idle with 100 files: memory", "idle with 100 files: processor"
LOAD = "1,000 files loaded"
DEFERRED = {1: "1,000 deferred sensors in one run", 1_000: "1,000 deferred sensors in 1,000 runs"}

_SETTLING, _WATCHED = 30, 60
Process = subprocess.Popen[bytes]


def folder(idle: int = 0, *workloads: str) -> Path:
    dags = Path(mkdtemp(), "dags")
    dags.mkdir()
    for number in range(idle):
        shutil.copy(WORKLOADS / "airflow_style" / "idle.py", dags / f"idle{number}.py")
    for workload in workloads:
        shutil.copy(WORKLOADS / "airflow_style" / f"{workload}.py", dags)
    return dags


def _family(roots: Sequence[Process]) -> list[psutil.Process]:
    parents = [psutil.Process(root.pid) for root in roots]
    return parents + [child for parent in parents for child in parent.children(recursive=True)]


def _total(roots: Sequence[Process], reading: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in _family(roots):
        with suppress(psutil.Error):
            total += reading(process)
    return total


def _mebibytes(roots: Sequence[Process]) -> float:
    """Count a page that processes share once."""
    return _total(roots, lambda process: process.memory_full_info().pss) / 2**20


def _idle(system: str, roots: Sequence[Process]) -> Iterator[Figure]:
    def seconds() -> float:
        return _total(roots, lambda process: sum(process.cpu_times()[:4]))

    time.sleep(_SETTLING)
    before, sizes = seconds(), []
    for _ in range(_WATCHED // 5):
        time.sleep(5)
        sizes.append(_mebibytes(roots))
    yield Figure(system, PROCESSOR, None, 100 * (seconds() - before) / _WATCHED, unit="% of a core")
    yield Figure(system, MEMORY, None, median(sizes), unit="MiB")


def _triggered(system: str, runs: int, began_at: Callable[[], tuple[float, float]]) -> Figure:
    """Time from just before the request until the task's own code runs."""
    waits = []
    for _ in range(runs):
        time.sleep(1)
        asked, began = began_at()
        waits.append(began - asked)
    return Figure(system, TRIGGER, None, median(waits[1:]))


class _Cauce:
    def __init__(self, home: Path, process: Process) -> None:
        self.process = process
        published = home / "server.json"
        self._address = json.loads(until(lambda: published.exists() and published.read_text()))
        self.url: str = self._address["url"]

    def call(self, path: str, body: object = None) -> Any:
        return json.loads(self.fetch(path, body) or "null")

    def fetch(self, path: str, body: object = None) -> bytes:
        headers = {"Authorization": f"Bearer {self._address['token']}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with urlopen(Request(urljoin(f"{self.url}/api/", path), data, headers)) as answer:
            return answer.read()

    def slowly_until(self, condition: Callable[[], Any]) -> Any:
        """Ask seldom, so as not to take the processor from what is measured."""
        return until(lambda: time.sleep(0.25) or condition(), 600)

    def loaded(self, workflows: int) -> None:
        self.slowly_until(lambda: self.call("workflows?limit=1")["total"] == workflows)

    def stamp(self) -> tuple[float, float]:
        asked = time.time()
        run = self.call("workflows/stamp/trigger", {})["run_id"]
        self.slowly_until(lambda: self.call(f"runs/{run}")["state"] == "success")
        return asked, self.call(f"runs/{run}")["tasks"][0]["value"]

    def deferred(self, run: str) -> int:
        return sum(task["reason"]["kind"] == "deferred" for task in self.call(f"runs/{run}/why")["tasks"])


@contextmanager
def served(programs: Path, dags: Path, **env: object) -> Iterator[_Cauce]:
    home = dags.with_name("home")
    with service(programs / "cauce", "serve", dags, "--port", 0, CAUCE_HOME=home, **env) as process:
        yield _Cauce(home, process)
        process.terminate()
        process.wait()


def cauce(programs: Path, runs: int) -> Iterator[Figure]:
    def seconds_until(idle: int, ready: Callable[[_Cauce], object]) -> float:
        dags, start = folder(idle), time.perf_counter()
        with served(programs, dags) as server:
            ready(server)
            return time.perf_counter() - start

    starts = [seconds_until(0, lambda server: server.call("workflows")) for _ in range(runs)]
    yield Figure(OURS, START, None, median(starts[1:]))
    yield Figure(OURS, LOAD, None, seconds_until(1_000, lambda server: server.loaded(1_000)))
    with served(programs, folder(0, "stamp")) as server:
        server.loaded(1)
        yield _triggered(OURS, runs, server.stamp)
    with served(programs, folder(100)) as server:
        server.loaded(100)
        yield from _idle(OURS, [server.process])
    for count, workload in DEFERRED.items():
        size = 1_000 // count
        with served(programs, folder(0, "deferred"), BENCHMARK_SIZE=size) as server:
            server.loaded(1)
            time.sleep(_SETTLING)
            before = _mebibytes([server.process])
            for run in [server.call("workflows/deferred/trigger", {})["run_id"] for _ in range(count)]:
                until(lambda run=run, size=size: server.deferred(run) == size or time.sleep(1), 600)
            time.sleep(_SETTLING)
            yield Figure(OURS, workload, None, _mebibytes([server.process]) - before, unit="MiB more")


def airflow(programs: Path, runs: int) -> Iterator[Figure]:
    """Its database is already running, and is counted neither in its memory nor in its processor time."""
    command = programs / "airflow"
    with running_postgres(durable=True) as postgres:
        database = postgres.sibling()
        peers.set_up_airflow(folder(0, "stamp"), database)
        # As Cauce's first start is discarded, so is the compiling of Airflow's modules.
        timed(command, "db", "migrate")
        with peers.airflow_services(command):
            peers.await_dags(database, 1)

            def stamp() -> tuple[float, float]:
                asked, _, began = peers.airflow_run(database, "stamp")
                return asked, began

            yield _triggered(AIRFLOW, runs, stamp)

        def seconds_until_up() -> float:
            peers.set_up_airflow(folder(), postgres.sibling())
            start = time.perf_counter()
            timed(command, "db", "migrate")
            with peers.airflow_api(command):
                return time.perf_counter() - start

        yield Figure(AIRFLOW, START, None, median(seconds_until_up() for _ in range(runs - 1)))

        database = postgres.sibling()
        peers.set_up_airflow(folder(100), database)
        timed(command, "db", "migrate")
        with peers.airflow_services(command) as services:
            peers.await_dags(database, 100)
            yield from _idle(AIRFLOW, services)
