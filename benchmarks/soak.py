"""Keep `cauce serve` at work, and fail if what its processes hold grows. Run it on Linux.

Each round edits files, starts runs, asks what the UI's pages ask until the runs have ended, and then takes a
sample. The first half of the rounds warms the caches. The medians of the last two quarters are compared.
"""

import argparse
import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path
from statistics import median_low
from tempfile import mkdtemp
from typing import Any, NamedTuple

import psutil

from benchmarks.measuring import WORKLOADS
from benchmarks.serving import served

MEMORY = "memory, MiB"
# A Python heap grows by arenas of 1 MiB. A leak of anything else, even once in ten rounds, shows.
ALLOWED = {MEMORY: 2, "file descriptors": 0, "processes": 0, "threads": 0, "temporary files": 0}

_FILES = {"flows.py": "airflow_style/varied.py", "shop.py": "dagster_style/varied.py"}
_WORKFLOWS = ("varied", "shop")
_HISTORY = {"logs", "values"}
_PAGES = """
    /health me overview/activity overview/outlook overview/tags load-errors load-warnings workflows runs
    assets assets/detail?key=revenue lineage/datasets lineage/jobs lineage/events pools variables audit
    workflows/varied workflows/varied/grid workflows/varied/why workflows/timed/upcoming /metrics
"""
_PAGES_OF_RUN = ("", "/timeline", "/events", "/logs", "/output", "/why")


class Sample(NamedTuple):
    totals: dict[str, float]
    memory_by_program: Counter[str]


def sample(server: psutil.Process, scratch: Path) -> Sample:
    totals: dict[str, float] = dict.fromkeys(ALLOWED, 0)
    by_program: Counter[str] = Counter()
    for process in psutil.process_iter():
        # By its environment, so that a process that has lost its parent still counts.
        with suppress(psutil.Error, OSError):
            if process.environ().get("CAUCE_HOME") != str(scratch / "home"):
                continue
            mebibytes = _mebibytes(process)
            totals["file descriptors"] += process.num_fds()
            totals["threads"] += process.num_threads()
            totals["processes"] += 1
            totals[MEMORY] += mebibytes
            by_program[_program(process, server)] += mebibytes
    totals["processes"] += sum(map(_is_zombie, server.children(recursive=True)))
    folders = [scratch / "tmp", *(path for path in (scratch / "home").iterdir() if path.name not in _HISTORY)]
    totals["temporary files"] = sum(1 + len(files) for folder in folders for *_, files in os.walk(folder))
    return Sample(totals, by_program)


def _mebibytes(process: psutil.Process) -> float:
    """Its share of what no file backs. The rest depends on what else the machine runs."""
    lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss_Anon:")) / 1024


def _program(process: psutil.Process, server: psutil.Process) -> str:
    if process == server:
        return "server"
    words = process.cmdline()
    name = words[words.index("-m") + 1] if "-m" in words else process.name()
    return name if process.ppid() == server.pid else f"under {name}"


def _is_zombie(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() == psutil.STATUS_ZOMBIE
    return False


def quarters(values: Sequence[float]) -> list[float]:
    size = len(values) / 4
    return [median_low(values[round(part * size) : round((part + 1) * size)]) for part in range(4)]


def grown(samples: Sequence[Sample]) -> list[str]:
    levels = {name: quarters([one.totals[name] for one in samples]) for name in ALLOWED}
    return [name for name, (*_, third, last) in levels.items() if last - third > ALLOWED[name]]


def _edit(dags: Path, number: int) -> None:
    """Make a new version of each workflow. A file of a new name comes, and the one before it goes."""
    for name, workload in _FILES.items():
        source = (WORKLOADS / workload).read_text()
        (dags / name).write_text(source.replace("EDITION = 0", f"EDITION = {number}"))
    (dags / f"broken{number - 1}.py").unlink(missing_ok=True)
    (dags / f"broken{number}.py").write_text("from airflow import DAG\nraise ValueError\n")


def _round(server: Any, number: int) -> None:
    server.call(
        "variables", {"variables": {"api_token": {"value": f"token-{number}"}}, "existing": "overwrite"}
    )
    runs = [server.call(f"workflows/{id}/trigger", {})["run_id"] for id in _WORKFLOWS]
    for page in _PAGES.split():
        server.fetch(page)
    for run in runs:
        for _ in range(300):
            for page in _PAGES_OF_RUN:
                server.fetch(f"runs/{run}{page}")
            if (state := server.call(f"runs/{run}")["state"]) not in ("queued", "running"):
                break
            time.sleep(1)
        if state != "success":
            raise RuntimeError(f"Run {run} is {state}")


def soak(scratch: Path, seconds: float, pace: float) -> Iterator[Sample]:
    for name in ("dags", "tmp", "data"):
        (scratch / name).mkdir()
    dags, programs = scratch / "dags", Path(sys.executable).parent
    _edit(dags, 0)
    env = {"TMPDIR": scratch / "tmp", "BENCHMARK_DATA": scratch / "data"}
    # Warm libraries are replaced in each quarter, and not only in the last.
    with served(programs, dags, CAUCE_LIBRARY_AGE=min(120, max(seconds / 10, 10)), **env) as server:
        server.slowly_until(lambda: not server.call("/health")["loading"])
        end = time.monotonic() + seconds
        for number in count(1):
            began = time.monotonic()
            _edit(dags, number)
            _round(server, number)
            time.sleep(max(1, began + pace - time.monotonic()))
            yield sample(psutil.Process(server.process.pid), scratch)
            if number >= 4 and time.monotonic() > end:
                print(f"{number} rounds, {server.call('runs?limit=1')['total']:,} runs.\n")
                return


def _table(samples: Sequence[Sample]) -> Iterator[str]:
    rows = {name: [one.totals[name] for one in samples] for name in ALLOWED}
    for program in sorted({program for one in samples for program in one.memory_by_program}):
        rows[f"MiB in {program}"] = [one.memory_by_program[program] for one in samples]
    yield "| Median of each quarter | 1 | 2 | 3 | 4 |\n|---|---|---|---|---|"
    for name, values in rows.items():
        if any(levels := quarters(values)):
            yield f"| {name} | {' | '.join(f'{round(level, 1):g}' for level in levels)} |"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="how long to go on (%(default)s)")
    parser.add_argument("--pace", type=float, default=6, help="seconds from round to round (%(default)s)")
    options = parser.parse_args()
    # Not /tmp, whose files lineage ignores.
    scratch = Path(mkdtemp(prefix="cauce-soak-", dir=Path.home()))
    print(f"Working in {scratch}, which is kept if the soak fails.", file=sys.stderr)
    with chdir(scratch):
        samples = list(soak(scratch, options.minutes * 60, options.pace))
    print(*_table(samples), sep="\n")
    if growing := grown(samples):
        print(f"\nGrew: {'; '.join(growing)}.")
        return 1
    print("\nNothing grew.")
    shutil.rmtree(scratch)
    return 0


if __name__ == "__main__":
    sys.exit(main())
