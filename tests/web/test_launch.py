"""The launchpad, and backfills."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from cauce.store.execution import runs

EXAMPLES = Path(__file__).parents[2] / "examples"
JOB = """
    from dagster import Enum, EnumValue, Field, Map, Noneable, Selector, job, op

    @op(config_schema={
        "table": Field(str, description="Where the rows go."),
        "password": str,
        "mode": Field(Enum("Mode", [EnumValue("append"), EnumValue("replace")]), default_value="append"),
        "verify": Field(bool, default_value=False),
        "seed": Field(int, default_value=2**62 + 1),
        "limit": Field(Noneable(int), default_value=10),
        "columns": Field([str], default_value=["id"]),
        "widths": Field(Map(str, float), is_required=False),
        "source": Selector({"file": {"path": str}, "sample": {}}),
    })
    def copy(): ...

    @job
    def transfer():
        copy()
"""
DAG = """
    from datetime import datetime
    from airflow.sdk import DAG, task
    import gates, os, time

    with DAG("daily", schedule="@daily", start_date=datetime(2015, 1, 1)):
        @task
        def read():
            while not os.path.exists("open"):
                time.sleep(0.02)
            return 1
        @task
        def write(rows): ...
        @task
        def tidy(): ...
        write(read()) >> tidy()
