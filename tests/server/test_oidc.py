import json
import re

import pytest
import requests

from cauce.model.problems import Refusal
from cauce.server.process.listening import Api
from cauce.store.database import Database
from cauce.store.settings import read_settings
from tests.support.api import Caller
from tests.support.provider import SECRET, providing
from tests.support.servers import free_port


@pytest.fixture
def api(clean_environment, monkeypatch):
    port = free_port()
    with providing(f"http://127.0.0.1:{port}", monkeypatch):
        settings = read_settings()
        with Database.of(settings) as database, Api(database, settings, "127.0.0.1", port) as served:
            yield Caller(served.url, served.token)


def visit(api, sub, *groups, name="Ana", next="/runs", tamper=lambda url: url):
    """Return a browser that has been to the provider, and where that sends it back to."""
    browser = requests.Session()
    browser.headers["person"] = json.dumps({"sub": sub, "preferred_username": name, "groups": groups})
    answer = browser.get(f"{api.url}/api/sign-in/oidc", params={"next": next}, allow_redirects=False)
    url = tamper(answer.headers["Location"])
    while not url.startswith(api.url):
        url = browser.get(url, allow_redirects=False).next.url
    return browser, url


def sign_in(api, *person, **options):
    browser, back = visit(api, *person, **options)
    return browser.get(back, allow_redirects=False), lambda: browser.get(f"{api.url}/api/me")


def test_groups_decide_who_gets_in_and_as_what(api):
    assert Caller(api.url).get("/api/sign-in")["oidc"] == {
        "label": "Example",
        "url": f"{api.url}/api/sign-in/oidc",
    }
    answer, first = sign_in(api, "1", "staff", "platform")
    assert answer.headers["Location"] == "/runs"
    assert first().json() == {"name": "ana", "role": "admin", "rank": "admin", "workflows": None}
    answer, namesake = sign_in(api, "2", "staff", next="//elsewhere.invalid")
    assert answer.headers["Location"] == "/"
    assert (namesake().json()["name"][:4], first().json()["role"]) == ("ana-", "admin")
    sign_in(api, "1", "staff")
    assert first().json()["role"] == "viewer"
    for person in (("1",), ("3", "other"), ("3", "lost")):
        answer, me = sign_in(api, *person)
        assert (answer.status_code, me().status_code) == (403, 401)
        assert "None of your groups" in answer.text
    assert first().status_code == 401
    assert api.get("/api/users")["total"] == 2
    assert api("PATCH", "/api/users/ana", {"password": "a long password"}).status == 409
    api.ok("PATCH", "/api/users/ana", {"disabled": True})
    assert "disabled" in sign_in(api, "1", "platform")[0].text
    assert api.get("/api/audit?action=finish_oidc&refused=true")["total"] == 4
    assert sign_in(api, "4", "staff", name="..")[1]().json()["name"] == "_."
    assert SECRET not in str(api.get("/api/settings"))


def test_state_nonce_and_pkce_tie_a_sign_in_to_its_browser(api):
    browser, back = visit(api, "1", "platform")
    other, _ = visit(api, "2", "staff")
    assert [one.get(back).status_code for one in (requests, other)] == [400, 400]
    assert browser.get(back, allow_redirects=False).status_code == 303
    assert browser.get(back).status_code == 400
    for name, said in (("nonce", "nonce"), ("code_challenge", "invalid_grant")):
        answer, me = sign_in(
            api,
            "1",
            "platform",
            tamper=lambda url, name=name: re.sub(rf"\b{name}=[^&]+", f"{name}={'x' * 43}", url),
        )
        assert (answer.status_code, said in answer.text, me().status_code) == (403, True, 401)


def test_settings_that_are_unsafe_or_incomplete_are_refused(clean_environment, monkeypatch):
    for issuer, said in (("http://id.invalid", "https://"), ("https://id.invalid", "oidc_client_id")):
        monkeypatch.setenv("CAUCE_OIDC_ISSUER", issuer)
        with pytest.raises(Refusal, match=said):
            read_settings()
