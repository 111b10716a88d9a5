"""Instances, sensors, schedules and hooks, as users' own tests call them."""

from datetime import UTC, datetime

import dagster as dg

from tests.authoring.ops.differential.jobs import cheer, crash, double, mourn, one
from tests.authoring.ops.differential.partitions import DAYS, GRID, REGIONS, keyed
from tests.authoring.ops.differential.playing import probe, scratch, take_notes

Status = dg.DagsterRunStatus

sales, costs = keyed("sales", REGIONS), keyed("costs", REGIONS)


@dg.job(tags={"team": "data"})
def good():
    double(one())


@dg.job
def bad():
    crash(one())


def make(instance, asset, *keys):
    for key in keys:
        dg.materialize([asset], instance=instance, partition_key=key)


@probe
def runs_are_found_by_job_status_and_tag(instance):
    ids = [
        job.execute_in_process(instance=instance, raise_on_error=False, tags={"n": str(number)}).run_id
        for number, job in enumerate([good, bad, good])
    ]

    def found(**fields):
        return [ids.index(run.run_id) for run in instance.get_runs(dg.RunsFilter(**fields))]

    records = instance.get_run_records(limit=2, order_by="update_timestamp", ascending=True)
    stats = instance.get_run_stats(ids[1])
    return [
        *(found(), found(job_name="good"), found(statuses=[Status.FAILURE]), found(tags={"team": "data"})),
        *(
            found(tags={"n": ["0", "1"]}),
            found(run_ids=ids[:1]),
            found(created_before=datetime(2020, 1, 1, tzinfo=UTC)),
        ),
        [ids.index(run.run_id) for run in instance.get_runs(cursor=ids[2], limit=1)],
        [
            [one.dagster_run.job_name, one.dagster_run.status.value, one.end_time >= one.start_time]
            for one in records
        ],
        [instance.get_runs_count(), instance.has_run(ids[0]), instance.get_run_by_id(ids[1]).is_failure],
        [stats.steps_succeeded, stats.steps_failed],
    ]


@probe
def materializations_are_found_by_partition_and_cursor(instance):
    assert instance.get_latest_materialization_event(sales.key) is None
    make(instance, sales, "us", "eu", "us")
    first = instance.fetch_materializations(sales.key, limit=2, ascending=True)
    rest = instance.fetch_materializations(sales.key, limit=2, ascending=True, cursor=first.cursor)
    later = dg.EventRecordsFilter(
        dg.DagsterEventType.ASSET_MATERIALIZATION, sales.key, after_cursor=first.records[0].storage_id
    )
    in_eu = instance.fetch_materializations(dg.AssetRecordsFilter(sales.key, ["eu"]), limit=9)
    latest = instance.get_latest_materialization_event(sales.key)
    return [
        [[[one.partition_key for one in page.records], page.has_more] for page in (first, rest, in_eu)],
        [one.partition_key for one in instance.get_event_records(later)],
        [latest.dagster_event.partition, latest.dagster_event.asset_key.path, latest.step_key],
        sorted(instance.get_materialized_partitions(sales.key)),
        [key.path for key in instance.all_asset_keys()],
        [
            instance.has_asset_key(costs.key),
            [key.path for key in instance.get_latest_materialization_events([sales.key])],
        ],
        instance.get_asset_records([sales.key])[0].asset_entry.last_materialization.run_id == latest.run_id,
    ]


@probe
def partitions_have_a_status(instance):
    @dg.asset(partitions_def=DAYS, code_version="7")
    def picky(context):
        assert context.partition_key.endswith("1")

    days = ["2024-01-01", "2024-01-02", "2024-01-03"]
    for day in days[:2]:
        dg.materialize([picky], instance=instance, partition_key=day, raise_on_error=False)
    statuses = instance.get_status_by_partition(picky.key, days, DAYS)
    return [
        {day: status and status.value for day, status in statuses.items()},
        instance.get_latest_materialization_code_versions([picky.key])[picky.key],
    ]


@probe
def events_are_reported_without_a_run(instance):
    key = dg.AssetKey(["lake", "files"])
    instance.report_runless_asset_event(
        dg.AssetMaterialization(key, "new", {"rows": 3}, "eu", {"by": "hand"})
    )
    instance.report_runless_asset_event(dg.AssetObservation(key, metadata={"size": 1.5}))
    made = instance.get_latest_materialization_event(key).asset_materialization
    (seen,) = instance.fetch_observations(key, limit=5).records
    return [
        [
            made.description,
            {label: one.value for label, one in made.metadata.items()},
            made.partition,
            made.tags,
        ],
        seen.asset_observation.metadata["size"].value,
    ]


@probe
def metadata_keeps_its_kind(instance):
    column = dg.TableColumn("id", "int", constraints=dg.TableColumnConstraints(nullable=False))
    lineage = dg.TableColumnLineage({"id": [dg.TableColumnDep(costs.key, "id")]})
    given = {
        "schema": dg.TableSchema([column]),
        "from": lineage,
        "rows": dg.IntMetadataValue(3),
        "of": costs.key,
    }
    instance.report_runless_asset_event(dg.AssetMaterialization(sales.key, metadata=given))
    found = instance.get_latest_materialization_event(sales.key).asset_materialization.metadata
    kinds = dg.TableSchemaMetadataValue, dg.TableColumnLineageMetadataValue, dg.IntMetadataValue
    return [
        [[isinstance(found[label], kind) for kind in kinds] for label in given],
        [[one.name, one.type, one.constraints.nullable] for one in found["schema"].schema.columns],
        found["of"].asset_key.path,
    ]


