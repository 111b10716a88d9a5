from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from cauce.model.runs import Deferral, TaskRecord
from cauce.model.states import State
from cauce.server.airflow_api import tasks
from cauce.server.security import passwords
from cauce.server.security.throttle import Throttle
from tests.support.api import Caller, guess_catch_up

PASSWORD = "correct horse"
DAGS = """
from datetime import datetime
from airflow.sdk import DAG, Param, task

PARAMS = {"n": Param(1, type="integer")}
for name in ("sales", "payroll"):
    with DAG(name, schedule="@daily", start_date=datetime(2024, 1, 1), params=PARAMS):
        task(lambda: None, task_id="work")()
"""


def basic(api, name, password=PASSWORD):
    caller = Caller(api.url)
    caller.sends["Authorization"] = f"Basic {b64encode(f'{name}:{password}'.encode()).decode()}"
    return caller


@pytest.fixture
def hashes(api, monkeypatch):
    api.post("/api/users", name="ana", role="operator", password=PASSWORD)
    made, matches = [], passwords.matches
    monkeypatch.setattr(passwords, "matches", lambda *given: made.append(1) or matches(*given))
    return made


def test_basic_is_hashed_once_and_follows_its_user(api, hashes):
    with ThreadPoolExecutor(8) as threads:
        statuses = set(threads.map(lambda _: basic(api, "Ana")("GET", "/api/v1/dags").status, range(24)))
    assert (statuses, len(hashes)) == ({200}, 1)
    ana = basic(api, "ana")
    assert [ana("GET", path).status for path in ("/api/v2/dags", "/api/workflows", "/api/v1/namespaces")] == [
        401
    ] * 3
    assert ana("GET", "/api/v1/variables").status == 403
    api.ok("PATCH", "/api/users/ana", {"role": "admin"})
    assert ana("GET", "/api/v1/variables").status == 200
    assert ana("DELETE", "/api/v1/variables/a", None, {"Sec-Fetch-Site": "cross-site"}).status == 403
    assert (
        ana("POST", "/api/v1/variables", {"key": "a", "value": "b"}, {"Content-Type": "text/plain"}).status
        == 400
    )
    api.ok("PATCH", "/api/users/ana", {"password": "another password"})
    assert ana("GET", "/api/v1/dags").status == 401
    assert ana.received["WWW-Authenticate"].startswith("Basic ")
    ana = basic(api, "ana", "another password")
    ana.get("/api/v1/dags")
    api.ok("PATCH", "/api/users/ana", {"disabled": True})
    assert ana("GET", "/api/v1/dags").status == 401
    assert Caller(api.url)("GET", "/api/v1/dags", None, {"Authorization": "Basic é"}).status == 401


@pytest.fixture
def stopped_clock(monkeypatch):
    monkeypatch.setattr("cauce.server.app.Throttle", lambda: Throttle(lambda: 0.0))


def test_every_way_in_shares_a_throttle_that_no_remembered_password_passes(stopped_clock, api, hashes):
    basic(api, "ana").get("/api/v1/dags")
    assert any(basic(api, "ana", "wrong")("GET", "/api/v1/dags").status == 429 for _ in range(8))
    assert basic(api, "ana")("GET", "/api/v1/dags").status == 429
    assert Caller(api.url)("POST", "/auth/token", {"username": "ana", "password": PASSWORD}).status == 429
    entries = [one for one in api.get("/api/audit")["items"] if one["action"] == "sign_in"]
    assert [(one["actor"], one["status"]) for one in entries[-2:]] == [("ana", 401), ("ana", 200)]


def test_a_token_from_a_password_is_a_session_for_airflows_routes(api, hashes):
    stranger = Caller(api.url)
    assert stranger("POST", "/auth/token", {"username": "ana", "password": "x"}) == (
        401,
        {"detail": passwords.WRONG},
    )
    ana = Caller(api.url, stranger.post("/auth/token", username="ana", password=PASSWORD)["access_token"])
    assert [ana("GET", path).status for path in ("/api/v2/dags", "/api/v1/dags", "/api/me")] == [
        200,
        200,
        401,
    ]
    [session] = api.get("/api/sessions")["items"]
    api.ok("DELETE", f"/api/sessions/{session['id']}")
    assert ana("GET", "/api/v2/dags").status == 401


