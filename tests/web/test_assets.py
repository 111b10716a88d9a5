"""Assets in the catalogue, their partitions, and materializing them."""

import re
import shutil
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.examples.test_examples import EXAMPLES
from tests.support.api import Caller

CELL = 16
FLOW = """
    import os
    import dagster as dg
    import gates

    days = dg.DailyPartitionsDefinition(start_date="2021-01-01", end_date="2024-01-01")
    regions = dg.StaticPartitionsDefinition(["east", "north", "west"])
    both = dg.MultiPartitionsDefinition({"area": regions, "day": days})

    @dg.asset(key=["raw", "visits"], partitions_def=both)
    def visits(context):
        assert context.partition_key != "north|2023-12-02" or os.path.exists("mended"), "<b>no file</b>"

    @dg.asset
    def rates():
        pass

    @dg.op
    def greet(context):
        return context.partition_key

    @dg.job(partitions_def=regions)
    def greetings():
        greet()

    defs = dg.Definitions(assets=[visits, rates], jobs=[greetings])
"""


def start(page, runs):
    page.get_by_role("dialog").get_by_role("button", name=f"Start {runs}", exact=True).click()


def drag(page, block, first, last):
    """Each end is a column and a row."""
    cells = page.get_by_label(block, exact=True)
    for (column, row), then in ((first, page.mouse.down), (last, page.mouse.up)):
        cells.hover(position={"x": (column + 0.5) * CELL, "y": (row + 0.5) * CELL})
        then()


def test_the_example_is_materialized_backfilled_and_refreshed(server, visit):
    shutil.copy(EXAMPLES / "daily_sales.py", server.folder)
    (server.folder / "data").mkdir()
    server.start().loaded("daily_sales")
    page = visit("/lineage")
    page.get_by_role("navigation", name="Namespaces").get_by_role("button", name="reports").click()
    listed = page.get_by_role("table", name="Assets").locator("tbody tr")
    expect(listed).to_contain_text(["best_daysmissing", "daily_revenuemissing0 of 91"])

    page.get_by_role("button", name="Materialize…").click()
    preview = page.get_by_role("region", name="Preview")
    expect(preview).to_contain_text("daily_revenue2024-03-31")
    page.get_by_label("From partition").fill("2025-01-01")
    expect(preview.get_by_role("alert")).to_contain_text("2025-01-01")
    page.get_by_role("button", name="Cancel").click()

    page.get_by_role("link", name="0 of 91").click()
    drag(page, "2024-01", (5, 0), (7, 0))
    page.get_by_role("button", name="Backfill 3 partitions").click()
    page.get_by_label("With all that is upstream").check()
    expect(preview).to_contain_text("sales3 partitions, 2024-01-06 to 2024-01-08")
    start(page, "3 runs")
    expect(page.get_by_role("button", name="3 success")).to_be_visible()
    expect(page.get_by_role("link", name="2024-01-07")).to_be_visible()

    page.get_by_role("link", name="sales", exact=True).click()
    expect(page.get_by_role("figure", name="rows").locator("circle")).to_have_count(3)
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Checks").click()
    page.get_by_role("button", name="has_ten_sales").click()
    results = page.get_by_role("list", name="History").get_by_role("listitem")
    expect(results).to_have_count(3)
    expect(results.filter(has_text="warned")).to_contain_text("2024-01-07")

    page.goto("/lineage?namespace=asset&view=graph")
    page.get_by_role("button", name="best_days").click()
    page.get_by_role("complementary", name="Dataset").get_by_role("button", name="Materialize…").click()
    start(page, "1 run")
    expect(page.get_by_role("status", name="State of the run")).to_have_text("success")
    with closing(sqlite3.connect(server.folder / "data" / "sales.db")) as sales:
        assert sales.execute("SELECT count(*) FROM best_days").fetchone() == (3,)

    page.goto("/workflows/daily_sales/launch")
    page.get_by_label("Partition").fill("2024-02-01")
    page.get_by_role("button", name="Launch", exact=True).click()
    expect(page.get_by_role("status", name="State of the run")).to_have_text("success")
    page.goto("/lineage?namespace=asset&view=graph&open=best_days")
    expect(page.get_by_role("complementary", name="Dataset")).to_contain_text("daily_revenue has changed")
    page.get_by_role("button", name="Refresh stale…").click()
    expect(preview.get_by_role("listitem")).to_have_text(["best_days"])
    start(page, "1 run")
    expect(page.get_by_role("status", name="State of the run")).to_have_text("success")

    page.get_by_role("link", name="Launch again").click()
    page.get_by_role("button", name="Materialize again…").click()
    expect(preview.get_by_role("listitem")).to_have_text(["best_days"])
    page.goto("/lineage/assets/daily_revenue/graph")
    expect(page.locator(".piece.dataset[data-state=success]")).to_have_text("best_daysmaterialized")


def test_partitions_are_chosen_by_range_and_status(cauce, server, visit):
    server.write(FLOW)
    server.start().loaded("greetings")
    page = visit("/")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("dialog").get_by_role("combobox").fill("visits")
    page.get_by_role("option", name="raw/visits").click()
    page.get_by_role("link", name="0 of 3,285").click()
    drag(page, "2023-12", (1, 1), (0, 0))
    chosen = page.get_by_role("region", name="Partitions").get_by_role("status")
    expect(chosen).to_have_text("4 partitions, from east|2023-12-01 to north|2023-12-02")
    page.get_by_role("button", name="Backfill 4 partitions").click()
    start(page, "4 runs")
    expect(page.get_by_role("status", name="State")).to_have_text("ended")

    page.goto("/lineage/assets/raw%2Fvisits/partitions?first=north|2023-12-01&last=north|2023-12-01")
    page.get_by_role("application").press("ArrowRight")
    expect(chosen).to_have_text("north|2023-12-02: failed")
    expect(page.get_by_role("complementary", name="Partition")).to_contain_text("<b>no file</b>")
    page.get_by_role("button", name="Choose none").click()
    page.get_by_role("button", name="1 failed").click()
    cauce.write("", "mended")
    page.get_by_role("button", name="Backfill 1 partition").click()
    start(page, "1 run")
    expect(page.get_by_role("status", name="State of the run")).to_have_text("success")
    expect(page.locator(".run-facts")).to_contain_text("Partitionnorth|2023-12-02")

    page.goto("/workflows/greetings")
    held = []
    page.route("**/workflows/greetings/partitions", lambda request: held.append(request))
    page.get_by_role("link", name="Run greetings").click()
    expect(page.get_by_label("Partition")).not_to_be_editable()
    expect(page.get_by_role("button", name="Launch", exact=True)).to_be_disabled()
    page.unroute_all()
    expect(page.get_by_label("Partition")).to_have_value("west")
    page.get_by_role("button", name="Launch", exact=True).click()
    page.wait_for_url(re.compile("/runs/"))
    assert server.ended(page.url.rpartition("/")[2]).task_values == {"greet": "west"}
    page.goto("/workflows/greetings/backfill")
    page.get_by_role("button", name="2 missing").click()
    page.get_by_role("button", name="Start 2 runs").click()
    expect(page.get_by_role("button", name="2 success")).to_be_visible()

    Caller(server.url, server.token).post("/api/users", name="reader", role="viewer")
    page = visit("/lineage/assets/rates", user="reader")
    expect(page.get_by_role("status", name="Status of the asset")).to_have_text("missing")
    expect(page.get_by_role("button", name="Materialize…")).to_have_count(0)
