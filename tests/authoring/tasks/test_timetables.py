"""What a DAG's schedule, deadlines and limits compile to."""

from datetime import UTC, datetime, timedelta
from itertools import takewhile

import pendulum
import pytest
from airflow.operators.empty import EmptyOperator
from airflow.sdk import (
    DAG,
    Asset,
    AssetOrTimeSchedule,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DeadlineAlert,
    DeadlineReference,
    DeltaTriggerTimetable,
    MultipleCronTriggerTimetable,
    SyncCallback,
)
from dateutil.relativedelta import relativedelta

from cauce.authoring.tasks.loading.workflow import DagWorkflow
from cauce.engine.starting import coming_ticks
from cauce.model.problems import Refusal
from cauce.model.starters import Condition

at = datetime.fromisoformat
START = datetime(2024, 1, 1)
A, B, C = map(Asset, "abc")


def compiled(task=None, **arguments):
    """This file imports `airflow.sdk`, so it has Airflow 3's defaults."""
    dag = DAG("d", **arguments)
    EmptyOperator(task_id="t", dag=dag, **task or {})
    return DagWorkflow(dag).compile()


def due(now, last=None, **arguments):
    """Return the intervals that get a run at once, if the DAG is unpaused now."""
    (schedule,) = compiled(**arguments).starters
    ticks = coming_ticks(schedule, last and at(f"{last}Z"), at(f"{now}Z"), at(f"{now}Z"))
    overdue = takewhile(lambda tick: tick.end <= at(f"{now}Z"), ticks)
    return [f"{tick.start:%m-%d %H} to {tick.end:%m-%d %H}" for tick in overdue]


def daily(**options):
    return CronTriggerTimetable("0 6 * * *", timezone="utc", **options)


TODAYS = ["03-05 06 to 03-05 06"]


@pytest.mark.parametrize(
    ("now", "arguments", "runs"),
    [
        ("20:00", {"schedule": "0 6 * * *", "start_date": START}, TODAYS),
        ("08:23", {"schedule": "0 6 * * *"}, TODAYS),
        ("08:25", {"schedule": "0 6 * * *"}, []),
        ("20:00", {"schedule": "0 6 * * *", "last": "2024-02-01T06:00"}, TODAYS),
        ("06:04", {"schedule": "*/10 * * * *"}, TODAYS),
        ("06:06", {"schedule": "*/10 * * * *"}, []),
        ("20:00", {"schedule": daily(run_immediately=True)}, TODAYS),
        ("06:59", {"schedule": daily(run_immediately=timedelta(hours=1))}, TODAYS),
        ("07:01", {"schedule": daily(run_immediately=timedelta(hours=1))}, []),
        ("06:00", {"schedule": daily(interval=timedelta(hours=9))}, ["03-04 21 to 03-05 06"]),
        ("06:00", {"schedule": daily(interval=relativedelta(months=1))}, ["02-05 06 to 03-05 06"]),
        ("20:00", {"schedule": CronDataIntervalTimetable("0 6 * * *", "UTC")}, ["03-04 06 to 03-05 06"]),
        ("20:00", {"schedule": "@quarterly", "start_date": START}, ["01-01 00 to 01-01 00"]),
        ("20:00", {"schedule": "@once", "start_date": START}, ["01-01 00 to 01-01 00"]),
        ("20:00", {"schedule": "@continuous", "start_date": START}, ["01-01 00 to 03-05 20"]),
        ("20:00", {"schedule": "@daily", "start_date": START, "end_date": datetime(2024, 2, 1)}, []),
        ("20:00", {"schedule": "@daily", "start_date": START, "task": {"end_date": "2024-02-01"}}, []),
        (
            "20:00",
            {"schedule": DeltaTriggerTimetable(timedelta(1), interval=timedelta(2)), "start_date": START},
            ["03-03 00 to 03-05 00"],
        ),
        (
            "20:00",
            {
                "schedule": MultipleCronTriggerTimetable(
                    "0 6 * * *", "0 9 * * TUE", timezone="Europe/Madrid"
                ),
                "start_date": pendulum.datetime(2024, 3, 4),
                "catchup": True,
            },
            ["03-04 05 to 03-04 05", "03-05 05 to 03-05 05", "03-05 08 to 03-05 08"],
        ),
    ],
)
def test_what_runs_when_a_dag_is_unpaused(now, arguments, runs):
    assert due(f"2024-03-05T{now}", **arguments) == runs


def test_a_dag_begins_paused_unless_it_or_the_environment_says_otherwise(monkeypatch):
    def paused(**arguments):
        both = AssetOrTimeSchedule(timetable=daily(), assets=A)
        return [starter.paused_at_first for starter in compiled(schedule=both, **arguments).starters]

    assert (paused(), paused(is_paused_upon_creation=False)) == ([True, True], [False, False])
    monkeypatch.setenv("AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION", "False")
    assert (paused(), paused(is_paused_upon_creation=True)) == ([False, False], [True, True])
    monkeypatch.setenv("AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION", "nope")
    with pytest.raises(Refusal, match="True or False"):
        paused()


