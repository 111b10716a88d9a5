"""The groups of commands. Each is imported and built only when it is called, to keep every start quick."""

import re
from importlib import import_module
from typing import Any

from typer import Typer
from typer.core import TyperCommand
from typer.main import get_group

from cauce.cli.common import Commands, group

_GROUPS = {
    "runs": "Look at runs, and retry or cancel them.",
    "dags": "List, trigger and pause the server's workflows.",
    "tasks": "Look at tasks, and clear or mark them.",
    "backfill": "Run a schedule's past intervals.",
    "assets": "See where assets stand, and materialize or backfill them.",
    "lineage": "See where data comes from and where it goes.",
    "connections": "Store how to reach outside systems.",
    "variables": "Store named values for workflows to read.",
    "pools": "Limit how many tasks use something at once.",
    "providers": "Install Airflow's provider packages, without Airflow.",
    "users": "Say who may sign in, and make sign-in links.",
    "roles": "Limit users and tokens to some workflows.",
    "tokens": "Make and revoke the API's bearer tokens.",
}
_THEIRS = {
    **dict.fromkeys(
        ("dev", "standalone", "scheduler", "webserver", "api-server", "triggerer", "dag-processor"), "serve"
    ),
    **dict.fromkeys(("schedule", "sensor"), "dags unpause JOB --starter NAME"),
    "celery": "worker",
    "config": "settings",
    "definitions": "inspect",
}
"""What does the work of the commands that users of Airflow and Dagster type from habit."""


def add_groups(app: Typer) -> None:
    """Add an empty stand-in for each, which is all that ``--help`` needs."""
    app.info.cls = _Top
    for name, description in _GROUPS.items():
        app.add_typer(group(description), name=name)


class _Top(Commands):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in _GROUPS:
            whole = group(_GROUPS[name])
            whole.add_typer(import_module(f"cauce.cli.commands.{name}").app)
            self.commands[name] = get_group(whole)
        elif name in _THEIRS:
            ctx.fail(f"No such command {name!r}. Did you mean `cauce {_THEIRS[name]}`?")
        return super().resolve_command(ctx, args)


class TakesNegatives(TyperCommand):
    """Reads ``-1`` as an argument, and still refuses options that it does not know."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        without = ["0" if re.match(r"-\.?\d", one) else one for one in args]
        self.make_parser(ctx).parse_args(without)
        ctx.ignore_unknown_options = True
        return super().parse_args(ctx, args)
