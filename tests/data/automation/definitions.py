"""Assets with all sorts of conditions. Dagster and Cauce both load this file."""

from datetime import timedelta

import dagster as dg
from dagster import AutomationCondition as When

days = dg.DailyPartitionsDefinition("2024-03-01")
quarters = dg.TimeWindowPartitionsDefinition(
    start="2024-03-04-00", fmt="%Y-%m-%d-%H", cron_schedule="0 */6 * * *"
)
shops = dg.StaticPartitionsDefinition(["x", "y"])
yesterday = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)


def made(name, deps=(), when=None, partitions=None):
    @dg.asset(name=name, deps=deps, automation_condition=when, partitions_def=partitions)
    def nothing(): ...

    return nothing


assets = [
    dg.AssetSpec("outside"),
    made("a"),
    made("b"),
    made("daily", partitions=days),
    made("quarterly", partitions=quarters),
    made("by_shop", partitions=shops),
    made("eager", ["a", "b"], When.eager()),
    made("eager_chain", ["eager"], When.eager()),
    made("eager_outside", ["outside"], When.eager()),
    made("eager_daily", ["daily"], When.eager(), days),
    made("eager_daily_chain", ["eager_daily", "a"], When.eager(), days),
    made("eager_rollup", ["quarterly"], When.eager(), days),
    made("eager_shops", ["by_shop"], When.eager(), shops),
    made("eager_total", ["eager_shops"], When.eager()),
    made("eager_past", [dg.AssetDep("eager_past", partition_mapping=yesterday)], When.eager(), days),
    made("eager_any_day", ["daily"], When.eager().without(When.in_latest_time_window()), days),
    made("eager_ignoring", ["a", "b"], When.eager().ignore(dg.AssetSelection.assets("b"))),
    made("cron", [], When.on_cron("0 */8 * * *")),
    made("cron_chain", ["cron"], When.on_cron("0 */8 * * *")),
    made("cron_deps", ["a", "b"], When.on_cron("0 0 * * *", "Europe/Madrid")),
    made("cron_daily", ["daily"], When.on_cron("0 1 * * *"), days),
    made("missing", ["a"], When.on_missing()),
    made("missing_daily", ["daily"], When.on_missing(), days),
    made("missing_root", [], When.on_missing(), quarters),
    made("recent", ["a"], When.in_latest_time_window(timedelta(days=2)) & When.any_deps_updated(), days),
    made("once", [], When.missing().newly_true(), shops),
    made(
        "all_new",
        ["a", "b"],
        When.all_deps_match(When.newly_updated().since(When.cron_tick_passed("0 0 * * *"))),
    ),
]
defs = dg.Definitions(assets)
