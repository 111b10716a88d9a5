"""The lists, and what needs attention."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from cauce.model.starters import Schedule, Sensor
from cauce.store.catalog import workflows
from cauce.store.owed import deadlines
from tests.support.history import History
from tests.support.specs import DAY, node, workflow

HOUR = 3600


@pytest.fixture
def history():
    with History() as history:
        yield history


def serve(history, id, *starters, **fields):
    spec = workflow(node("a"), id=id, starters=starters, **fields)
    history.serve(spec)
    return spec


def test_workflows_are_filtered_and_have_their_last_ten_runs(api, history):
    sales = serve(history, "Sales_100%", tags=("mart", "eu"), takes_config=True)
    stock = serve(
        history, "stock", Schedule("cron", ("0 6 * * *",), timezone="Europe/Madrid"), tags=("mart",)
    )
    serve(history, "unused")
    added = [history.add(sales, "failed" if number == 11 else "success")[1] for number in range(12)]
    history.add(stock, "failed")
    history.add(stock, "success")

    for query, ids in {
        "text=sales+EU": ["Sales_100%"],
        "text=%25": ["Sales_100%"],
        "tag=mart": ["Sales_100%", "stock"],
        "tag=mart&tag=eu": ["Sales_100%"],
        "tag=mar": [],
        "paused=true": ["stock"],
        "paused=false&tag=mart": ["Sales_100%"],
        "state=failed": ["Sales_100%"],
    }.items():
        page = api.get(f"/api/workflows?{query}")
        assert ([one["id"] for one in page["items"]], page["total"]) == (ids, len(ids)), query
    first, second, third = api.get("/api/workflows")["items"]
    assert [run["run_id"] for run in first["recent_runs"]] == added[2:]
    assert [run["state"] for run in second["recent_runs"]] == ["failed", "success"]
    assert (third["recent_runs"], first["takes_config"], third["takes_config"]) == ([], True, False)
    assert (second["starters"][0]["crons"], second["starters"][0]["timezone"]) == (
        ["0 6 * * *"],
        "Europe/Madrid",
    )
    assert [api.get(f"/api/runs?text={text}")["total"] for text in ("%25", "S+ock", "s", "x")] == [
        12,
        2,
        14,
        0,
    ]

    assert api.get("/api/overview/tags") == {"mart": 2, "eu": 1}
    serve(history, "stock", tags=("new",))
    assert api.get("/api/overview/tags") == {"mart": 1, "eu": 1, "new": 1}


def test_a_failure_shows_for_a_day_or_until_a_run_succeeds(api, history):
    now = time.time()
    for id, ends in {
        "broken": [("success", 90), ("failed", 80), ("failed", 70)],
        "mended": [("failed", 2), ("success", 1)],
        "forgotten": [("failed", 30), ("success", 1)],
        "fresh": [("failed", 3)],
    }.items():
        spec = serve(history, id)
        for state, hours in ends:
            history.add(spec, state, at=now - hours * HOUR)
    history.add("gone", "failed", at=now - 30 * HOUR)
    history.add("busy", "queued")
    history.add("busy", "running", tasks=[("a", "success"), ("b", "running"), ("c", "waiting")])

    activity = api.get("/api/overview/activity")
    failed = [(one["workflow"], one["recovered"]) for one in activity["failed"]["items"]]
    assert failed == [("fresh", False), ("broken", False), ("mended", True)]
    ended_at = datetime.fromisoformat(activity["failed"]["items"][1]["ended_at"])
    assert ended_at.timestamp() == pytest.approx(now - 70 * HOUR, abs=1)
    active = [(one["state"], one["ended_tasks"], one["task_count"]) for one in activity["active"]["items"]]
    assert active == [("running", 1, 3), ("queued", 0, 0)]
    cut = api.get("/api/overview/activity?limit=1")
    assert [(len(cut[name]["items"]), cut[name]["total"]) for name in ("failed", "active")] == [
        (1, 3),
        (1, 2),
    ]


def test_what_is_late_and_what_is_next_within_a_role(api, history):
    now, start = time.time(), datetime.now(UTC) - timedelta(hours=30)
    daily = {"seconds": 24.0 * HOUR, "paused_at_first": False}
    serve(history, "overdue", Schedule("delta", start=start, **daily))
    serve(history, "paused", Schedule("delta", seconds=HOUR, start=start))
    serve(history, "asking", Schedule("delta", start=DAY, catchup=True, catchup_guessed=True, **daily))
    serve(history, "sensing", Sensor(name="inbox", paused_at_first=False))
    stuck = serve(history, "stuck", Schedule("delta", start=start, **daily))
    history.add(stuck, "queued", at=now - HOUR)
    history.add(stuck, "queued", at=now - HOUR)
    history.add("slow", "queued", at=now)
    slow, _ = history.add("slow", "running")
    with history.write() as connection:
        workflows.advance(
            connection, workflows.find(connection, "sensing").starters[0], error="No such folder"
        )
        deadlines.note_miss(connection, slow, "a", now - 60, "Too slow", now)
        deadlines.note_miss(connection, slow, "a", 0, "Long ago", now - 25 * HOUR)

    outlook = api.get("/api/overview/outlook")
    late = {(one["workflow"], one["kind"]): one["reason"] for one in outlook["late"]["items"]}
    assert list(late) == [
        ("sensing", "error"),
        ("slow", "deadline"),
        ("stuck", "queue"),
        ("asking", "catch_up"),
        ("overdue", "tick"),
    ]
    assert (late["sensing", "error"], late["slow", "deadline"]) == ("inbox: No such folder", "Too slow")
    assert "No server" in late["overdue", "tick"]
    assert late["stuck", "queue"].endswith("Behind it, 1 more.")
    assert (outlook["late"]["total"], outlook["workflows"], outlook["paused"]) == (5, 5, 1)

    with history.write() as connection:
        starter = workflows.find(connection, "overdue").starters[0]
        workflows.advance(connection, starter, last_tick=start + timedelta(days=1))
    [coming] = api.get("/api/overview/outlook")["next"]["items"]
    assert coming["workflow"] == "overdue"
    assert abs(datetime.fromisoformat(coming["at"]) - start - timedelta(days=2)) < timedelta(seconds=1)

    api.post("/api/roles", name="few", rank="viewer", workflows=["paused"])
    limited = api.as_user("ana", "few")
    nothing = {"items": [], "total": 0}
    assert limited.get("/api/overview/outlook") == {
        "late": nothing,
        "next": nothing,
        "workflows": 1,
        "paused": 1,
    }
    assert limited.get("/api/overview/activity") == {"failed": nothing, "active": nothing, "has_runs": False}
