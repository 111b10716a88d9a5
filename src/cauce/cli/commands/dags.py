"""``cauce dags``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from cauce.cli import finding
from cauce.cli.client import Client, Refused, connect
from cauce.cli.commands import backfill as backfills
from cauce.cli.common import AsJson
from cauce.cli.exchange import json_object
from cauce.cli.finding import Conf, DagId, EndDate, StartDate, TaskRegex, WhichRun
from cauce.cli.terminal.listing import Format, Output, Yes, ask, confirm, counted, note, show_list, show_one
from cauce.cli.terminal.output import parse_time, show, show_json
from cauce.model.problems import ManyRefusals, Refusal, suggest
from cauce.model.states import State

app = Typer()

IsRegex = Annotated[bool, Option("--treat-dag-id-as-regex", help="DAG_ID is a regular expression.")]
Starter = Annotated[str | None, Option(metavar="NAME", help="Only this one of its schedules and sensors.")]

_AIRFLOWS = {"dag_id": "id", "is_paused": "paused", "fileloc": "file"}
_AIRFLOWS_RUN = {
    "dag_id": "workflow",
    "dag_run_id": "name",
    "execution_date": "logical_date",
    "start_date": "started_at",
    "end_date": "ended_at",
}


class Field(StrEnum):
    LOGICAL_DATE = "logical_date"
    START = "data_interval.start"
    END = "data_interval.end"
    RUN_AFTER = "run_after"


@app.command("list")
def list_(
    columns: Annotated[str | None, Option(help="Which fields to show, with commas between.")] = None,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """List the workflows in the server's folder."""
    with connect() as api:
        found = api.every("workflows")
    if not as_json:
        found = [one | {"schedule": _schedule(one)} for one in found]
    empty = (
        "The server has found no workflow. `cauce dags list-import-errors` lists the files that do not load."
        if api.served
        else "No workflows are known. `cauce serve FOLDER` and `cauce dags reserialize FOLDER` load them."
    )
    if columns is None:
        shown = ["id", "paused", "task_count", "schedule", "next_run_at", "file"]
        show_list(found, shown, output, as_json, empty=empty, airflows=_AIRFLOWS)
        return
    shown = [name.strip() for name in columns.split(",")]
    for name in shown if found else ():
        if name not in (known := [*found[0], *_AIRFLOWS]):
            raise Refusal(f"There is no column {name!r}.{suggest(name, known)} There are: {', '.join(known)}")
    chosen = [{name: one[_AIRFLOWS.get(name, name)] for name in shown} for one in found]
    show_list(chosen, shown, output, as_json, empty=empty)


