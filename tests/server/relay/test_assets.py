"""Assets in lineage events."""

from tests.support.openlineage import end_of, names

SHOP = """
    import sqlite3
    from pathlib import Path
    import dagster as dg

    @dg.asset(key_prefix="raw")
    def orders():
        return Path("orders.csv").read_text().split()

    specs = [dg.AssetSpec(key, deps=[orders]) for key in ("sales", "refunds")]

    @dg.multi_asset(specs=specs, ins={"rows": dg.AssetIn(orders.key)})
    def load(rows):
        with sqlite3.connect("shop.db") as database:
            database.execute("create table sales (id text)")
            database.executemany("insert into sales values (?)", [[row] for row in rows])
        yield dg.MaterializeResult(asset_key="sales", metadata={"dagster/row_count": len(rows)})
        raise OSError("no refunds")

    defs = dg.Definitions([orders, load], jobs=[dg.define_asset_job("shop")])
"""


def test_an_asset_stands_with_what_it_read_and_wrote_even_if_its_step_then_fails(cauce, collector):
    source = cauce.write("a b", "orders.csv")
    env = {"OPENLINEAGE_URL": collector.url}
    cauce.run(cauce.write(SHOP), "shop", env=env)
    assert cauce("lineage", "flush", env=env).returncode == 0
    first, second = (end_of(collector.events, f"shop.{step}") for step in ("raw__orders", "load"))
    assert (names(first["inputs"]), names(first["outputs"])) == ([str(source)], ["raw/orders"])
    assert (second["eventType"], names(second["inputs"])) == ("FAIL", ["raw/orders"])
    outputs = {one["namespace"].partition(":")[0]: one for one in second["outputs"]}
    assert len(second["outputs"]) == 2
    assert outputs["sqlite"]["name"].endswith("sales")
    assert outputs["asset"]["name"] == "sales"
    assert outputs["asset"]["outputFacets"]["outputStatistics"]["rowCount"] == 2
