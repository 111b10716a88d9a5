"""The page of a workflow."""

import json
import shutil
from itertools import combinations
from pathlib import Path

from playwright.sync_api import expect

EXAMPLES = Path(__file__).parents[2] / "examples"

HOSTILE = '''
from airflow.sdk import DAG, Label, task

DOC = """
# Title
<img src=x onerror="window.hit = 1"><script>window.hit = 1</script>

**bold** [bad](javascript:window.hit=1) [good](https://example.org/a) ![pixel](https://example.org/p.png)
"""

with DAG("odd", doc_md=DOC, tags=["<b>tag</b>"]):
    task(lambda: 1, task_id="constructor", doc_md="<i>own</i>")() >> Label("<u>then</u>") >> task(
        lambda: 2, task_id="next"
    )()
'''

GROUPED = """
from airflow.sdk import DAG, TaskGroup, task

@task
def load(n):
    assert n != 2

def step(name):
    return task(lambda: None, task_id=name)()

with DAG("grouped", schedule="0 3 * * *", catchup=False):
    start, end = step("start"), step("end")
    with TaskGroup("work"):
        first, last = step("first"), step("last")
        first >> load.expand(n=[1, 2, 3])
    start >> first >> step("outside") >> last >> end
    start >> end
"""

# The tasks that a point of an edge lies well within.
CROSSED = """() => {
  const pieces = [...document.querySelectorAll(".piece")];
  const boxes = pieces.map((one) => [one.textContent, one.getBoundingClientRect()]);
  const crossed = new Set();
  for (const path of document.querySelectorAll(".wires path:not(.heads)")) {
    for (let along = 0; along < path.getTotalLength(); along += 5) {
      const { x, y } = path.getPointAtLength(along).matrixTransform(path.getScreenCTM());
      for (const [name, box] of boxes) {
        if (x > box.left + 2 && x < box.right - 2 && y > box.top + 2 && y < box.bottom - 2) crossed.add(name);
      }
    }
  }
  return [...crossed];
}"""


def assert_tidy(page):
    assert page.evaluate(CROSSED) == []
    for a, b in combinations([one.bounding_box() for one in page.locator(".piece").all()], 2):
        assert any(
            p[at] + p[size] <= q[at]
            for p, q in ((a, b), (b, a))
            for at, size in (("x", "width"), ("y", "height"))
        )


def test_the_open_graph_follows_the_json_and_the_code_says_what_changed(server, visit):
    for name in ("table_snapshots.py", "table_snapshots.json", "sample_shop.sql"):
        shutil.copy(EXAMPLES / name, server.folder)
    server.start().loaded("shop_snapshots")
    page = visit("/workflows/shop_snapshots")
    tasks, viewport = page.locator("[data-task]"), page.locator(".react-flow__viewport")
    expect(tasks).to_have_count(6)
    opening = viewport.get_attribute("style")
    page.get_by_role("button", name="Zoom out").click()
    expect(viewport).not_to_have_attribute("style", opening)
    moved = viewport.get_attribute("style")
    page.evaluate("window.stayed = true")

    settings = server.folder / "table_snapshots.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"tables": ["customers", "orders"]}))
    expect(tasks).to_have_count(4)
    assert (page.evaluate("window.stayed"), viewport.get_attribute("style")) == (True, moved)

    page.locator("[data-task=clear]").click()
    page.get_by_role("complementary", name="Task").get_by_role("link", name="table_snapshots.py:").click()
    expect(page.locator(".code-line[aria-current]")).to_contain_text('task_id="clear"')
    expect(page.locator(".code-line[aria-current]")).to_be_in_viewport()
    page.get_by_label("Changes since").select_option(index=1)
    expect(page.get_by_text("The code is the same.")).to_be_visible()
    expect(page.locator("dl")).to_contain_text("Tasks removedsnapshot_products, snapshot_suppliers")

    settings.write_text("{")
    page.get_by_role("button", name="Reload").click()
    expect(page.get_by_role("alert")).to_contain_text("JSONDecodeError")


def test_hostile_text_stays_text(server, visit):
    server.write(HOSTILE)
    server.start().loaded("odd")
    page = visit("/workflows/odd?task=constructor")
    for text in ("<b>tag</b>", "<u>then</u>", "<i>own</i>"):
        expect(page.get_by_text(text)).to_be_visible()
    page.get_by_role("link", name="Docs").click()
    doc = page.locator(".markdown").filter(has_text="Title")
    expect(doc).to_contain_text("<script>window.hit = 1</script>")
    expect(doc.locator("strong")).to_have_text("bold")
    expect(doc.get_by_role("link")).to_have_text(["good", "[image: pixel]"])
    expect(page.locator("main img, main script")).to_have_count(0)
    assert page.evaluate("window.hit") is None

    server.write(HOSTILE.replace("# Title", "# <h1>Other</h1>"))
    page.get_by_role("link", name="Code").click()
    expect(page.get_by_label("Changes since")).to_be_visible()
    expect(page.get_by_role("combobox", name="Version").locator("option").first).to_contain_text("current")
    page.get_by_label("Changes since").select_option(index=1)
    expect(page.locator("[data-change=removed] code")).to_have_text("# Title")
    expect(page.locator("[data-change=added] code")).to_have_text("# <h1>Other</h1>")

    page.goto("/workflows/%3Cimg%20src%3Dx%3E%2541")
    expect(page.get_by_role("alert")).to_contain_text("no workflow '<img src=x>%41'")


def test_groups_fold_and_a_failed_copy_is_found_from_the_graph_and_the_grid(server, visit):
    server.write(GROUPED)
    server.start().loaded("grouped")
    page = visit("/workflows/grouped")
    expect(page.get_by_text("It has not run yet.")).to_be_visible()
    run = server.trigger("grouped")
    server.ended(run)
    load = page.locator("[data-task='work.load']")
    expect(load).to_contain_text("2/3")
    expect(load).to_have_attribute("data-state", "failed")
    assert_tidy(page)
    page.get_by_role("button", name="work", expanded=True).click()
    expect(page.get_by_role("button", name="work", expanded=False)).to_have_attribute("data-state", "failed")
    assert_tidy(page)
    page.get_by_role("combobox", name="Find a task").fill("load")
    page.keyboard.press("Enter")
    expect(load).to_have_attribute("aria-pressed", "true")
    failed = f"/runs/{run}?task=work.load%5B1%5D"
    expect(page.get_by_role("link", name="Open [1]")).to_have_attribute("href", failed)

    page.get_by_role("link", name="Grid").click()
    expect(page.get_by_role("link", name="1 failed, 2 success")).to_have_attribute("href", failed)
    names = page.get_by_role("columnheader").first.bounding_box()
    assert page.locator(".task-grid .date").bounding_box()["x"] >= names["x"] + names["width"]
    page.get_by_role("button", name="work").click()
    expect(page.get_by_role("link", name="1 failed, 4 success")).to_be_visible()
    page.get_by_role("link", name="Durations").click()
    expect(page.get_by_label("Durations of work.load").locator("a")).to_have_attribute("href", failed)
    page.get_by_role("link", name="Schedule").click()
    expect(page.get_by_role("table").nth(1).locator("tbody tr")).to_have_count(10)
