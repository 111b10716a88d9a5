"""``cauce runs``."""

from typing import Annotated

from typer import Argument, Exit, Option

from cauce.cli.common import AsJson, RunId, Slots, group

app = group("Look at runs, and retry them.")


@app.command("list")
def list_(
    workflow: Annotated[str | None, Argument(help="Only this workflow's runs.")] = None,
    limit: Annotated[int, Option(min=1, help="How many of the newest to show.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from cauce.cli import history

    history.list_runs(workflow, limit, as_json)


@app.command()
def show(run_id: RunId, as_json: AsJson = False) -> None:
    """Show a run's tasks, their values and their errors."""
    from cauce.cli import history

    history.show_run(run_id, as_json)


@app.command()
def logs(
    run_id: RunId,
    task: Annotated[str | None, Argument(help="Only this task, as `load` or `load[3]`.")] = None,
    attempt: Annotated[int | None, Option(min=1, help="Only this attempt.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print what each attempt wrote."""
    from cauce.cli import history

    history.show_logs(run_id, task, attempt, as_json)


@app.command()
def events(run_id: RunId, as_json: AsJson = False) -> None:
    """List what happened in a run, in order."""
    from cauce.cli import history

    history.show_events(run_id, as_json)


@app.command()
def retry(run_id: RunId, slots: Slots = None, as_json: AsJson = False) -> None:
    """Run again what failed, with the newest code and the values of what succeeded."""
    from cauce.cli.running import retry_run

    raise Exit(retry_run(run_id, slots, as_json))
