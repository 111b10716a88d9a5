"""Records Dagster's answers. With a Python that has the real Dagster, from the repository's root:

python -m tests.authoring.ops.differential.record [NAME...]
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import dagster

from tests.authoring.ops.differential import assets, jobs, lookups, partitions  # noqa: F401
from tests.authoring.ops.differential.playing import CASES, PROBES, play

ANSWERS = Path(__file__).with_name("answers.jsonl")


def recorded():
    """Return the answers by name. Each line has the version of Dagster that gave it."""
    return {entry["name"]: entry for entry in map(json.loads, ANSWERS.read_text().splitlines())}


def main(names):
    if "cauce" in sys.modules:
        sys.exit("This Python's `dagster` is Cauce's. Use one with the real Dagster.")
    entries = recorded() if names else {}
    for name in names or [*CASES, *PROBES]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["CASE_FOLDER"] = folder
            entries[name] = {"name": name, "dagster": dagster.__version__, "answer": play(name)}
        lines = (json.dumps(entries[one], sort_keys=False) for one in [*CASES, *PROBES] if one in entries)
        ANSWERS.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main(sys.argv[1:])
