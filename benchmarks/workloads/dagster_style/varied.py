"""Assets with a check, and a sensor that is always on."""

import dagster as dg

EDITION = 0


@dg.asset
def orders():
    return list(range(1000))


@dg.asset
def revenue(context: dg.AssetExecutionContext, orders):
    context.add_output_metadata({"orders": len(orders)})
    return sum(orders)


@dg.asset_check(asset=revenue)
def positive(revenue):
    return dg.AssetCheckResult(passed=revenue > 0)


shop = dg.define_asset_job("shop")


@dg.sensor(job=shop, minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
def watching(context):
    context.update_cursor(str(int(context.cursor or 0) + 1))
    return dg.SkipReason("Nothing has arrived")


defs = dg.Definitions(assets=[orders, revenue], asset_checks=[positive], jobs=[shop], sensors=[watching])
