"""Partitioned assets."""

import dagster as dg

from tests.authoring.ops.differential.playing import Run, case

DAYS = dg.DailyPartitionsDefinition("2024-01-01", "2024-04-01")
REGIONS = dg.StaticPartitionsDefinition(["eu", "us"])
GRID = dg.MultiPartitionsDefinition({"region": REGIONS, "day": DAYS})


def keyed(name, partitions):
    @dg.asset(name=name, partitions_def=partitions)
    def made(context):
        return str(context.partition_key)

    return made


def windowed(partitions):
    @dg.asset(partitions_def=partitions)
    def window(context):
        return [context.partition_key, *(edge.isoformat() for edge in context.partition_time_window)]

    return dg.Definitions([window])


def mapped(upstream, downstream, mapping=None):
    """The lower asset tells which partitions of the upper it is made from, without loading them."""

    @dg.asset(partitions_def=downstream, deps=[dg.AssetDep("upper", partition_mapping=mapping)])
    def lower(context):
        return sorted(context.asset_partition_keys_for_input("upper"))

    return dg.Definitions([keyed("upper", upstream), lower])


def lower(*keys):
    return [Run(select="lower", partition=key) for key in keys]


@case(Run(partition="2024-03-31"))
def a_day_of_23_hours():
    return windowed(dg.DailyPartitionsDefinition("2024-03-01", timezone="Europe/Madrid"))


@case(Run(partition="2023-11-05-01:00"), Run(partition="2023-11-05-01:00-0600"))
def an_hour_that_comes_twice():
    return windowed(
        dg.HourlyPartitionsDefinition("2023-11-05-00:00", "2023-11-06-00:00", timezone="US/Central")
    )


@case(Run(partition="2024-01-10"))
def a_week_with_offsets():
    return windowed(dg.WeeklyPartitionsDefinition("2024-01-01", day_offset=3, hour_offset=6))


@case(Run(partition="05/01/2024"))
def weekdays_in_a_format_of_their_own():
    return windowed(
        dg.TimeWindowPartitionsDefinition(start="01/01/2024", fmt="%d/%m/%Y", cron_schedule="0 0 * * 1-5")
    )


@case(*lower("2024-02-01"))
def a_month_is_made_of_its_days():
    return mapped(DAYS, dg.MonthlyPartitionsDefinition("2024-01-01"))


@case(*lower("2024-01-09"))
def a_day_is_made_of_its_week():
    return mapped(dg.WeeklyPartitionsDefinition("2023-12-31"), DAYS)


@case(*lower("2024-01-01", "2024-01-05"))
def a_window_of_offsets_is_cut_at_the_start():
    return mapped(DAYS, DAYS, dg.TimeWindowPartitionMapping(start_offset=-2))


@case(*lower("2024-01-02"))
def a_day_is_made_of_every_region():
    return mapped(GRID, DAYS)


@case(*lower("2024-01-02|us"))
def a_cell_is_made_of_its_region():
    return mapped(REGIONS, GRID)


@case(*lower("west"))
def a_static_mapping_joins_keys():
    sides = dg.StaticPartitionsDefinition(["west"])
    return mapped(REGIONS, sides, dg.StaticPartitionMapping({"eu": "west", "us": "west"}))


@case(Run(select="lower"))
def the_last_partition_feeds_a_whole_asset():
    return mapped(DAYS, None, dg.LastPartitionMapping())


@case(Run(select="sales", partition="eu"), Run(select="sales", partition="us"), Run(select="world"))
def a_whole_asset_loads_every_partition_as_a_dict():
    @dg.asset
    def world(sales):
        return sales

    return dg.Definitions([keyed("sales", REGIONS), world])


@case(Run(partition="2024-01-02"))
def one_run_makes_whole_and_partitioned_assets():
    @dg.asset
    def rate():
        return 2

    @dg.asset(partitions_def=DAYS)
    def scaled(rate, daily):
        return daily * rate

    return dg.Definitions([rate, keyed("daily", DAYS), scaled])


@case(Run(partition="2024-01-01"), Run(partition="2024-01-02"))
def an_asset_builds_on_its_previous_day():
    before = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)

    @dg.asset(partitions_def=DAYS, ins={"balance": dg.AssetIn(partition_mapping=before)})
    def balance(balance):
        return (balance or 0) + 10

    return dg.Definitions([balance])


@case(Run(partition="2024-01-30...2024-02-01"))
def a_range_is_one_run():
    @dg.asset(partitions_def=DAYS, backfill_policy=dg.BackfillPolicy.single_run())
    def table(context) -> dg.MaterializeResult:
        window = [edge.isoformat() for edge in context.partition_time_window]
        return dg.MaterializeResult(metadata={"keys": list(context.partition_keys), "window": window})

    return dg.Definitions([table])


@case(Run("grid", partition="2024-01-02|eu"))
def a_job_runs_one_cell_of_a_grid():
    @dg.asset(partitions_def=GRID)
    def cell(context):
        return [context.partition_key.keys_by_dimension, context.partition_time_window.end.isoformat()]

    return dg.Definitions([cell], jobs=[dg.define_asset_job("grid")])


@case(Run(select="listing"), Run(select="file", partition="b.csv"))
def an_asset_adds_the_dynamic_partitions_of_another():
    @dg.asset
    def listing(context):
        context.instance.add_dynamic_partitions("files", ["b.csv", "a.csv"])
        return context.instance.get_dynamic_partitions("files")

    return dg.Definitions([listing, keyed("file", dg.DynamicPartitionsDefinition(name="files"))])
