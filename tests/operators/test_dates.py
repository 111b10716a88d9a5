from datetime import UTC, datetime, time

import pendulum
import pytest
from airflow.sdk import DAG

from cauce.operators.dates import BranchDateTimeOperator, BranchDayOfWeekOperator, LatestOnlyOperator
from cauce.operators.empty import EmptyOperator
from tests.support.dags import states

# In Madrid it is half past midnight on Wednesday.
DATE = datetime(2024, 3, 5, 23, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("kind", "arguments", "holds"),
    [
        (BranchDayOfWeekOperator, {"week_day": "Wednesday"}, True),
        (BranchDayOfWeekOperator, {"week_day": {"Monday", "Tuesday"}}, False),
        (BranchDateTimeOperator, {"target_lower": time(0), "target_upper": time(1)}, True),
        (BranchDateTimeOperator, {"target_lower": time(22), "target_upper": time(1)}, True),
        (BranchDateTimeOperator, {"target_lower": time(1), "target_upper": time(0)}, False),
        (BranchDateTimeOperator, {"target_lower": None, "target_upper": DATE}, True),
        (BranchDateTimeOperator, {"target_lower": datetime(2024, 3, 6, 1), "target_upper": None}, False),
    ],
)
def test_a_date_is_read_in_the_dags_zone(kind, arguments, holds):
    with DAG("dates", start_date=pendulum.datetime(2024, 1, 1, tz="Europe/Madrid")) as dag:
        ways = {"follow_task_ids_if_true": "yes", "follow_task_ids_if_false": ["no"]}
        branch = kind(task_id="branch", use_task_logical_date=True, **ways, **arguments)
        branch >> [EmptyOperator(task_id="yes"), EmptyOperator(task_id="no")]
    found = states(dag.test(DATE))
    assert (found["yes"], found["no"]) == (("success", "skipped") if holds else ("skipped", "success"))


@pytest.mark.parametrize(
    ("version", "date", "state"), [("3", DATE, "success"), ("2", DATE, "skipped"), ("2", None, "success")]
)
def test_latest_only_in_a_trial_run(monkeypatch, version, date, state):
    monkeypatch.setenv("CAUCE_AIRFLOW_DEFAULTS", version)
    with DAG("latest", schedule="@daily") as dag:
        LatestOnlyOperator(task_id="latest") >> EmptyOperator(task_id="publish")
    assert states(dag.test(date))["publish"] == state
