"""``cauce lineage upstream``, ``downstream`` and ``datasets``."""

from typing import Annotated

from typer import Argument, Option, Typer

from cauce.cli.common import AsJson

app = Typer()

Subject = Annotated[
    str,
    Argument(
        metavar="DATASET[.COLUMN]",
        help="A name such as shop.public.orders, or just its end. Put NAMESPACE/ before it if need be.",
    ),
]
Depth = Annotated[
    int,
    Option(min=1, max=1000, show_default=False, help="How many jobs a path may go through. [default: any]"),
]


@app.command()
def upstream(subject: Subject, depth: Depth = 1000, as_json: AsJson = False) -> None:
    """Show what a dataset or a column is made from."""
    from cauce.cli.commands.lineage import tracing

    tracing.trace(subject, "upstream", depth, as_json)


@app.command()
def downstream(subject: Subject, depth: Depth = 1000, as_json: AsJson = False) -> None:
    """Show what depends on a dataset or a column: what breaks if it changes."""
    from cauce.cli.commands.lineage import tracing

    tracing.trace(subject, "downstream", depth, as_json)


@app.command()
def datasets(
    search: Annotated[str | None, Argument(help="Words that the name must hold.")] = None,
    namespace: Annotated[str | None, Option(help="Only those in this namespace.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the datasets, each with its last writer."""
    from cauce.cli.commands.lineage import tracing

    tracing.list_datasets(search, namespace, as_json)
