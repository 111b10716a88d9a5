"""``cauce pools``."""

import json
from typing import Annotated

from typer import Argument, Option, Typer

from cauce.cli import exchange
from cauce.cli.client import connect
from cauce.cli.common import AsJson
from cauce.cli.groups import TakesNegatives
from cauce.cli.terminal.listing import Format, Output, show_list, show_one
from cauce.cli.terminal.output import show

app = Typer()

Name = Annotated[str, Argument(metavar="POOL")]
_AIRFLOWS = {"pool": "name"}


@app.command("set", cls=TakesNegatives)
def set_(
    name: Name,
    slots: Annotated[int, Argument(metavar="SLOTS", help="-1 is no limit.")],
    description: Annotated[str, Argument(metavar="[DESCRIPTION]")] = "",
    include_deferred: Annotated[
        bool, Option("--include-deferred", help="A deferred task keeps its slots.")
    ] = False,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """Make a pool, or change it."""
    fields = {"slots": slots, "description": description, "include_deferred": include_deferred}
    with connect() as api:
        api.post("pools", pools={name: fields}, existing="overwrite")
        show_one(api.get("pools", name), output, as_json, _AIRFLOWS)


@app.command()
def get(name: Name, output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """Show a pool and its use."""
    with connect() as api:
        show_one(api.get("pools", name), output, as_json, _AIRFLOWS)


@app.command("list")
def list_(output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """List the pools and their use."""
    with connect() as api:
        found = api.every("pools")
    columns = ["name", "slots", "used", "queued", "include_deferred", "description"]
    empty = "There are no pools. `cauce pools set` makes one."
    show_list(found, columns, output, as_json, empty=empty, airflows=_AIRFLOWS)


@app.command()
def delete(name: Name) -> None:
    """Delete a pool. Tasks that name it wait until it is made again."""
    with connect() as api:
        api.delete("pools", name)
    show(f"Deleted pool {name!r}.")


@app.command("import")
def import_(file: exchange.Source) -> None:
    """Store all the pools of a JSON file, or none."""
    exchange.store_all("pool", exchange.read_mapping(file), "overwrite", file)


@app.command()
def export(file: exchange.Target) -> None:
    """Write the pools as Airflow does."""
    with connect() as api:
        entries = {
            one["name"]: {
                "slots": one["slots"],
                "description": one["description"] or "",
                "include_deferred": one["include_deferred"],
            }
            for one in api.every("pools")
        }
    exchange.export("pool", len(entries), json.dumps(entries, indent=2), file)
