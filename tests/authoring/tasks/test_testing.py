"""`dag.test()`."""

import os
import subprocess
import sys
import threading

import pytest
from airflow.sdk import DAG, Connection, Variable, task

from cauce.model.problems import Refusal
from tests.support.dags import states, values


def test_a_failed_run_is_returned_with_its_exceptions():
    with DAG("broken") as dag:
        task(lambda: 1 / 0, task_id="first")() >> task(print, task_id="second")()
    run = dag.test()
    assert (run.state, states(run)) == ("failed", {"first": "failed", "second": "upstream_failed"})
    assert isinstance(run.errors["first", -1], ZeroDivisionError)


def test_tasks_run_in_this_process_and_write_no_home():
    lock = threading.Lock()
    with DAG("here") as dag:
        task(lambda given: (given, os.getpid()), task_id="take")(task(lambda: lock, task_id="give")())
    assert values(dag.test())["take"] == (lock, os.getpid())
    assert not os.path.exists(os.environ["CAUCE_HOME"])  # noqa: PTH110


def test_marked_tasks_succeed_without_running():
    with DAG("marked") as dag:
        task(lambda: 1 / 0, task_id="wait_for_file")() >> task(lambda: 2, task_id="load")()
    assert values(dag.test(mark_success_pattern="wait_.*")) == {"wait_for_file": None, "load": 2}


def test_connections_and_variables_from_files_last_for_the_run(tmp_path):
    (tmp_path / "c.yaml").write_text("shop: {conn_type: postgres, host: db}")
    (tmp_path / "v.env").write_text("# regions\nregion=north\n")
    with DAG("files") as dag:
        task(lambda: (Connection.get("shop").host, Variable.get("region")), task_id="read")()
    run = dag.test(conn_file_path=tmp_path / "c.yaml", variable_file_path=tmp_path / "v.env")
    assert values(run) == {"read": ("db", "north")}
    assert Variable.get("region", None) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.json", "{'a': 1}"),
        ("v.yaml", "a: [1"),
        ("v.yaml", "- a"),
        ("v.env", "a=1\na=2"),
        ("v.env", "a"),
        ("absent.json", None),
    ],
)
def test_a_bad_file_of_variables_is_refused(tmp_path, name, text):
    if text:
        (tmp_path / name).write_text(text)
    with pytest.raises(Refusal) as refused:
        DAG("files").test(variable_file_path=tmp_path / name)
    assert refused.value.problems[0].place.file == str(tmp_path / name)


def test_a_file_tests_itself_under_plain_python(cauce):
    flow = cauce.write("""
        from airflow.decorators import dag, task

        @dag(schedule=None)
        def hello():
            task(lambda: print("hello from a task"), task_id="greet")()

        if __name__ == "__main__":
            print(hello().test().state)
    """)
    printed = subprocess.run([sys.executable, flow], capture_output=True, text=True, check=True).stdout
    assert "hello from a task" in printed
    assert printed.endswith("success\n")
