"""``cauce roles``."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer

from cauce.cli.client import connect
from cauce.cli.common import AsJson
from cauce.cli.terminal.listing import Format, Output, show_list
from cauce.cli.terminal.output import show

app = Typer()


class Rank(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"


@app.command("set")
def set_(
    name: str,
    workflows: Annotated[list[str], Argument(help="Ids, or patterns such as 'sales_*' in quotes.")],
    rank: Annotated[Rank, Option(help="What it may do with them.")],
) -> None:
    """Make or replace a role that is limited to some workflows."""
    with connect() as api:
        api.post("roles", name=name, rank=rank, workflows=workflows)
    show(f"Stored role {name!r}.")


@app.command("list")
def list_(output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """List the roles."""
    with connect() as api:
        show_list(api.every("roles"), ["name", "rank", "workflows"], output, as_json, empty="")


@app.command()
def delete(name: str) -> None:
    """Delete a role that no user or token has."""
    with connect() as api:
        api.delete("roles", name)
    show(f"Deleted role {name!r}.")
