"""The catalogue, the graphs and the events, and datasets on other pages."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.api import Caller
from tests.support.lineage_graph import SHOP, event, id_of, table

MART = """
    import os, sqlite3
    from pathlib import Path
    from airflow import DAG
    from airflow.decorators import task
    from airflow.lineage.entities import File
    from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
    import gates

    with DAG("mart", schedule=None):
        total = SQLExecuteQueryOperator(
            task_id="total", conn_id="shop", sql="INSERT INTO revenue SELECT sum(cents) FROM orders"
        )

        @task
        def export():
            assert not os.path.exists("broken")
            rows = sqlite3.connect("shop.db").execute("SELECT * FROM revenue").fetchall()
            Path("revenue.csv").write_text(str(rows))

        @task(outlets=[File(url="s3://reports/daily/revenue.pdf")])
        def publish():
            pass

        total >> export() >> publish()
"""


@pytest.fixture
def posted(server):
    """Outside jobs lead from `t0` to `t5`. The last wrote twice, and changed its table's columns."""
    api = Caller(server.start().url, server.token)

    def step(number, at, *fields, **facets):
        made = table(f"t{number}", "total:int", *fields, made_from={"total": f"t{number - 1}.total"})
        return event(f"make t{number}", at, reads=[f"t{number - 1}"], writes=[made], **facets)

    events = [step(number, 100 + number, "old:text") for number in range(1, 6)]
    events += [
        step(5, 200, "new:date", sql={"query": "SELECT '<b>' AS new, total FROM t4"}),
        event("copy", 300, "FAIL"),
        event("copy", 250, writes=[table("in/<i>a & b.csv", namespace="s3://lake")]),
    ]
    api.ok("POST", "/api/v1/lineage/batch", events)
    return api


def rows(page, name):
    return page.get_by_role("table", name=name).locator("tbody tr")


def test_the_catalogue_leads_to_a_datasets_schema_and_its_writers_sql(posted, visit):
    page = visit("/lineage")
    expect(rows(page, "Datasets")).to_have_count(7)
    namespaces = page.get_by_role("navigation", name="Namespaces")
    namespaces.get_by_role("button", name="s3://lake").click()
    expect(rows(page, "Datasets")).to_contain_text(["<i>a & b.csv"])
    expect(rows(page, "Datasets")).to_have_count(1)
    namespaces.get_by_role("button", name=SHOP).click()
    page.get_by_label("Filter datasets by name").fill("T5")
    page.reload()
    expect(rows(page, "Datasets")).to_have_text([re.compile("^t5.*make t5")])

    page.get_by_role("link", name="t5", exact=True).click()
    page.get_by_role("link", name="Details").click()
    expect(page.get_by_role("region", name="Schema", exact=True).get_by_role("row")).to_contain_text(
        ["totalint", "newdate"]
    )
    changes = page.get_by_role("region", name="Changes of schema")
    expect(changes.locator("ins, del")).to_contain_text(["new date", "old"])
    expect(page.get_by_role("region", name="Writers")).to_contain_text("make t5received")
    page.get_by_role("link", name="Versions").click()
    expect(rows(page, "Versions")).to_contain_text(["total, new", "total, old"])

    rows(page, "Versions").get_by_role("link", name="make t5").first.click()
    expect(page.get_by_text("Runs elsewhere, in etl")).to_be_visible()
    page.get_by_role("link", name="Details").click()
    expect(page.get_by_role("region", name="SQL")).to_contain_text("SELECT '<b>' AS new, total FROM t4")
    page.get_by_role("main").get_by_role("link", name="Runs").click()
    expect(rows(page, "Runs")).to_have_count(2)
    page.get_by_role("link", name="Its events").first.click()
    expect(rows(page, "Events")).to_have_count(1)

    page.goto("/lineage/events")
    page.get_by_label("Type").select_option("FAIL")
    expect(rows(page, "Events")).to_have_count(1)
    page.get_by_role("button", name="FAIL").click()
    expect(page.get_by_role("complementary", name="Event")).to_contain_text('"name": "copy"')


def test_the_graph_goes_as_far_as_asked_and_down_to_a_column(posted, visit):
    page = visit("/")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("dialog").get_by_role("combobox").fill("t1")
    page.get_by_role("option", name="Dataset in").click()
    expect(page).to_have_url(f"/lineage/datasets/{id_of(posted, 't1')}")
    datasets = page.locator(".piece.dataset strong")
    expect(datasets).to_have_text(["t0", "t1", "t2", "t3", "t4"])
    page.get_by_role("button", name="Go deeper").click()
    expect(page.get_by_text("6 datasets and 5 jobs")).to_be_visible()
    page.get_by_role("button", name="Downstream").click()
    page.get_by_label("Depth").select_option("1")
    expect(datasets).to_have_text(["t1", "t2"])

    page.get_by_role("link", name="Columns").click()
    page.get_by_label("Column", exact=True).select_option("total")
    words = page.get_by_role("complementary", name="Column")
    expect(words.get_by_role("region", name="Comes from")).to_contain_text("t0.total")
    words.get_by_role("link", name="t2.total").click()
    expect(words.get_by_role("region", name="Goes to")).to_contain_text("t3.total")
    expect(page.locator(".column[aria-current]")).to_have_text("totalint")

    page.goto("/lineage/datasets/d0123456789abcdef")
    expect(page.get_by_role("alert")).to_contain_text("no dataset")


def test_a_workflow_shows_its_datasets_and_a_failed_run_those_it_left_stale(cauce, server, visit):
    with closing(sqlite3.connect(cauce.folder / "shop.db")) as shop:
        shop.executescript("CREATE TABLE orders (cents); CREATE TABLE revenue (cents)")
    server.write(MART)
    server.start(env={"AIRFLOW_CONN_SHOP": f"sqlite:///{cauce.folder}/shop.db"}).loaded("mart")
    page = visit("/workflows/mart")
    page.get_by_role("switch", name="Datasets").click()
    page.get_by_role("button", name="revenue.pdf").click()
    panel = page.get_by_role("complementary", name="Dataset")
    expect(panel).to_contain_text("no run has touched it yet")

    assert server.ended(server.trigger("mart"))["state"] == "success"
    expect(page.get_by_text("4 datasets")).to_be_visible()
    expect(page.get_by_role("list", name="Legend").get_by_role("listitem")).to_have_text(
        ["observed", "parsed", "declared"]
    )
    expect(panel.get_by_role("region", name="Writers")).to_contain_text("mart.publishdeclared")

    cauce.write("", "broken")
    page.goto(f"/runs/{server.trigger('mart')}")
    stale = page.get_by_role("region", name="Stale datasets")
    expect(stale).to_contain_text("It left 2 datasets stale")
    stale.get_by_role("button", name="Show why").click()
    expect(page.get_by_role("row", name="revenue.csv")).to_contain_text("export should have written it")
    page.get_by_role("dialog").get_by_role("link", name="revenue.csv").click()
    expect(page.locator(".piece.job[data-state=failed]")).to_contain_text("export")
