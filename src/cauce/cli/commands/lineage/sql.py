"""``cauce lineage sql``."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from cauce.cli.common import AsJson

app = Typer()


@app.command()
def sql(
    dialect: Annotated[str, Option(metavar="NAME", help="postgres, mysql, sqlite, duckdb, snowflake...")],
    schema: Annotated[
        Path | None, Option(metavar="FILE", help="JSON or YAML: {table: {column: type}}. It explains `*`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the tables and columns that SQL on standard input reads and writes. Runs nothing."""
    from cauce.cli.commands.lineage.explaining import explain

    raise Exit(explain(dialect, schema, as_json))
