"""Partitions, their mappings and their schedules. These pass on Dagster 1.13 too."""

from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster import TimeWindowPartitionMapping as Windows
from dagster import asset, materialize

HOURS = dg.HourlyPartitionsDefinition("2024-01-01-00:00", "2024-03-01-00:00")
DAYS = dg.DailyPartitionsDefinition("2024-01-01", "2024-04-01")
WEEKS = dg.WeeklyPartitionsDefinition("2024-01-01", "2024-04-01")
REGIONS = dg.StaticPartitionsDefinition(["eu", "us"])
BOTH = dg.MultiPartitionsDefinition({"region": REGIONS, "day": DAYS})
NOW = datetime(2024, 11, 3, 8, 20, tzinfo=UTC)


@pytest.mark.parametrize(
    ("partitions", "keys"),
    [
        (dg.DailyPartitionsDefinition("2024-11-01", end_offset=1), "2024-11-01 2024-11-02 2024-11-03"),
        (dg.DailyPartitionsDefinition("2024-11-01", hour_offset=9), "2024-11-01"),
        (dg.DailyPartitionsDefinition("2024-10-31", exclusions=["0 0 * * 5"]), "2024-10-31 2024-11-02"),
        (dg.WeeklyPartitionsDefinition("2024-10-15", day_offset=1), "2024-10-21"),
        (dg.MonthlyPartitionsDefinition("2024-08", fmt="%Y-%m", end_offset=-1), "2024-08 2024-09"),
        (
            dg.HourlyPartitionsDefinition("2024-11-03-01:00", timezone="America/New_York"),
            "2024-11-03-01:00 2024-11-03-01:00-0500 2024-11-03-02:00",
        ),
    ],
)
def test_time_partitions_are_the_windows_that_have_ended(partitions, keys):
    assert partitions.get_partition_keys(NOW) == keys.split()


def test_a_run_tells_its_asset_the_key_and_the_window():
    @asset(partitions_def=BOTH)
    def sales(context):
        return context.partition_key.keys_by_dimension, context.partition_time_window.end.isoformat()

    result = materialize([sales], partition_key=dg.MultiPartitionKey({"region": "us", "day": "2024-01-31"}))
    assert result.output_for_node("sales") == (
        {"day": "2024-01-31", "region": "us"},
        "2024-02-01T00:00:00+00:00",
    )
    assert result.get_asset_materialization_events()[0].partition == "2024-01-31|us"


def test_a_range_is_one_run_with_a_materialization_for_each_key():
    @asset(partitions_def=DAYS, backfill_policy=dg.BackfillPolicy.single_run())
    def sales(context) -> None:
        assert tuple(context.partition_key_range) == ("2024-01-02", "2024-01-03")

    ends = {
        "dagster/asset_partition_range_start": "2024-01-02",
        "dagster/asset_partition_range_end": "2024-01-03",
    }
    events = materialize([sales], tags=ends).get_asset_materialization_events()
    assert sorted(event.partition for event in events) == ["2024-01-02", "2024-01-03"]


@pytest.mark.parametrize(
    ("upstream", "downstream", "mapping", "key", "count", "first"),
    [
        (HOURS, DAYS, None, "2024-01-05", 24, "2024-01-05-00:00"),
        (WEEKS, DAYS, None, "2024-01-09", 1, "2024-01-07"),
        (DAYS, DAYS, Windows(-1, -1), "2024-01-05", 1, "2024-01-04"),
        (DAYS, DAYS, Windows(-3, 0), "2024-01-02", 2, "2024-01-01"),
        (DAYS, DAYS, Windows(0, 2), "2024-03-31", 1, "2024-03-31"),
        (DAYS, WEEKS, Windows(-1, 0), "2024-01-21", 14, "2024-01-14"),
        (REGIONS, None, None, None, 2, "eu"),
        (DAYS, REGIONS, dg.LastPartitionMapping(), "eu", 1, "2024-03-31"),
        (REGIONS, REGIONS, dg.StaticPartitionMapping({"eu": "us"}), "us", 1, "eu"),
        (BOTH, WEEKS, None, "2024-01-07", 14, "2024-01-07|eu"),
        (REGIONS, BOTH, None, "2024-01-07|us", 1, "us"),
    ],
)
def test_an_input_covers_the_partitions_that_map_to_it(upstream, downstream, mapping, key, count, first):
    class Keys(dg.InMemoryIOManager):
        def load_input(self, context):
            return sorted(context.asset_partition_keys)

    @asset(partitions_def=downstream, ins={"above": dg.AssetIn(partition_mapping=mapping)})
    def below(above):
        return len(above), above[0]

    assets = [dg.AssetSpec("above", partitions_def=upstream), below]
    result = materialize(assets, partition_key=key, resources={"io_manager": Keys()})
    assert result.output_for_node("below") == (count, first)


