"""The admin's pages, and the API's."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.api import Caller
from tests.support.forms import do, refusal, row, sign_in

ODD = "<img src=x> a/b?#%"


@pytest.fixture
def owner(server):
    server.write("from airflow.sdk import DAG\na, b, c = DAG('sales_eu'), DAG('sales_us'), DAG('payroll')")
    server.start().loaded("payroll")
    return Caller(server.url, server.token)


def tab(page, name):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=name).click()


def test_a_connection_is_added_tested_and_edited_without_showing_its_secrets(owner, visit, postgres):
    page, seen = visit("/admin"), []
    expect(page.get_by_text("No connections yet")).to_be_visible()
    page.on("requestfinished", lambda request: seen.append(request.response()))

    def tested():
        row(page, ODD).get_by_role("button", name="Test").click()
        verdict = page.get_by_role("dialog").get_by_role("img", name=re.compile("success|failed"))
        state = verdict.get_attribute("aria-label")
        seen.append(page.content())
        page.keyboard.press("Escape")
        return state

    place = {"Host": postgres.host, "Port": str(postgres.port), "Database_or_schema": postgres.name}
    do(page, "Add connection", Id=ODD, Type="postgres", Login=postgres.user, Password="hunter2", **place)
    assert tested() == "failed"
    do(row(page, ODD), "Edit", Password=postgres.password, Extra='{"sslpassword": "hunter3"}')
    assert "exists already" in refusal(page, "Add connection", Id=ODD, Type="http")
    row(page, ODD).get_by_role("button", name="Edit").click()
    expect(page.get_by_label("Password", exact=True)).to_have_value("")
    expect(page.get_by_label("Extra")).to_have_value('{"sslpassword": "***"}')
    seen.append(page.content())
    page.keyboard.press("Escape")
    do(row(page, ODD), "Edit", Description="The shop", Extra='{"sslpassword": "***", "connect_timeout": 9}')
    expect(row(page, ODD)).to_contain_text("The shop")
    assert tested() == "success"
    [stored] = owner.get("/api/secrets/connections")
    assert (stored["password"], "hunter3" in stored["extra"]) == (postgres.password, True)

    tab(page, "Audit log")
    expect(row(page, "change connection")).to_have_count(2)
    texts = [one if isinstance(one, str) else one.text() for one in [*seen, page.content()]]
    assert any('"password":"***"' in text for text in texts)
    assert not [text for text in texts if "hunter" in text or postgres.password[:6] in text]
    tab(page, "Connections")
    do(row(page, ODD), "Edit", Remove_the_stored_password=True)
    assert owner.get("/api/secrets/connections")[0]["password"] is None
    row(page, ODD).get_by_role("button", name="Delete").click()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert owner.get("/api/connections")["total"] == 1
    do(row(page, ODD), "Delete")
    expect(page.get_by_text("No connections yet")).to_be_visible()


def test_a_limited_role_sees_only_its_workflows_and_a_viewer_is_refused(owner, visit):
    page = visit("/admin/roles")
    page.get_by_role("button", name="Add role").click()
    page.get_by_role("dialog").get_by_label("Workflows").fill("sales_*\nstock")
    expect(page.get_by_role("dialog").get_by_role("status")).to_have_text(
        "2 workflows match. Nothing matches stock yet.sales_eusales_us"
    )
    page.keyboard.press("Escape")
    do(page, "Add role", Name="sales", May="operator", Workflows="sales_*")
    assert "exists already" in refusal(page, "Add role", Name="sales", Workflows="*")
    tab(page, "Users")
    do(page, "Add user", Name="ana", Role="sales", Password="a long password")

    ana = visit("/workflows", signed_in=False)
    sign_in(ana, "ana", "a long password")
    expect(ana.get_by_role("link", name="sales_us", exact=True)).to_be_visible()
    expect(ana.get_by_text("payroll")).to_have_count(0)
    assert ana.request.get("/api/workflows/payroll").status == 404

    do(row(page, "ana"), "Edit", Role="viewer")
    expect(ana.get_by_role("link", name="payroll", exact=True)).to_be_visible()
    expect(ana.get_by_role("link", name="Admin")).to_have_count(0)
    ana.goto("/admin/users")
    expect(ana.get_by_text("Only an admin can open this page")).to_be_visible()
    assert ana.request.get("/api/users").status == 403
    do(row(page, "ana"), "Edit", Disabled=True)
    expect(ana.get_by_text("Your session has ended.")).to_be_visible()


def test_variables_pools_tokens_settings_and_the_audit_log(owner, visit):
    page = visit("/admin/variables", permissions=["clipboard-read", "clipboard-write"])
    do(page, "Add variable", Key="api_token", Value="hunter2")
    do(page, "Add variable", Key=ODD, Value="<b>north</b>")
    do(row(page, "api_token"), "Edit", Description="For the shop")
    do(row(page, ODD), "Edit", Value="<b>south</b>")
    expect(row(page, ODD)).to_contain_text("<b>south</b>")
    assert [one["value"] for one in owner.get("/api/secrets/variables")] == ["<b>south</b>", "hunter2"]
    page.get_by_label("Search by key").fill("TOKEN")
    expect(page.locator("tbody tr")).to_contain_text(["api_token***For the shop"])
    expect(row(page, ODD)).to_be_hidden()

    tab(page, "Pools")
    do(page, "Add pool", Name="warehouse", Slots="4")
    expect(row(page, "warehouse")).to_contain_text("0 of 4")
    do(row(page, "warehouse"), "Edit", Slots="")
    expect(row(page, "warehouse")).to_contain_text("no limit")

    tab(page, "Tokens")
    do(page, "Add token", Name="ci", Role="operator")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    script = Caller(owner.url, page.evaluate("navigator.clipboard.readText()"))
    assert script.get("/api/me")["role"] == "operator"
    assert script("DELETE", "/api/pools/warehouse").status == 403
    tab(page, "Settings")
    expect(row(page, "home")).to_contain_text("CAUCE_HOME")
    tab(page, "Tokens")
    do(row(page, "ci"), "Revoke")
    assert (script.token in page.content(), script("GET", "/api/me").status) == (False, 401)

    for number in range(55):
        owner.post("/api/pools", pools={f"pool {number}": {"slots": 1}})
    tab(page, "Audit log")
    page.get_by_role("button", name="store pools").first.click()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text("51\N{EN DASH}57 of 57")
    page.get_by_role("button", name="Only store pools").click()
    page.get_by_label("Outcome").select_option("Refused")
    page.reload()
    expect(page.locator("tbody tr")).to_have_text([re.compile(r"\(ci\)delete pool.*Refused \(403\)")])


def test_the_reference_shows_every_route_and_its_curl_line_works(owner, visit):
    page = visit("/reference")
    links = page.get_by_role("navigation", name="Routes").get_by_role("link")
    expect(links).to_have_count(sum(map(len, owner.get("/openapi.json")["paths"].values())))
    # Each search by role walks the whole page.
    for link in links.element_handles():
        link.dispatch_event("click")
        method, path, _ = link.inner_text().split()
        assert page.inner_text("h2", strict=True) == f"{method} {path}"
    page.get_by_label("Search the routes").fill("post pools")
    expect(links).to_have_count(1)
    links.click()
    page.reload()
    expect(page.get_by_role("article")).to_contain_text("Needs the role admin")
    expect(page.get_by_role("article")).to_contain_text("slotsintegerrequired")
    environment = os.environ | {"CAUCE_TOKEN": owner.token, "no_proxy": "*"}
    subprocess.run(["sh", "-c", page.locator("pre").inner_text()], env=environment, check=True)
    assert owner.get("/api/pools/NAME")["slots"] == 1
