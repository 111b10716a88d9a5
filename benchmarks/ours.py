"""Cauce with its default settings, and the floor beneath it."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measuring import SIZES, WORKLOADS, Figure, figure, in_turns, paired, printed, start_up, timed

STYLES = {"airflow": "Cauce, Airflow style", "dagster": "Cauce, Dagster style"}
BARE_FORK, WITH_PANDAS = "A bare fork", "chain, in a file that imports pandas"
LONG_CHAIN = 300
SCALES = (1_000, 10_000)
SHAPES = ("fanout", "chain", "mapped")


def run_once(programs: Path, file: Path, size: int, home: str, **env: object) -> tuple[float, object, float]:
    output, whole = timed(
        programs / "cauce", "run", file, "--json", BENCHMARK_SIZE=size, CAUCE_HOME=home, **env
    )
    return *recorded(json.loads(output), size), whole


def recorded(run: dict[str, Any], size: int = 1) -> tuple[float, object]:
    """Return how long a run took, and its result."""
    states = [task["state"] for task in run["tasks"]]
    if set(states) != {"success"} or len(states) < size:
        raise RuntimeError(f"{run['workflow']} ended with {len(states)} tasks, in the states {set(states)}")
    took = datetime.fromisoformat(run["ended_at"]) - datetime.fromisoformat(run["started_at"])
    return took.total_seconds(), next(task["value"] for task in run["tasks"] if task["id"] == "last")


def _measure(
    programs: Path, style: str, workload: str, sizes: Sequence[int], runs: int, expected: int | None = None
) -> Iterator[Figure]:
    """The sizes take turns, so that a slow spell of the machine falls on them alike."""
    file = WORKLOADS / f"{style}_style" / f"{workload}.py"
    with TemporaryDirectory() as homes:
        rounds = [[run_once(programs, file, size, f"{homes}/{size}") for size in sizes] for _ in range(runs)]
    for size, done in zip(sizes, zip(*rounds, strict=True), strict=True):
        result = sum(range(size)) if style == "airflow" and workload != "chain" else size
        yield figure(STYLES[style], workload, size, done, expected or result)


def cauce(programs: Path, runs: int) -> Iterator[Figure]:
    for style in STYLES:
        for workload, size in SIZES.items():
            yield from _measure(programs, style, workload, [size], runs)
    yield from start_up("Cauce", programs, "cauce", runs)


def beside(
    peer: str, workload: str, turn: Callable[[], Sequence[Any]], expected: int, rounds: int, repeats: int = 1
) -> Iterator[Figure]:
    """Measure a peer in turns with Cauce, as a machine's speed may drift by more than a target's margin."""
    size, programs = SIZES[workload], Path(sys.executable).parent

    def our_turn(style: str) -> tuple[float]:
        return (next(_measure(programs, style, workload, [size], repeats + 1)).value,)

    done = in_turns({peer: turn} | {name: partial(our_turn, style) for style, name in STYLES.items()}, rounds)
    yield figure(peer, workload, size, done[peer], expected)
    for name in STYLES.values():
        yield paired(name, over(peer, workload), done[name], done[peer])


def over(peer: str, workload: str) -> str:
    return f"{workload}, time over that of {peer}"


def scaling(style: str, programs: Path, runs: int) -> Iterator[Figure]:
    for workload in SHAPES:
        yield from _measure(programs, style, workload, SCALES, runs)


def dataframe(programs: Path, runs: int) -> Iterator[Figure]:
    return _measure(programs, "airflow", "dataframe", [2], runs, expected=125_000_000)


def with_pandas(programs: Path, runs: int) -> Iterator[Figure]:
    """The chain is long, so that few of its tasks find a process that was forked before the run."""
    size, chain = LONG_CHAIN, WORKLOADS / "airflow_style" / "chain.py"
    with TemporaryDirectory() as home:
        turns: dict[str, Callable[[], Sequence[Any]]] = {
            STYLES["airflow"]: partial(run_once, programs, chain, size, home, BENCHMARK_PANDAS=1),
            BARE_FORK: partial(printed, programs / "python", WORKLOADS / "other" / "bare_fork.py", size),
        }
        for system, done in in_turns(turns, runs).items():
            yield figure(system, WITH_PANDAS, size, done, size)


def floor(programs: Path, runs: int) -> Iterator[Figure]:
    done = [printed(programs / "python", "-I", "-S", WORKLOADS / "other" / "floor.py") for _ in range(runs)]
    yield figure("Floor: a fork and a durable commit", "chain", 20, done, 20)
