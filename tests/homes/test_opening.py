"""The home that each release left is opened, read and worked in."""

import json
import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from tests.homes.make import HOMES
from tests.support.api import Browser, Caller


@pytest.fixture(params=sorted(HOMES.iterdir()), ids=lambda folder: folder.name)
def release(request, sqlite_store, tmp_path):
    """Its folder. The test's home and workflows are copies of its own."""
    for name in ("home", "dags"):
        shutil.copytree(request.param / name, tmp_path / name)
    with closing(sqlite3.connect(tmp_path / "home" / "cauce.db")) as store:
        store.executescript((request.param / "cauce.sql").read_text())
    return request.param


def like(found, recorded):
    """Leave out the fields that have been added since."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: like(found[key], recorded[key]) for key in recorded.keys() & found.keys()}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(like, found, recorded))
    return found


def test_all_of_it_reads_as_it_did(release, api, cauce):
    checked = cauce("db", "check")
    assert checked.returncode == 0, checked.stdout + checked.stderr
    answers = dict(map(json.loads, (release / "answers.jsonl").read_text().splitlines()))
    assert {run["state"] for run in answers["runs"]["items"]} == {"success", "failed"}
    for path, recorded in answers.items():
        assert like(api.get(f"/api/{path}"), recorded) == recorded, path


def test_its_user_and_token_get_in_with_their_roles(release, api):
    known = json.loads((release / "known.json").read_text())
    ana, dashboard = Browser(api.url), Caller(api.url, known["token"])
    ana.post("/api/sign-in", name="ana", password=known["password"])
    assert {run["workflow"] for run in ana.get("/api/runs")["items"]} == {"sales"}
    assert dashboard.get("/api/runs") == api.get("/api/runs")
    assert dashboard("GET", "/api/variables").status == 403


def test_work_goes_on_from_its_values_and_secrets(release, server, cauce, monkeypatch):
    secrets = json.loads((release / "known.json").read_text())["secrets"]
    monkeypatch.setenv("OUTBOX", "open")
    server.start().loaded("report")
    api = Caller(server.url, server.token)

    (failed,) = api.get("/api/runs?state=failed")["items"]
    api.post(f"/api/runs/{failed['run_id']}/retry")
    retried = server.ended(failed["run_id"])
    given = " ".join(secrets[name] for name in ("connection", "connection", "variable", "config"))
    assert retried.attempts == {"small": 1, "large": 1, "send": 2}
    assert retried.task_values["send"] == ["2024-01-01", 21_000, sha256(given.encode()).hexdigest()]

    assert server.ended(server.trigger("sales")).task_values["total"] == 10
    assert [run.info.trigger for run in server.runs("sales")] == ["backfill", "scheduled", "manual"]

    for chosen in (["stock", "--only", "missing"], ["worth"]):
        done = cauce("assets", "materialize", "--wait", "--select", *chosen)
        assert done.returncode == 0, done.stdout + done.stderr
    worth, pumps, *_ = cauce.json("runs", "list")
    assert pumps["partition"] == "pumps"
    assert server.ended(worth["run_id"]).task_values["worth"] == 5 * 450 + 5 + 5
