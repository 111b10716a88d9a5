import sys
from pathlib import Path

import pytest

from benchmarks import scale
from benchmarks.measuring import WORKLOADS

PROGRAMS = Path(sys.executable).parent


@pytest.fixture(autouse=True)
def scratch(sqlite_store, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_a_repeated_run_reads_like_the_one_that_really_ran(tmp_path, request):
    scale.fill(PROGRAMS, tmp_path / "home", WORKLOADS / "airflow_style" / "chain.py", attempts=800)
    api = request.getfixturevalue("api")
    *repeated, real = api.get("/api/runs?workflow=chain")["items"]
    assert len(repeated) == 20

    def told(run):
        path = f"/api/runs/{run['run_id']}"
        return [task["value"] for task in api.get(path)["tasks"]], api.get(f"{path}/events")["total"]

    assert told(repeated[0]) == told(real)
    (job,) = api.get("/api/lineage/jobs?search=chain.last")["items"]
    assert api.get(f"/api/lineage/jobs/{job['id']}/runs")["total"] == 21
