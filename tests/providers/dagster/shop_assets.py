import json
import os
from pathlib import Path

import dagster as dg
import pandas as pd
from dagster_dbt import (
    DagsterDbtTranslator,
    DbtCliResource,
    DbtProject,
    build_dbt_asset_selection,
    dbt_assets,
)
from dagster_duckdb_pandas import DuckDBPandasIOManager

HERE = Path(__file__).parent
INCREMENTAL = "config.materialized:incremental"
project = DbtProject(HERE / "shop")
project.prepare_if_dev()


class ByFolder(DagsterDbtTranslator):
    def get_group_name(self, dbt_resource_props):
        return super().get_group_name(dbt_resource_props) or dbt_resource_props["fqn"][-2]


@dg.asset(key_prefix="raw")
def sales() -> pd.DataFrame:
    rows = [
        (1, 1, "2024-03-01", 5, "gift"),
        (2, 2, "2024-03-02", 7, None),
        (3, 2, "2024-03-03", 9, "rush"),
        (4, 1, "2024-03-03", 0, "free"),
    ]
    return pd.DataFrame(rows, columns=["id", "customer", "day", "amount", "note"])


@dbt_assets(manifest=project.manifest_path, exclude=INCREMENTAL, dagster_dbt_translator=ByFolder())
def models(context: dg.AssetExecutionContext, dbt: DbtCliResource):
    events = dbt.cli(["build"], context=context).stream()
    yield from events.fetch_row_counts().fetch_column_metadata() if "MEASURE" in os.environ else events


@dbt_assets(
    manifest=project.manifest_path,
    select=INCREMENTAL,
    partitions_def=dg.DailyPartitionsDefinition("2024-03-01", end_date="2024-03-04"),
)
def increments(context: dg.AssetExecutionContext, dbt: DbtCliResource):
    first, last = context.partition_key_range
    yield from dbt.cli(
        ["build", "--vars", json.dumps({"first": first, "last": last})], context=context
    ).stream()


defs = dg.Definitions(
    assets=[sales, models, increments],
    jobs=[
        dg.define_asset_job("everything", dg.AssetSelection.assets(sales, models)),
        dg.define_asset_job(
            "untested", build_dbt_asset_selection([models], "orders.sql", "resource_type:test")
        ),
    ],
    resources={
        "dbt": DbtCliResource(project),
        "io_manager": DuckDBPandasIOManager(database=str(HERE / "shop.duckdb")),
    },
)
