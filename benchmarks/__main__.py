"""Measure Cauce and its peers on the same workloads. Run it on Linux, while nothing else is running.

A run lasts from the start that its system recorded to the end that it recorded. Luigi records neither, so
its `build` call is timed. DBOS on SQLite is timed from its first step to its last. The exit status is 1 if a
target is missed or a system fails.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.assets import PARTITIONS
from benchmarks.report import table, targets
from benchmarks.systems import SYSTEMS, install, measure_apart


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), metavar="NAME", help=", ".join(SYSTEMS)
    )
    parser.add_argument(
        "--runs", type=int, default=5, help="runs to count, after one that is discarded (%(default)s)"
    )
    parser.add_argument(
        "--environments",
        type=Path,
        default=Path.home() / ".cache" / "cauce-benchmarks",
        help="where each peer is installed, in a folder of its name (%(default)s)",
    )
    parser.add_argument(
        "--dagster-partitions",
        type=int,
        default=PARTITIONS,
        metavar="N",
        help="how many Dagster backfills, at seconds each; the two are compared per partition (%(default)s)",
    )
    # Not /tmp, which is often in memory, where a durable commit costs nothing.
    parser.add_argument(
        "--scratch", type=Path, default=Path("/var/tmp"), help="a folder on the disk to measure (%(default)s)"
    )
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    if options.dagster_partitions < 2:
        parser.error("--dagster-partitions must be 2 or more")
    if not options.scratch.is_dir():
        parser.error(f"--scratch {options.scratch} is not a folder")
    if not shutil.which("bwrap"):
        parser.error(
            "each system runs without a network, which needs bwrap (on Debian: apt-get install bubblewrap)"
        )
    return options


def main() -> int:
    options = arguments()
    programs = {name: install(name, options.environments.resolve()) for name in options.only}
    figures, failed = [], []
    for name in programs:
        print(f"Measuring {name}", file=sys.stderr)
        scratch = Path(tempfile.mkdtemp(prefix=f"cauce-{name}-", dir=options.scratch.resolve()))
        scratch.chmod(0o711)  # Under root, PostgreSQL runs as another user.
        try:
            runs, size = options.runs * SYSTEMS[name].repeats + 1, str(options.dagster_partitions)
            figures += measure_apart(name, programs[name], runs, scratch, DAGSTER_PARTITIONS=size)
        except subprocess.CalledProcessError:
            failed.append(f"- {name} failed. Its logs are in {scratch}")
        else:
            shutil.rmtree(scratch)
    verdicts = list(targets(figures))
    versions = "".join(
        f" {one}." for one in dict.fromkeys(SYSTEMS[name].requirement for name in programs) if one
    )
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.{versions}")
    print(f"Medians of {options.runs}, after a first run that is discarded.", end=" ")
    print("Five times as many count for the floor, Cauce, Luigi and DBOS's chain on SQLite.", end=" ")
    print(f"A time over another's is from runs made in turns.\n\n{table(figures)}\n")
    print(*verdicts, *failed, sep="\n")
    return int(bool(failed) or any(target.missed for target in verdicts))


if __name__ == "__main__":
    sys.exit(main())
