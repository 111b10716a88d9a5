"""What the command groups share."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer
from typer.core import TyperGroup

AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Slots = Annotated[int | None, Option(min=1, help="How many tasks may run at once. [default: 32]")]


def airflows_folder() -> Path | None:
    if named := os.environ.get("AIRFLOW__CORE__DAGS_FOLDER"):
        return Path(named).expanduser()
    return Path(home, "dags").expanduser() if (home := os.environ.get("AIRFLOW_HOME")) else None


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Wrap a long summary, which would otherwise be cut short."""
        rows = [(name, one.get_short_help_str(200)) for name, one in self.commands.items() if not one.hidden]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def group(description: str) -> Typer:
    return Typer(
        help=description,
        no_args_is_help=True,
        cls=Commands,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
