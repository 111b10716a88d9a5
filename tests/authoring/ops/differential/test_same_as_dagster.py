"""Each case gives what it gave on Dagster, in the caller's process and from the command line."""

import json
from pathlib import Path

import pytest

from cauce.model.asset_records import RecordQuery
from cauce.model.home import Home
from cauce.store.assets import records as asset_records
from cauce.store.database import Database
from tests.authoring.ops.differential.playing import CASES, PROBES, play, record, take_notes
from tests.authoring.ops.differential.record import recorded

ANSWERS = {name: entry["answer"] for name, entry in recorded().items()}
ROOT = Path(__file__).parents[4]


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("CASE_FOLDER", str(tmp_path))


@pytest.mark.parametrize("name", [*CASES, *PROBES])
def test_in_process(name):
    assert play(name) == ANSWERS[name]


@pytest.mark.parametrize("name", CASES)
def test_from_the_command_line(cauce, name):
    case = CASES[name]
    path = cauce.write(f"from {case.__module__} import {name}\ndefs = {name}()")
    for asked, answer in zip(case.runs, ANSWERS[name], strict=True):
        arguments = [asked.job] if asked.job else ["--select", asked.select or "*"]
        arguments += ["--partition", asked.partition] if asked.partition else []
        arguments += ["-c", cauce.write(json.dumps(asked.config), "config.json")] if asked.config else []
        run = cauce.run(path, *arguments, env={"PYTHONPATH": str(ROOT)})

        # In Dagster, a step after a failure has no state.
        steps = {step: state for step, state in run.states.items() if state != "upstream_failed"}
        assert (run["state"] == "success", steps) == (answer["success"], answer["steps"]), run.output
        assert (
            sorted(step for step, count in run.attempts.items() for _ in range(count - 1))
            == answer["retries"]
        )
        assert records_of(cauce, run["run_id"]) == answer["records"]
        assert take_notes() == answer["notes"]
        if not case.managed:
            values = {step: found["result"] for step, found in answer["values"].items() if "result" in found}
            assert {step: run.task_values[step] for step in values} == values


def records_of(cauce, run):
    query = RecordQuery(kinds=("materialization", "observation", "check"))
    with Database(Home(str(cauce.folder / "home"))) as database, database.read() as connection:
        stored = [one for one in asset_records.search(connection, query) if one.run == run]
    records = [
        ["check", one.report.asset, one.report.check, one.passed]
        if one.kind == "check"
        else record(
            *(one.kind, one.report.asset, one.report.partition),
            {label: entry.value for label, entry in one.metadata.items() if label not in one.report.labels},
        )
        for one in stored
    ]
    return sorted(records, key=json.dumps)
