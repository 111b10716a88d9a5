"""A run's page."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.support.api import Caller

SLOW = """
    from airflow.sdk import DAG, task
    from gates import gate

    with DAG("flow"):
        @task
        def extract():
            print("\\x1b[32mfirst\\x1b[0m words")
            gate("extract")
            print("last words")

        @task
        def load(): ...

        @task(pool="missing")
        def stuck(): ...

        extract() >> load()
        # more
"""

FAILING = """
    from pathlib import Path
    from airflow.sdk import DAG, task

    with DAG("flow"):
        @task
        def extract(): ...

        @task
        def check():
            print("looking for the file")
            return Path(__file__).with_name("orders.csv").read_text()

        @task
        def load(): ...

        extract() >> check() >> load()
"""

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
ODD = f"""
    import pandas
    from dagster import MetadataValue, Output, job, op

    @op
    def frame():
        print({HOSTILE!r})
        links = {{"bad": MetadataValue.url("javascript:alert(3)"), "good": MetadataValue.url("https://a.test/")}}
        return Output(pandas.DataFrame({{"note": [{HOSTILE!r}] * 30, "n": range(30)}}), metadata=links)

    @op
    def loud(frame):
        print("the start", "x" * 3_000_000, "the end")
        return {{"big": 2**63 + 1, "note": {HOSTILE!r}}}

    @job
    def flow():
        loud(frame())
