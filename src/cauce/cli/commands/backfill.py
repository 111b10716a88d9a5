"""``cauce backfill``."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option, Typer

from cauce.cli.client import Client, connect
from cauce.cli.common import AsJson
from cauce.cli.exchange import json_object
from cauce.cli.finding import TaskRegex, Upstream, matching, note_if_unserved
from cauce.cli.terminal.listing import DryRun, Format, Output, counted, show_list
from cauce.cli.terminal.output import parse_time, show, show_json

app = Typer()

BackfillId = Annotated[int, Argument(metavar="ID", help="As `cauce backfill list` shows it.")]
MaxActiveRuns = Annotated[int, Option(min=1, help="How many of its runs may be under way at once.")]
Backwards = Annotated[bool, Option("--run-backwards", "-B", help="Start with the latest.")]


class Rerun(StrEnum):
    NONE = "none"
    FAILED = "failed"
    COMPLETED = "completed"


@app.command()
def create(
    dag_id: Annotated[str, Option()],
    from_date: Annotated[str, Option(metavar="TIME", help="The first logical date.")],
    to_date: Annotated[str, Option(metavar="TIME", help="The last logical date.")],
    dag_run_conf: Annotated[str | None, Option(metavar="JSON", help="Each run's config.")] = None,
    task_regex: TaskRegex = None,
    upstream: Upstream = False,
    backwards: Backwards = False,
    max_active_runs: MaxActiveRuns = 10,
    reprocess_behavior: Annotated[Rerun, Option(help="Which existing runs are run again.")] = Rerun.NONE,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Have the server make a run for each interval in a range."""
    with connect() as api:
        made = request(
            api,
            dag_id,
            task_regex,
            as_json,
            start=parse_time(from_date, "--from-date"),
            end=parse_time(to_date, "--to-date"),
            config=None if dag_run_conf is None else json_object(dag_run_conf, "--dag-run-conf"),
            upstream=upstream,
            backwards=backwards,
            max_active_runs=max_active_runs,
            rerun=reprocess_behavior,
            dry_run=dry_run,
        )
        if made:
            show_backfill(made, as_json)
            note_if_unserved(api)


@app.command("list")
def list_(
    dag_id: Annotated[str | None, Option(help="Only this workflow's.")] = None,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """List backfills and their progress, newest first."""
    with connect() as api:
        found = api.every("backfills", workflow=dag_id)
    if not as_json:
        found = [one | {"progress": _progress(one)} for one in found]
    columns = ["id", "workflow", "state", "start", "end", "progress"]
    show_list(
        found, columns, output, as_json, empty="There are no backfills.", airflows={"dag_id": "workflow"}
    )


@app.command()
def pause(id: BackfillId, as_json: AsJson = False) -> None:
    """Make no more of its runs for now. Those that have begun go on."""
    _switch(id, "pause", as_json)


@app.command()
def unpause(id: BackfillId, as_json: AsJson = False) -> None:
    """Go on with a paused backfill."""
    _switch(id, "unpause", as_json)


@app.command()
def cancel(id: BackfillId, as_json: AsJson = False) -> None:
    """End a backfill. Its runs that have begun go on."""
    _switch(id, "cancel", as_json)


def request(api: Client, workflow: str, task_regex: str | None, as_json: bool, **fields: Any) -> Any:
    """Return the new backfill, or show a dry run's intervals."""
    if task_regex is not None:
        fields["tasks"] = matching(
            task_regex, (one["id"] for one in api.get("workflows", workflow)["tasks"]), "task"
        )
    planned = api.post("backfills", workflow=workflow, **fields)
    if planned["intervals"] is not None:
        show_list(planned["intervals"], ["interval_start", "interval_end", "action"], Format.TABLE, as_json)
    return planned["backfill"]


def show_backfill(backfill: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show_json(backfill)
    else:
        show("Backfill {id} of {workflow}: {state}, {}.".format(_progress(backfill), **backfill))


def _switch(id: int, action: str, as_json: bool) -> None:
    with connect() as api:
        show_backfill(api.post("backfills", id, action), as_json)


def _progress(backfill: dict[str, Any]) -> str:
    tally = ", ".join(f"{count} {state}" for state, count in backfill["runs"].items())
    whole = counted(backfill["intervals"], "interval" if backfill["assets"] is None else "run")
    return f"{backfill['reached']:,} of {whole}{tally and f' ({tally})'}"
