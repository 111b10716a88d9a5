"""The routes behind a run's page."""

import json
from pathlib import Path

from cauce.server import log_files
from cauce.store.shelf import Folder

JOB = """
    from dagster import DynamicOut, DynamicOutput, Field, job, op

    @op(out=DynamicOut(), config_schema={"pin": Field(int, is_secret=True), "db": dict, "rows": int})
    def split():
        yield DynamicOutput(1, "north")
        yield DynamicOutput(0, "south")

    @op
    def divide(by):
        print(f"dividing by {by}")
        return {1 / by}

    @job
    def flow():
        split().map(divide)
"""


def test_a_run_in_detail(api, cauce):
    db = {"password": "hunter22", "urls": ["postgres://me:hunter33@db/shop"], "token": {"env": "TOKEN"}}
    config = {"ops": {"split": {"config": {"pin": 1234, "rows": 5, "db": db}}}}
    run = cauce.run(cauce.write(JOB), "-c", cauce.write(json.dumps(config), "config.json"))
    path = f"/api/runs/{run['run_id']}"

    shown = api.get(f"{path}/config")
    db |= {"password": "***", "urls": ["postgres://me:***@db/shop"]}
    assert shown["config"]["ops"]["split"]["config"] == {"pin": "***", "rows": 5, "db": db}
    assert [key[3:] for key in shown["masked"]] == [["pin"], ["db", "password"], ["db", "urls", 0]]

    assert [(row["label"], row["attempts"][0]["state"]) for row in api.get(f"{path}/timeline")["tasks"]] == [
        ("split", "success"),
        ("divide[north]", "success"),
        ("divide[south]", "failed"),
    ]
    [attempt] = api.get(f"{path}/attempts?task=divide[south]")["attempts"]
    error = attempt["error"]
    assert error["excerpt"]["lines"][error["line"] - error["excerpt"]["first_line"]] == "    return {1 / by}"
    assert "2 copies" in api("GET", f"{path}/attempts?task=divide").message
    assert [one["text"] for one in api.get(f"{path}/values?task=divide[north]")["items"]] == ["{1.0}"]
    assert [one["part"] for one in api.get(f"{path}/values?task=split")["items"]] == ["north", "south"]

    def events(query):
        page = api.get(f"{path}/events?{query}")
        return page["total"], [event["label"] for event in page["items"]]

    assert events("text=ZERODIVISION+divide") == (1, ["divide[south]"])
    assert events("text=%25") == (0, [])
    assert events("task=divide[north]&kind=attempt_ended") == (1, ["divide[north]"])
    assert events("kind=attempt_started&newest_first=true&offset=2") == (3, ["split"])

    tails = {one["label"]: one["text"] for one in api.get(f"{path}/output")["items"]}
    assert tails["divide[north]"] == "dividing by 1\n"
    assert api.get(f"{path}/logs/{attempt['file']}/download") == tails["divide[south]"]
    assert api.received["Content-Disposition"].startswith("attachment")


def test_a_log_read_backwards_loses_and_splits_nothing(tmp_path):
    path, written = tmp_path / "a.log", "añb\n" * 20 + "€" * 200 + "\nend"
    path.write_text(written)
    for limit in (4, 17, 64):
        text, end = "", 2**53
        while end:
            piece = log_files.before(Folder(tmp_path), Path(path.name), end, limit)
            text, end = piece["text"] + text, piece["offset"]
        assert text == written
