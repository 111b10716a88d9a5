import sqlite3
from contextlib import closing
from datetime import UTC, datetime, time, timedelta

import pendulum
import pytest
from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.sensors.base import BaseSensorOperator, poke_mode_only
from airflow.sensors.bash import BashSensor
from airflow.sensors.date_time import DateTimeSensor, DateTimeSensorAsync
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.sensors.filesystem import FileSensor
from airflow.sensors.time_delta import TimeDeltaSensor, TimeDeltaSensorAsync, WaitSensor
from airflow.sensors.time_sensor import TimeSensor, TimeSensorAsync
from airflow.sensors.weekday import DayOfWeekSensor
from airflow.utils.weekday import WeekDay

from cauce.model.problems import Refusal
from tests.support.dags import errors, states

MODES = [{"mode": "poke"}, {"mode": "reschedule"}, {"deferrable": True}]
BRIEF = {"poke_interval": 0.01, "timeout": 0.05, "soft_fail": True}
"""A sensor whose condition is not met ends as skipped."""


def met(dag, **arguments):
    run = dag.test(**arguments)
    assert not errors(run)
    return {name for name, state in states(run).items() if state == "success"}


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_files(mode, tmp_path, monkeypatch):
    (tmp_path / "empty/inner").mkdir(parents=True)
    (tmp_path / "full/inner").mkdir(parents=True)
    (tmp_path / "full/inner/a.csv").touch()
    monkeypatch.setenv("AIRFLOW_CONN_DATA", f"fs://?path={tmp_path}")
    with DAG("files", default_args=BRIEF | mode) as dag:
        for name in ("empty", "full", "absent"):
            FileSensor(task_id=name, filepath=name, fs_conn_id="data")
        FileSensor(task_id="deep", filepath=f"{tmp_path}/**/*.csv", recursive=True)
        FileSensor(task_id="shallow", filepath=f"{tmp_path}/**/*.csv")
    assert met(dag) == {"full", "deep"}


def test_airflow_3_needs_the_default_connection_of_a_file_sensor(monkeypatch):
    monkeypatch.setenv("CAUCE_AIRFLOW_DEFAULTS", "3")
    with DAG("files") as dag:
        FileSensor(task_id="wait", filepath=__file__)
    assert "'fs_default' is not defined" in errors(dag.test())["wait"]
    monkeypatch.setenv("AIRFLOW_CONN_FS_DEFAULT", "fs://")
    assert met(dag) == {"wait"}


@pytest.mark.parametrize("mode", MODES[1:], ids=str)
def test_a_file_comes_while_the_only_slot_is_free(mode, tmp_path):
    with DAG("late", default_args={"poke_interval": 0.01, **mode}) as dag:
        FileSensor(task_id="wait", filepath=f"{tmp_path}/{{{{ task.task_id }}}}", priority_weight=9)
        task(lambda: (tmp_path / "wait").touch(), task_id="write")()
    assert met(dag) == {"wait", "write"}


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_times(mode):
    # There it is about noon, whatever the time is here.
    zone = pendulum.FixedTimezone((12 - datetime.now(UTC).hour) * 3600)
    with DAG(
        "times", schedule=None, start_date=datetime(2024, 1, 1, tzinfo=zone), default_args=BRIEF | mode
    ) as dag:
        DateTimeSensor(task_id="past", target_time="{{ macros.ds_add(ds, -1) }}")
        DateTimeSensor(task_id="future", target_time=datetime(2999, 1, 1))
        TimeSensor(task_id="morning", target_time=time(11))
        TimeSensor(task_id="afternoon", target_time=time(14))
        TimeDeltaSensor(task_id="over", delta=timedelta())
        TimeDeltaSensor(task_id="minutes", delta="{{ 2 + 3 }}")
        WaitSensor(task_id="short", time_to_wait=timedelta(seconds=0.1), poke_interval=600, timeout=600)
        WaitSensor(task_id="long", time_to_wait=5)
    assert met(dag) == {"past", "morning", "over", "short"}


