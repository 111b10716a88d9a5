"""``cauce runs``."""

import os
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from cauce.cli import finding
from cauce.cli.client import Client, Refused, connect, server_is_up
from cauce.cli.common import AsJson, Slots
from cauce.cli.terminal import report
from cauce.cli.terminal.listing import DryRun, Format, Output, counted, show_list
from cauce.cli.terminal.output import printable, show, show_json, show_table
from cauce.model.problems import NotFound, Refusal
from cauce.model.states import ACTIVE, State

app = Typer()

RunId = Annotated[
    str,
    Argument(metavar="RUN", help="A run's id, the start of it, or its name; or a workflow, for its newest."),
]


@app.command("list")
def list_(
    workflow: Annotated[str | None, Argument(help="Only this workflow's runs.")] = None,
    state: Annotated[list[State] | None, Option(help="Only runs in this state. May be repeated.")] = None,
    limit: Annotated[int, Option(min=1, help="How many of the newest to show.")] = 100,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    with connect() as api:
        runs = api.every("runs", workflow=workflow, state=state, most=limit)
    if output in (Format.TABLE, Format.PLAIN) and not as_json:
        runs = [
            run
            | {
                "run": run["run_id"],
                "started": report.short_time(run["started_at"]),
                "took": report.took(run),
            }
            for run in runs
        ]
    none = f"There are no runs{f' of {workflow!r}' if workflow else ''} yet. `cauce run FILE` makes one."
    empty = "There are no such runs." if state else none
    show_list(runs, ["run", "workflow", "state", "started", "took"], output, as_json, empty=empty)


@app.command("show")
def show_(run_id: RunId, as_json: AsJson = False) -> None:
    """Show a run's tasks, their values and their errors."""
    with connect() as api:
        report.show_run(api.get("runs", finding.run_meant(api, run_id)), as_json)


@app.command()
def logs(
    run_id: RunId,
    task: Annotated[str | None, Argument(help="Only this task, as `load` or `load[3]`.")] = None,
    attempt: Annotated[int | None, Option(min=1, help="Only this attempt.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print what each attempt wrote."""
    with connect() as api:
        run_id = finding.run_meant(api, run_id)
        found = api.every("runs", run_id, "logs", task=task, attempt=attempt)
        attempts = [log for log in found if log["task"] is not None]
        if as_json:
            fields = ("task", "index", "attempt", "state")
            show_json(
                [
                    {name: log[name] for name in fields} | {"log": "".join(_text(api, run_id, log))}
                    for log in attempts
                ]
            )
            return
        if not attempts:
            show("No such attempt has been made.")
        for log in found:
            of_task = f"{log['label']}, attempt {log['attempt']}: {log['state']}"
            show("==> the run's callbacks" if log["task"] is None else f"==> {of_task}")
            last = "\n"
            for last in _text(api, run_id, log):
                print(printable(last), end="")
            print(end="" if last.endswith("\n") else "\n")


@app.command()
def events(run_id: RunId, as_json: AsJson = False) -> None:
    """List what happened in a run, in order."""
    with connect() as api:
        found = api.every("runs", finding.run_meant(api, run_id), "events")
    if as_json:
        show_json(found)
    else:
        rows = ([report.short_time(one["at"]), one["label"], one["kind"], _details(one)] for one in found)
        show_table(["AT", "TASK", "EVENT", "DETAILS"], rows)


@app.command()
def why(
    subject: Annotated[str, Argument(metavar="RUN|WORKFLOW", help="A run's id or name, or a workflow.")],
    task: Annotated[
        str | None, Argument(help="Only this task. With a workflow: in its oldest active run.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say what holds a run's tasks, or a workflow's next run."""
    with connect() as api:
        try:
            found = api.get("workflows", subject, "why")
        except Refused as unknown:
            if unknown.status != 404:
                raise
            run_id = finding.run_meant(api, subject)
            if finding.if_there(api, "runs", run_id) is None:
                raise NotFound(f"There is no run {subject!r}. {unknown}") from None
            found = api.get("runs", run_id, "why", task=task)
        else:
            active = api.every("runs", workflow=subject, state=sorted(ACTIVE))[::-1]
            found["active_runs"] = [run["run_id"] for run in active]
            if task is not None:
                if not active:
                    raise Refusal(f"{subject!r} has no active run. {found['reason']['message']}")
                found = api.get("runs", active[0]["run_id"], "why", task=task)
    if as_json:
        show_json(found)
    elif "tasks" in found:
        _show_held(found)
    else:
        show(found["reason"]["message"])
        if active:
            show(
                f"It has {counted(len(active), 'active run')}. "
                f"For the oldest, see `cauce runs why {active[0]['run_id'][:8]}`."
            )


@app.command()
def cancel(
    run_id: Annotated[str, Argument(metavar="RUN", help="A run's id, the start of it, or its name.")],
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Stop a run. Its teardowns still run, unless you ask twice."""
    with connect() as api:
        edited = api.post("runs", finding.run_meant(api, run_id, newest=False), "cancel", dry_run=dry_run)
    run = edited["run"]
    if dry_run:
        _show_touched(edited, as_json)
    elif as_json:
        show_json(run)
    else:
        show(f"Run {run['run_id']} is {'being ' * (run['state'] in ACTIVE)}cancelled.")


@app.command()
def retry(
    run_id: RunId,
    slots: Slots = None,
    wait: Annotated[bool, Option(help="With --no-wait, only queue it for the server.")] = True,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run again what failed, with the newest code. What succeeded keeps its values."""
    served = server_is_up()
    if dry_run or not wait or served or not finding.looks_like_id(run_id):
        with connect() as api:
            run_id = finding.run_meant(api, run_id)
            if dry_run:
                _show_touched(api.post("runs", run_id, "retry", dry_run=True), as_json)
                return
            if not wait or os.environ.get("CAUCE_API_URL") or (served and api.get("runs", run_id)["served"]):
                raise Exit(_retry_on_server(api, run_id, slots, wait, as_json))
    from cauce.cli.commands.run import retry_run

    raise Exit(retry_run(run_id, slots, as_json))


def _retry_on_server(api: Client, run_id: str, slots: int | None, wait: bool, as_json: bool) -> int:
    if slots is not None:
        raise Refusal("The server will run this, within its own slots. Leave out --slots.")
    run_id = api.post("runs", run_id, "retry")["run"]["run_id"]
    if wait:
        return finding.follow(api, run_id, as_json)
    finding.note_if_unserved(api)
    report.show_run(api.get("runs", run_id), as_json)
    return 0


def _text(api: Client, run_id: str, log: dict[str, Any]) -> Iterator[str]:
    """Yield a log in pieces, as far as it had been written when it was listed."""
    offset = 0
    while (
        offset < log["size"]
        and (piece := api.get("runs", run_id, "logs", log["file"], offset=offset))["text"]
    ):
        yield piece["text"]
        offset = piece["next_offset"]


def _details(event: dict[str, Any]) -> str:
    entries = (f"{key}={entry['value']}" for key, entry in event["metadata"].items())
    return " ".join(filter(None, [event["name"], event["message"], *entries]))


def _show_touched(edited: dict[str, Any], as_json: bool) -> None:
    show_list(edited["touched"], ["label", "state"], Format.TABLE, as_json, empty="It has no task to stop.")


def _show_held(found: dict[str, Any]) -> None:
    show(f"Run {found['run_id']} of {found['workflow']}: {found['state']}.")
    if found["reason"]:
        show(found["reason"]["message"])
    elif found["tasks"]:
        rows = (
            [task["label"], task["state"], task["reason"] and task["reason"]["message"]]
            for task in found["tasks"]
        )
        show_table(["TASK", "STATE", "WHY"], rows)
    else:
        show("None of its tasks waits.")
