"""What projects use that is outside Airflow's documented interface."""

import os
from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest
from airflow.decorators import task
from airflow.exceptions import AirflowDagCycleException, AirflowException
from airflow.models import DAG
from airflow.operators.empty import EmptyOperator
from airflow.utils.dag_cycle_tester import check_cycle
from airflow.utils.task_group import TaskGroup

from cauce.authoring.tasks.services import environment
from cauce.dropin.airflow_extras import TABLE
from cauce.dropin.importer import load
from tests.support.dags import errors, values

DATE = datetime(2024, 3, 5, tzinfo=UTC)


def test_every_name_is_reached_by_its_path():
    for path, names in TABLE.items():
        for name, target in names.items():
            assert getattr(import_module(path), name) == load(target), f"{path}.{name}"


def test_a_name_with_one_meaning_is_imported_from_any_module():
    from airflow.models.taskinstance import Context
    from airflow.providers.standard.exceptions import AirflowException as Borrowed
    from airflow.utils import apply_defaults, timeout

    assert (Context, Borrowed) == (import_module("airflow.sdk").Context, AirflowException)
    assert apply_defaults is import_module("airflow.utils.decorators").apply_defaults
    assert timeout is import_module("airflow.utils.timeout")
    with pytest.raises(ImportError, match="no 'EmailOperator'"):
        from airflow.models import EmailOperator  # noqa: F401


def test_a_mapped_output_is_what_files_check_for_before_they_make_it_a_list():
    from airflow.models.xcom import LazyXComAccess

    with DAG("d", schedule=None) as dag:
        copies = task(lambda n: n, task_id="copy").expand(n=[1, 2])
        task(lambda got: isinstance(got, LazyXComAccess), task_id="check")(copies)
    assert values(dag.test())["check"] is True


def test_a_python_task_finds_itself_in_the_environment(monkeypatch):
    from airflow.utils.operator_helpers import context_to_airflow_vars

    monkeypatch.setattr(os, "environ", dict(os.environ))
    changed = environment.has_changed()
    with DAG("d", schedule=None) as dag:

        @task(retries=1, retry_delay=0)
        def look(**context):
            if context["ti"].is_eligible_to_retry():
                raise AirflowException
            named = [os.environ[f"AIRFLOW_CTX_{name}"] for name in ("DAG_ID", "TRY_NUMBER", "EXECUTION_DATE")]
            return [*named, context_to_airflow_vars(context)["airflow.ctx.task_id"]]

        look()
    assert values(dag.test(DATE)) == {"look": ["d", "2", "2024-03-05T00:00:00+00:00", "look"]}
    # Or every deferred task would get a process of its own.
    assert environment.has_changed() == changed


def test_a_file_adds_a_connection_that_is_absent_and_a_task_cannot(monkeypatch):
    from airflow.models import Connection
    from airflow.utils.db import merge_conn

    monkeypatch.setattr(os, "environ", {**os.environ, "AIRFLOW_CONN_OLD": "http://kept"})
    for name in ("old", "new"):
        merge_conn(Connection(conn_id=name, conn_type="http", host="given"))
    assert [Connection.get(name).host for name in ("old", "new")] == ["kept", "given"]
    with DAG("d", schedule=None) as dag:
        task(lambda: merge_conn(Connection(conn_id="late")), task_id="add")()
    assert "cauce connections add" in errors(dag.test())["add"]


def test_a_dag_is_sorted_and_a_cycle_is_raised():
    with DAG("d", schedule=None) as dag:
        last = EmptyOperator(task_id="last")
        with TaskGroup("group") as group:
            first = EmptyOperator(task_id="first")
        first >> last
    assert [one.label for one in dag.topological_sort()] == ["first", "last"]
    assert (group.has_task(first), group.has_task(last), dag.has_task_group("group")) == (True, False, True)
    last >> first
    with pytest.raises(AirflowDagCycleException, match=r"last -> group\.first"):
        check_cycle(dag)


@pytest.mark.parametrize(
    ("schedule", "hours"),
    [("0 6 * * *", [-18, 6]), (timedelta(hours=2), [-2, 2]), ("@once", None), (None, None)],
)
def test_the_ticks_beside_a_date(schedule, hours):
    dag = DAG("d", schedule=schedule, start_date=datetime(2024, 1, 1))
    expected = [DATE + timedelta(hours=each) for each in hours] if hours else [None, None]
    assert [dag.previous_schedule(DATE), dag.following_schedule(DATE)] == expected


def test_helpers(tmp_path):
    from airflow.sdk import get_parsing_context, macros
    from airflow.utils.file import mkdirs
    from airflow.utils.helpers import as_flattened_list, as_tuple
    from airflow.utils.operator_helpers import make_kwargs_callable

    assert get_parsing_context().dag_id is None
    assert macros.ds_add("2024-02-28", 2) == "2024-03-01"
    assert as_flattened_list([as_tuple("ab"), as_tuple([1, 2])]) == ["ab", 1, 2]
    assert make_kwargs_callable(lambda a, b: a + b)(1, b=2, c=3) == 3
    mkdirs(tmp_path / "a/b", 0o700)
    assert (tmp_path / "a/b").is_dir()


def test_a_task_starts_runs_through_airflows_own_functions(server):
    server.write("""
        from airflow import DAG
        from airflow.api.client.local_client import Client
        from airflow.api.common.trigger_dag import trigger_dag
        from airflow.decorators import task
        from airflow.exceptions import DagRunAlreadyExists

        with DAG("child", schedule=None):
            task(lambda params: params["n"], task_id="take")()

        with DAG("parent", schedule=None) as dag:
            @task
            def start():
                run = trigger_dag("child", run_id="first", conf='{"n": 1}', replace_microseconds=False)
                try:
                    Client(None, None).trigger_dag("child", run_id="first")
                except DagRunAlreadyExists:
                    return [run.run_id, run.conf, dag.get_num_active_runs()]
            start()
    """)
    server.start()
    assert server.ended(server.trigger("parent")).task_values == {"start": ["first", {"n": 1}, 1]}
