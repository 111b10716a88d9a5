"""``cauce tokens``."""

from typing import Annotated

from typer import Argument, Option, Typer

from cauce.cli.client import connect
from cauce.cli.common import AsJson
from cauce.cli.terminal.listing import Format, Output, show_list
from cauce.cli.terminal.output import show, show_json

app = Typer()


@app.command()
def create(
    role: Annotated[
        str, Option(help="viewer, operator, admin, lineage, worker, or one that `cauce roles set` made.")
    ],
    name: Annotated[str | None, Option(help="What it is for.")] = None,
    days: Annotated[float | None, Option(help="How long it lasts. [default: until it is revoked]")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new token. It cannot be shown again."""
    with connect() as api:
        made = api.post("tokens", role=role, name=name, days=days)
    if as_json:
        show_json(made)
    else:
        show(made["token"])


@app.command("list")
def list_(output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """List the tokens."""
    with connect() as api:
        tokens = api.every("tokens")
    columns = ["id", "name", "role", "created_at", "expires_at"]
    show_list(tokens, columns, output, as_json, empty="There are no tokens. `cauce tokens create` makes one.")


@app.command()
def revoke(id: Annotated[int, Argument(help="As `cauce tokens list` shows it.")]) -> None:
    """Make a token stop working, at once."""
    with connect() as api:
        api.delete("tokens", id)
    show(f"Revoked token {id}.")
