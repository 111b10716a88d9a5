"""Sensors of runs and of assets, and an instance's look-ups, on a real server and in its absence."""

import time

import dagster as dg
import pytest

from cauce.store.catalog import workflows
from tests.authoring.ops.helpers import crash, job_of, one
from tests.support.noting import noted, settled, start

PRELUDE = """
        import dagster as dg
        from notes import note

        ON = {"default_status": dg.DefaultSensorStatus.RUNNING, "minimum_interval_seconds": 1}
"""


def starter(server, workflow):
    return server.read(workflows.listed, workflow)[0].starters[0]


def test_each_run_that_ends_has_one_call_also_across_a_restart(server, cauce):
    jobs = """
        @dg.op(config_schema={"rows": dg.Field(int, default_value=0)})
        def load(context):
            assert context.op_config["rows"], "no rows"

        @dg.job(tags={"team": "data"})
        def nightly():
            load()

        @dg.op
        def look(context):
            wanted = dg.RunsFilter(tags={"team": "data"})
            records = context.instance.get_run_records(wanted, order_by="update_timestamp", ascending=True)
            before = context.instance.get_runs(cursor=context.run_id, limit=1)
            running = context.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
            statuses = [one.dagster_run.status.value for one in records]
            return [statuses, before[0].run_config, [run.job_name for run in running]]

        @dg.job
        def report():
            look()

        @dg.run_failure_sensor(**ON)
        def alert(context: dg.RunFailureSensorContext):
            run, (step,) = context.dagster_run, context.get_step_failure_events()
            note("alert", run.run_id, run.tags, step.step_key, context.failure_event.message)
            raise OSError("the pager is down")

        @dg.run_status_sensor(dg.DagsterRunStatus.SUCCESS, monitored_jobs=[nightly], request_job=report, **ON)
        def chain(context):
            return dg.RunRequest(tags={"after": context.dagster_run.run_id})

        defs = dg.Definitions(jobs=[nightly, report], sensors=[alert, chain])
    """
    start(server, jobs=PRELUDE + jobs)
    first = server.trigger("nightly")
    message = "A run of 'nightly' failed.\nload: AssertionError: no rows"
    assert noted(server, "alert", 1) == [[first, {"team": "data"}, "load", message]]
    server.until(lambda: "the pager is down" in server.log or starter(server, "alert").error)
    server.stop()

    second = cauce.run(server.folder / "jobs.py", "nightly")["run_id"]
    server.start()
    noted(server, "alert", 2)
    config = {"ops": {"load": {"config": {"rows": 1}}}}
    third = server.trigger("nightly", config=config)
    (report,) = settled(server, "report", 1)
    assert report.info.tags["after"] == third
    assert server.ended(report.info.id).task_values == {
        "look": [["FAILURE", "FAILURE", "SUCCESS"], config, ["report"]]
    }
    assert [line[0] for line in noted(server, "alert")] == [first, second]
    assert len(server.runs("report")) == 1


def test_asset_sensors_see_runs_and_what_another_sensor_reports(server):
    flows = """
        from airflow.sdk import DAG, Asset, task

        with DAG("export"):
            task(lambda: None, task_id="dump", outlets=[Asset("rates")])()
    """
    jobs = """
        class Api(dg.ConfigurableResource):
            token: str

        @dg.multi_asset(specs=[dg.AssetSpec("orders"), dg.AssetSpec("refunds")])
        def extract():
            yield dg.MaterializeResult(asset_key="orders", metadata={"rows": 3})
            raise OSError("connection lost")

        @dg.op
        def look(context):
            context.instance.report_runless_asset_event(dg.AssetObservation("inbox", metadata={"files": 2}))
            (seen,) = context.instance.fetch_observations(dg.AssetKey("inbox"), limit=5).records
            keys = [key.path for key in context.instance.all_asset_keys()]
            return [seen.asset_observation.metadata["files"].value, keys]

        @dg.job
        def report():
            look()

        @dg.sensor(**ON)
        def lake(context, api: Api):
            made = dg.AssetMaterialization("files", partition="eu", metadata={"url": f"?t={api.token}"})
            return dg.SensorResult(asset_events=[] if context.cursor else [made], cursor="done")

        @dg.asset_sensor(dg.AssetKey("orders"), **ON)
        def fresh(context, asset_event):
            note("fresh", asset_event.run_id, asset_event.asset_materialization.metadata["rows"].value)

        @dg.multi_asset_sensor([dg.AssetKey(key) for key in ("orders", "rates", "files")], job=report, **ON)
        def every(context):
            records = context.latest_materialization_records_by_key()
            if all(records.values()):
                context.advance_all_cursors()
                files = records[dg.AssetKey("files")].asset_materialization
                note("every", files.partition, {label: one.value for label, one in files.metadata.items()})
                yield dg.RunRequest()

        resources = {"api": Api(token=dg.EnvVar("TOKEN"))}
        defs = dg.Definitions([extract], None, [lake, fresh, every], [dg.define_asset_job("pull")], resources)
    """
    start(server, {"TOKEN": "hunter-two"}, flows=flows, jobs=PRELUDE + jobs)
    pull = server.trigger("pull")
    server.trigger("export")
    (report,) = settled(server, "report", 1)
    assert server.ended(pull)["state"] == "failed"
    assert server.ended(report.info.id).task_values == {
        "look": [2, [["files"], ["inbox"], ["orders"], ["rates"], ["refunds"]]]
    }
    assert noted(server, "every") == [["eu", {"url": "?t=***"}]]
    assert noted(server, "fresh", 1) == [[pull, 3]]