def test_async_forms_wake_at_their_time_and_not_at_a_poke():
    soon = datetime.now(UTC) + timedelta(seconds=1)
    with DAG("async", schedule=None, default_args={"poke_interval": 600}) as dag:
        DateTimeSensorAsync(task_id="moment", target_time=soon, start_from_trigger=True)
        TimeSensorAsync(task_id="time", target_time=time(0))
        TimeDeltaSensorAsync(task_id="delta", delta=timedelta(seconds=1), end_from_trigger=True)
    run = dag.test()
    assert set(states(run).values()) == {"success"}
    assert min(run.get_task_instance(name).end_date for name in ("moment", "delta")) >= soon


def test_days_and_commands(tmp_path):
    with DAG("others", default_args=BRIEF) as dag:
        DayOfWeekSensor(task_id="tuesday", week_day={"tuesday", WeekDay.FRIDAY}, use_task_logical_date=True)
        DayOfWeekSensor(task_id="monday", week_day=WeekDay.MONDAY, use_task_logical_date=True)
        second_time = f"test -e {tmp_path}/seen || ! touch {tmp_path}/seen"
        BashSensor(task_id="second", bash_command=second_time, retry_exit_code=1, timeout=600)
        BashSensor(task_id="never", bash_command="exit $CODE", env={"CODE": "3"})
    assert met(dag, logical_date=datetime(2024, 3, 5, tzinfo=UTC)) == {"tuesday", "second"}
    with DAG("broken") as dag:
        BashSensor(task_id="a", bash_command="exit 3", retry_exit_code=1)
    assert errors(dag.test()) == {"a": "The command exited with code 3."}


def test_sql(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript("create table t (n); insert into t values (0), (5)")
    monkeypatch.setenv("AIRFLOW_CONN_DB", f'{{"conn_type": "sqlite", "host": "{tmp_path}/db"}}')
    with DAG("sql", default_args=BRIEF | {"conn_id": "db"}) as dag:
        SqlSensor(task_id="five", sql="select n from t where n > ?", parameters=[1])
        SqlSensor(task_id="zero", sql="select min(n) from t")
        SqlSensor(task_id="none", sql="select n from t where n > 9")
        SqlSensor(task_id="chosen", sql="select 1, 0", selector=lambda row: row[1], success=lambda n: n == 0)
        SqlSensor(task_id="empty", sql="select n from t where n > 9", fail_on_empty=True)
        SqlSensor(task_id="bad", sql="select 'FAILED'", failure=lambda text: text == "FAILED")
    assert states(dag.test()) == (
        dict.fromkeys(["five", "chosen"], "success")
        | dict.fromkeys(["zero", "none"], "skipped")
        | dict.fromkeys(["empty", "bad"], "failed")
    )


def test_a_rescheduled_sensor_has_a_new_process_for_each_poke_and_one_timeout(cauce):
    flow = cauce.write("""
        import os
        from airflow.sdk import DAG, task

        with DAG("d"):
            @task.sensor(mode="reschedule", poke_interval=0.5, timeout=2)
            def wait():
                with open("pids", "a") as file:
                    print(os.getpid(), file=file)
            wait()
    """)
    run = cauce.run(flow)
    pids = (cauce.folder / "pids").read_text().split()
    assert (run.states, run.attempts) == ({"wait": "failed"}, {"wait": 1})
    assert 2 <= len(pids) == len(set(pids)) <= 5


@poke_mode_only
class Stateful(BaseSensorOperator):
    pass


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (Stateful, {"mode": "reschedule"}, "only with mode='poke'"),
        (TimeSensor, {"target_time": "06:00"}, "time of day"),
        (DayOfWeekSensor, {"week_day": "Mondy"}, "Did you mean 'MONDAY'"),
        (SqlSensor, {"conn_id": "db", "sql": "", "success": True}, "must be a function"),
        (ExternalTaskSensor, {"external_dag_id": "d", "allowed_states": ["skipped"]}, "not a state of a run"),
        (ExternalTaskSensor, {"external_dag_id": "d", "failed_states": ["success"]}, "listed twice"),
        (
            ExternalTaskSensor,
            {"external_dag_id": "d", "external_task_id": "a", "external_task_group_id": "g"},
            "Give one of",
        ),
    ],
)
def test_bad_arguments(kind, arguments, message):
    with pytest.raises(Refusal, match=message):
        kind(task_id="a", **arguments)
