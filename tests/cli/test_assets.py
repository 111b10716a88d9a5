import signal

from tests.support.command import until

SHOP = """
import os
import time
from pathlib import Path
from dagster import *

days = DailyPartitionsDefinition("2024-01-01", end_date="2024-01-05")

@asset(partitions_def=days)
def orders(context):
    if context.partition_key == os.environ.get("BROKEN"):
        raise ValueError("no file")
    if os.environ.get("HANG"):
        Path("hanging").touch()
        time.sleep(1000)
    return int(context.partition_key[-1])

@asset
def total(orders: dict):
    print("total:", sum(orders.values()))
"""


def test_a_backfill_runs_here_and_goes_on_from_what_failed(cauce):
    file = cauce.write(SHOP)
    done = cauce("assets", "materialize", file, "--partition", "...", env={"BROKEN": "2024-01-02"})
    assert done.returncode == 1
    for said in ("2024-01-02 orders failed", "ValueError: no file", "3 of 5 runs succeeded"):
        assert said in done.stdout
    orders, total = cauce.json("assets", "list", file)
    assert orders["partitions"] == {"total": 4, "materialized": 3, "failed": 1, "running": 0}
    assert total["status"] == "missing"
    rest = cauce.json("assets", "materialize", file, "--only", "missing", "--only", "failed")
    assert (rest["state"], [run["tasks"][0]["id"] for run in rest["runs"]]) == (
        "success",
        ["orders", "total"],
    )
    assert "total: 10" in cauce("assets", "materialize", "-f", file, "--select", "total").stdout
    assert "total" in cauce("assets", "list").stdout


def test_a_refusal_and_a_dry_run_make_no_run(cauce):
    file = cauce.write(SHOP)
    refused = cauce("assets", "materialize", file)
    assert (refused.returncode, "'orders' is partitioned" in refused.stderr) == (2, True)
    assert cauce.json("assets", "materialize", file, "--select", "total", "-u", "--dry-run")["total"] == 5
    assert cauce.json("runs", "list") == []


def test_ctrl_c_cancels_what_has_begun_and_starts_no_more(cauce, stage):
    arguments = "assets", "materialize", cauce.write(SHOP), "--partition", "...", "--max-active-runs", 2
    process = stage.start(*arguments, env={"HANG": "1"})
    until((cauce.folder / "hanging").exists)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=120)
    assert (process.returncode, [run["state"] for run in cauce.json("runs", "list")]) == (
        1,
        ["cancelled"] * 2,
    )
