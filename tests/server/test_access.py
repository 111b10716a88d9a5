import re
import sqlite3
import sys
from importlib import import_module
from inspect import signature
from pkgutil import walk_packages

from fastapi import APIRouter
from fastapi.routing import APIRoute, iter_route_contexts

from cauce.model.home import Home
from cauce.server import sections
from cauce.server.app import application
from cauce.server.in_process import without_server
from cauce.store.access import tokens
from cauce.store.database import Database
from cauce.store.settings import read_settings
from tests.support.api import Browser, Caller

ROLES = ["viewer", "operator", "admin"]
OPEN = {"/health", "/api/sign-in", "/api/sign-in/oidc", "/api/sign-in/oidc/callback"}
OPEN |= {"/api/v1/health", "/api/v1/version", "/api/v2/monitor/health", "/api/v2/version", "/auth/token"}
FOR_ADMINS = ("connections", "variables", "tokens", "users", "roles", "sessions", "audit", "settings")
ABOUT_NO_WORKFLOW = r"/health|/openapi.json|/api/(lineage/status|sign-in|sign-out|me|pools)(/.*)?"


def expected_role(method, path):
    if path in OPEN:
        return "anyone"
    if path.startswith("/api/work/"):
        return "worker"
    if path.startswith(("/api/secrets/", "/api/sign-in-links")):
        return "owner"
    if re.match(rf"/api/(v[12]/)?({'|'.join(FOR_ADMINS)})", path):
        return "admin"
    if method == "GET" or path.startswith(("/api/me/", "/api/sign-out")):
        return "viewer"
    return "admin" if path.startswith("/api/pools") else "operator"


def test_every_route_turns_away_whoever_ranks_below_it(api):
    with Database(None) as database, application(database, read_settings(), "unused") as app:
        app.state.sections.add_all()
        routes = [
            (method, one.path_format) for one in iter_route_contexts(app.routes) for method in one.methods
        ]
    assert {("GET", "/metrics"), ("GET", "/openapi.json"), ("POST", "/api/runs/{id}/cancel")} < set(routes)
    routes.sort(key=lambda route: route[1] == "/api/sign-out")
    api.post("/api/roles", name="limited", rank="operator", workflows=["sales_*"])
    callers = [("owner", api)] + [
        (role, caller)
        for role in (*ROLES, "limited")
        for caller in (api.as_role(role), api.as_user(f"a-{role}", role))
    ]
    ranks, described = ["anyone", *ROLES, "owner"], api.get("/openapi.json")["paths"]
    forged = Browser(api.url)
    forged.sends["Cookie"] = callers[2][1].sends["Cookie"] + "x"
    for method, template in routes:
        path, needed = re.sub(r"\{\w+\}", "999", template), expected_role(method, template)
        stated = described[template][method.lower()]
        assert stated["x-role"] == needed, template
        for stranger in (Browser(api.url), Caller(api.url, "cauce_wrong"), forged):
            assert (stranger(method, path).status == 401) == (needed != "anyone"), (method, path)
        for role, caller in callers if needed != "anyone" else ():
            if method != "GET" and isinstance(caller, Browser):
                assert "X-Requested-With" in str(caller(method, path, None, {"X-Requested-With": None}).body)
            status = caller(method, path).status
            allowed = needed in ranks and ranks.index(
                "operator" if role == "limited" else role
            ) >= ranks.index(needed)
            allowed &= role != "limited" or "x-scope" in stated
            assert status in ((200, 201, 204, 400, 404, 409, 422) if allowed else (403,)), (
                role,
                method,
                path,
            )
    assert Caller(api.url)("GET", "/no/such/path").status == 401
    assert api("GET", "/no/such/path").message.startswith("There is no route GET /no/such/path.")


def test_every_route_is_one_that_the_walk_sees_and_has_a_scope_that_fits_its_path():
    """A mount, a websocket or a plain Starlette route would not be authorized, described or walked."""
    with Database(None) as database, application(database, read_settings(), "unused") as app:
        app.state.sections.add_all()
        routes = list(iter_route_contexts(app.routes))
    for route in routes:
        assert isinstance(route.original_route, APIRoute), route.path
        path, scope = route.path_format, (route.openapi_extra or {}).get("x-scope")
        if about := re.match(r"/api/(workflow|run|backfill)s/\{", path):
            assert scope in (about[1], None), path
            assert path.startswith(f"{about[0]}id}}"), path
        elif scope == "workflow":
            assert re.match(r"/api/v[12]/dags/\{id\}", path), path
        elif scope == "shared":
            assert path in OPEN or re.fullmatch(ABOUT_NO_WORKFLOW, path), path
        elif scope:
            assert (scope, "caller" in signature(route.endpoint).parameters) == ("filtered", True), path


def test_every_route_is_added_by_the_first_request_for_it():
    package, served = import_module("cauce.server.routes"), set()
    for found in walk_packages(package.__path__, prefix := f"{package.__name__}."):
        router, name = (
            getattr(import_module(found.name), "router", APIRouter()),
            found.name.removeprefix(prefix),
        )
        served |= {(sections.section_of(route.path), name) for route in router.routes}
    assert served == {(section, name) for section, names in sections.MODULES.items() for name in names}


