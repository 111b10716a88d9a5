"""A real dbt project on DuckDB. Each start of dbt takes seconds, so one test tells a whole story."""

import json
import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest

from cauce.authoring.ops.dbt.manifest import Graph, read_manifest
from cauce.authoring.ops.dbt.selecting import selected
from cauce.model.problems import Refusal
from tests.support.command import Cauce

_HERE = Path(__file__).parent

_IN_PROCESS = """
import json
from shop_assets import defs

result = defs.resolve_job_def("everything").execute_in_process(raise_on_error=False)
made = {
    event.asset_key.to_user_string(): event.materialization.metadata
    for event in result.get_asset_materialization_events()
}
rows = {key: one["dagster/row_count"].value for key, one in made.items() if "dagster/row_count" in one}
columns = [one.name for one in made["marts/spending"]["dagster/column_schema"].value.columns]
checks = {one.check_name: [one.passed, one.severity.value] for one in result.get_asset_check_evaluations()}
print(json.dumps([result.success, sorted(made), rows, columns, checks]))
"""

_ASK_DBT = """
import json, sys
from dbt.cli.main import dbtRunner

dbt = dbtRunner(dbtRunner().invoke(["parse", "--quiet"]).result)
answers = (dbt.invoke(["ls", "--quiet", "--output", "json", *one]).result for one in json.loads(sys.argv[1]))
print(json.dumps([sorted(json.loads(line)["unique_id"] for line in lines) for lines in answers]))
"""


@pytest.fixture
def shop(tmp_path, isolated, monkeypatch):
    monkeypatch.setenv("CAUCE_IMPORT_TIMEOUT", "240")
    shutil.copytree(_HERE / "shop", tmp_path / "shop")
    shutil.copy(_HERE / "shop_assets.py", tmp_path)
    return Cauce(tmp_path, isolated)


def answer(shop, script, *arguments, folder="."):
    done = subprocess.run(
        [*shop.python, "-c", script, *arguments], cwd=shop.folder / folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def rows(shop, query):
    with duckdb.connect(shop.folder / "shop.duckdb") as database:
        return database.sql(query).fetchall()


def test_models_are_assets_and_tests_are_checks(shop, monkeypatch):
    found = shop.json("inspect", "shop_assets.py")
    assert not found["errors"]
    assets = {one["key"]: (one["group"], sorted(one["upstream"]), one["checks"]) for one in found["assets"]}
    assert assets == {
        "raw/sales": ("default", [], []),
        "stg_sales": ("staging", ["raw/sales"], []),
        "customers": ("shop", [], []),
        "orders": ("shop", ["stg_sales"], ["not_null_orders_note", "unique_orders_id"]),
        "marts/spending": ("finance", ["customers", "orders"], []),
        "daily": ("default", ["orders"], []),
    }
    parsed_at = (manifest := shop.folder / "shop/target/manifest.json").stat().st_mtime_ns

    with monkeypatch.context() as patch:
        patch.setenv("MEASURE", "1")
        assert answer(shop, _IN_PROCESS) == [
            True,
            ["customers", "marts/spending", "orders", "raw/sales", "stg_sales"],
            {"customers": 2, "marts/spending": 2, "orders": 3, "raw/sales": 4},
            ["name", "total"],
            {"not_null_orders_note": [False, "WARN"], "unique_orders_id": [True, "ERROR"]},
        ]

    days = shop.run("shop_assets.py", "--select", "daily", "--partition", "2024-03-02...2024-03-03")
    assert days.states == {"increments": "success"}
    assert rows(shop, "from daily order by day") == [("2024-03-02", 7), ("2024-03-03", 9)]

    # `orders` is also the name of the folder that `spending` is in.
    with duckdb.connect(shop.folder / "shop.duckdb") as database:
        database.execute("update raw.sales set id = 1, amount = 100")
    untested = shop.run("shop_assets.py", "untested")
    assert untested["state"] == "success"
    assert rows(shop, "select sum(amount) from orders") == [(400,)]
    assert rows(shop, "select sum(total) from main_marts.spending") == [(21,)]

    tested = shop.run("shop_assets.py", "--select", "orders")
    assert tested["state"] == "failed"
    assert "`dbt build` ended with status 1" in tested.output
    assert "FAIL 1 unique_orders_id" in tested.output
    assert manifest.stat().st_mtime_ns == parsed_at

    shop.write("select * from {{ ref('ordrs') }}", "shop/models/typo.sql")
    (error,) = shop.json("inspect", "shop_assets.py")["errors"]
    assert "depends on a node named 'ordrs'" in error["message"]


def test_selections_are_those_of_dbt(shop):
    selections = [
        ("orders", ""),
        ("shop.staging.* customers+", "test_type:singular"),
        ("@tag:staging", "resource_type:source"),
        ("1+spending,config.materialized:table", ""),
        ("source:raw+2 path:models/orders", "config.severity:WARN"),
        ("+daily.sql test_name:unique", "paid"),
    ]
    arguments = [["--select", select, *(["--exclude", out] if out else [])] for select, out in selections]
    arguments.append(["--selector", "downstream"])
    *theirs, by_selector = answer(shop, _ASK_DBT, json.dumps(arguments), folder="shop")
    graph = Graph(read_manifest(shop.folder / "shop/target/manifest.json"))
    assert all(theirs)
    assert [sorted(selected(graph, *one)) for one in selections] == theirs
    assert sorted(selected(graph, None, None, "downstream")) == by_selector
    with pytest.raises(Refusal, match="cannot be selected by 'state'"):
        selected(graph, "state:modified", None)
