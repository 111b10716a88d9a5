import subprocess

import duckdb

_ASSETS = """
    import os
    import pandas as pd
    from dagster import *
    from dagster_duckdb import DuckDBResource
    from dagster_duckdb_pandas import DuckDBPandasIOManager

    days = DailyPartitionsDefinition("2024-03-01", end_date="2024-03-04")
    by_shop = MultiPartitionsDefinition({"day": days, "shop": StaticPartitionsDefinition(["Bo's", "Ana"])})
    columns = {"day": "day", "shop": "shop"}

    @asset(key_prefix="raw", partitions_def=by_shop, metadata={"partition_expr": columns})
    def sales(context) -> pd.DataFrame:
        key = context.partition_key.keys_by_dimension
        amount = os.environ["AMOUNT"]
        amount = int(amount) if amount.isdigit() else amount
        return pd.DataFrame({"day": [pd.Timestamp(key["day"])], "shop": key["shop"], "amount": amount})

    @asset(
        partitions_def=days,
        ins={"sales": AssetIn(key_prefix="raw", metadata={"columns": ["day", "amount"]})},
        metadata={"partition_expr": "day"},
    )
    def totals(sales, database: DuckDBResource):
        with database.get_connection() as connection:
            ((everything,),) = connection.sql("select sum(amount) from raw.sales").fetchall()
        return sales.groupby("day", as_index=False).sum().assign(everything=everything)

    resources = {
        "io_manager": DuckDBPandasIOManager(database="shop.duckdb"),
        "database": DuckDBResource(database="shop.duckdb"),
    }
    defs = Definitions([sales, totals], resources=resources)

    if __name__ == "__main__":
        for key, amount in [("01|Ana", 1), ("02|Ana", 2), ("02|Bo's", 9), ("02|Bo's", 4), ("02|Ana", "many")]:
            os.environ["AMOUNT"] = str(amount)
            key = f"2024-03-{key}"
            result = materialize([sales], resources=resources, partition_key=key, raise_on_error=False)
            assert result.success == (amount != "many")
"""


def test_partitions_are_replaced_whole_or_not_at_all(cauce):
    subprocess.run([*cauce.python, cauce.write(_ASSETS)], cwd=cauce.folder, check=True)
    run = cauce.run("flow.py", "--select", "totals", "--partition", "2024-03-02")
    assert run["state"] == "success", run.output
    with duckdb.connect(cauce.folder / "shop.duckdb") as database:
        assert database.sql("select day(day), * exclude day from public.totals").fetchall() == [(2, 6, 7)]


def test_a_package_that_cannot_work_says_so(cauce):
    (error,) = cauce.json("inspect", cauce.write("from dagster_docker import docker_executor"))["errors"]
    assert error["message"].startswith("dagster-docker does not work on Cauce")
    assert error["line"] == 1
