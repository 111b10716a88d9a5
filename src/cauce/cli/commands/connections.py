"""``cauce connections``."""

import json
import re
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from cauce.cli import exchange
from cauce.cli.client import connect
from cauce.cli.common import AsJson
from cauce.cli.terminal.listing import Format, Output, note, show_list, show_one
from cauce.cli.terminal.output import show
from cauce.model.problems import Place, Refusal

app = Typer()

ConnId = Annotated[str, Argument(metavar="CONN_ID")]
Text = str | None
_ASSIGNMENT = re.compile(r"""([^=]+?)\s*=\s*(["']?)(\{.*\}|\S+)\2(?:\s+#.*)?""")


class FileFormat(StrEnum):
    JSON = "json"
    YAML = "yaml"
    ENV = "env"


class Spelling(StrEnum):
    URI = "uri"
    JSON = "json"


@app.command()
def add(
    conn_id: ConnId,
    conn_uri: Annotated[Text, Option(help="Such as postgres://LOGIN:PASSWORD@HOST:5432/DATABASE.")] = None,
    conn_json: Annotated[Text, Option(help="A JSON object of its fields.")] = None,
    conn_type: Text = None,
    conn_description: Text = None,
    conn_host: Text = None,
    conn_login: Text = None,
    conn_password: Text = None,
    conn_schema: Text = None,
    conn_port: int | None = None,
    conn_extra: Annotated[Text, Option(help="A JSON object.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace one that has this id.")] = False,
) -> None:
    """Store a connection, from a URI, from JSON or from its fields."""
    if conn_uri is None and conn_json is None and conn_type is None:
        raise Refusal("Give --conn-uri, --conn-json or --conn-type.")
    if conn_extra:
        exchange.json_object(conn_extra, "--conn-extra")
    fields = {
        "uri": conn_uri,
        "conn_type": conn_type,
        "description": conn_description,
        "host": conn_host,
        "login": conn_login,
        "password": conn_password,
        "schema": conn_schema,
        "port": conn_port,
        "extra": conn_extra,
    }
    entry = {} if conn_json is None else _entry(conn_id, exchange.json_object(conn_json, "--conn-json"))
    entry |= {name: value for name, value in fields.items() if value is not None}
    with connect() as api:
        api.post("connections", connections={conn_id: entry}, existing="overwrite" if overwrite else "fail")
    show(f"Stored connection {conn_id!r}.")


@app.command()
def get(conn_id: ConnId, output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """Show a connection, without its secrets."""
    with connect() as api:
        show_one(api.get("connections", conn_id), output, as_json)


@app.command("list")
def list_(
    conn_id: Annotated[Text, Option(help="Only this one.")] = None,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """List the stored connections, without their secrets."""
    with connect() as api:
        found = [one for one in api.every("connections") if conn_id in (None, one["conn_id"])]
    columns = ["conn_id", "conn_type", "host", "port", "schema", "login", "description"]
    show_list(found, columns, output, as_json, empty="None is stored. `cauce connections add` stores one.")


@app.command()
def delete(conn_id: ConnId) -> None:
    """Delete a connection."""
    with connect() as api:
        api.delete("connections", conn_id)
    show(f"Deleted connection {conn_id!r}.")


@app.command()
def test(conn_id: ConnId) -> None:
    """Connect with a stored connection, as a task would. The exit status is 1 if that fails."""
    with connect() as api:
        tried = api.post("connections", conn_id, "test")
    show(tried["message"])
    raise Exit(0 if tried["works"] else 1)


@app.command("import")
def import_(
    file: exchange.Source,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace those whose id is taken.")] = False,
) -> None:
    """Store all the connections of a .json, .yaml or .env file, or none."""
    entries = exchange.read_entries(file, _read_line)
    entries = {id: _entry(id, entry) for id, entry in entries.items()}
    if skipped := exchange.store_all("connection", entries, "overwrite" if overwrite else "skip", file):
        note(f"Left as they were: {', '.join(skipped)}. --overwrite replaces them.")


@app.command()
def export(
    file: exchange.Target,
    file_format: Annotated[
        FileFormat | None, Option("--file-format", "--format", help="[default: as the file's name ends]")
    ] = None,
    serialization_format: Annotated[Spelling | None, Option(help="For an env file. [default: uri]")] = None,
) -> None:
    """Write the connections, with their secrets, as Airflow does."""
    ending = "json" if str(file) == "-" else file.name.lower().rpartition(".")[2].replace("yml", "yaml")
    if (chosen := file_format or ending) not in list(FileFormat):
        raise Refusal("Give --file-format, or a name that ends in .json, .yaml or .env.", Place(str(file)))
    if serialization_format and chosen != FileFormat.ENV:
        raise Refusal("--serialization-format is only for an env file.")
    with connect() as api:
        entries = {one.pop("conn_id"): one for one in api.get("secrets", "connections")}
    uris = {id: fields.pop("uri") for id, fields in entries.items()}
    if chosen == FileFormat.ENV:
        for id, fields in entries.items():
            if "=" in id or id.startswith("#"):
                raise Refusal(f"An env file cannot hold the id {id!r}. Export to .json.")
            # A URI needs a type.
            if serialization_format is Spelling.JSON or not fields["conn_type"]:
                uris[id] = json.dumps(fields)
        text = "\n".join(f"{id}={spelt}" for id, spelt in uris.items())
    elif chosen == FileFormat.YAML:
        import yaml

        text = yaml.safe_dump(entries).rstrip("\n")
    else:
        text = json.dumps(entries, indent=2)
    exchange.export("connection", len(entries), text, file)


def _entry(id: str, entry: Any) -> Any:
    """Bring the spellings that Airflow reads to the API's."""
    if isinstance(entry, str):
        return {"uri": entry}
    if isinstance(entry, dict):
        if entry.get("conn_id") == id:
            del entry["conn_id"]
        if "extra_dejson" in entry and "extra" not in entry:
            entry["extra"] = entry.pop("extra_dejson")
    return entry


def _read_line(line: str, place: Place) -> tuple[str, Any]:
    found = _ASSIGNMENT.fullmatch(line.strip())
    if not found or "://" in found[1]:
        raise Refusal("Write each line as ID=URI, with no space in the URI, or as ID={JSON}.", place)
    id, _, text = found.groups()
    if id.startswith("AIRFLOW_CONN_"):
        id = id.removeprefix("AIRFLOW_CONN_").lower()
    return id, exchange.json_object(text, "This", place) if text.startswith("{") else text
