"""Cauce at size: a run of 100,000 mapped tasks with its pages open, and a hop after a million others."""

import os
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import quantiles
from typing import Any
from urllib.parse import urlencode

from benchmarks.measuring import SIZES, WORKLOADS, Figure, figure, in_turns, paired, timed
from benchmarks.ours import recorded, run_once
from benchmarks.serving import OURS, folder, served

COPIES = (10_000, 100_000)
MAPPED = "mapped, on a server with its pages open"
MEMORY, CALL = "the scheduler's peak memory", "call at p95 during a mapped run: "

PAST_ATTEMPTS = 1_000_000
EMPTY, FULL = "Cauce, on an empty home", f"Cauce, after {PAST_ATTEMPTS:,} attempts"
OVER_EMPTY = ": time over that on an empty home"

_LIVE, _IDLE = 1, 5
"""Seconds between a page's calls, as in ``web/src/api/client.ts``."""
_ROWS_IN_VIEW = 30


def mapped(programs: Path, runs: int, sizes: tuple[int, ...] = COPIES) -> Iterator[Figure]:
    """Each size is run once, as it is its own average."""
    for size in sizes:
        with served(programs, folder(0, "mapped"), BENCHMARK_SIZE=size) as server:
            server.loaded(1)
            run = server.call("workflows/mapped/trigger", {})["run_id"]
            waits = _watch(server, run, size)
            # Before the whole run is asked for, which no page does.
            peak = _peak_mebibytes(server.process.pid)
            seconds, result = recorded(server.call(f"runs/{run}"), size)
        if result != sum(range(size)):
            raise RuntimeError(f"{size:,} copies gave {result!r}")
        yield Figure(OURS, MAPPED, size + 2, seconds)
    yield Figure(OURS, MEMORY, None, peak, unit="MiB")
    for name, each in waits.items():
        p95 = quantiles(each, n=20, method="inclusive")[-1]
        yield Figure(OURS, CALL + name, None, 1000 * p95, unit="ms")


def _watch(server: Any, run: str, size: int) -> dict[str, list[float]]:
    """Ask what the run's page and the home page ask, as often, until the run ends. Return the waits."""
    in_view = [("task", f"leaf[{index}]") for index in range(size - _ROWS_IN_VIEW, size)]
    paths = {
        f"runs/{run}/timeline": _LIVE,
        f"runs/{run}/why?{urlencode([*in_view, ('task', 'last')])}": _LIVE,
        f"runs/{run}/output": _LIVE,
        f"runs/{run}/events?newest_first=true": _LIVE,
        f"runs/{run}/attempts?task=leaf[{size // 2}]": _LIVE,
        "overview/activity": _LIVE,
        "overview/outlook": _IDLE,
        "/health": _IDLE,
    }
    waits: dict[str, list[float]] = defaultdict(list)
    ended = threading.Event()

    def keep_asking(path: str) -> None:
        while not ended.wait(paths[path]):
            start = time.perf_counter()
            server.fetch(path)
            waits[path.partition("?")[0].replace(run, "{id}")].append(time.perf_counter() - start)

    server.slowly_until(
        lambda: server.call("workflows/mapped/states")["tasks"].get("leaf", {}).get("seconds")
    )
    with ThreadPoolExecutor(len(paths)) as pages:
        asking = [pages.submit(keep_asking, path) for path in paths]
        try:
            while not server.call("runs?workflow=mapped")["items"][0]["ended_at"]:
                time.sleep(_LIVE)
        finally:
            ended.set()
    for one in asking:
        one.result()
    return waits


