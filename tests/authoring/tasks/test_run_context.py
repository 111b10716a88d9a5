"""What a task is told of a run that the scheduler made, and what it says of its outlets."""

from datetime import datetime, timedelta

import pendulum
import pytest
from airflow.sdk import DAG, Asset, AssetAlias, CronTriggerTimetable, Metadata, task
from airflow.sdk import CronDataIntervalTimetable as Intervals

from cauce.authoring.tasks.assets.events import OutletEvents
from cauce.authoring.tasks.exceptions import AirflowFailException
from cauce.authoring.tasks.running.dag_run import DagRun
from cauce.model.runs import RunInfo
from cauce.model.runtime import standalone
from cauce.model.starters import AssetEvent, AssetUpdate

ORDERS = Asset("orders", "s3://lake/orders")


def at(text):
    return datetime.fromisoformat(f"2024-{text}Z")


def context(schedule, trigger, start, end, **fields):
    with DAG("d", schedule=schedule, start_date=pendulum.datetime(2020, 1, 1), auto_register=False) as dag:
        task(lambda: None, task_id="t")()
    info = RunInfo("id", "d", "name", at(start), at(start), at(end), 0.0, trigger, **fields)
    return DagRun(dag, info, standalone).unstarted("t").context


@pytest.mark.parametrize("trigger", ["scheduled", "backfill"])
@pytest.mark.parametrize(
    ("schedule", "interval", "neighbours"),
    [
        (Intervals("@quarterly", "UTC"), ("04-01T00:00", "07-01T00:00"), ("01-01T00:00", "07-01T00:00")),
        ("0 6 * * *", ("03-05T06:00", "03-05T06:00"), ("03-04T06:00", "03-06T06:00")),
        (timedelta(hours=2), ("03-05T06:00", "03-05T06:00"), ("03-05T04:00", "03-05T08:00")),
        (
            CronTriggerTimetable("0 6 * * *", timezone="+01:00", interval=timedelta(hours=1)),
            ("03-05T04:00", "03-05T05:00"),
            ("03-04T04:00", "03-06T04:00"),
        ),
        (
            Intervals("30 2 * * *", "America/New_York"),
            ("03-10T07:30", "03-11T06:30"),
            ("03-09T07:30", "03-11T06:30"),
        ),
        (
            CronTriggerTimetable("0 * * * *", timezone="America/New_York"),
            ("11-03T06:00", "11-03T06:00"),
            ("11-03T05:00", "11-03T07:00"),
        ),
    ],
)
def test_the_dates_around_a_run(schedule, interval, neighbours, trigger):
    seen = context(schedule, trigger, *interval)
    assert (seen["prev_execution_date"], seen["next_execution_date"]) == tuple(map(at, neighbours))
    assert (seen["dag_run"].run_type, seen["dag_run"].run_after) == (trigger, at(interval[1]))
    assert not seen["triggering_asset_events"]


def test_the_updates_that_started_a_run(monkeypatch):
    dates = at("03-04T00:00"), at("03-05T00:00"), at("03-04T00:00")
    event = AssetEvent(AssetUpdate(ORDERS.uri, {"rows": 3}), 0.0, "producer", "its_run", "load", -1, *dates)
    seen = context([ORDERS], "asset", "03-04T00:00", "03-05T00:00", asset_events=(event,))
    events = seen["triggering_asset_events"]
    assert [asset.name for asset in events] == ["orders"]
    assert list(seen["triggering_dataset_events"]) == ["s3://lake/orders"]
    assert events[ORDERS] == events["orders"] == events["s3://lake/orders/"] != []
    assert (Asset("other") in events, events[Asset("other")]) == (False, [])
    (update,) = events[ORDERS]
    assert (update.extra, update.source_task_id, update.source_run_id) == ({"rows": 3}, "load", "its_run")
    assert update.source_dag_run.data_interval_end == at("03-05T00:00")
    assert (seen["prev_ds"], seen["next_ds"], seen["dag_run"].run_type) == (None, None, "asset_triggered")
    monkeypatch.setenv("CAUCE_AIRFLOW_DEFAULTS", "2")
    assert seen["dag_run"].run_type == "dataset_triggered"


def test_a_task_yields_metadata_and_returns_its_value():
    alias, kept = AssetAlias("daily"), []
    with DAG("d", auto_register=False) as dag:

        @task(outlets=[ORDERS, alias])
        def load(outlet_events):
            kept.append(outlet_events)
            outlet_events[ORDERS].extra = {"rows": 3}
            yield Metadata(ORDERS, {"bytes": 9})
            yield Metadata(Asset("monday"), {"day": 1}, alias=alias)
            outlet_events[alias].add(Asset("tuesday"))
            return "done"

        load()
    assert dag.test().get_task_instance("load").xcom_pull("load") == "done"
    assert [AssetUpdate(one.name, one.extra) for one in kept[0].updates()] == [
        AssetUpdate(ORDERS.uri, {"rows": 3, "bytes": 9}),
        AssetUpdate("monday", {"day": 1}),
        AssetUpdate("tuesday"),
    ]


@pytest.mark.parametrize("extra", [{"at": datetime(2024, 1, 1)}, {"rows": 2**70}, "text"])
def test_an_extra_that_cannot_be_stored_fails_its_task(extra):
    events = OutletEvents([ORDERS])
    events[ORDERS].extra = extra
    with pytest.raises(AirflowFailException, match="s3://lake/orders"):
        list(events.updates())
