"""``cauce tasks``."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option, Typer

from cauce.cli import finding
from cauce.cli.client import Client, connect
from cauce.cli.commands import task_test
from cauce.cli.common import AsJson
from cauce.cli.finding import DagId, EndDate, StartDate, TaskRegex, Upstream, WhichRun, find_run
from cauce.cli.terminal.listing import DryRun, Format, Output, Yes, confirm, counted, note, show_list
from cauce.cli.terminal.output import parse_time, show, show_json
from cauce.model.problems import NotFound, Refusal, suggest

app = Typer()

TaskId = Annotated[str, Argument(metavar="TASK_ID", help="As `load`, or `load[3]` for one mapped copy.")]
MapIndex = Annotated[int, Option(help="Which copy of a mapped task.", show_default=False)]
Downstream = Annotated[bool, Option("--downstream", "-d", help="Also all that follows those tasks.")]


class Mark(StrEnum):
    SUCCESS = "success"
    FAILED = "failed"
    SKIPPED = "skipped"


@app.command("list")
def list_(dag_id: DagId, output: Output = Format.PLAIN, as_json: AsJson = False) -> None:
    """List a workflow's tasks."""
    with connect() as api:
        tasks = sorted(api.get("workflows", dag_id)["tasks"], key=lambda task: task["id"])
    if output is Format.PLAIN and not as_json:
        for task in tasks:
            show(task["id"])
    else:
        columns = ["id", "kind", "trigger_rule", "retries", "upstream"]
        show_list(tasks, columns, output, as_json, empty="It has no tasks.", airflows={"task_id": "id"})


@app.command()
def state(
    dag_id: DagId, task_id: TaskId, run: WhichRun, map_index: MapIndex = -1, as_json: AsJson = False
) -> None:
    """Print a task's state in one run."""
    with connect() as api:
        tasks = {task["label"]: task for task in find_run(api, dag_id, run)["tasks"]}
    if (label := _label(task_id, map_index)) not in tasks:
        if copy := next((name for name, task in tasks.items() if task["id"] == label), None):
            raise Refusal(f"{label!r} is mapped. Name one of its copies, such as {copy!r}.")
        raise NotFound(f"The run has no task {label!r}.{suggest(label, tasks)}")
    if as_json:
        show_json(tasks[label])
    else:
        show(tasks[label]["state"])


@app.command()
def states_for_dag_run(
    dag_id: DagId, run: WhichRun, output: Output = Format.TABLE, as_json: AsJson = False
) -> None:
    """List the state of each task in one run."""
    with connect() as api:
        tasks = find_run(api, dag_id, run)["tasks"]
    airflows = {"task_id": "id", "map_index": "index", "start_date": "started_at", "end_date": "ended_at"}
    columns = ["label", "state", "attempts", "started_at", "ended_at"]
    show_list(tasks, columns, output, as_json, empty="It has no tasks.", airflows=airflows)


