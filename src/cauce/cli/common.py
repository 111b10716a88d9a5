"""What the command groups share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Slots = Annotated[int | None, Option(min=1, help="How many tasks may run at once. [default: 32]")]


def airflows_folder() -> Path | None:
    if named := os.environ.get("AIRFLOW__CORE__DAGS_FOLDER"):
        return Path(named).expanduser()
    return Path(home, "dags").expanduser() if (home := os.environ.get("AIRFLOW_HOME")) else None


def group(description: str) -> Typer:
    return Typer(
        help=description,
        no_args_is_help=True,
        # Or else the list of commands cuts each summary short.
        context_settings={"max_content_width": 120},
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
