"""Turns what people type into the workflows, runs and tasks that it means."""

import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from typer import Argument, Option

from cauce.cli.client import Client, Refused
from cauce.cli.terminal.listing import note
from cauce.cli.terminal.report import show_ending
from cauce.model.problems import NotFound, Refusal
from cauce.model.states import ACTIVE, State

DagId = Annotated[str, Argument(metavar="DAG_ID", help="A DAG's id, or a job's name.")]
WhichRun = Annotated[str, Argument(metavar="RUN", help="A run's id, its name, or its logical date.")]
Conf = Annotated[str | None, Option("--conf", "-c", metavar="JSON", help="The run's config.")]
StartDate = Annotated[
    str | None, Option("--start-date", "-s", metavar="TIME", help="The first logical date.")
]
EndDate = Annotated[str | None, Option("--end-date", "-e", metavar="TIME", help="The last logical date.")]
TaskRegex = Annotated[str | None, Option("--task-regex", "-t", help="Only tasks whose id has a match.")]
Upstream = Annotated[bool, Option("--upstream", "-u", help="Also all that those tasks follow.")]


def find_run(api: Client, workflow: str, text: str) -> dict[str, Any]:
    """Of several runs with one logical date, the newest is meant."""
    found = api.every("runs", workflow=workflow, name=text, most=1)
    with suppress(ValueError):
        date = datetime.fromisoformat(text)
        found = found or api.every("runs", workflow=workflow, since=date, until=date, most=1)
    run: dict[str, Any] | None = if_there(api, "runs", found[0]["run_id"] if found else text)
    if run is None or run["workflow"] != workflow:
        raise NotFound(
            f"{workflow!r} has no run with the id, name or logical date {text!r}. "
            f"`cauce dags list-runs {workflow}` shows its runs."
        )
    return run


def looks_like_id(text: str) -> bool:
    """Say whether it is as much of an id as messages show. `feed` or `20240305` may be a name."""
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f-]*)?", text)) and not text.isdigit()


def run_meant(api: Client, text: str, *, newest: bool = True) -> str:
    """Return the id of the newest run of this workflow, or of the run with this name. Or else it is an id."""
    if not text or looks_like_id(text):
        return text
    found = api.every("runs", workflow=text, most=1)
    if found and not newest:
        raise Refusal(f"{text!r} is a workflow. Name one of its runs, from `cauce runs list {text}`.")
    if len(found := found or api.every("runs", name=text, most=10)) > 1:
        listed = ", ".join(f"{run['run_id'][:8]} of {run['workflow']}" for run in found)
        raise Refusal(f"Runs of several workflows have the name {text!r}. Give the id of one: {listed}.")
    return str(found[0]["run_id"]) if found else text


def if_there(api: Client, *path: str, **query: Any) -> Any:
    try:
        return api.get(*path, **query)
    except Refused as refused:
        if refused.status != 404:
            raise
        return None


def matching(pattern: str, ids: Iterable[str], noun: str) -> list[str]:
    try:
        found = list(filter(re.compile(pattern).search, dict.fromkeys(ids)))
    except re.error as error:
        raise Refusal(f"{pattern!r} is not a regular expression: {error}.") from None
    if not found:
        raise NotFound(f"No {noun}'s id matches {pattern!r}.")
    return found


def workflows_meant(api: Client, text: str, is_regex: bool) -> list[str]:
    return matching(text, (one["id"] for one in api.every("workflows")), "workflow") if is_regex else [text]


def note_if_unserved(api: Client) -> None:
    if not api.served:
        note("No server is up on this home. This will run once `cauce serve` is.")


def wait_for(api: Client, *path: object, until: Callable[[Any], object]) -> Any:
    pause = 0.05
    while not until(found := api.get(*path)):
        time.sleep(pause)
        pause = min(pause * 1.5, 2)
    return found


def follow(api: Client, run_id: str, as_json: bool) -> int:
    """Wait for one of the server's runs, say how it went, and return the exit code."""
    note(f"Waiting for run {run_id}. Without this command, it goes on.")
    run = wait_for(api, "runs", run_id, until=lambda run: run["state"] not in ACTIVE)
    show_ending(run, as_json)
    return 0 if run["state"] == State.SUCCESS else 1