@probe
def files_of_config_are_merged(instance):
    (scratch() / "a.yaml").write_text("ops: {read: {config: {day: 2024-01-02, rows: [1]}}}")
    (scratch() / "b.yaml").write_text("ops: {read: {config: {rows: [2]}}}")
    return [
        dg.config_from_files([str(scratch() / "a.*"), str(scratch() / "b.yaml")]),
        dg.config_from_yaml_strings([]),
    ]


@probe
def an_asset_sensor_sees_the_latest_materialization_once(instance):
    @dg.asset_sensor(asset_key=sales.key, job=good)
    def watch(context, asset_event):
        yield dg.RunRequest(run_key=asset_event.dagster_event.partition)

    cursor, ticks = None, []
    for keys in ([], ["us", "eu"], [], ["us"]):
        make(instance, sales, *keys)
        tick = watch.evaluate_tick(dg.build_sensor_context(instance=instance, cursor=cursor))
        cursor = tick.cursor
        ticks.append([request.run_key for request in tick.run_requests])
    return ticks


def ticks_of(instance, sensor, *rounds):
    defs, cursor, ticks = dg.Definitions([sales, costs], jobs=[good], sensors=[sensor]), None, []
    for news in rounds:
        for asset, key in news:
            make(instance, asset, key)
        context = dg.build_multi_asset_sensor_context(
            monitored_assets=[sales.key, costs.key], instance=instance, definitions=defs, cursor=cursor
        )
        tick = sensor.evaluate_tick(context)
        cursor = tick.cursor
        ticks.append([request.run_key for request in tick.run_requests])
    return ticks


@probe
def a_multi_asset_sensor_waits_for_all(instance):
    @dg.multi_asset_sensor(monitored_assets=[sales.key, costs.key], job=good)
    def watch(context):
        records = context.latest_materialization_records_by_key()
        if not all(records.values()):
            return None
        context.advance_all_cursors()
        return dg.RunRequest(run_key=" ".join(one.partition_key for one in records.values()))

    return ticks_of(
        instance, watch, [(sales, "eu")], [(sales, "us"), (costs, "eu")], [(costs, "us")], [(sales, "eu")]
    )


@probe
def a_multi_asset_sensor_comes_back_to_partitions_that_it_passed_over(instance):
    @dg.multi_asset_sensor(monitored_assets=[sales.key, costs.key], job=good)
    def watch(context):
        for key, records in context.latest_materialization_records_by_partition_and_asset().items():
            if len(records) == 2:
                yield dg.RunRequest(run_key=key)
                context.advance_cursor(records)

    return ticks_of(instance, watch, [(sales, "eu"), (sales, "us"), (costs, "us")], [], [(costs, "eu")], [])


@probe
def a_failure_sensor_is_called_with_a_failed_run(instance):
    @dg.run_failure_sensor(request_job=good)
    def alert(context):
        (event,) = context.get_step_failure_events()
        cause = event.event_specific_data.error.cause
        told = [
            context.sensor_name,
            context.dagster_run.job_name,
            event.step_key,
            cause.cls_name,
            cause.message.strip(),
        ]
        return dg.RunRequest(run_key="/".join([*told, context.failure_event.event_type_value]))

    result = bad.execute_in_process(instance=instance, raise_on_error=False)
    context = dg.build_run_status_sensor_context(
        "alert", result.get_run_failure_event(), instance, result.dagster_run
    )
    return [alert(context.for_run_failure()).run_key, result.dagster_run.status.value]


@probe
def hooks_leave_events_and_are_called_directly(instance):
    @dg.failure_hook(required_resource_keys={"pager"})
    def page(context):
        context.resources.pager.append([context.op.name, str(context.op_exception)])

    pages = []
    page(dg.build_hook_context({"pager": pages}, op=crash, op_exception=ValueError("late")))
    result = bad.with_hooks({cheer, mourn}).execute_in_process(raise_on_error=False)
    return [
        pages,
        sorted([e.step_key, e.event_type_value] for e in result.all_events if e.is_hook_event),
        take_notes(),
    ]


@probe
def schedules_of_partitioned_jobs_ask_for_the_last_window(instance):
    found = []
    for partitions, options in [
        (DAYS, {"hour_of_day": 6, "minute_of_hour": 30}),
        (dg.WeeklyPartitionsDefinition("2024-01-01"), {"day_of_week": 2}),
        (dg.MonthlyPartitionsDefinition("2024-01-01", end_offset=1), {}),
        (dg.HourlyPartitionsDefinition("2024-01-01-00:00", timezone="Asia/Tokyo"), {}),
        (GRID, {}),
    ]:
        schedule = dg.build_schedule_from_partitioned_job(dg.define_asset_job("all"), **options)
        defs = dg.Definitions([keyed("made", partitions)], schedules=[schedule])
        schedule = defs.resolve_schedule_def("all_schedule")
        context = dg.build_schedule_context(
            instance, datetime(2024, 3, 5, 6, 30, tzinfo=UTC), repository_def=defs.get_repository_def()
        )
        keys = sorted(request.partition_key for request in schedule.evaluate_tick(context).run_requests)
        found.append([schedule.cron_schedule, schedule.execution_timezone, keys])
    return found
