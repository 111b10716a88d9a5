"""``cauce tasks test``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def test(
    workflow: Annotated[str, Argument(help="A DAG's id or a job's name.")],
    task: Annotated[str, Argument(help="The task's id with its groups, joined by dots.")],
    run: Annotated[
        str | None, Argument(help="A run's id, name or logical date. [default: the newest run]")
    ] = None,
    map_index: Annotated[
        str | None, Option(metavar="N", help="Which copy of a mapped task: its index or its key.")
    ] = None,
    pdb: Annotated[
        bool, Option("--pdb", "--post-mortem", "-m", help="If it fails, open the debugger there.")
    ] = False,
    file: Annotated[
        Path | None,
        Option("--file", "-f", "--subdir", "-S", help="The workflow's file, if it is new or has moved."),
    ] = None,
    config: Annotated[
        list[Path] | None, Option("--config", "-c", help="A YAML or JSON file to use as the run's config.")
    ] = None,
) -> None:
    """Run one task here, with a past run's inputs and the newest code. Records nothing."""
    from cauce.cli.local.replay import replay

    raise Exit(replay(workflow, task, run, map_index, pdb, file, config or []))