def _peak_mebibytes(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def past(programs: Path, runs: int) -> Iterator[Figure]:
    """The two homes take turns, so that a slow spell of the machine falls on them alike."""
    size, folders = SIZES["chain"], {name: folder(0, "chain") for name in (EMPTY, FULL)}
    fill(programs, folders[FULL].with_name("home"), folders[FULL] / "chain.py")

    def compare(workload: str, once: Callable[[str], Sequence[Any]]) -> Iterator[Figure]:
        done = in_turns({name: partial(once, name) for name in folders}, runs)
        yield from (figure(name, workload, size, each, size) for name, each in done.items())
        yield paired(FULL, workload + OVER_EMPTY, done[FULL], done[EMPTY])

    def by_command(name: str) -> tuple[Any, ...]:
        return run_once(programs, folders[name] / "chain.py", size, str(folders[name].with_name("home")))

    yield from compare("chain by `cauce run`", by_command)
    with served(programs, folders[EMPTY]) as empty, served(programs, folders[FULL]) as full:
        servers = {EMPTY: empty, FULL: full}

        def on_server(name: str) -> tuple[Any, ...]:
            server = servers[name]
            run = server.call("workflows/chain/trigger", {})["run_id"]
            server.slowly_until(lambda: server.call(f"runs/{run}")["ended_at"])
            # Its relay works once it has ended, and must not do so during the other's run.
            server.call("lineage/jobs?limit=1")
            return recorded(server.call(f"runs/{run}"), size)

        for server in servers.values():
            server.slowly_until(lambda server=server: not server.call("/health")["loading"])
        yield from compare("chain on a server", on_server)


_UUID = (
    "printf('%08x-%04x-4%03x-8%03x-%012x', "
    + ", ".join(f"random() & {16**digits - 1}" for digits in (8, 4, 3, 3, 12))
    + ")"
)
_TIMES = ("at", "started_at", "ended_at", "created_at", "state_at", "first_at", "last_at", "completed_at")


def fill(programs: Path, home: Path, chain: Path, attempts: int = PAST_ATTEMPTS) -> None:
    """Run a few workflows, and repeat the rows that they left, a run a minute. Half are of the chain."""
    others = [WORKLOADS / "airflow_style" / "mapped.py", WORKLOADS / "dagster_style" / "fanout.py"]
    seeds = [(chain, SIZES["chain"], 10), *((file, 100, 1) for file in others)]
    for file, size, _ in seeds:
        run_once(programs, file, size, str(home))
    # With no server, lineage waits for the first command that reads it.
    timed(programs / "cauce", "lineage", "datasets", CAUCE_HOME=home)
    cycle = [serial for serial, (*_, times) in enumerate(seeds, 1) for _ in range(times)]
    count = len(cycle) * -(-attempts // sum(size * times for _, size, times in seeds))
    with closing(sqlite3.connect(home / "cauce.db")) as store:
        store.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-500000")
        store.execute("CREATE TEMP TABLE copy (serial INTEGER PRIMARY KEY, seed, ago, id)")
        store.executemany(
            f"INSERT INTO copy VALUES (?, ?, ?, {_UUID})",
            ((len(seeds) + 1 + n, cycle[n % len(cycle)], 60 * (count - n)) for n in range(count)),
        )
        _repeat_runs(store)
        _repeat_lineage(store)
        store.commit()
        store.execute("PRAGMA journal_mode=WAL")
        for table in ("attempt", "value", "lineage_run", "lineage_event"):
            if (rows := store.execute(f"SELECT count(*) FROM {table}").fetchone()[0]) < attempts:
                raise RuntimeError(f"The table {table} has only {rows:,} rows")
    os.sync()


def _repeat_runs(store: sqlite3.Connection) -> None:
    date = "datetime(seed.created_at - copy.ago, 'unixepoch') || '.000000'"
    _repeat(
        store,
        "run",
        "copy CROSS JOIN seed ON seed.serial = copy.seed",
        **dict.fromkeys(("logical_date", "interval_start", "interval_end"), date),
        serial="copy.serial",
        id="copy.id",
        name=f"'scheduled__' || {date}",
        trigger="'scheduled'",
        owner="NULL",
    )
    for table in ("task", "attempt", "value", "event", "carried"):
        _repeat(
            store, table, "copy CROSS JOIN seed ON seed.run = copy.seed", run="copy.serial", serial="NULL"
        )


def _repeat_lineage(store: sqlite3.Connection) -> None:
    store.execute(
        f"""CREATE TEMP TABLE traced AS SELECT one.id AS seed, {_UUID} AS id, copy.id AS run, serial, ago
        FROM copy JOIN (
            SELECT lineage_run.id, run.serial AS seed FROM lineage_run JOIN run ON run.id = workflow_run
        ) AS one USING (seed) ORDER BY serial"""
    )
    _repeat(
        store,
        "lineage_run",
        "traced AS copy CROSS JOIN seed ON seed.id = copy.seed",
        id="copy.id",
        workflow_run="copy.run",
        cohort="seed.cohort + copy.serial",
    )
    events = "traced AS copy CROSS JOIN seed ON seed.run = copy.seed"
    _repeat(store, "lineage_event", events, serial="NULL", run="copy.id")


def _repeat(store: sqlite3.Connection, table: str, source: str, **changed: str) -> None:
    """Add a row for each of ``source``, in which ``seed`` is the table as it stands."""
    store.execute(f"CREATE TEMP TABLE seed AS SELECT * FROM {table}")
    columns = [name for _, name, *_ in store.execute("PRAGMA table_info(seed)")]
    values = (changed.get(one, f"seed.{one}{' - copy.ago' * (one in _TIMES)}") for one in columns)
    store.execute(f"INSERT INTO {table} SELECT {', '.join(values)} FROM {source}")
    store.execute("DROP TABLE seed")