def test_an_asset_builds_on_its_own_previous_partition():
    @asset(partitions_def=DAYS, ins={"running": dg.AssetIn(partition_mapping=Windows(-1, -1))})
    def running(running):
        return (running or 0) + 1

    with dg.DagsterInstance.ephemeral() as instance:
        materialize([running], partition_key="2024-01-01", instance=instance)
        assert (
            materialize([running], partition_key="2024-01-02", instance=instance).asset_value("running") == 2
        )


def test_dynamic_partitions_come_from_the_instance():
    @asset(partitions_def=dg.DynamicPartitionsDefinition(name="files"))
    def parsed(context):
        return context.instance.get_dynamic_partitions("files")

    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions("files", ["b", "a"])
        assert materialize([parsed], partition_key="a", instance=instance).asset_value("parsed") == ["b", "a"]
        with pytest.raises(dg.DagsterUnknownPartitionError):
            materialize([parsed], partition_key="c", instance=instance)


def test_a_job_of_ops_gets_its_config_from_its_partition():
    @dg.daily_partitioned_config("2024-01-01", tags_for_partition_fn=lambda start, _: {"day": str(start.day)})
    def daily(start, end):
        return {"ops": {"load": {"config": {"until": end.isoformat()}}}}

    @dg.op(config_schema={"until": str})
    def load(context):
        return context.partition_key, context.op_config["until"], context.run.tags["day"]

    @dg.job(config=daily)
    def loads():
        load()

    result = loads.execute_in_process(partition_key="2024-01-05")
    assert result.output_for_node("load") == ("2024-01-05", "2024-01-06T00:00:00+00:00", "5")


def test_a_partitioned_jobs_schedule_asks_for_the_latest_window():
    @asset(partitions_def=BOTH)
    def sales():
        pass

    job = dg.define_asset_job("daily", [sales])
    defs = dg.Definitions([sales], [dg.build_schedule_from_partitioned_job(job, hour_of_day=6)])
    schedule = defs.resolve_schedule_def("daily_schedule")
    at = datetime(2024, 2, 2, 6, tzinfo=UTC)
    context = dg.build_schedule_context(scheduled_execution_time=at, repository_def=defs.get_repository_def())
    assert schedule.cron_schedule == "0 6 * * *"
    keys = [request.partition_key for request in schedule.evaluate_tick(context).run_requests]
    assert keys == ["2024-02-01|eu", "2024-02-01|us"]


def test_a_direct_call_has_the_window_of_the_assets_partitions():
    @asset(partitions_def=WEEKS)
    def weekly(context):
        return context.partition_time_window.end.day

    assert weekly(dg.build_asset_context(partition_key="2024-01-07")) == 14


class Covered(dg.InMemoryIOManager):
    def load_input(self, context):
        return context.asset_partition_keys


@pytest.mark.parametrize(("own", "taken"), [(None, ["eu", "us"]), (REGIONS, ["us"])])
def test_a_check_takes_every_partition_unless_it_has_its_own(own, taken):
    seen = []

    @asset(partitions_def=REGIONS)
    def sales():
        return 1

    @dg.asset_check(asset=sales, partitions_def=own)
    def unique(sales):
        seen.append(sales)
        return dg.AssetCheckResult(passed=True)

    materialize([sales, unique], partition_key="us", resources={"io_manager": Covered()})
    assert seen == [taken]


def test_a_multi_assets_input_follows_the_mapping_that_one_of_its_specs_gives():
    seen, prices = [], dg.AssetSpec("prices", partitions_def=DAYS)
    earlier = dg.AssetDep(prices, partition_mapping=Windows(-1, -1))

    @dg.multi_asset(
        specs=[dg.AssetSpec("a", deps=[prices]), dg.AssetSpec("b", deps=[earlier])], partitions_def=DAYS
    )
    def both(prices):
        seen.append(prices)

    materialize([prices, both], partition_key="2024-01-05", resources={"io_manager": Covered()})
    assert seen == [["2024-01-04"]]
