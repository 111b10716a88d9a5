import time

import pytest
from msgspec.structs import replace
from starlette.exceptions import HTTPException

from cauce.model.home import Home
from cauce.server.process.listening import Api
from cauce.server.security.links import owner_link
from cauce.server.security.throttle import Throttle
from cauce.store.access import sessions
from cauce.store.database import Database
from cauce.store.settings import read_settings
from tests.support.api import Browser, Caller

PASSWORD = "correct horse"


def stored_bytes():
    return b"".join(file.read_bytes() for file in Home(read_settings().home).path.glob("cauce.db*"))


def signed_in(api, name="ana", password=PASSWORD):
    browser = Browser(api.url)
    browser.post("/api/sign-in", name=name, password=password)
    return browser


def test_a_link_works_once_and_gives_no_power_over_secrets(api):
    browser = Browser(api.url)
    assert browser.get("/api/sign-in") == {"passwords": False, "oidc": None}
    with Database.of(read_settings()) as database:
        page, code = owner_link(database, api.url).split("#")
        with database.write() as connection:
            stale = sessions.new_code(connection, None, time.time() - sessions.LINK_SECONDS)
            expired = sessions.begin(connection, None, "link", None, None, time.time() - 2, 1)
    assert page == f"{api.url}/sign-in"
    assert Caller(api.url)("POST", "/api/sign-in", {"code": code}).status == 403
    me = browser.post("/api/sign-in", code=code)
    cookie = browser.received["Set-Cookie"]
    assert (
        me == browser.get("/api/me") == {"name": "owner", "role": "admin", "rank": "admin", "workflows": None}
    )
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, "Secure" in cookie) == (True, True, False)
    assert browser("GET", "/api/secrets/variables").status == 403
    name, text = browser.sends["Cookie"].split("=")
    assert not any(secret.encode() in stored_bytes() for secret in (code, stale, text))
    assert [Browser(api.url)("POST", "/api/sign-in", {"code": one}).status for one in (code, stale)] == [
        401,
        401,
    ]
    assert browser("GET", "/api/me", None, {"Cookie": f"{name}={expired}"}).status == 401
    assert browser("POST", "/api/sign-out", None, {"Sec-Fetch-Site": "same-site"}).status == 403
    browser.post("/api/sign-out")
    assert browser("GET", "/api/me").status == 401
    behind_tls = {"Origin": "https://localhost:8443", "Host": "localhost:8443"}
    browser("POST", "/api/sign-in", {"code": api.post("/api/sign-in-links")["code"]}, behind_tls)
    assert "Secure" in browser.received["Set-Cookie"]
    assert name not in browser.received["Set-Cookie"]


def test_passwords_and_sessions(api):
    assert api("POST", "/api/users", {"name": "ana", "role": "viewer", "password": "short"}).status == 400
    assert api("POST", "/api/users", {"name": "Owner", "role": "viewer"}).status == 400
    api.post("/api/users", name="Ana", role="viewer", password=PASSWORD)
    one, two, other = signed_in(api), signed_in(api, "ANA"), api.as_user("bo", "viewer")
    assert (b"$argon2id$" in stored_bytes(), PASSWORD.encode() in stored_bytes()) == (True, False)
    mine = one.get("/api/me/sessions")["items"]
    assert [session["current"] for session in mine] == [False, True]
    assert other("DELETE", f"/api/me/sessions/{mine[0]['id']}").status == 404
    assert (
        one("POST", "/api/me/password", {"current_password": "no", "password": "another one"}).status == 400
    )
    one.post("/api/me/password", current_password=PASSWORD, password="another one")
    assert [browser("GET", "/api/me").status for browser in (one, two, other)] == [200, 401, 200]
    api.ok("DELETE", f"/api/sessions/{mine[1]['id']}")
    assert one("GET", "/api/me").status == 401
    again = signed_in(api, password="another one")
    api.ok("PATCH", "/api/users/ana", {"disabled": True})
    assert again("GET", "/api/me").status == 401
    assert again("POST", "/api/sign-in", {"name": "ana", "password": "another one"}).status == 401


@pytest.mark.parametrize(
    "removal", [("PATCH", {"disabled": True}), ("PATCH", {"role": "viewer"}), ("DELETE", None)]
)
def test_a_former_admin_keeps_no_token(api, removal):
    admin, unrelated = api.as_user("ana", "admin"), api.as_role("admin")
    made = admin.as_role("admin")
    made_by_that = made.as_role("admin")
    method, body = removal
    assert admin(method, "/api/users/ana", body).status == 409
    api.ok(method, "/api/users/ana", body)
    assert [one("GET", "/api/users").status for one in (made, made_by_that, unrelated)] == [401, 401, 200]
    assert admin("GET", "/api/users").status in (401, 403)


