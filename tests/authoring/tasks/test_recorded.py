"""Each DAG in `recorded/` gives the graph, states and values that Airflow gave. See `record.py`."""

import json
from pathlib import Path

import pytest

RECORDED = Path(__file__).parent / "recorded"

# Where Airflow 3 departs from Airflow 2, and Cauce does not follow it.
AS_IN_AIRFLOW_2 = {
    "branches",  # a task that skips others keeps no value; skip() has another signature
    "short_circuit_spares_teardowns",  # the same lost value
    "nested_branches",  # a short circuit misses mapped tasks beyond its children
    "only_leaves_decide",  # sys.exit(0) fails a task
}


def recordings():
    """A DAG that both versions ran alike is replayed once."""
    seen = []
    for path in sorted(RECORDED.glob("*.json")):
        file, version, _ = path.name.split(".")
        for name, answers in json.loads(path.read_text()).items():
            del answers["source"]
            if (name, answers) not in seen and not (version == "3" and name in AS_IN_AIRFLOW_2):
                seen.append((name, answers))
                yield pytest.param(f"{file}.py", version, name, answers, id=f"{name}-{version}")


@pytest.mark.parametrize(("file", "version", "name", "answers"), list(recordings()))
def test_states_and_values(cauce, file, version, name, answers):
    run = cauce.run(
        RECORDED / file, name, "--logical-date", "2024-03-05", env={"CAUCE_AIRFLOW_DEFAULTS": version}
    )
    values = {label: value for label, value in run.task_values.items() if value is not None}
    assert {"state": run["state"], "tasks": run.states, "values": values} == {
        "state": answers["state"],
        "tasks": answers["tasks"],
        "values": {label: value for label, value in answers["values"].items() if value is not None},
    }


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*.json")), ids=lambda path: path.stem)
def test_graphs(cauce, path):
    file, version, _ = path.name.split(".")
    found = cauce.json("inspect", RECORDED / f"{file}.py", env={"CAUCE_AIRFLOW_DEFAULTS": version})
    assert found["errors"] == []
    assert {
        workflow["id"]: {task["id"]: sorted(task["upstream"]) for task in workflow["tasks"]}
        for workflow in found["workflows"]
    } == {name: answers["upstream"] for name, answers in json.loads(path.read_text()).items()}
