"""A run, for people and as JSON."""

import json
import sys
import textwrap
from collections import Counter
from datetime import datetime
from typing import TYPE_CHECKING

from cauce.cli.terminal.output import duration, nearby, printable, show, show_json, show_table, stamp, tally
from cauce.model.errors import ErrorInfo
from cauce.model.problems import Place
from cauce.model.states import State

if TYPE_CHECKING:
    from cauce.server.objects.runs import Run, RunSummary, Task, TaskError

_FAILURES_SHOWN = 10
_VALUE_WIDTH = 60


def show_run(run: "Run", as_json: bool) -> None:
    if as_json:
        show_json(run)
        return
    started = f", started {short_time(run['started_at'])}" if run["started_at"] else ""
    show(f"Run {run['run_id']} of {run['workflow']} for {run['logical_date']}{started}\n")
    show_table(["TASK", "STATE", "ATTEMPTS", "TOOK", "VALUE"], map(_task_row, run["tasks"]))
    show(_ending(run))


def show_ending(run: "Run", as_json: bool) -> None:
    """Say how a run went, after its progress has been shown."""
    print(printable(_ending(run)), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        show_json(run)


def short_time(time: str | None) -> str:
    return stamp(datetime.fromisoformat(time).timestamp()) if time else ""


def took(one: "RunSummary | Task") -> str:
    times = one["started_at"], one["ended_at"]
    return duration(*(datetime.fromisoformat(time).timestamp() if time else None for time in times))


def _task_row(task: "Task") -> list[object]:
    value = "" if task["value"] is None else json.dumps(task["value"], ensure_ascii=False)
    value = value if len(value) <= _VALUE_WIDTH else f"{value[: _VALUE_WIDTH - 3]}..."
    return [task["label"], task["state"], task["attempts"], took(task), value]


def _headline(error: "TaskError") -> str:
    place = Place(error["file"], error["line"]) if error["file"] else None
    return nearby(ErrorInfo(error["message"], place, error["code"]).headline())


def _ending(run: "Run") -> str:
    tasks = run["tasks"]
    failed = [
        (task["label"], task["error"]) for task in tasks if task["error"] and task["state"] == State.FAILED
    ]
    lines = [""]
    for label, error in failed[:_FAILURES_SHOWN]:
        lines += [f"{label} failed:", textwrap.indent(_headline(error), "  "), ""]
    if len(failed) > _FAILURES_SHOWN:
        lines += [f"{len(failed) - _FAILURES_SHOWN} more tasks failed.", ""]
    counts = tally(Counter(task["state"] for task in tasks)) or "no tasks"
    lines.append(f"{run['workflow']}: {run['state']}{took(run) and f' in {took(run)}'} ({counts})")
    if run["reason"]:
        lines.append(f"{run['reason']}.")
    if run["state"] in (State.FAILED, State.CANCELLED):
        short = run["run_id"][:8]
        lines.append(
            f"Read the logs with `cauce runs logs {short}`, and go on with `cauce runs retry {short}`."
        )
    return "\n".join(lines)
