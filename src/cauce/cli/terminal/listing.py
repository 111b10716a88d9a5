"""Prints a list as a table, or in the format that was asked for, and asks before a wide change."""

import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from cauce.cli.terminal.output import printable, show, show_json, show_table
from cauce.model.problems import Refusal


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    PLAIN = "plain"


Output = Annotated[Format, Option("--output", "-o", help="JSON and YAML also have Airflow's field names.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only show what it would touch.")]


def show_list(
    items: Sequence[Mapping[str, Any]],
    columns: Sequence[str],
    output: Format,
    as_json: bool,
    *,
    empty: str = "",
    airflows: Mapping[str, str] = {},
) -> None:
    """``airflows`` gives our name for each field that Airflow calls something else."""
    if as_json:
        show_json(items)
        return
    items = [{**item, **{theirs: item[ours] for theirs, ours in airflows.items()}} for item in items]
    if output is Format.JSON:
        show_json(items)
    elif output is Format.YAML:
        import yaml

        print(yaml.safe_dump(items, sort_keys=False), end="")
    elif items or output is Format.PLAIN:
        header = [name if output is Format.PLAIN else name.replace("_", " ").upper() for name in columns]
        show_table(header, ([_cell(item[name]) for name in columns] for item in items))
    else:
        show(empty)


def show_one(
    item: Mapping[str, Any], output: Format, as_json: bool, airflows: Mapping[str, str] = {}
) -> None:
    """Airflow prints even one thing as a list, so ``--output`` does."""
    if as_json:
        show_json(item)
    elif output is Format.TABLE:
        show_table(["FIELD", "VALUE"], ([name, _cell(value)] for name, value in item.items()))
    else:
        show_list([item], list(item), output, False, airflows=airflows)


def note(text: str) -> None:
    """Say something that is no part of the result."""
    print(printable(text), file=sys.stderr)


def ask(question: str, instead: str) -> bool:
    """A script cannot answer, so it is told which option to give ``instead``."""
    if sys.stdin and sys.stdin.isatty():
        print(printable(f"{question} [y/n] "), end="", file=sys.stderr, flush=True)
        if (answer := sys.stdin.readline().strip().lower()) in ("y", "yes", "n", "no"):
            return answer.startswith("y")
    raise Refusal(f"{question} {instead} Nothing was changed.")


def confirm(question: str, yes: bool) -> None:
    if not yes and not ask(question, "If so, add --yes."):
        raise Refusal("Nothing was changed.")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _cell(value: object) -> object:
    return ", ".join(map(str, value)) if isinstance(value, list) else value
