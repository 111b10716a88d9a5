"""Schedules, sensors, assets and deadlines as users write them, on a real server."""

from datetime import UTC, datetime, timedelta

from cauce.store.catalog import workflows
from tests.support.noting import noted, settled, start


def test_a_dag_catches_up_and_one_that_starts_now_fires(server, cauce):
    start(
        server,
        flows="""
        from datetime import datetime, timedelta
        from airflow import DAG
        from airflow.decorators import task
        from notes import note

        with DAG(
            "daily", schedule="0 6 * * *", start_date=datetime(2024, 3, 1), end_date=datetime(2024, 3, 4),
            max_active_runs=1, is_paused_upon_creation=False,
        ):
            @task
            def see(dag_run, data_interval_start, data_interval_end, prev_ds, prev_data_interval_end_success):
                dates = data_interval_start, data_interval_end, prev_data_interval_end_success
                note("daily", dag_run.run_type, prev_ds, *(date and f"{date:%d %H}" for date in dates))
            see()

        every = {"schedule": timedelta(seconds=1), "catchup": False, "is_paused_upon_creation": False}
        with DAG("eager", start_date=datetime.now(), **every):
            task(lambda: None, task_id="nothing")()
        with DAG("eager_tasks", **every):
            for name in "ab":
                task(lambda: None, task_id=name, start_date=datetime.now())()
        """,
    )
    for workflow, states in [
        ("eager", {"nothing": "success"}),
        ("eager_tasks", dict.fromkeys("ab", "success")),
    ]:
        first = settled(server, workflow, 1)[0]
        cauce("dags", "pause", workflow)
        assert server.ended(first.info.id).states == states

    assert server.runs("daily") == []
    assert "3 runs" in cauce("runs", "why", "daily").stdout
    assert cauce("dags", "unpause", "daily", "--catch-up").returncode == 0
    assert noted(server, "daily", 3) == [
        ["scheduled", "2024-02-29", "01 06", "02 06", None],
        ["scheduled", "2024-03-01", "02 06", "03 06", "02 06"],
        ["scheduled", "2024-03-02", "03 06", "04 06", "03 06"],
    ]
    assert len(settled(server, "daily", 3)) == 3


def test_a_dagster_schedule_and_a_sensor_go_on_across_a_restart(server):
    inbox = server.folder.parent / "inbox"
    inbox.mkdir()
    (inbox / "a").touch()
    start(
        server,
        jobs="""
        import os
        import dagster as dg
        from notes import FOLDER, note

        @dg.op(config_schema={"name": str})
        def load(context):
            note(context.job_name, context.op_config["name"], context.run.tags.get("dagster/run_key"))

        @dg.graph
        def loading():
            load()

        ticked, sensed, copied = (loading.to_job(name=name) for name in ("ticked", "sensed", "copied"))

        def config(name):
            return {"ops": {"load": {"config": {"name": name}}}}

        @dg.schedule("0 6 * * *", job=ticked, execution_timezone="Asia/Kolkata", default_status="RUNNING")
        def mornings(context):
            return config(context.scheduled_execution_time.isoformat())

        @dg.sensor(jobs=[sensed, copied], minimum_interval_seconds=1, default_status="RUNNING")
        def arrivals(context):
            note("cursors", context.cursor)
            for name in sorted(os.listdir(f"{FOLDER}/inbox")):
                yield dg.RunRequest(name, config(name), job_name="sensed" if name < "c" else "copied")
            context.update_cursor(str(int(context.cursor or 0) + 1))

        stopped = dg.ScheduleDefinition(job=copied, cron_schedule="@daily", run_config=config("never"))
        """,
    )
    assert noted(server, "sensed", 1) == [["a", "a"]]
    assert server.runs("ticked") == []
    server.stop()

    # As if the server had been down for two days, since the schedule was switched on.
    (starter,) = server.read(workflows.find, "ticked").starters
    with server.database.write() as connection:
        workflows.advance(connection, starter, since=starter.since - timedelta(days=2).total_seconds())
    (cursor,) = (one.cursor for one in server.read(workflows.find, "arrivals").starters)
    before = len((inbox.parent / "cursors.jsonl").read_text().splitlines())
    for name in "bc":
        (inbox / name).touch()
    server.start()

    (run,) = settled(server, "ticked", 1)
    assert noted(server, "ticked") == [[f"{run.info.logical_date:%F}T06:00:00+05:30", None]]
    assert datetime.now(UTC) - run.info.logical_date < timedelta(days=1, minutes=5)
    assert noted(server, "cursors", before + 3)[before] == [cursor] != [None]
    assert noted(server, "sensed", 2) == [["a", "a"], ["b", "b"]]
    assert noted(server, "copied", 1) == [["c", "c"]]
    assert [len(server.runs(name)) for name in ("ticked", "sensed", "copied")] == [1, 2, 1]