@pytest.mark.parametrize("root", ["/api/v1", "/api/v2"])
def test_scopes_states_and_the_audit_log(api, load, root):
    load(dags=DAGS)
    api.post("/api/roles", name="sellers", rank="operator", workflows=["sales"])
    seller, runs = api.as_role("sellers"), f"{root}/dags/sales/dagRuns"
    api.post(f"{root}/dags/payroll/dagRuns", dag_run_id="hidden")
    interval = {
        "data_interval_start": "2024-01-01T00:00:00+00:00",
        "data_interval_end": "2024-02-01T00:00:00+00:00",
    }
    made = seller.post(runs, dag_run_id="a", conf={"token": "hunter2"}, logical_date="2024-03-01", **interval)
    assert made.items() >= (interval | {"conf": {"token": "***"}, "start_date": None}).items()
    entry = api.get("/api/audit")["items"][0]
    assert (entry["detail"]["dag_run_id"], "hunter2" in str(entry)) == ("a", False)
    assert seller("POST", runs, {"logical_date": "2024-03-01"}).status == 409
    assert seller("POST", runs, {"conf": {"n": "many"}}).status == 400
    assert [seller.get(f"{root}/dags{rest}")["total_entries"] for rest in ("", "/~/dagRuns")] == [1, 1]
    for rest in ("", "/dagRuns", "/dagRuns/hidden", "/dagRuns/hidden/taskInstances"):
        assert seller("GET", f"{root}/dags/payroll{rest}").status == 404
    assert seller("GET", f"{runs}/hidden").status == 404
    assert seller.get(f"{runs}/a/taskInstances/work")["state"] is None
    api.post(f"/api/runs/{api.get('/api/runs?name=a')['items'][0]['run_id']}/cancel")
    assert [one["state"] for one in seller.get(f"{runs}?state=failed")["dag_runs"]] == ["failed"]
    assert seller.get(f"{runs}/a/taskInstances?state=failed")["total_entries"] == 1
    guess_catch_up("sales")
    assert (
        "waits to be confirmed"
        in seller.ok("PATCH", f"{root}/dags/sales", {"is_paused": False})["timetable_description"]
    )


def test_each_version_refuses_in_its_own_form(api):
    for method, path, body, said in [
        ("GET", "/dags?owners=ana", None, "owners"),
        ("POST", "/dags/a/dagRuns", {"run_after": "2999-01-01"}, "future"),
        ("POST", "/variables", {"key": "", "value": "hunter2"}, "key"),
    ]:
        old, new = api(method, f"/api/v1{path}", body), api(method, f"/api/v2{path}", body)
        assert (old.status, new.status) == (400, 422)
        assert old.body["title"] == "Bad Request"
        assert said in new.body["detail"][0]["msg"]
        assert "hunter2" not in f"{old}{new}"
    assert "There is no route" in api("GET", "/api/v2/pools").body["detail"]
    assert "cannot be ordered" in api("GET", "/api/v2/dags?order_by=size").body["detail"]


def test_a_mask_that_is_sent_back_keeps_the_secret(api):
    api.post("/api/v1/variables", key="api_token", value="hunter2")
    api.post("/api/v1/variables", **api.get("/api/v1/variables/api_token"))
    assert api.get("/api/v2/variables")["variables"][0]["value"] == "***"
    assert api.get("/api/secrets/variables")[0]["value"] == "hunter2"


def test_a_waiting_task_has_the_state_that_says_why():
    for fields, state in [
        ({"attempts": 1, "spent": 1}, None),
        ({"attempts": 1, "due_at": 5.0}, "up_for_retry"),
        ({"attempts": 1, "due_at": 5.0, "round": 1}, "up_for_reschedule"),
        ({"attempts": 1, "round": 1, "deferral": Deferral(b"", b"")}, "deferred"),
        ({"attempts": 1, "round": 1, "deferral": Deferral(b"", b""), "state": State.RUNNING}, "running"),
    ]:
        assert tasks._state(TaskRecord("a", **fields)) == state
