"""What is around every page."""

from playwright.sync_api import expect


def test_a_link_signs_in_once_and_the_palette_finds_a_workflow(cauce, server, visit):
    server.write("from airflow.sdk import DAG\nnightly = DAG('nightly.load')")
    server.start().loaded("nightly.load")
    link = cauce("users", "link").stdout.strip()
    page = visit(link, signed_in=False)
    page.get_by_role("navigation", name="Main").wait_for()
    page.keyboard.press("Control+k")
    page.keyboard.type("load night")
    expect(page.get_by_role("option")).to_contain_text(["nightly.load"])
    expect(page.get_by_role("listbox")).to_have_attribute("aria-busy", "false")
    page.keyboard.press("Enter")
    expect(page).to_have_url("/workflows/nightly.load")

    page.keyboard.press("Control+k")
    expect(page.get_by_role("listbox")).to_contain_text("nightly.load")
    page.keyboard.press("ArrowUp")
    expect(page.get_by_role("option", name="Audit log", selected=True)).to_be_in_viewport()
    page.keyboard.type("pools")
    page.get_by_role("option", name="Pools").click()
    expect(page).to_have_url("/admin/pools")

    page.get_by_label("Theme").select_option("Dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    expect(visit(link, signed_in=False).get_by_role("alert")).to_contain_text("link")

    server.stop()
    expect(page.get_by_text("The scheduler is down.")).to_be_visible()