"""


def launched(page, server):
    page.get_by_role("button", name="Launch", exact=True).click()
    page.wait_for_url(re.compile("/runs/"))
    run = server.ended(page.url.rpartition("/")[2][:36])
    assert run["state"] == "success"
    return server.read(runs.find, run["run_id"]).unsealed(server.database.sealer).info


def verdict(page):
    return page.get_by_role("status", name="Check of the config")


def test_the_data_mart_job_is_launched_with_config_from_the_form_and_from_yaml(server, visit):
    shutil.copytree(EXAMPLES, server.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.db"))
    server.start().loaded("customer_dimension")
    page = visit("/workflows/customer_dimension/launch")
    expect(verdict(page)).to_have_text("The config is valid.")
    cents = page.get_by_label("key_account_cents", exact=True)
    cents.fill("lots")
    expect(cents).to_have_accessible_description(re.compile("must be an integer"))
    cents.fill("1")

    page.get_by_role("button", name="YAML").click()
    editor = page.get_by_role("textbox", name="Config as YAML")
    editor.get_by_text("kind: sqlite").click()
    page.keyboard.press("End")
    page.keyboard.type("e # the file")
    expect(verdict(page)).to_contain_text("Did you mean 'sqlite'?")
    expect(page.locator(".cm-lintRange-error").first).to_contain_text("kind")
    page.get_by_role("button", name="Form").click()
    expect(page.get_by_label("kind", exact=True)).to_have_attribute("aria-invalid", "true")
    page.get_by_label("kind", exact=True).select_option("sqlite")
    page.get_by_role("button", name="YAML").click()
    expect(editor).to_contain_text("kind: sqlite # the file")

    assert launched(page, server).config["ops"]["build_dimension"]["config"] == {"key_account_cents": 1}
    with closing(sqlite3.connect(server.folder / "data" / "mart.db")) as mart:
        segments = {segment for (segment,) in mart.execute("SELECT segment FROM dim_customer")}
    assert segments == {"key account", "prospect"}


def test_each_kind_of_entry_is_filled_in_and_a_secret_is_asked_for_again(server, visit):
    server.write(JOB)
    server.start().loaded("transfer")
    page = visit("/workflows/transfer/launch", timezone_id="Europe/Madrid")

    def field(name):
        return page.get_by_label(name, exact=True)

    expect(verdict(page)).to_have_text(re.compile("^To fill in: ops.copy.config.table, "))
    expect(page.locator("[aria-invalid=true]")).to_have_count(0)
    expect(field("password")).to_have_attribute("type", "password")
    expect(page.locator(".config-name label")).to_contain_text(["table", "password", "mode"])
    field("table").press_sequentially("no: 0123 ")
    field("password").fill("hunter2")
    field("mode").select_option("replace")
    field("verify").check()
    page.get_by_role("button", name="null").first.click()
    page.get_by_role("button", name="Add to columns").click()
    field("columns[1]").fill("yes")
    field("widths").get_by_label("Name of a new entry").fill("on")
    page.keyboard.press("Enter")
    field("on").press_sequentially("1.50")
    field("source").get_by_label("One of").select_option("file")
    field("path").fill("2024-03-05")
    page.get_by_label("Logical date").fill("2024-07-01T02:00")
    page.get_by_label("Run name").fill("first")
    config = {
        "table": "no: 0123 ",
        "password": "hunter2",
        "mode": "replace",
        "verify": True,
        "seed": 2**62 + 1,
        "limit": None,
        "columns": ["id", "yes"],
        "widths": {"on": 1.5},
        "source": {"file": {"path": "2024-03-05"}},
    }
    first = launched(page, server)
    assert first.config == {"ops": {"copy": {"config": config}}}
    assert (first.name, first.logical_date.isoformat()) == ("first", "2024-07-01T00:00:00+00:00")
    assert "hunter2" not in page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")

    page.goto(f"/workflows/transfer/launch?from={first.id}")
    expect(field("password")).to_have_accessible_description(re.compile("Enter it again"))
    expect(page.get_by_role("button", name="Launch", exact=True)).to_be_disabled()
    field("password").fill("hunter2")
    assert launched(page, server).config == first.config


def test_a_subset_with_free_conf_a_backfill_to_its_end_and_a_viewer(cauce, server, visit):
    server.write(DAG)
    server.start().loaded("daily")
    page = visit("/workflows/daily/backfill")
    preview = page.get_by_role("region", name="Preview")
    page.get_by_label("From").fill("2015-01-01T00:00")
    page.get_by_label("To", exact=True).fill("2024-12-31T00:00")
    expect(preview).to_contain_text("3,653 new")
    assert preview.get_by_role("listitem").count() < 50
    page.get_by_label("To", exact=True).fill("2015-01-03T00:00")
    page.get_by_label("Runs at once").fill("1")
    page.get_by_role("button", name="Start 3 runs").click()
    state = page.get_by_role("status", name="State")
    expect(page.get_by_role("button", name="1 running")).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    expect(state).to_have_text("paused")
    (cauce.folder / "open").touch()
    expect(page.get_by_text("1 of 3 done")).to_be_visible()
    page.get_by_role("button", name="Resume").click()
    expect(state).to_have_text("ended")
    expect(page.get_by_role("row").filter(has_text="success")).to_have_count(3)

    page.goto("/workflows/daily/launch")
    page.get_by_label("Name of a new entry").fill("ids")
    page.keyboard.press("Enter")
    page.get_by_label("ids", exact=True).press_sequentially("[1, two]")
    page.get_by_role("combobox", name="Tasks").select_option("Only some")
    page.get_by_label("Find tasks").fill("wri")
    page.get_by_label("write").check()
    page.get_by_label("With upstream").uncheck()
    expect(page.get_by_role("alert")).to_contain_text("'write' needs 'read'")
    page.get_by_label("With upstream").check()
    run = launched(page, server)
    assert run.config == {"ids": [1, "two"]}
    assert server.states(run.id) == {"read": "success", "write": "success", "tidy": "removed"}

    (cauce.folder / "open").unlink()
    page.goto("/workflows/daily/backfill")
    page.get_by_label("From").fill("2015-01-01T00:00")
    expect(preview).to_contain_text("3 kept")
    expect(page.get_by_role("link", name="Backfill 1")).to_have_attribute("href", "/backfills/1")
    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Pause").wait_for()
    cauce("users", "create", "vera", "--role", "viewer", "--no-password")
    viewer = visit("/backfills/2", user="vera")
    expect(viewer.get_by_role("progressbar")).to_be_visible()
    expect(viewer.get_by_role("button", name="Pause")).to_have_count(0)
    for path in ("launch", "backfill"):
        viewer.goto(f"/workflows/daily/{path}")
        expect(viewer.get_by_text("You may not start runs")).to_be_visible()

    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel the backfill").click()
    expect(state).to_have_text("cancelled")
    (cauce.folder / "open").touch()