@app.command()
def list_import_errors(output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """List what keeps files from loading. Exits with 1 if anything does."""
    with connect() as api:
        _show_errors(api, output, as_json)


@app.command()
def details(dag_id: DagId, output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """Show a workflow."""
    with connect() as api:
        workflow = api.get("workflows", dag_id)
    if output in (Format.TABLE, Format.PLAIN) and not as_json:
        workflow |= {"starters": _schedule(workflow), "tasks": [task["id"] for task in workflow["tasks"]]}
        del workflow["doc"], workflow["config_schema"]
    show_one(workflow, output, as_json, _AIRFLOWS)


@app.command()
def list_runs(
    dag_id: Annotated[str | None, Argument(metavar="[DAG_ID]")] = None,
    named: Annotated[str | None, Option("--dag-id", "-d", help="Airflow 2's way to give DAG_ID.")] = None,
    state: State | None = None,
    no_backfill: Annotated[bool, Option("--no-backfill", help="Leave out runs that backfills made.")] = False,
    start_date: StartDate = None,
    end_date: EndDate = None,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """List a workflow's runs, newest first."""
    if (dag_id is None) == (named is None):
        raise Refusal("Name one workflow. `cauce runs list` shows the runs of all.")
    since, until = parse_time(start_date, "--start-date"), parse_time(end_date, "--end-date")
    with connect() as api:
        runs = api.every("runs", workflow=dag_id or named, state=state, since=since, until=until)
        if not runs and not api.every("runs", workflow=dag_id or named, most=1):
            # A misspelt id is refused here.
            api.get("workflows", dag_id or named)
    runs = [run for run in runs if not (no_backfill and run["trigger"] == "backfill")]
    columns = ["run_id", "name", "state", "logical_date", "started_at", "ended_at"]
    show_list(runs, columns, output, as_json, empty="There are no such runs.", airflows=_AIRFLOWS_RUN)


@app.command()
def state(dag_id: DagId, run: WhichRun, as_json: AsJson = False) -> None:
    """Print a run's state."""
    with connect() as api:
        found = finding.find_run(api, dag_id, run)
    if as_json:
        show_json(found)
    else:
        show(found["state"])


@app.command()
def next_execution(
    dag_id: DagId,
    count: Annotated[int, Option("--num-executions", "-n", min=1, max=1000)] = 1,
    field: Annotated[Field, Option(help="Which of a run's times to print.")] = Field.LOGICAL_DATE,
    table: Annotated[bool, Option("--table", help="Print all of them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the logical date of the next scheduled run."""
    with connect() as api:
        ticks = api.get("workflows", dag_id, "upcoming", count=count)
        if not ticks:
            note(f"No run of {dag_id!r} is scheduled.")
        elif api.get("workflows", dag_id)["paused"]:
            note(f"{dag_id!r} is paused. This holds if it is unpaused now.")
    if as_json or table:
        show_list(ticks, ["fires_at", "interval_start", "interval_end"], Format.TABLE, as_json)
        return
    for tick in ticks:
        show(tick[{Field.END: "interval_end", Field.RUN_AFTER: "fires_at"}.get(field, "interval_start")])


@app.command()
def pause(
    dag_id: DagId,
    starter: Starter = None,
    is_regex: IsRegex = False,
    yes: Yes = False,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """Start no more runs of a workflow. Those that have begun go on."""
    with connect() as api:
        ids = _confirmed(api, "Pause", dag_id, is_regex, yes)
        _show_switched([api.post("workflows", id, "pause", starter=starter) for id in ids], output, as_json)


@app.command()
def unpause(
    dag_id: DagId,
    catch_up: Annotated[
        bool | None,
        Option(help="If its file does not say: run every past interval, or only the latest. [default: ask]"),
    ] = None,
    starter: Starter = None,
    is_regex: IsRegex = False,
    yes: Yes = False,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """Switch a workflow's schedules and sensors on."""
    with connect() as api:
        answers = {
            id: _ask_catch_up(api.get("workflows", id)) if catch_up is None else catch_up
            for id in _confirmed(api, "Unpause", dag_id, is_regex, yes)
        }
        switched = [
            api.post("workflows", id, "unpause", starter=starter, catch_up=answer)
            for id, answer in answers.items()
        ]
    _show_switched(switched, output, as_json)


@app.command()
def trigger(
    dag_id: DagId,
    conf: Conf = None,
    config: Annotated[list[Path] | None, Option(metavar="FILE", help="The same, as YAML or JSON.")] = None,
    name: Annotated[str | None, Option("--run-id", "-r", help="The run's name, new in its workflow.")] = None,
    logical_date: Annotated[
        str | None, Option("--logical-date", "-l", "--exec-date", "-e", metavar="TIME", help="[default: now]")
    ] = None,
    tasks: Annotated[
        list[str] | None, Option("--task", metavar="ID", help="Run only this task or group. Can be repeated.")
    ] = None,
    upstream: Annotated[bool, Option("--upstream", help="Also run all that those tasks follow.")] = False,
    wait: Annotated[bool, Option("--wait", help="Wait until it ends, and exit with 1 if it fails.")] = False,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """Queue a run, even of a paused workflow."""
    if wait and output is not Format.TABLE:
        raise Refusal("--wait prints a table, or JSON with --json. Leave out --output.")
    values = None if conf is None else json_object(conf, "--conf")
    moment = parse_time(logical_date, "--logical-date")
    with connect() as api:
        if wait:
            _need_server(api, "Start it with `cauce serve`, or run the file here with `cauce dags test`.")
        chosen = {"tasks": tasks or None, "upstream": upstream}
        run = _trigger(api, dag_id, values, config, name=name, logical_date=moment, **chosen)
        if wait:
            raise Exit(finding.follow(api, run["run_id"], as_json))
        finding.note_if_unserved(api)
    if output is Format.TABLE and not as_json:
        show(f"Queued run {run['run_id']} of {dag_id}, named {run['name']}.")
    else:
        show_one(run, output, as_json, _AIRFLOWS_RUN)


@app.command()
def backfill(
    dag_id: DagId,
    start_date: StartDate = None,
    end_date: EndDate = None,
    task_regex: TaskRegex = None,
    alone: Annotated[
        bool, Option("--ignore-dependencies", "-i", help="Leave out the tasks that those follow.")
    ] = False,
    conf: Conf = None,
    reset: Annotated[bool, Option("--reset-dagruns", help="Run existing runs again.")] = False,
    rerun_failed: Annotated[bool, Option("--rerun-failed-tasks", help="Run again what failed.")] = False,
    backwards: backfills.Backwards = False,
    max_active_runs: backfills.MaxActiveRuns = 10,
    dry_run: Annotated[bool, Option("--dry-run", "-n", help="Only show what it would do.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Airflow 2's spelling of `cauce backfill create`. It waits for the end."""
    start, end = parse_time(start_date, "--start-date"), parse_time(end_date, "--end-date")
    if not (start or end):
        raise Refusal("Give --start-date, --end-date or both.")
    with connect() as api:
        if not dry_run:
            _need_server(api, "Start it with `cauce serve`, or queue this with `cauce backfill create`.")
            if reset:
                confirm(f"Run again every run that {dag_id!r} has in that range?", yes)
        made = backfills.request(
            api,
            dag_id,
            task_regex,
            as_json,
            start=start or end,
            end=end or start,
            config=None if conf is None else json_object(conf, "--conf"),
            upstream=not alone,
            backwards=backwards,
            max_active_runs=max_active_runs,
            rerun="completed" if reset else "failed" if rerun_failed else "none",
            dry_run=dry_run,
        )
        if made is None:
            return
        note(f"Waiting for backfill {made['id']}. Without this command, it goes on.")
        ended = finding.wait_for(api, "backfills", made["id"], until=lambda one: one["ended_at"])
    backfills.show_backfill(ended, as_json)
    raise Exit(0 if ended["state"] == "ended" and ended["runs"].keys() <= {State.SUCCESS} else 1)


@app.command()
def test(
    dag_id: DagId,
    logical_date: Annotated[str | None, Argument(metavar="[LOGICAL_DATE]", help="[default: now]")] = None,
    conf: Conf = None,
    path: Annotated[
        Path | None,
        Option("--dagfile-path", "-f", "--subdir", "-S", help="Its file, or a folder to look in."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Airflow's spelling of `cauce run`."""
    from cauce.cli.commands.run import run_file
    from cauce.cli.folders import file_of

    parse_time(logical_date, "The logical date")
    values = {} if conf is None else json_object(conf, "--conf")
    raise Exit(run_file(file_of(dag_id, path), dag_id, [], logical_date, None, as_json, values))


@app.command()
def reserialize(
    folder: Annotated[Path | None, Argument(help="[default: the server's, or AIRFLOW_HOME/dags]")] = None,
    subdir: Annotated[Path | None, Option("--subdir", "-S", help="Airflow 2's way to give FOLDER.")] = None,
    as_json: AsJson = False,
) -> None:
    """Load every file again, and list what fails. A server does this by itself when files change."""
    from cauce.cli import folders

    if folder and subdir:
        raise Refusal("Give FOLDER or --subdir, not both.")
    with connect() as api:
        if api.served:
            folders.have_reloaded(api, folder or subdir)
        else:
            folders.load_once(folder or subdir)
        note(f"{counted(api.get('workflows', limit=1)['total'], 'workflow')} known.")
        _show_errors(api, Format.TABLE, as_json)


def _show_errors(api: Client, output: Output, as_json: bool) -> None:
    errors = api.every("load-errors")
    airflows = {"filepath": "file", "error": "message"}
    show_list(
        errors, ["file", "line", "message"], output, as_json, empty="Every file loads.", airflows=airflows
    )
    if errors:
        raise Exit(1)


def _trigger(
    api: Client, id: str, values: dict[str, Any] | None, files: list[Path] | None, **fields: Any
) -> Any:
    if not files:
        return api.post("workflows", id, "trigger", config=values, **fields)
    from cauce.scheduler.files.configs import Config

    config = Config(files, values)
    try:
        return api.post("workflows", id, "trigger", config=config.values, **fields)
    except Refused as refused:
        raise ManyRefusals(map(config.placed, refused.problems)) from None


def _need_server(api: Client, instead: str) -> None:
    if not api.served:
        raise Refusal(f"This waits for a server, and none is up on this home. {instead}")


def _schedule(workflow: dict[str, Any]) -> str:
    return "; ".join(starter["when"] for starter in workflow["starters"])


def _confirmed(api: Client, verb: str, text: str, is_regex: bool, yes: bool) -> list[str]:
    ids = finding.workflows_meant(api, text, is_regex)
    confirm(f"{verb} {', '.join(ids)}?", yes or not is_regex)
    return ids


def _ask_catch_up(workflow: dict[str, Any]) -> bool | None:
    if (backlog := workflow["unconfirmed_catch_up"]) is None:
        return None
    runs = f"{'' if backlog['exact'] else 'about '}{counted(backlog['runs'], 'run')}"
    return ask(
        f"The file of {workflow['id']!r} does not set `catchup`, so Airflow 2 would now make {runs} "
        "for past intervals. Make them all, and not only the latest?",
        "Add --catch-up or --no-catch-up.",
    )


def _show_switched(workflows: list[dict[str, Any]], output: Format, as_json: bool) -> None:
    columns = ["id", "paused", "next_run_at"]
    rows = [{name: one[name] for name in [*columns, "file"]} for one in workflows]
    show_list(rows, columns, output, as_json, airflows=_AIRFLOWS)
