"""How every system is measured: the first run is discarded, each result is checked, and the median counts."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle, islice, permutations
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import urlopen

from tests.support.command import until

WORKLOADS = Path(__file__).resolve().parent / "workloads"
SIZES = {"chain": 20, "fanout": 200}


@dataclass(frozen=True)
class Figure:
    system: str
    workload: str
    tasks: int | None
    value: float
    command_seconds: float | None = None
    unit: str = "s"


def figure(system: str, workload: str, size: int, runs: Sequence[Sequence[Any]], expected: object) -> Figure:
    """Each run is its recorded seconds, its result, and perhaps the seconds of its whole command."""
    for _, result, *_ in runs:
        if result != expected:
            raise RuntimeError(f"{system} gave {result!r} for {workload}, not {expected!r}")
    seconds, _, *whole = zip(*runs[1:], strict=True)
    tasks = size + {"fanout": 1, "mapped": 2}.get(workload, 0)
    return Figure(system, workload, tasks, median(seconds), median(whole[0]) if whole else None)


def in_turns(turns: Mapping[str, Callable[[], Sequence[Any]]], rounds: int) -> dict[str, list[Sequence[Any]]]:
    """Run each once a round, going through every order, so that none gains by what it follows."""
    done: dict[str, list[Sequence[Any]]] = {name: [] for name in turns}
    for order in islice(cycle(permutations(turns)), rounds):
        for name in order:
            done[name].append(turns[name]())
    return done


def paired(system: str, what: str, runs: Sequence[Sequence[Any]], others: Sequence[Sequence[Any]]) -> Figure:
    """Return the median of the rounds' ratios, and between which of them it lies with 95% confidence.

    Fewer than six rounds cannot give that confidence. Then the interval is all of them.
    """
    ratios = sorted(one[0] / other[0] for one, other in zip(runs[1:], others[1:], strict=True))
    outside = max(int(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5) - 1, 0)
    interval = f"({ratios[outside]:.3g} to {ratios[-1 - outside]:.3g}, in {len(ratios)} rounds)"
    return Figure(system, what, None, median(ratios), unit=interval)


def _with(env: dict[str, object]) -> dict[str, str]:
    return os.environ | {name: str(value) for name, value in env.items()}


def timed(*command: object, **env: object) -> tuple[str, float]:
    """Run a command to success, and return its output and its wall time."""
    # Not a pipe: reading one would compete with the command for the processor.
    with Path("out.txt").open("w") as out, Path("errors.log").open("w") as errors:
        start = time.perf_counter()
        code = subprocess.call(list(map(str, command)), env=_with(env), stdout=out, stderr=errors)
        seconds = time.perf_counter() - start
    output = Path("out.txt").read_text()
    if code:
        raise RuntimeError(
            f"{command} exited with {code}:\n{output[-1000:]}{Path('errors.log').read_text()[-3000:]}"
        )
    return output, seconds


def printed(*command: object, **env: object) -> Any:
    """Return the JSON on the last line of a command's output."""
    return json.loads(timed(*command, **env)[0].splitlines()[-1])


def start_up(system: str, programs: Path, command: str, runs: int) -> Iterator[Figure]:
    """Time the authoring import and `--help`, each as a whole process."""
    commands = {
        "authoring import": [programs / "python", "-c", "from airflow.sdk import DAG, dag, task"],
        "--help": [programs / command, "--help"],
    }
    for workload, arguments in commands.items():
        yield Figure(system, workload, None, median([timed(*arguments)[1] for _ in range(runs)][1:]))


@contextmanager
def service(*command: object, health: str | None = None, **env: object) -> Iterator[subprocess.Popen[bytes]]:
    """Keep a server and its children running for the length of a block."""
    log = Path(f"{Path(str(command[0])).name}-{Path(str(command[1])).name.strip('-')}.log")

    def healthy() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"{command} ended:\n{log.read_text()[-3000:]}")
        with suppress(OSError), urlopen(str(health), timeout=10):
            return True
        return False

    with log.open("w") as output:
        arguments = list(map(str, command))
        process = subprocess.Popen(arguments, stdout=output, stderr=output, process_group=0, env=_with(env))
    try:
        if health:
            until(healthy, seconds=300)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
