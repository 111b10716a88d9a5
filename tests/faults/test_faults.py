import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.judging import breaches
from tests.support.servers import program


@pytest.mark.timeout(900)
def test_a_short_fault_run_breaks_no_promise():
    for needed in ("initdb", "redis-server", "unshare", "nsenter", "ip"):
        program(needed)
    short = ["--tasks", "140", "--rounds", "1", "--lease", "8", "--untimed"]
    done = subprocess.run(
        [sys.executable, "-m", "tests.faults", *short],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.stdout.endswith("7 faults.\nEvery promise held.\n"), done.stdout + done.stderr


def entry(attempt=1, at=1, run="r", **more):
    return {"workflow": "w", "run": run, "task": "t", "attempt": attempt, "at": at, "upstream": [], **more}


def shown(state, outcomes=("success",)):
    task = {"id": "t", "attempts": len(outcomes), "outcomes": list(outcomes), "ended": 2}
    return {("w", "r"): {"state": state, "tasks": [task]}}


@pytest.mark.parametrize(
    ("ledger", "state", "said"),
    [
        ([entry(tick=5)], "running", "is running"),
        ([entry(tick=5, overlaps=True)], "success", "overlapped"),
        ([entry(tick=5), entry()], "success", "began [1, 1]"),
        ([entry(tick=5), entry(2)], "success", "began [1, 2]"),
        ([entry(tick=5, at=3)], "success", "after its success"),
        ([entry(tick=5), entry(at=0, task="next", upstream=["t"])], "success", "let another begin"),
        ([entry()], "success", "had 0 runs"),
        ([entry(tick=5), entry(tick=5, run="other")], "success", "had 2 runs"),
    ],
)
def test_the_judge_finds_each_kind_of_breach(ledger, state, said):
    (breach,) = breaches(ledger, shown(state), [5], {("w", "r")})
    assert said in breach


def test_the_judge_finds_a_second_success_and_a_run_that_is_gone():
    runs = shown("success", ["success", "success"])
    assert list(breaches([entry(), entry(2)], runs, [], {("w", "other")})) == [
        "w other is gone",
        "w r t has the outcomes ['success', 'success']",
    ]