def test_an_automation_sensor_switches_conditions_on_only_if_it_covers_them_all(server):
    source = """
        @dg.asset
        def NAME():
            pass

        @dg.asset(deps=[NAME], automation_condition=dg.AutomationCondition.missing())
        def NAME_clean():
            pass

        switch = dg.AutomationConditionSensorDefinition("switch", target=TARGET, **ON)
    """
    start(
        server,
        **{
            name: PRELUDE + source.replace("NAME", name).replace("TARGET", target)
            for name, target in (("whole", "'*'"), ("part", "[part]"))
        },
    )
    (run, *_) = settled(server, "__assets_whole", 1)
    assert run.info.target.assets == ("whole_clean",)
    assert [one.paused for one in server.loaded("__assets_part").starters] == [True]


def test_an_automation_sensor_does_not_switch_on_a_check_outside_its_target():
    eager = dg.AutomationCondition.eager()
    inside, outside = (
        dg.asset(name="inside", automation_condition=eager)(one.function),
        dg.AssetSpec("outside"),
    )
    check = dg.asset_check(asset=outside, name="filled", automation_condition=eager)(one.function)
    running = dg.DefaultSensorStatus.RUNNING
    switch = dg.AutomationConditionSensorDefinition("switch", target=[inside], default_status=running)
    with pytest.warns(UserWarning, match="no running sensor has 'outside'"):
        job = dg.Definitions([inside, outside], asset_checks=[check], sensors=[switch]).implicit_job
    assert not job.begins_automated


def test_a_status_sensor_works_off_a_backlog_and_passes_over_what_came_before_it():
    instance, called = dg.DagsterInstance.ephemeral(), []
    bad = job_of(lambda: crash())
    bad.execute_in_process(instance=instance, raise_on_error=False)
    switched_on = time.time()
    ids = [bad.execute_in_process(instance=instance, raise_on_error=False).run_id for _ in range(3)]
    job_of(one).execute_in_process(instance=instance)

    @dg.run_failure_sensor(monitored_jobs=[bad])
    def alert(context):
        called.append(context.dagster_run.run_id)

    cursor, more = None, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cauce.authoring.ops.watching.runs._AT_ONCE", 2)
        for _ in range(3):
            context = dg.build_sensor_context(
                instance=instance, cursor=cursor, last_sensor_start_time=switched_on
            )
            tick = alert.evaluate_tick(context)
            cursor = tick.cursor
            more.append(tick.has_more)
    assert (called, more) == (ids, [True, False, False])


def test_advancing_all_cursors_keeps_what_came_while_the_sensor_ran():
    instance, key = dg.DagsterInstance.ephemeral(), dg.AssetKey("files")
    names = iter("ab")

    def arrive():
        instance.report_runless_asset_event(dg.AssetMaterialization(key, next(names, "later")))

    @dg.multi_asset_sensor([key], job=job_of(one))
    def watch(context):
        record = context.latest_materialization_records_by_key()[key]
        arrive()
        context.advance_all_cursors()
        return dg.RunRequest(record.asset_materialization.description)

    arrive()
    context = dg.build_multi_asset_sensor_context(monitored_assets=[key], instance=instance)
    assert [watch(context).run_key, watch(context).run_key] == ["a", "b"]


def test_a_multi_asset_sensor_that_would_ask_for_ever_is_refused():
    watch = dg.multi_asset_sensor([dg.AssetKey("a")], name="watch", job=job_of(one))(lambda: dg.RunRequest())
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="without moving its cursor"):
        watch.evaluate_tick(dg.build_multi_asset_sensor_context(monitored_assets=[dg.AssetKey("a")]))


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda instance: dg.RunsFilter(statuses=["SUCCESS"]), "list of DagsterRunStatus"),
        (lambda instance: instance.get_run_records(order_by="name"), "cannot be ordered by 'name'"),
        (lambda instance: instance.get_runs(cursor="gone"), "no run 'gone'"),
        (
            lambda instance: instance.get_event_records(
                dg.EventRecordsFilter(dg.DagsterEventType.RUN_SUCCESS)
            ),
            "use get_run_records",
        ),
        (
            lambda instance: instance.fetch_materializations(
                dg.AssetRecordsFilter("a", after_storage_id="3"), 1
            ),
            "not a storage id",
        ),
        (lambda instance: dg.DagsterInstance.get(), "only in code that Cauce runs"),
        (lambda instance: dg.run_status_sensor(dg.DagsterRunStatus.MANAGED)(repr), "cannot watch for"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(ask, words):
    with pytest.raises(dg.DagsterError, match=words):
        ask(dg.DagsterInstance.ephemeral())
