"""What only a server does with a DAG's own timetable, aliases, partitions, sub-DAGs and look-ups."""

from datetime import UTC, datetime

from tests.support.noting import noted, settled, start

UNPAUSED = {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False"}


def test_timetables_with_code_make_each_run_once_and_their_runs_can_be_looked_up(server, cauce):
    start(
        server,
        UNPAUSED,
        flows="""
        from datetime import datetime, timedelta
        import pendulum
        from airflow import DAG
        from airflow.decorators import task
        from airflow.models import DagModel, DagRun, TaskInstance, XCom
        from airflow.operators.latest_only import LatestOnlyOperator
        from airflow.timetables.base import DagRunInfo, Timetable
        from airflow.timetables.interval import CronDataIntervalTimetable
        from notes import note

        class Weekdays(CronDataIntervalTimetable):
            def next_dagrun_info(self, *, last_automated_data_interval, restriction):
                info = super().next_dagrun_info(
                    last_automated_data_interval=last_automated_data_interval, restriction=restriction
                )
                if info and info.logical_date.weekday() > 4:
                    return self.next_dagrun_info(
                        last_automated_data_interval=info.data_interval, restriction=restriction
                    )
                return info

        class Soon(Timetable):
            def next_dagrun_info(self, *, last_automated_data_interval, restriction):
                soon = DagRunInfo.exact(pendulum.now().add(seconds=1))
                return None if last_automated_data_interval else soon

        class Stuck(Timetable):
            def next_dagrun_info(self, **_):
                return DagRunInfo.exact(datetime(2024, 1, 1))

        days = {"start_date": datetime(2024, 3, 1), "end_date": datetime(2024, 3, 5), "catchup": True}
        with DAG("weekdays", schedule=Weekdays("0 0 * * *", "UTC"), max_active_runs=1, **days) as weekdays:
            @task
            def day(ds, data_interval_end, ti):
                before = ti.get_previous_ti()
                note("days", ds, data_interval_end.day, before and before.xcom_pull("day"))
                return ds
            day() >> LatestOnlyOperator(task_id="latest") >> task(lambda: 1, task_id="publish")()

        for kind in (Soon, Stuck):
            with DAG(kind.__name__, schedule=kind(), catchup=False):
                task(lambda: 1, task_id="one")()

        with DAG("asker", schedule=None):
            @task
            def ask(ti):
                runs = DagRun.find("weekdays", state="success", execution_start_date=datetime(2024, 3, 2))
                note(
                    "asked",
                    [run.logical_date.day for run in runs],
                    {one.task_id: one.state for one in runs[0].get_task_instances()},
                    DagRun.find(dag_id="weekdays", state="failed"),
                    XCom.get_one(dag_id="weekdays", task_id="day", execution_date=datetime(2024, 3, 1)),
                    ti.xcom_pull("day", dag_id="weekdays", run_id=runs[1].run_id),
                    TaskInstance(weekdays.get_task("publish"), datetime(2024, 3, 4)).current_state(),
                    DagModel.get_dagmodel("weekdays").is_paused,
                    DagRun.find(dag_id="asker")[0].conf,
                )
            ask()
        """,
    )
    settled(server, "weekdays", 3)
    assert noted(server, "days") == [
        ["2024-03-01", 2, None],
        ["2024-03-04", 5, "2024-03-01"],
        ["2024-03-05", 6, "2024-03-04"],
    ]
    (soon,) = settled(server, "Soon", 1)
    assert soon.info.trigger == "scheduled"
    error = server.until(lambda: server.loaded("Stuck").starters[0].error)
    assert "Each run must start later" in error

    server.stop()
    server.start(env=UNPAUSED)
    asked = server.trigger("asker", config={"why": "test"})
    assert server.ended(asked).states == {"ask": "success"}, cauce("runs", "logs", asked, "ask").stdout
    states = {"day": "success", "latest": "success", "publish": "skipped"}
    assert noted(server, "asked") == [
        [[4, 5], states, [], "2024-03-01", "2024-03-05", "skipped", False, {"why": "test"}]
    ]
    assert len(server.runs("weekdays")) == 3


def test_aliases_names_and_partitions_start_runs(server):
    start(
        server,
        UNPAUSED,
        flows="""
        from airflow.sdk import *
        from notes import note

        sales, alias = Asset("sales", "s3://b/sales"), AssetAlias("daily")

        @asset(uri="s3://b/raw", schedule=None)
        def raw(self, outlet_events, asset_state_store):
            asset_state_store.set("runs", asset_state_store.get("runs", 0) + 1)
            outlet_events[self].extra = {"run": asset_state_store.get("runs")}

        @asset(schedule=Asset.ref(name="raw"))
        def clean(raw, context):
            events = context["inlet_events"][raw]
            (cause,) = context["triggering_asset_events"][raw]
            note("clean", raw.uri, events[-1].extra, len(events), cause.uri)

        with DAG("through"):
            @task(outlets=[alias])
            def resolve(outlet_events):
                outlet_events[alias].add(Asset("s3://b/x"))
            resolve()

        with DAG("on_alias", schedule=alias | Asset("s3://b/x")):
            @task
            def see(triggering_asset_events):
                note("alias", [event.uri for event in triggering_asset_events[alias]])
            see()

        with DAG("regions", schedule=PartitionedAtRuntime()):
            @task(outlets=[sales])
            def ingest(outlet_events, params):
                outlet_events[sales].add_partitions(params["keys"])
            ingest()

        whole = RollupMapper(upstream_mapper=FixedKeyMapper("all"), window=SegmentWindow(["us", "eu"]))
        for name, mapper in {"each": AllowedKeyMapper(["us", "eu"]), "whole": whole}.items():
            with DAG(name, schedule=PartitionedAssetTimetable(assets=sales, default_partition_mapper=mapper)):
                task(lambda dag, partition_key: note(dag.dag_id, partition_key), task_id="a")()

        with DAG("unpartitioned", schedule=sales):
            task(lambda: 1, task_id="a")()
        """,
    )
    server.loaded("unpartitioned")
    for number in (1, 2):
        server.ended(server.trigger("raw"))
        assert noted(server, "clean", number)[-1] == ["s3://b/raw", {"run": number}, number, "s3://b/raw"]
    server.trigger("through")
    assert noted(server, "alias", 1) == [[["s3://b/x"]]]

    server.trigger("regions", config={"keys": ["us", "mars"]})
    assert noted(server, "each", 1) == [["us"]]
    assert "1 of its partitions" in server.until(lambda: server.loaded("whole").starters[0].skipped)
    server.trigger("regions", config={"keys": "eu"})
    assert noted(server, "each", 2) == [["us"], ["eu"]]
    assert noted(server, "whole", 1) == [["all"]]
    assert server.runs("unpartitioned") == []


def test_a_sub_dag_runs_with_its_parents_dates_and_again_on_a_retry(server):
    start(
        server,
        flows="""
        from datetime import datetime
        from airflow import DAG
        from airflow.decorators import task
        from airflow.operators.subdag import SubDagOperator
        from notes import note

        def section():
            child = DAG("parent.section", schedule="@daily", start_date=datetime(2024, 1, 1))
            @task(dag=child)
            def inner(ti, data_interval_start):
                assert ti.try_number == 2
                note("inner", data_interval_start.day, ti.xcom_pull("first", dag_id="parent"))
            inner()
            return child

        with DAG("parent", schedule="@daily", start_date=datetime(2024, 1, 1)):
            part = SubDagOperator(task_id="section", subdag=section(), retries=1, retry_delay=0)
            task(lambda: 7, task_id="first")() >> part
        """,
    )
    assert server.loaded("parent.section").starters == []
    run = server.trigger("parent", logical_date=datetime(2024, 3, 5, 12, tzinfo=UTC))
    assert server.ended(run).states == {"first": "success", "section": "success"}
    assert noted(server, "inner") == [[4, 7]]