def test_assets_start_runs_with_and_and_or(server):
    start(
        server,
        flows="""
        from airflow import DAG, Dataset
        from airflow.datasets.metadata import Metadata
        from airflow.decorators import task
        from notes import note

        a, b, c = (Dataset(f"s3://lake/{name}") for name in "abc")

        for dataset in (a, b, c):
            with DAG(dataset.uri[-1], schedule=None):
                @task(outlets=[dataset])
                def write(outlets, params):
                    assert not params.get("fail")
                    yield Metadata(outlets[0], {"rows": 3})
                write()

        for name, schedule in {"both": [a, b], "either": a | b, "mixed": a & (b | c)}.items():
            with DAG(name, schedule=schedule, is_paused_upon_creation=False):
                @task
                def read(dag_run, triggering_dataset_events):
                    seen = {
                        uri[-1]: [(event.source_dag_id, event.extra["rows"]) for event in events]
                        for uri, events in triggering_dataset_events.items()
                    }
                    note(dag_run.dag_id, dag_run.run_type, seen)
                read()
        """,
    )

    def counts():
        return [len(server.runs(name)) for name in ("both", "either", "mixed")]

    assert server.ended(server.trigger("b", config={"fail": True}))["state"] == "failed"
    for producer, expected in [("a", [0, 1, 0]), ("c", [0, 1, 1]), ("b", [1, 2, 1])]:
        server.ended(server.trigger(producer))
        server.until(lambda: sum(counts()) >= sum(expected))  # noqa: B023
        assert counts() == expected
    assert noted(server, "both", 1) == [["dataset_triggered", {"a": [["a", 3]], "b": [["b", 3]]}]]
    assert noted(server, "mixed", 1) == [["dataset_triggered", {"a": [["a", 3]], "c": [["c", 3]]}]]


def test_an_sla_and_a_deadline_alert_call_back_once(server):
    start(
        server,
        flows="""
        from datetime import datetime, timedelta
        from airflow.sdk import DAG, AsyncCallback, DeadlineAlert, DeadlineReference, task
        from notes import note

        def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
            note("sla", dag.dag_id, task_list, [miss.task_id for miss in slas], len(blocking_tis))

        async def late(context, team):
            note("alert", team, context["dag_run"]["run_type"], context["deadline"]["deadline_time"])

        past = DeadlineReference.FIXED_DATETIME(datetime(2024, 1, 1))
        with DAG(
            "slow", schedule="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False,
            sla_miss_callback=missed,
            deadline=[
                DeadlineAlert(past, timedelta(days=36500), AsyncCallback(late, {"team": "never"})),
                DeadlineAlert(past, timedelta(hours=1), AsyncCallback(late, {"team": "data"})),
            ],
        ):
            task(lambda: None, task_id="held", pool="unmade", sla=timedelta(minutes=1))()
        """,
    )
    sla = ["slow", "held on 2024-01-01T00:00:00+00:00", ["held"], 1]
    assert noted(server, "sla", 1) == [sla]
    noted(server, "alert", 1)
    server.stop()
    server.start()
    # A run made by hand has no SLA. Its alert shows that the new server has looked at what is overdue.
    server.trigger("slow", logical_date=datetime(2024, 2, 1, tzinfo=UTC))
    kinds = ("scheduled", "manual")
    assert noted(server, "alert", 2) == [["data", kind, "2024-01-01 01:00:00+00:00"] for kind in kinds]
    server.stop()
    assert (server.folder.parent / "sla.jsonl").read_text().count("\n") == 1