@app.command()
def clear(
    dag_id: DagId,
    task_regex: TaskRegex = None,
    run: Annotated[
        str | None, Option("--run-id", help="Only this run: its id, name or logical date.")
    ] = None,
    start_date: StartDate = None,
    end_date: EndDate = None,
    upstream: Upstream = False,
    downstream: Downstream = False,
    only_failed: Annotated[bool, Option("--only-failed", "-f", help="Only what failed.")] = False,
    only_running: Annotated[bool, Option("--only-running", "-r", help="Only what is running.")] = False,
    dag_regex: Annotated[bool, Option("--dag-regex", "-R", help="DAG_ID is a regular expression.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Have tasks run again, in every run of a workflow or in some."""
    if run is not None and (start_date or end_date or dag_regex):
        raise Refusal("--run-id names one run, so it cannot be given with dates or --dag-regex.")
    dates: dict[str, Any] = {
        "since": parse_time(start_date, "--start-date"),
        "until": parse_time(end_date, "--end-date"),
    }
    options = {"upstream": upstream, "downstream": downstream}
    options |= {"only_failed": only_failed, "only_running": only_running}
    with connect() as api:
        edits: dict[str, dict[str, Any]] = {}
        for workflow in finding.workflows_meant(api, dag_id, dag_regex):
            runs = (
                api.every("runs", workflow=workflow, **dates)
                if run is None
                else [find_run(api, workflow, run)]
            )
            # A workflow that only `cauce run` has run is not in the server's folder.
            known = finding.if_there(api, "workflows", workflow) if runs else api.get("workflows", workflow)
            tasks = None
            if task_regex is not None:
                ids = [task["id"] for task in (known or api.get("runs", runs[0]["run_id"]))["tasks"]]
                try:
                    tasks = finding.matching(task_regex, ids, "task")
                except NotFound:
                    if not dag_regex:
                        raise
                    continue
            edits |= {one["run_id"]: {"tasks": tasks, **options} for one in reversed(runs)}
        if downstream:
            edits = _with_dependents(api, edits)
        touched = _apply(api, "clear", edits, dry_run=True)
        if touched and not dry_run:
            if not yes:
                note("\n".join(f"{one['workflow']}  {one['run']}  {one['label']}" for one in touched))
            confirm(f"Clear {counted(len(touched), 'task')}?", yes)
            touched = _apply(
                api, "clear", {one["run_id"]: edits[one["run_id"]] for one in touched}, dry_run=False
            )
        _show_touched(api, touched, "cleared", dry_run, as_json)


@app.command()
def mark(
    dag_id: DagId,
    task_id: TaskId,
    run: WhichRun,
    state: Annotated[Mark, Option(help="The state to give it.")],
    map_index: MapIndex = -1,
    upstream: Upstream = False,
    downstream: Downstream = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Give a task a final state. What its failure held up then runs."""
    edit = {
        "tasks": [_label(task_id, map_index)],
        "state": state,
        "upstream": upstream,
        "downstream": downstream,
    }
    with connect() as api:
        touched = _apply(api, "mark", {find_run(api, dag_id, run)["run_id"]: edit}, dry_run=dry_run)
        _show_touched(api, touched, "changed", dry_run, as_json)


app.command()(task_test.test)


def _label(task_id: str, map_index: int) -> str:
    return task_id if map_index == -1 else f"{task_id}[{map_index}]"


def _with_dependents(api: Client, edits: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Add what waits for these tasks in other workflows. It goes last, so it cannot see their old states."""
    edits, pending = dict(edits), list(edits)
    reached: set[tuple[str, str]] = set()
    for id in pending:
        edited = api.post("runs", id, "clear", **edits[id], dry_run=True)
        reached |= {(id, task["id"]) for task in edited["touched"]}
        date = edited["run"]["logical_date"]
        for dependent in edited["dependents"]:
            for run in api.every("runs", workflow=dependent["workflow"], since=date, until=date):
                other, task = run["run_id"], dependent["task"]
                if (other, task) not in reached:
                    reached.add((other, task))
                    edit = edits.pop(other, None) or edits[id] | {"tasks": [], "upstream": False}
                    edits[other] = edit | {"tasks": None if edit["tasks"] is None else [*edit["tasks"], task]}
                    pending.append(other)
    return edits


def _apply(api: Client, action: str, edits: dict[str, dict[str, Any]], dry_run: bool) -> list[dict[str, Any]]:
    return [
        {"run_id": id, "workflow": edited["run"]["workflow"], "run": edited["run"]["name"], **task}
        for id, edit in edits.items()
        for edited in [api.post("runs", id, action, **edit, dry_run=dry_run)]
        for task in edited["touched"]
    ]


def _show_touched(
    api: Client, touched: list[dict[str, Any]], verb: str, dry_run: bool, as_json: bool
) -> None:
    rows = touched if as_json else [one | {"task": one["label"], "was": one["state"]} for one in touched]
    show_list(rows, ["workflow", "run", "task", "was"], Format.TABLE, as_json, empty="No task is affected.")
    if touched:
        note(f"{counted(len(touched), 'task')} {'would be ' * dry_run}{verb}.")
        if not dry_run:
            finding.note_if_unserved(api)
