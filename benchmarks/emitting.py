"""What lineage adds to a run. The settings take turns, so that a slow spell falls on them alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from benchmarks import ours, serving
from benchmarks.measuring import SIZES, WORKLOADS, Figure, figure, timed
from cauce.model.home import Home
from cauce.store import outbox, tables
from cauce.store.database import Database
from cauce.store.lineage.tables import event
from tests.support.command import until
from tests.support.openlineage import Collector
from tests.support.servers import running_postgres

OFF, ON, SENDING = "Lineage off", "Lineage on", "Lineage on, with a collector"
_STATEMENTS = 10_000
_RESULTS = {"chain": SIZES["chain"], "fanout": sum(range(SIZES["fanout"]))}


def measure(programs: Path, runs: int) -> Iterator[Figure]:
    with ExitStack() as stack:
        collector = Collector(stack)
        modes = {OFF: {"CAUCE_LINEAGE": "false"}, ON: {}, SENDING: {"OPENLINEAGE_URL": collector.url}}

        def commands(name: str, workload: str, size: int, expected: int, **env: object) -> Iterator[Figure]:
            file, homes = WORKLOADS / "airflow_style" / f"{workload}.py", {mode: mkdtemp() for mode in modes}
            collector.events.clear()
            run = partial(ours.run_once, programs, file, size)
            turns = {mode: partial(run, homes[mode], **env, **modes[mode]) for mode in modes}
            yield from _in_turns(name, size, expected, turns, runs)
            timed(programs / "cauce", "lineage", "check", CAUCE_HOME=homes[ON])
            _check_events(homes, collector, size + (workload == "fanout"), runs)
            if workload == "statements" and not collector.events[-2]["outputs"]:
                raise RuntimeError(f"Nothing was captured of {name}")

        for workload, size in SIZES.items():
            yield from commands(workload, workload, size, _RESULTS[workload])
        with running_postgres(durable=True) as postgres:
            for kind, where in (
                ("SQLite", Path("numbers.db").resolve()),
                ("PostgreSQL", postgres.sibling().uri),
            ):
                for how, literals in (("parameters", ""), ("literals", "1")):
                    env = {"BENCHMARK_DATABASE": where, "BENCHMARK_LITERALS": literals}
                    name = f"{_STATEMENTS:,} statements with {how}, {kind}"
                    yield from commands(name, "statements", 1, _STATEMENTS, **env)
        for workload, size in SIZES.items():
            collector.events.clear()
            with ExitStack() as servers:
                turns, homes = {}, {}
                for mode, env in modes.items():
                    dags = serving.folder(0, workload)
                    server = servers.enter_context(serving.served(programs, dags, BENCHMARK_SIZE=size, **env))
                    server.loaded(1)
                    homes[mode] = str(dags.with_name("home"))
                    store = servers.enter_context(Database(Home(homes[mode])))
                    turns[mode] = partial(_served_run, server, store, workload)
                yield from _in_turns(
                    f"{workload}, served", size + (workload == "fanout"), _RESULTS[workload], turns, runs
                )
                _check_events(homes, collector, size + (workload == "fanout"), runs)


def _in_turns(
    name: str, size: int, expected: int, turns: dict[str, Callable[[], Sequence[Any]]], runs: int
) -> Iterator[Figure]:
    done: dict[str, list[Sequence[Any]]] = {mode: [] for mode in turns}
    order = list(turns)
    for _ in range(runs):
        for mode in order:
            done[mode].append(turns[mode]())
        order.append(order.pop(0))
    return (figure(mode, name, size, results, expected) for mode, results in done.items())


def _served_run(server: Any, store: Database, workflow: str) -> tuple[float, object]:
    def relayed() -> bool:
        with store.read() as connection:
            return all(outbox.is_empty(connection, table) for table in (tables.outbox, tables.delivery))

    id = server.call(f"workflows/{workflow}/trigger", {})["run_id"]
    # Asking sooner would compete with the run.
    time.sleep(1)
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