def test_a_route_that_states_no_role_is_for_admins(api, monkeypatch):
    class forgetful:
        router = APIRouter()
        router.get("/new")(lambda: "here")

    made = {role: api.post("/api/tokens", role=role)["token"] for role in ROLES}
    monkeypatch.setitem(sys.modules, "cauce.server.routes.forgetful", forgetful)
    monkeypatch.setitem(sections.MODULES, "new", ("forgetful",))
    with without_server(read_settings()) as (send, _):
        statuses = [send("GET", "/new", {"Authorization": f"Bearer {made[role]}"}, b"")[0] for role in ROLES]
    assert statuses == [403, 403, 200]


def test_tokens_are_kept_as_digests_and_stop_when_revoked_or_expired(api):
    made = api.post("/api/tokens", role="viewer", name="dashboard", days=1)
    viewer, home = Caller(api.url, made.pop("token")), Home(read_settings().home)
    assert viewer("GET", "/api/pools").status == 200
    assert api.get("/api/tokens") == {"items": [made], "total": 1}
    assert not any(viewer.token.encode() in file.read_bytes() for file in home.path.glob("cauce.db*"))
    api.ok("DELETE", f"/api/tokens/{made['id']}")
    assert viewer("GET", "/api/pools").status == 401
    with Database(home) as database, database.write() as connection:
        tokens.add(connection, "cauce_old", "", "admin", 0, expires_at=1)
    assert Caller(api.url, "cauce_old")("GET", "/api/pools").status == 401
    assert api("POST", "/api/tokens", {"role": "owner"}).status == 400


def test_bad_requests_get_a_clear_refusal_that_repeats_no_input(api):
    for body, said in [
        (b'{"variables": {"a": {"value": "hunter2"}', "must be a JSON object"),
        (b'["hunter2"]', "must be a JSON object"),
        (
            b'{"variables": {"a": {"value": ["hunter2"]}}}',
            "variables.a.value: Input should be a valid string",
        ),
        (b'{"variables": {"a": {"value": "hunter2"}}, "exsting": "skip"}', "exsting: Extra inputs"),
        (b'{"variables": {"a": {"value": "hunter2\\ud800"}}}', "not valid Unicode"),
        (b'{"variables": {"a\\nb": {"value": "hunter2"}}}', "should match pattern"),
    ]:
        answer = api("POST", "/api/variables", body)
        assert answer.status == 400
        assert said in answer.message
        assert "hunter2" not in str(answer.body)
    assert api.get("/api/variables")["total"] == 0
    assert api("GET", "/api/runs?limit=0").status == 400
    assert api("GET", f"/api/backfills/{2**70}").status == 400
    with without_server(read_settings()) as (send, token):
        huge = b'{"variables": {"a": {"value": "%b"}}}' % (b"x" * (17 << 20))
        status, body = send("POST", "/api/variables", {"Authorization": f"Bearer {token}"}, huge)
    assert (status, b"problems" in body) == (413, True)


def test_no_encoding_keeps_a_change_out_of_the_audit_log(api):
    api.ok("POST", "/api/users", '{"name": "ana", "role": "admin"}'.encode("utf-16"))
    assert api.get("/api/audit")["items"][0]["detail"] == {"name": "ana", "role": "admin"}
    assert [api.get(f"/api/audit?search={text}")["total"] for text in ("ANA", "a_a")] == [1, 0]


def test_a_mask_that_is_sent_back_in_changed_text_never_replaces_its_secret(api):
    url = "https://me:hunter2@old"
    api.post("/api/connections", connections={"a": {"host": url, "extra": {"mirrors": [url]}}})
    api.post("/api/variables", variables={"a": {"value": url}})
    for path, change in (
        ("connections", {"host": "https://me:***@new"}),
        ("connections", {"extra": {"mirrors": ["https://me:***@old", "other"]}}),
        ("variables", {"value": "https://me:***@new"}),
    ):
        assert "in place of a secret" in api("PATCH", f"/api/{path}/a", change).message
    api.ok("PATCH", "/api/variables/a", {"value": "https://me:***@old"})
    assert api.get("/api/secrets/variables")[0]["value"] == url


def test_a_store_that_cannot_be_written_answers_503():
    with Database.of(read_settings()) as database:
        from cauce.server.process.listening import Api

        with database.write() as connection:
            driver: sqlite3.Connection = connection.connection.driver_connection
        driver.execute("PRAGMA max_page_count=1")
        with Api(database, read_settings(), "127.0.0.1", 0) as listening:
            api, body = Caller(listening.url, listening.token), {"variables": {"a": {"value": "x" * 100_000}}}
            answer = api("POST", "/api/variables", body)
            assert (answer.status, "disk is full" in answer.message) == (503, True)
            driver.execute("PRAGMA max_page_count=100000")
            assert api.ok("POST", "/api/variables", body)["created"] == ["a"]
