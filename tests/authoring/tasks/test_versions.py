"""Whose defaults a file gets, and what they change."""

import pytest

BODY = """
from datetime import datetime
with DAG("d", start_date=datetime(2024, 1, 1), schedule="0 6 * * *"):
    @task
    def see(dag, data_interval_start, data_interval_end):
        interval = f"{data_interval_start:%d %H}", f"{data_interval_end:%d %H}"
        return [*interval, dag.catchup, str(DAG("x").schedule)]
    see()
"""
TWO, THREE = ["03 06", "04 06", True, "1 day, 0:00:00"], ["05 00", "05 00", False, "None"]
OLD = "from airflow import DAG\nfrom airflow.decorators import task"
SDK = "from airflow.sdk import DAG, task"


@pytest.mark.parametrize(
    ("imports", "setting", "variable", "seen"),
    [
        (OLD, None, "", TWO),
        (f"{OLD}\n# from airflow.sdk import DAG", None, "", TWO),
        (SDK, None, "", THREE),
        (f"{OLD}\nfrom airflow.providers.standard.operators import bash", None, "", THREE),
        (OLD, 3, "", THREE),
        (SDK, 3, "2", TWO),
        ("from cauce import DAG, task", 3, "", ["03 06", "04 06", False, "None"]),
    ],
)
def test_defaults(cauce, imports, setting, variable, seen):
    if setting:
        cauce.write(f"airflow_defaults = {setting}", "cauce.toml")
    flow = cauce.write(imports + BODY, "dags/flow.py")
    run = cauce.run(flow, "--logical-date", "2024-03-05", env={"CAUCE_AIRFLOW_DEFAULTS": variable})
    assert run.task_values == {"see": seen}


def test_inspect_says_which_apply_and_why(cauce):
    (workflow,) = cauce.json("inspect", cauce.write(SDK + BODY))["workflows"]
    assert workflow["defaults"] == "Airflow 3's, because the file imports airflow.sdk"


def test_an_unknown_version_is_refused(cauce):
    cauce.write("airflow_defaults = 4", "cauce.toml")
    done = cauce("run", cauce.write(OLD + BODY))
    assert done.returncode == 2
    assert "cauce.toml" in done.stderr
    assert "Set it to 2 or 3" in done.stderr
