"""The top-level commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import cauce
from cauce.cli.commands import db
from cauce.cli.commands.init import init
from cauce.cli.commands.serve import serve
from cauce.cli.commands.settings import settings
from cauce.cli.commands.workers import worker, workers
from cauce.cli.common import AsJson, Slots, group
from cauce.cli.groups import add_groups
from cauce.cli.local.locating import Attribute, Directory, Module, located

app = group("Run Airflow DAGs and Dagster jobs on one small, durable engine.")
job = group("Dagster's spelling of `cauce run`.")
app.add_typer(job, name="job")
app.add_typer(db.app, name="db")
app.command()(init)
app.command()(serve)
app.command()(worker)
app.command()(workers)
app.command()(settings)
add_groups(app)

Config = Annotated[
    list[Path] | None,
    Option("--config", "-c", help="A YAML or JSON file: a job's config, or a DAG's conf. Later ones win."),
]
LogicalDate = Annotated[
    str | None, Option(metavar="TIME", help="ISO 8601, in UTC unless it says otherwise. [default: now]")
]
Select = Annotated[
    list[str] | None,
    Option(metavar="ASSETS", help="Only these assets, such as `orders`, `*orders` or `group:sales`."),
]
Partition = Annotated[str | None, Option(metavar="KEY", help="A partition's key, or a range: FIRST...LAST.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        echo(cauce.__version__)
        raise Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    file: Annotated[
        Path | None,
        Argument(help="A Python file with a DAG, a job or assets, or a Dagster project's folder."),
    ] = None,
    workflow: Annotated[str | None, Argument(help="Which one, if the file has several.")] = None,
    config: Config = None,
    logical_date: LogicalDate = None,
    slots: Slots = None,
    as_json: AsJson = False,
    select: Select = None,
    partition: Partition = None,
    module: Module = None,
    attribute: Attribute = None,
    directory: Directory = None,
) -> None:
    """Run a workflow here and now."""
    from cauce.cli.commands.run import run_file

    if module and file and not workflow:
        file, workflow = None, str(file)
    raise Exit(
        run_file(
            located(file, module=module, attribute=attribute, directory=directory) or Path(),
            workflow,
            config or [],
            logical_date,
            slots,
            as_json,
            select=select or (),
            partition=partition,
        )
    )


@job.command()
def execute(
    file: Annotated[Path | None, Option("--python-file", "-f", help="A Python file with a job.")] = None,
    name: Annotated[str | None, Option("--job", "-j", help="Which one, if the file has several.")] = None,
    config: Config = None,
    logical_date: LogicalDate = None,
    slots: Slots = None,
    as_json: AsJson = False,
    partition: Partition = None,
    module: Module = None,
    attribute: Attribute = None,
    directory: Directory = None,
) -> None:
    """Run a job here and now."""
    run(file, name, config, logical_date, slots, as_json, None, partition, module, attribute, directory)


@app.command()
def inspect(
    path: Annotated[
        Path | None,
        Argument(help="A Python file, a folder of them, or a workspace.yaml. [default: this folder]"),
    ] = None,
    upcoming: Annotated[int, Option(min=0, metavar="N", help="Also list each schedule's next N runs.")] = 0,
    after: Annotated[
        str | None, Option(metavar="TIME", help="List those after this time. [default: now]")
    ] = None,
    as_json: AsJson = False,
    module: Module = None,
    attribute: Attribute = None,
    directory: Directory = None,
) -> None:
    """Show the workflows in a file or folder, and what is wrong with them. Runs no task."""
    from cauce.cli.commands.inspect import inspect_path

    source = located(path, module=module, attribute=attribute, directory=directory) or Path()
    raise Exit(inspect_path(source, upcoming, after, as_json))
