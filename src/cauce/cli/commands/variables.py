"""``cauce variables``."""

import json
import sys
from contextlib import suppress
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option, Typer

from cauce.cli import exchange
from cauce.cli.client import Refused, connect
from cauce.cli.common import AsJson
from cauce.cli.groups import TakesNegatives
from cauce.cli.terminal.listing import Format, Output, note, show_list
from cauce.cli.terminal.output import printable, show, show_json

app = Typer()

Key = Annotated[str, Argument(metavar="KEY")]
_VALUE_WIDTH = 60


class Existing(StrEnum):
    OVERWRITE = "overwrite"
    FAIL = "fail"
    SKIP = "skip"


@app.command("set", cls=TakesNegatives)
def set_(
    key: Key,
    value: Annotated[str, Argument(metavar="VALUE")],
    description: str | None = None,
    as_json: Annotated[bool, Option("--json", "-j", help="Store the text as a JSON string.")] = False,
) -> None:
    """Store a variable."""
    fields = {"value": json.dumps(value) if as_json else value, "description": description}
    with connect() as api:
        api.post("variables", variables={key: fields}, existing="overwrite")
    show(f"Stored variable {key!r}.")


@app.command()
def get(
    key: Key,
    default: Annotated[str | None, Option("--default", "-d", help="Print this if there is none.")] = None,
    as_json: Annotated[bool, Option("--json", "-j", help="Print it as JSON.")] = False,
) -> None:
    """Print a variable's value, even a secret one."""
    with connect() as api:
        try:
            found = api.get("variables", key)
            value = (api.get("secrets", "variables", key=key)[0] if found["masked"] else found)["value"]
        except Refused as refused:
            if refused.status != 404 or default is None:
                raise
            value = default
    if as_json:
        with suppress(ValueError):
            value = json.loads(value)
        show_json(value)
    else:
        print(printable(value) if sys.stdout.isatty() else value)


@app.command("list")
def list_(output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """List the stored variables, without their secrets."""
    with connect() as api:
        found = api.every("variables")
    if output is Format.TABLE and not as_json:
        for one in found:
            if len(one["value"]) > _VALUE_WIDTH:
                one["value"] = f"{one['value'][: _VALUE_WIDTH - 3]}..."
    empty = "None is stored. `cauce variables set` stores one."
    show_list(found, ["key", "value", "description"], output, as_json, empty=empty, airflows={"val": "value"})


@app.command()
def delete(key: Key) -> None:
    """Delete a variable."""
    with connect() as api:
        api.delete("variables", key)
    show(f"Deleted variable {key!r}.")


@app.command("import")
def import_(
    file: exchange.Source,
    existing: Annotated[
        Existing, Option("--action-on-existing-key", "-a", help="What to do if a key is taken.")
    ] = Existing.OVERWRITE,
    airflow_2: Annotated[
        bool, Option("--airflow-2", help='Keep {"value": ..., "description": ...} whole, as the value.')
    ] = False,
) -> None:
    """Store all the variables of a .json, .yaml or .env file, or none."""
    entries = exchange.read_entries(file)
    described = {
        key: entry
        for key, entry in entries.items()
        if not airflow_2 and isinstance(entry, dict) and entry.keys() == {"value", "description"}
    }
    fields = {key: described.get(key, {"value": entry}) for key, entry in entries.items()}
    fields = {key: one | {"value": _text(one["value"])} for key, one in fields.items()}
    if skipped := exchange.store_all("variable", fields, existing, file):
        note(f"Left as they were: {', '.join(skipped)}.")
    if described:
        note(
            f"Read as a value with its description, as Airflow 3 writes them: {', '.join(described)}. "
            "If the file is from Airflow 2, import it again with --airflow-2."
        )


@app.command()
def export(file: exchange.Target) -> None:
    """Write the variables, with their secrets, as JSON that Airflow 3 reads."""
    with connect() as api:
        found = api.get("secrets", "variables")
    # Values stay text: decoded, 1.10 would come back as 1.1.
    entries = {
        one["key"]: {"value": one["value"], "description": one["description"]}
        if one["description"]
        else one["value"]
        for one in found
    }
    exchange.export("variable", len(entries), json.dumps(entries, indent=2), file)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
