"""``cauce lineage check`` and ``flush``."""

from typing import Annotated

from typer import Exit, Option, Typer

from cauce.cli.common import AsJson

app = Typer()


@app.command()
def check(as_json: AsJson = False) -> None:
    """Show the settings in force, whether the collector answers, and the backlog."""
    from cauce.cli.commands.lineage import collector

    raise Exit(collector.check(as_json))


@app.command()
def flush(
    discard: Annotated[bool, Option("--discard", help="Delete them instead. The graph keeps them.")] = False,
) -> None:
    """Send the events that the collector is owed."""
    from cauce.cli.commands.lineage import collector

    raise Exit(collector.discard() if discard else collector.flush())
