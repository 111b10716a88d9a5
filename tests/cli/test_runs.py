"""`cauce runs`, and runs that share a home."""

import json

import pytest

from cauce.cli.app import app
from cauce.model.problems import Refusal
from tests.support.command import Run

FLOW = """
    from airflow import DAG
    from airflow.decorators import task

    with DAG("nightly"):
        @task
        def extract():
            print("extracting")
            with open("extracts", "a") as file:
                file.write("x")
            return [2, 0]

        @task
        def divide(number):
            print("dividing by", number)
            return 6 // number

        @task
        def total(parts, ds=None):
            return [sum(parts), ds]

        total(divide.expand(number=extract()))
"""


def test_a_retry_goes_on_from_the_failure_with_the_newest_code(cauce):
    flow = cauce.write(FLOW)
    first = cauce.run(flow, "--logical-date", "2024-03-05")
    run_id = first["run_id"]
    assert (first.states["divide[1]"], first.states["total"]) == ("failed", "upstream_failed")
    assert f"cauce runs retry {run_id[:8]}" in first.output

    flow.unlink()
    gone = cauce("runs", "retry", run_id)
    assert (gone.returncode, gone.stderr.startswith("flow.py: error: The run's file is gone")) == (2, True)

    cauce.write(FLOW.replace("6 // number", "100 + number"))
    retried = Run(cauce.json("runs", "retry", run_id[:8]))
    assert (retried["run_id"], retried["state"]) == (run_id, "success")
    assert retried.task_values["total"] == [3 + 100, "2024-03-05"]
    assert retried.attempts == {"extract": 1, "divide[0]": 1, "divide[1]": 2, "total": 1}
    assert (cauce.folder / "extracts").read_text() == "x"

    logs = cauce.json("runs", "logs", run_id, "divide[1]")
    assert [(log["attempt"], log["state"]) for log in logs] == [(1, "failed"), (2, "success")]
    assert ["ZeroDivisionError" in log["log"] for log in logs] == [True, False]
    again = cauce("runs", "retry", run_id)
    assert (again.returncode, "nothing to retry" in again.stderr) == (2, True)


def test_looking_at_a_run(cauce):
    run = cauce.run(cauce.write(FLOW))
    run_id = run["run_id"]
    assert cauce.json("runs", "show", run_id) == run
    (listed,) = cauce.json("runs", "list", "nightly")
    cause = listed.pop("cause")
    assert (cause["task"], cause["code"]) == ("divide[1]", "return 6 // number")
    assert listed == {key: run[key] for key in run.keys() - {"tasks"}}
    assert cauce.json("runs", "list", "hourly") == []
    assert cauce("runs", "list").stdout.splitlines()[1].split()[:3] == [run_id, "nightly", "failed"]

    shown = cauce("runs", "show", run_id[:8]).stdout
    assert ["extract", "success", "1"] in [line.split()[:3] for line in shown.splitlines()]
    assert "divide[1] failed:\n  flow.py:15\n      return 6 // number\n  ZeroDivisionError" in shown

    logs = cauce("runs", "logs", run_id).stdout
    assert logs.startswith("==> extract, attempt 1: success\nextracting\n")
    assert "==> divide[1], attempt 1: failed\ndividing by 0\n" in logs
    assert "Did you mean 'divide'?" in cauce("runs", "logs", run_id, "divid").stderr

    events = cauce.json("runs", "events", run_id)
    assert (events[0]["kind"], events[-1]["kind"], events[-1]["name"]) == (
        "run_started",
        "run_ended",
        "failed",
    )
    failing = [(one["kind"], one["name"]) for one in events if (one["task"], one["index"]) == ("divide", 1)]
    assert (failing[0], failing[-1]) == (("attempt_started", None), ("attempt_ended", "failed"))

    unknown = cauce("runs", "show", "%")
    assert (unknown.returncode, "There is no run '%'" in unknown.stderr) == (2, True)


def test_a_run_goes_by_its_name_or_its_workflow(api, load, monkeypatch, capsys):
    load(flows='from cauce import DAG\nsales, stock = DAG("sales"), DAG("stock")')
    first, _, newest = (
        api.post(f"/api/workflows/{workflow}/trigger", name=name)["run_id"]
        for workflow, name in [("sales", "first"), ("stock", "20240305"), ("sales", "20240305")]
    )
    monkeypatch.setenv("CAUCE_API_URL", api.url)
    monkeypatch.setenv("CAUCE_TOKEN", api.token)

    def runs(*arguments):
        app(["runs", *arguments, "--json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out)["run_id"]

    assert [runs("why", "first"), runs("show", "first"), runs("show", "sales")] == [first, first, newest]
    with pytest.raises(Refusal, match=f"several workflows.*{newest[:8]} of sales"):
        runs("show", "20240305")
    with pytest.raises(Refusal, match="Name one of its runs"):
        runs("cancel", "sales")
    assert runs("cancel", "first") == first


def test_two_runs_share_a_new_home(cauce, stage):
    flow = cauce.write("""
        from airflow import DAG
        from airflow.decorators import task
        from gates import gate

        with DAG("flow"):
            @task
            def meet(dag_run=None):
                gate(dag_run.conf["name"])
                return [f"{dag_run.conf['name']}{number}" for number in range(40)]

            @task
            def echo(word):
                return word

            echo.expand(word=meet())
    """)
    same_date = ("--logical-date", "2024-03-05")
    processes = {
        name: stage.start(
            "run", flow, "-c", cauce.write(f"name: {name}", f"{name}.yaml"), *same_date, "--json"
        )
        for name in "ab"
    }
    stage.reached("a"), stage.reached("b")
    assert [run["state"] for run in cauce.json("runs", "list")] == ["running"] * 2
    stage.open("a", "b")
    runs = {name: stage.finish(process) for name, process in processes.items()}
    for name, run in runs.items():
        assert list(run.task_values.values())[1:] == [f"{name}{number}" for number in range(40)]
    assert runs["a"]["name"] != runs["b"]["name"]


def test_a_large_value_passes_through_a_file_and_outlasts_the_run(cauce):
    source = """
        import numpy, pandas
        from dagster import job, op

        def table():
            rows = numpy.arange(1_000_000)
            return pandas.DataFrame({"id": rows.astype("int32"), "at": pandas.to_datetime(rows, utc=True)})

        @op
        def make():
            return table()

        @op
        def check(frame):
            assert False
            pandas.testing.assert_frame_equal(frame, table())
            return len(frame)

        @job
        def flow():
            check(make())
    """
    run_id = cauce.run(cauce.write(source))["run_id"]
    (stored,) = cauce.folder.glob("home/values/*/*")
    assert stored.stat().st_size > 12_000_000
    assert sum(file.stat().st_size for file in cauce.folder.glob("home/cauce.db*")) < 2_000_000
    cauce.write(source.replace("assert False", "pass"))
    retried = Run(cauce.json("runs", "retry", run_id))
    assert (retried.task_values, retried.attempts["make"]) == ({"make": None, "check": 1_000_000}, 1)
