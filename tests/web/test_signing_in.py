"""The sign-in page, and one's own account."""

import json

from playwright.sync_api import expect

from tests.support.api import Caller
from tests.support.forms import do, refusal, row, sign_in
from tests.support.provider import providing
from tests.support.servers import free_port

OLD, NEW = "the first password", "the second password"


def test_a_password_signs_in_and_is_changed_and_sessions_are_revoked(server, visit):
    owner = Caller(server.start().url, server.token)
    page = visit("/reference?route=show_me", signed_in=False)
    expect(page.get_by_text("Nobody has a password yet.")).to_be_visible()
    owner.post("/api/users", name="ana", role="admin", password=OLD)
    page.reload()
    sign_in(page, "ana", "not the password")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    # As on coming back from a password manager.
    with page.expect_response("**/api/sign-in"):
        page.evaluate("dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_label("Name")).to_have_value("ana")
    sign_in(page, "ana", OLD)
    expect(page.get_by_role("heading", name="GET /api/me")).to_be_visible()

    other = visit("/reference", user="ana")
    page.goto("/account")
    expect(page.locator("tbody tr")).to_have_count(2)
    do(row(page, "Link"), "Revoke")
    expect(other.get_by_text("Your session has ended.")).to_be_visible()

    new = {"New_password": NEW, "New_password_again": NEW}
    assert "is wrong" in refusal(page, "Change password", Current_password=NEW, **new)
    mistyped = new | {"New_password_again": OLD}
    assert "differ" in refusal(page, "Change password", Current_password=OLD, **mistyped)
    do(page, "Change password", Current_password=OLD, **new)
    sign_in(other, "ana", NEW)
    expect(other.get_by_role("heading", name="Calling the API")).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url("/sign-in")
    for _ in range(20):
        with page.expect_response(lambda response: response.request.method == "POST") as answer:
            sign_in(page, "nobody", OLD)
        if answer.value.status == 429:
            break
    expect(page.get_by_role("alert")).to_contain_text("Too many tries. Wait")


def test_oidc_signs_in_and_returns_to_the_page_that_was_asked_for(server, visit, monkeypatch):
    port = free_port()
    with providing(f"http://127.0.0.1:{port}", monkeypatch):
        server.start(port=port)

        def arrive(*groups):
            person = json.dumps({"sub": "1", "preferred_username": "Ana", "groups": groups})
            page = visit("/admin/users?search=an", signed_in=False, extra_http_headers={"person": person})
            page.get_by_role("link", name="Sign in with Example").click()
            return page

        page = arrive("platform")
        expect(row(page, "ana")).to_contain_text("adminOIDC")
        expect(page).to_have_url("/admin/users?search=an")
        refused = arrive("visitors")
        expect(refused.get_by_role("alert")).to_contain_text("None of your groups has a role here.")
        expect(page.get_by_text("Your session has ended.")).to_be_visible()
        refused.goto("/sign-in")
        expect(refused.get_by_role("link", name="Sign in with Example")).to_be_visible()
        expect(refused.get_by_role("alert")).to_have_count(0)
