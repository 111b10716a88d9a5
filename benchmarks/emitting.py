"""What lineage adds to a run. The settings take turns, so that a slow spell falls on them alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from benchmarks import ours, serving
from benchmarks.measuring import SIZES, WORKLOADS, Figure, figure, in_turns, paired, timed
from cauce.model.home import Home
from cauce.store import tables
from cauce.store.database import Database
from cauce.store.lineage.tables import event
from cauce.store.owed import outbox
from tests.support.command import until
from tests.support.openlineage import Collector
from tests.support.servers import running_postgres

OFF, ON, SENDING = "Lineage off", "Lineage on", "Lineage on, with a collector"
OVER_OFF = "time over that with lineage off"
_STATEMENTS = 10_000
_TASKS = {"chain": SIZES["chain"], "fanout": SIZES["fanout"] + 1}
_RESULTS = {"chain": SIZES["chain"], "fanout": sum(range(SIZES["fanout"]))}
_MODES: dict[str, dict[str, str]] = {OFF: {"CAUCE_LINEAGE": "false"}, ON: {}}


def commands(programs: Path, runs: int) -> Iterator[Figure]:
    for workload, size in SIZES.items():
        with ExitStack() as stack:
            collector = Collector(stack)
            modes = _MODES | {SENDING: {"OPENLINEAGE_URL": collector.url}}
            homes = {mode: mkdtemp() for mode in modes}
            run = partial(ours.run_once, programs, WORKLOADS / "airflow_style" / f"{workload}.py", size)
            turns = {mode: partial(run, homes[mode], **modes[mode]) for mode in modes}
            yield from _compared(workload, size, _RESULTS[workload], turns, runs)
            timed(programs / "cauce", "lineage", "check", CAUCE_HOME=homes[ON])
            _check_events(homes, collector, _TASKS[workload], runs)


def served(programs: Path, runs: int) -> Iterator[Figure]:
    for workload, size in SIZES.items():
        with ExitStack() as stack:
            collector, turns, homes = Collector(stack), {}, {}
            for mode, env in (_MODES | {SENDING: {"OPENLINEAGE_URL": collector.url}}).items():
                dags = serving.folder(0, workload)
                server = stack.enter_context(serving.served(programs, dags, BENCHMARK_SIZE=size, **env))
                server.loaded(1)
                homes[mode] = str(dags.with_name("home"))
                store = stack.enter_context(Database(Home(homes[mode])))
                turns[mode] = partial(_served_run, server, store, workload)
            yield from _compared(f"{workload}, served", _TASKS[workload], _RESULTS[workload], turns, runs)
            _check_events(homes, collector, _TASKS[workload], runs)


def on_sqlite(programs: Path, runs: int) -> Iterator[Figure]:
    return _statements("SQLite", str(Path("numbers.db").resolve()), programs, runs)


def on_postgres(programs: Path, runs: int) -> Iterator[Figure]:
    with running_postgres(durable=True) as postgres:
        yield from _statements("PostgreSQL", postgres.sibling().uri, programs, runs)


def _statements(kind: str, where: str, programs: Path, runs: int) -> Iterator[Figure]:
    run = partial(ours.run_once, programs, WORKLOADS / "airflow_style" / "statements.py", 1)
    for how, literals in (("parameters", ""), ("literals", "1")):
        env = {"BENCHMARK_DATABASE": where, "BENCHMARK_LITERALS": literals}
        name = f"{_STATEMENTS:,} statements with {how}, {kind}"
        turns = {mode: partial(run, mkdtemp(), **env, **settings) for mode, settings in _MODES.items()}
        yield from _compared(name, 1, _STATEMENTS, turns, runs)
        with ExitStack() as stack:
            collector = Collector(stack)
            turns[ON](OPENLINEAGE_URL=collector.url)
            (written,) = collector.events[-2]["outputs"]
            if written["outputFacets"]["outputStatistics"]["rowCount"] != _STATEMENTS:
                raise RuntimeError(f"This is all that was captured of {name}: {written}")


def _compared(
    name: str, size: int, expected: int, turns: dict[str, Callable[..., Sequence[Any]]], runs: int
) -> Iterator[Figure]:
    done = in_turns(turns, runs)
    for mode, results in done.items():
        yield figure(mode, name, size, results, expected)
        if mode != OFF:
            yield paired(mode, f"{name}: {OVER_OFF}", results, done[OFF])


def _served_run(server: Any, store: Database, workflow: str) -> tuple[float, object]:
    def relayed() -> bool:
        with store.read() as connection:
            return all(outbox.is_empty(connection, table) for table in (tables.outbox, tables.delivery))

    id = server.call(f"workflows/{workflow}/trigger", {})["run_id"]
    # Asking sooner would compete with the run.
    time.sleep(0.2 + 0.004 * SIZES[workflow])
    run = server.slowly_until(lambda: (found := server.call(f"runs/{id}"))["ended_at"] and found)
    # Or this server's relay would be counted against the next one's run.
    until(relayed)
    return ours.recorded(run)


def _check_events(homes: dict[str, str], collector: Collector, tasks: int, runs: int) -> None:
    expected, found = 2 * (tasks + 1) * runs, {"the collector": len(collector.events)}
    for mode, home in homes.items():
        with Database(Home(home)) as store, store.read() as connection:
            found[mode] = len(connection.execute(event.select().with_only_columns(event.c.at)).all())
    if found != {"the collector": expected, OFF: 0, ON: expected, SENDING: expected}:
        raise RuntimeError(f"There should be {expected} events, and there are {found}")
