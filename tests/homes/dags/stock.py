"""Dagster's style: a job with config and dynamic outputs, and assets with partitions and a check."""

from dagster import (
    AssetCheckResult,
    Definitions,
    DynamicOut,
    DynamicOutput,
    Output,
    StaticPartitionsDefinition,
    asset,
    asset_check,
    job,
    op,
)


@op(out=DynamicOut(), config_schema={"shelves": [str]})
def shelves(context):
    for name in context.op_config["shelves"]:
        yield DynamicOutput(name, name)


@op
def inspect(context, shelf):
    context.log.info(f"inspecting {shelf}")
    return shelf.upper()


@job
def stocktaking():
    shelves().map(inspect)


@asset(partitions_def=StaticPartitionsDefinition(["bolts", "hoses", "pumps"]))
def stock(context):
    return Output(len(context.partition_key), metadata={"kind": context.partition_key})


@asset
def prices():
    return {"bolts": 450}


@asset_check(asset=prices)
def has_prices(prices):
    return AssetCheckResult(passed=bool(prices))


@asset
def worth(stock, prices):
    return sum(count * prices.get(kind, 1) for kind, count in stock.items())


defs = Definitions(assets=[stock, prices, worth], asset_checks=[has_prices], jobs=[stocktaking])
