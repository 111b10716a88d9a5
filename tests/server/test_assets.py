import time
from types import SimpleNamespace

import pytest

SHOP = """
from datetime import timedelta
from dagster import *

days = DailyPartitionsDefinition("2024-01-01", end_date="2024-01-04")

@asset(partitions_def=days, group_name="sales", key_prefix="shop")
def orders(context):
    if context.partition_key == "2024-01-02":
        raise ValueError("no file")
    return MaterializeResult(metadata={"rows": int(context.partition_key[-1])})

@asset_check(asset=orders)
def filled():
    return AssetCheckResult(passed=False, severity=AssetCheckSeverity.WARN)

@asset(freshness_policy=FreshnessPolicy.time_window(timedelta(minutes=1)))
def prices():
    return 1

@asset(description="All of it.")
def report(prices):
    return prices

daily = define_asset_job("daily", [orders])
defs = Definitions([orders, prices, report], asset_checks=[filled], jobs=[daily])
"""
OTHER = """
from dagster import asset

@asset(deps=["prices"])
def payroll(): ...
"""


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine an import can take so long that `load` would give it up as hung."""
    monkeypatch.setattr("cauce.scheduler.catalog.loop._HUNG", 120)


def by_key(api, query=""):
    return {one["key"]: one for one in api.get(f"/api/assets{query}")["items"]}


def test_the_api_tells_where_assets_stand(api, load, cauce, monkeypatch):
    load(shop=SHOP)
    for arguments in (
        ("daily", "--partition", "2024-01-01"),
        ("daily", "--partition", "2024-01-02"),
        ("--select", "*report"),
        ("--select", "prices"),
    ):
        cauce.run("dags/shop.py", *arguments)
    monkeypatch.setattr("cauce.server.routes.assets.time", SimpleNamespace(time=lambda: time.time() + 61))
    listed = by_key(api)
    statuses = {"prices": "materialized", "report": "stale", "shop/orders": "failed"}
    assert {key: one["status"] for key, one in listed.items()} == statuses
    assert listed["shop/orders"]["partitions"] == {"total": 3, "materialized": 1, "failed": 1, "running": 0}
    assert listed["shop/orders"]["checks"] == {"warned": 1}
    for query, key in (
        ("group=sales", "shop/orders"),
        ("status=stale", "report"),
        ("selection=prices", "prices"),
        ("key=report&key=absent", "report"),
        ("overdue=true", "prices"),
    ):
        assert list(by_key(api, f"?{query}")) == [key]
    detail = api.get("/api/assets/detail?key=report")
    assert (detail["description"], detail["stale"][0]["upstream"], detail["line"] > 0) == (
        "All of it.",
        "prices",
        True,
    )

    api.post("/api/workflows/daily/trigger", partition="2024-01-03")
    partitions = api.get("/api/assets/partitions?key=shop/orders")
    assert (partitions["status"], partitions["checks_failed"]) == (
        ["materialized", "failed", "running"],
        ["2024-01-01"],
    )
    assert api.get("/api/workflows/daily/partitions")["status"] == partitions["status"]
    page = api.get("/api/assets/history?key=shop/orders&limit=1")
    assert "no file" in page["items"][0]["message"]
    page = api.get(f"/api/assets/history?key=shop/orders&before={page['next']}")
    assert (page["items"][0]["metadata"]["rows"], page["next"]) == ({"kind": "int", "value": 1}, None)
    assert [
        one["passed"] for one in api.get("/api/assets/history?key=shop/orders&check=filled")["items"]
    ] == [False]


def test_materializing_is_previewed_checked_and_audited(api, load):
    load(shop=SHOP)
    preview = api.post("/api/assets/preview", selection="*", only=["missing"])
    assert {one["key"]: one["partitions"] for one in preview["assets"]} == {
        "prices": None,
        "report": None,
        "shop/orders": 3,
    }
    assert (preview["total"], api.get("/api/runs")["total"]) == (4, 0)
    for path, body, message in (
        ("assets/materialize", {"assets": ["shop/orders"], "partitions": ["2023-01-01"]}, "not a partition"),
        ("assets/materialize", {"assets": ["prices"], "config": {"opps": {}}}, "opps"),
        ("workflows/daily/trigger", {}, "no partition"),
        ("workflows/daily/trigger", {"partition": "soon"}, "not a partition"),
    ):
        assert message in api("POST", f"/api/{path}", body).message
    run = api.post("/api/assets/materialize", assets=["report"], upstream=True)["run"]
    assert [task["id"] for task in api.get(f"/api/runs/{run['run_id']}")["tasks"]] == ["prices", "report"]
    assert api.get("/api/audit")["items"][0]["detail"] == {"assets": ["report"], "upstream": True}
    made = api.post("/api/assets/materialize", assets=["shop/orders"], partitions=["2024-01-02..."])[
        "backfill"
    ]
    assert (made["assets"], made["intervals"]) == (["shop/orders"], 2)
    assert api.post(f"/api/backfills/{made['id']}/cancel")["state"] == "cancelled"
    assert (
        api.post("/api/workflows/daily/partitions/backfill", only=["missing"])["backfill"]["intervals"] == 3
    )


def test_a_limited_role_has_only_the_assets_of_its_workflows(api, load):
    load(shop=SHOP, other=OTHER)
    api.post("/api/roles", name="shop", rank="operator", workflows=["__assets_shop"])
    limited = api.as_role("shop")
    assert (len(by_key(api)), list(by_key(limited))) == (4, ["prices", "report", "shop/orders"])
    assert limited.get("/api/assets/groups") == [
        {"name": "default", "assets": 2},
        {"name": "sales", "assets": 1},
    ]
    assert [one.get("/api/search?text=PAY")["assets"] for one in (api, limited)] == [["payroll"], []]
    assert limited.get("/api/assets/detail?key=prices")["downstream"] == ["report"]
    assert "payroll" not in limited("GET", "/api/assets/detail?key=payrol").message
    assert limited("GET", "/api/assets/history?key=payroll").status == 404
    assert limited("POST", "/api/assets/materialize", {"assets": ["payroll"]}).status == 404
    assert "payroll" not in str(limited.post("/api/assets/preview", selection="prices*"))


def test_a_key_in_two_files_is_refused_with_both_places_until_one_lets_go(api, load):
    load(shop=SHOP, importer="from shop import prices")
    load(twin="from dagster import asset\n@asset\ndef prices(): ...")
    (error,) = api.get("/api/load-errors")["items"]
    assert (error["file"][-7:], "shop.py:" in error["message"]) == ("twin.py", True)
    assert by_key(api)["prices"]["workflow"] == "__assets_shop"
    load(shop="from dagster import asset\n@asset\ndef rest(): ...", importer="")
    assert (api.get("/api/load-errors")["total"], by_key(api)["prices"]["workflow"]) == (0, "__assets_twin")