@pytest.mark.parametrize(
    ("argument", "setting", "environment", "catchup", "guessed"),
    [
        ("", "", {}, True, True),
        ("catchup=True", "", {}, True, False),
        ("catchup=False", "", {}, False, False),
        ("", "airflow_defaults = 2", {}, True, False),
        ("", "airflow_defaults = 3", {}, False, False),
        ("", "", {"CAUCE_AIRFLOW_DEFAULTS": "2"}, True, False),
        ("", "", {"AIRFLOW__SCHEDULER__CATCHUP_BY_DEFAULT": "True"}, True, False),
        ("", "", {"AIRFLOW__SCHEDULER__CATCHUP_BY_DEFAULT": "False"}, False, False),
    ],
)
def test_a_catch_up_is_guessed_if_nothing_asks_for_it(
    cauce, monkeypatch, argument, setting, environment, catchup, guessed
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    cauce.write(setting, "cauce.toml")
    arguments = f"schedule='@daily', start_date='2024-01-01', {argument}"
    flow = cauce.write(f"from airflow import DAG\ndag = DAG('d', {arguments})")
    exec(compile(flow.read_text(), flow, "exec"), namespace := {})
    (schedule,) = DagWorkflow(namespace["dag"]).compile().starters
    assert (schedule.catchup, schedule.catchup_guessed) == (catchup, guessed)


def test_airflow_2s_defaults(monkeypatch):
    three = compiled(max_active_tasks=3)
    monkeypatch.setenv("CAUCE_AIRFLOW_DEFAULTS", "2")
    two = compiled(max_active_tasks=3)
    limits = [(spec.max_active_tasks, spec.max_active_tasks_across_runs) for spec in (two, three)]
    assert limits == [(None, 3), (3, None)]
    assert two.starters == ()
    unpaused = due("2024-03-05T20:00", schedule="0 6 * * *", start_date=START, catchup=False)
    assert unpaused == ["03-04 06 to 03-05 06"]


def test_limits():
    settings = {"wait_for_downstream": True, "pool": "api", "pool_slots": 2, "email": "b@x.org; a@x.org"}
    spec = compiled(settings | {"email_on_retry": False}, max_active_runs=2)
    (node,) = spec.nodes
    assert (node.depends_on_past, node.pool, node.pool_slots, node.pool_optional) == (True, "api", 2, False)
    assert (node.emails, node.email_on_failure, node.email_on_retry) == (("a@x.org", "b@x.org"), True, False)
    assert (spec.max_active_runs, compiled().max_active_runs) == (2, None)


def test_asset_conditions():
    def condition(schedule):
        return compiled(schedule=schedule).starters[-1].condition

    assert condition([A, B]) == condition(A & B) == condition({B, A}) == Condition("all", ("a", "b"))
    assert condition(A & (B | C)) == Condition("all", ("a", Condition("any", ("b", "c"))))
    assert condition(Asset("orders", "S3://me:secret@lake/orders/")).parts == ("s3://lake/orders",)
    assert compiled(schedule=[]).starters == ()


def test_deadlines():
    fixed = DeadlineReference.FIXED_DATETIME(datetime(1970, 1, 2, tzinfo=UTC))
    alerts = [
        DeadlineAlert(reference, timedelta(minutes=-1), SyncCallback(print))
        for reference in (DeadlineReference.DAGRUN_QUEUED_AT, fixed)
    ]
    deadlines = compiled({"sla": timedelta(hours=1)}, deadline=alerts).deadlines
    assert [
        (one.node, one.after, one.seconds, one.has_callback, one.scheduled_only) for one in deadlines
    ] == [
        ("t", "interval_end", 3600, False, True),
        (None, "created", -60, True, False),
        (None, "epoch", 86340, True, False),
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (lambda: {"schedule": A & "b"}, "'b' is not an asset"),
        (lambda: {"schedule": Asset("a", watchers=[object()])}, "no asset watchers"),
        (lambda: {"schedule": AssetOrTimeSchedule(timetable="@daily", assets=A)}, "and a timetable"),
        (lambda: {"schedule": daily(interval=60)}, "interval must be a timedelta"),
        (lambda: {"schedule": MultipleCronTriggerTimetable(timezone="UTC")}, "takes text"),
        (lambda: {"deadline": timedelta(1)}, "must be a DeadlineAlert"),
        (lambda: {"deadline": DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, timedelta(), print)}, "Sync"),
        (lambda: {"deadline": DeadlineReference.AVERAGE_RUNTIME()}, "average runtime"),
        (lambda: {"task": {"sla": "1h"}}, "sla of 't' must be a timedelta"),
        (lambda: {"max_consecutive_failed_dag_runs": -3}, "max_consecutive"),
        (lambda: {"task": {"depends_on_past": True, "ignore_first_depends_on_past": False}}, "not supported"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(Refusal, match=words):
        compiled(**arguments())