def test_guessing_is_throttled_alike_for_names_that_do_not_exist(api):
    api.post("/api/users", name="ana", role="admin", password=PASSWORD)
    browser = Browser(api.url)
    real, absent = (
        [browser("POST", "/api/sign-in", {"name": name, "password": "wrong"}) for _ in range(6)]
        for name in ("ana", "nobody")
    )
    assert real[:5] == absent[:5]
    assert [answer.status for answer in real] == [answer.status for answer in absent] == [401] * 5 + [429]
    assert (
        browser.post("/api/sign-in", code=api.post("/api/sign-in-links", name="ana")["code"])["name"] == "ana"
    )
    assert [entry["actor"] for entry in api.get("/api/audit?refused=true")["items"]] == [None] * 5 + [
        "ana"
    ] * 5


def test_strangers_cannot_keep_a_user_out():
    now = [0]
    throttle = Throttle(lambda: now[0])

    def wait(name, address):
        try:
            return throttle.admit(name, address) or 0
        except HTTPException as refusal:
            return int(refusal.headers["Retry-After"])

    throttle.succeeded("ana", "home")
    assert [wait("ana", f"stranger {n}") for n in range(11)] == [0] * 10 + [2]
    for n in range(30):
        now[0] += 60
        assert wait("ana", f"stranger {n}") == 0
    assert (wait("ana", "elsewhere"), wait("ana", "home")) == (60, 0)
    assert [wait(f"name {n}", f"2001:db8::{n}") for n in range(21)] == [0] * 20 + [2]


def test_hosts_headers_proxies_and_sizes(clean_environment, monkeypatch):
    monkeypatch.setenv("CAUCE_ALLOWED_HOSTS", "cauce.test, *.inner.test")
    monkeypatch.setenv("CAUCE_TRUSTED_PROXIES", "127.0.0.1")
    settings = replace(read_settings(), slots=3)
    with Database.of(settings) as database, Api(database, settings, "127.0.0.1", 0) as served:
        api, stranger = Caller(served.url, served.token), Browser(served.url)
        for status, hosts in {
            200: ["localhost:1", "[::1]:3000", "192.0.2.1", "Cauce.test.", "a.inner.test"],
            400: ["other.test", "localhost.other.test", "127.0.0.1.other.test:80", "a@localhost"],
        }.items():
            assert {api("GET", "/health", None, {"Host": host}).status for host in hosts} == {status}
        for path in ("/health", "/api/runs"):
            stranger("GET", path)
            assert stranger.received["Content-Security-Policy"].startswith("default-src 'none'")
            assert stranger.received["X-Content-Type-Options"] == "nosniff"
        assert "16,384 bytes" in stranger("POST", "/api/sign-in", {"code": "x" * 20_000}).message
        assert stranger("POST", "/api/sign-in", b"[" * 10_000).status == 400
        assert stranger("POST", "/api/sign-in", {"name": "ana"}).status == 400
        api("POST", "/api/sign-in-links", None, {"X-Forwarded-For": "192.0.2.7"})
        assert api.get("/api/audit")["items"][0]["address"] == "192.0.2.7"
        sources = {one["name"]: one["source"] for one in api.get("/api/settings")["items"]}
    assert [sources[name] for name in ("slots", "allowed_hosts", "stop_grace")] == [
        "command line",
        "CAUCE_ALLOWED_HOSTS",
        "default",
    ]


def test_the_audit_log_has_every_change_and_no_secret(api):
    viewer = api.as_user("ana", "viewer")
    api.post("/api/variables", variables={"region": {"value": "hunter2"}})
    api.post("/api/connections", connections={"shop": {"uri": "postgres://me:hunter2@db/shop"}})
    api.ok("PATCH", "/api/connections/shop", {"password": "hunter2"})
    api.get("/api/variables"), api.get("/api/secrets/variables")
    viewer("POST", "/api/users", {"name": "hunter2"})
    api.ok("DELETE", "/api/variables/region", {"dry_run": True})
    entries = api.get("/api/audit")["items"][::-1]
    assert [(one["actor"], one["action"], one["status"], one["detail"]) for one in entries] == [
        ("owner", "create_user", 201, {"name": "ana", "role": "viewer"}),
        ("owner", "create_link", 201, {"name": "ana"}),
        ("ana", "sign_in", 200, {"way": "link"}),
        ("owner", "store_variables", 200, {"variables": ["region"]}),
        ("owner", "store_connections", 200, {"connections": ["shop"]}),
        ("owner", "change_connection", 200, {"password": "***"}),
        ("owner", "reveal_variables", 200, {}),
        ("ana", "create_user", 403, {}),
        ("owner", "delete_variable", 204, {}),
    ]
    totals = {"actor=ana": 2, "search=shop": 2, "search=%25": 0, "until=2020-01-01": 0, "since=2020-01-01": 9}
    assert {query: api.get(f"/api/audit?{query}")["total"] for query in totals} == totals
    assert api.get("/api/audit?limit=1&offset=1")["items"] == [entries[-2]]
