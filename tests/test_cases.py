"""Small workflows whose right states and values were recorded from Airflow and Dagster."""

import json

import pytest

from tests.support.specs import DATA

CASES = json.loads((DATA / "cases/expected.json").read_text())


@pytest.mark.parametrize("method", ["fork", "reimport", "spawn"])
@pytest.mark.parametrize("case", CASES)
def test_case(cauce, case, method):
    expected = CASES[case]
    run = cauce.run(DATA / "cases" / case, "--logical-date", "2024-03-05", env={"CAUCE_START_METHOD": method})
    # A task mapped over nothing is listed as skipped.
    assert run.states == dict.fromkeys(run.states, "skipped") | expected["tasks"], run.output
    assert {name: run.task_values[name] for name in expected["values"]} == expected["values"]
    assert run["state"] == expected["state"]
