"""Home, and the lists of workflows and runs."""

from textwrap import dedent

from playwright.sync_api import expect

FLOWS = """
    from datetime import datetime, timedelta
    from airflow import DAG
    from airflow.decorators import task
    from airflow.operators.empty import EmptyOperator

    with DAG("orders", schedule=None, tags=["shop"]):
        @task
        def load():
            raise ValueError("<b>no rows</b>")
        load()

    def plain(id, **arguments):
        with DAG(id, **{"start_date": datetime(2024, 1, 1), "catchup": False} | arguments) as dag:
            EmptyOperator(task_id="only")

    plain("tuned", schedule=timedelta(minutes=90), params={"size": 3}, tags=["shop"])
    plain("seconds", schedule="30 6 * * 1-5 15", start_date=datetime(2100, 1, 1))
    with DAG("old", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 10)):
        EmptyOperator(task_id="only")
"""
TARDY = """
    from datetime import datetime, timedelta
    from airflow import DAG
    from airflow.operators.bash import BashOperator

    with DAG("tardy", schedule="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
        BashOperator(task_id="wait", bash_command="true", pool="absent", sla=timedelta(seconds=1))
"""


def test_home_leads_from_an_empty_folder_to_what_is_wrong(server, visit):
    server.start()
    page = visit("/")
    server.write(page.get_by_role("region", name="First steps").locator("pre").inner_text(), "hello.py")
    expect(page.get_by_text("Nothing has run yet.")).to_be_visible()
    assert server.ended(server.trigger("hello"))["state"] == "success"

    server.write(FLOWS)
    server.write(TARDY, "tardy.py")
    server.write("import airflow\n1 / 0", "broken.py")
    run = server.trigger("orders")
    failed = page.get_by_role("region", name="Failed")
    expect(failed).to_contain_text("ValueError: <b>no rows</b>")
    line = dedent(FLOWS).lstrip().splitlines().index('        raise ValueError("<b>no rows</b>")') + 1
    expect(failed).to_contain_text(f"flow.py:{line} raise ValueError")
    expect(failed.get_by_role("link", name="orders")).to_have_attribute("href", f"/runs/{run}?task=load")
    expect(page.get_by_role("group").filter(has_text="1 load error")).to_contain_text("broken.py:2")
    expect(page.get_by_role("region", name="Late")).to_contain_text("had not succeeded by its deadline")
    expect(page.get_by_role("region", name="Running").get_by_role("listitem")).to_contain_text(["0 of 1"])


def test_workflows_are_found_switched_and_run(server, visit):
    server.write(FLOWS)
    server.write("from dagster import job, op\n@op\ndef one(): ...\n@job\ndef vanilla(): one()", "job.py")
    server.start().loaded("old")
    page = visit("/workflows")
    rows = page.locator("tbody tr")
    expect(page.get_by_role("button", name="Run vanilla")).to_be_visible()
    expect(rows).to_contain_text(
        ["Daily at 00:00", "No schedule", "06:30:15, Monday through Friday", "Every 1 h 30 min"]
    )
    expect(page.get_by_role("link", name="Run tuned")).to_have_attribute("href", "/workflows/tuned/launch")

    switch = page.get_by_role("switch", name="Run old automatically")
    switch.click()
    page.get_by_role("button", name="Keep it paused").click()
    expect(switch).not_to_be_checked()
    switch.click()
    expect(page.get_by_role("dialog")).to_contain_text("would make 10 runs")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Home").click()
    page.get_by_role("button", name="Decide").click()
    assert server.runs("old") == []
    page.get_by_role("button", name="Make 10 runs").click()
    server.until(lambda: len(server.runs("old")) == 10)

    page.goto("/workflows?page=2")
    page.get_by_label("Tag", exact=True).select_option("shop")
    expect(rows).to_contain_text(["orders", "tuned"])
    page.get_by_role("searchbox").press_sequentially("ord")
    expect(rows).to_have_count(1)
    expect(page).to_have_url("/workflows?tag=shop&text=ord")
    page.get_by_role("button", name="Run orders").click()
    page.wait_for_url("/runs/*")

    page.goto("/runs?state=failed")
    expect(rows).to_contain_text(["load ValueError: <b>no rows</b>"])
    page.get_by_role("button", name="Clear filters").click()
    expect(rows).to_have_count(11)
    page.get_by_label("Logical date from").fill("2024-01-03")
    page.get_by_label("to", exact=True).fill("2024-01-05")
    expect(rows).to_contain_text(["2024-01-05", "2024-01-04", "2024-01-03"])
    expect(rows).to_have_count(3)