"""


def start(server, source):
    server.write(source)
    return server.start().trigger("flow")


def row(page, label):
    return (
        page.get_by_role("listbox", name="Tasks")
        .get_by_role("option")
        .filter(has=page.get_by_title(label, exact=True))
    )


def state(page):
    return page.get_by_role("status", name="State of the run")


def press(page, name):
    page.get_by_role("button", name=name).click()


def touched(page):
    return page.get_by_role("dialog").get_by_role("listitem")


def test_a_run_is_watched_to_its_end_with_its_log_streaming(cauce, server, visit):
    page = visit(f"/runs/{start(server, SLOW)}")
    expect(page.get_by_role("log")).to_contain_text("first words")
    expect(row(page, "load")).to_contain_text("It waits for extract to end.")

    page.get_by_role("listbox", name="Tasks").press("ArrowDown")
    expect(page).to_have_url(re.compile(r"\?task=extract$"))
    expect(page.get_by_role("log")).to_have_text("first words")
    (cauce.folder / "extract.go").touch()
    expect(page.get_by_role("log")).to_have_text("first words last words")
    expect(state(page)).to_have_text("success")
    page.get_by_label("Filter tasks").fill("LO")
    expect(page.get_by_role("listbox", name="Tasks").get_by_role("option")).to_contain_text(["load"])


def test_a_waiting_task_says_why_and_can_be_marked_and_the_run_cancelled(server, visit):
    page = visit(f"/runs/{start(server, SLOW.replace('# more', 'stuck()'))}?task=stuck")
    expect(row(page, "stuck")).to_contain_text("There is no pool missing.")
    press(page, "Mark task")
    page.get_by_label("Mark as").select_option("skipped")
    press(page, "Mark 1 task")
    expect(row(page, "stuck")).to_contain_text("Not run: skipped")
    press(page, "Cancel run")
    expect(touched(page)).to_contain_text(["extract", "load"])
    press(page, "Cancel the run")
    expect(state(page)).to_have_text("cancelled")


def test_a_failure_shows_its_cause_with_no_click_and_an_operator_retries_it(cauce, server, visit):
    path = f"/runs/{start(server, FAILING)}"
    page = visit(path)
    failure = page.get_by_role("region", name="Failure")
    expect(failure).to_contain_text("FileNotFoundError")
    expect(failure.get_by_role("mark")).to_contain_text('with_name("orders.csv")')
    expect(failure).to_contain_text('print("looking for the file")')
    line = next(n for n, text in enumerate((server.folder / "flow.py").open(), 1) if "orders.csv" in text)
    link = failure.get_by_role("link", name=f"flow.py:{line}")
    expect(link).to_have_attribute("href", re.compile(rf"^/workflows/flow/code\?version=\w+&line={line}&"))
    expect(page.get_by_role("log")).to_contain_text("looking for the file")
    press(page, "Show the trace")
    expect(page.get_by_role("dialog")).to_contain_text("Traceback")
    page.keyboard.press("Escape")

    Caller(server.url, server.token).post("/api/users", name="vera", role="viewer")
    viewer = visit(path, user="vera")
    expect(viewer.get_by_role("log")).to_contain_text("looking for the file")
    edits = re.compile("Retry|Clear|Mark|Cancel|Launch")
    expect(page.get_by_role("main").locator("button, a").filter(has_text=edits)).to_have_count(5)
    expect(viewer.get_by_role("main").locator("button, a").filter(has_text=edits)).to_have_count(0)

    press(page, "Clear task")
    expect(touched(page)).to_have_count(2)
    page.get_by_label("Upstream too").check()
    expect(touched(page)).to_have_count(3)
    press(page, "Close")
    (server.folder / "orders.csv").write_text("all of them")
    press(page, "Retry from failure")
    expect(touched(page)).to_have_count(2)
    press(page, "Retry 2 tasks")
    expect(state(page)).to_have_text("success")
    expect(failure).to_be_hidden()
    page.get_by_role("link", name="Values").click()
    expect(page.get_by_text('"all of them"')).to_be_visible()
    page.get_by_role("link", name="Logs").click()
    page.get_by_label("Attempt", exact=True).select_option("1")
    expect(page.get_by_role("log")).to_contain_text("FileNotFoundError")
    expect(row(page, "check").get_by_title(re.compile("^Attempt"))).to_have_count(2)


def test_a_failed_operator_shows_the_line_that_made_it(server, visit):
    source = """
        from airflow.providers.standard.operators.bash import BashOperator
        from airflow.sdk import DAG

        with DAG("flow"):
            BashOperator(task_id="shell", bash_command="exit 3")
    """
    failure = visit(f"/runs/{start(server, source)}").get_by_role("region", name="Failure")
    expect(failure.get_by_role("link", name="flow.py:")).to_be_visible()
    expect(failure.get_by_role("mark")).to_contain_text('BashOperator(task_id="shell"')


def test_hostile_text_stays_text_and_an_enormous_line_is_read_from_its_end(server, visit):
    page = visit(f"/runs/{start(server, ODD)}?task=frame")
    main, log = page.get_by_role("main"), page.get_by_role("log")
    expect(log).to_contain_text(HOSTILE)
    expect(state(page)).to_have_text("success")
    page.get_by_role("link", name="Events").click()
    page.get_by_label("Kind of event").select_option("Output")
    expect(page.get_by_role("table", name="Events").get_by_role("link")).to_have_text(["https://a.test/"])
    expect(main).to_contain_text("javascript:alert(3)")
    page.get_by_role("link", name="Values").click()
    expect(main).to_contain_text("30 rows × 2 columns")  # noqa: RUF001
    expect(page.get_by_role("columnheader", name="n int64")).to_be_visible()
    expect(page.get_by_role("cell", name=HOSTILE)).to_have_count(20)
    row(page, "loud").click()
    expect(main).to_contain_text(f'"big": {2**63 + 1}, "note": "{HOSTILE}"')

    page.get_by_role("link", name="Logs").click()
    expect(log).to_contain_text("the end")
    press(page, "Load earlier (2.9 MB more)")
    expect(log).to_contain_text("Load earlier (2.7 MB more)")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert Path(download.value.path()).read_text().startswith("the start")


def test_copies_that_are_not_listed_are_counted_and_found_by_the_filter(server, visit):
    source = """
        from airflow.sdk import DAG, task

        with DAG("flow"):
            task(lambda number: None, task_id="copy", pool="missing").expand(number=list(range(1500)))
    """
    page = visit(f"/runs/{start(server, source)}?task=copy[1400]")
    expect(page.get_by_role("heading", name="copy[1400]")).to_be_visible()
    expect(page.get_by_role("button", name="1,500 queued")).to_be_visible()
    expect(page.get_by_text("499 not listed")).to_be_visible()
    page.get_by_label("Filter tasks").fill("[1234")
    expect(row(page, "copy[1234]")).to_contain_text("There is no pool missing.")
    expect(page.get_by_role("button", name="1 queued")).to_be_visible()
    expect(page.get_by_text("not listed")).to_be_hidden()
