"""``cauce assets``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from cauce.cli.client import Client, connect
from cauce.cli.commands.backfill import MaxActiveRuns, show_backfill
from cauce.cli.common import AsJson, Slots
from cauce.cli.finding import follow, note_if_unserved, wait_for
from cauce.cli.local.locating import Attribute, Directory, Module, located
from cauce.cli.terminal.listing import DryRun, counted, note
from cauce.cli.terminal.output import show, show_json, show_table
from cauce.cli.terminal.report import short_time
from cauce.model.problems import Refusal

app = Typer()

File = Annotated[
    Path | None, Argument(help="A Python file with assets, or a project's folder. [default: the server's]")
]
NamedFile = Annotated[Path | None, Option("--python-file", "-f", help="Dagster's way to give the file.")]
Select = Annotated[
    list[str] | None,
    Option(metavar="ASSETS", help="Such as `orders`, `*orders`, `group:sales`, or `*` for all."),
]


class Only(StrEnum):
    MISSING = "missing"
    FAILED = "failed"
    STALE = "stale"


@app.command("list")
def list_(
    file: File = None,
    select: Select = None,
    as_json: AsJson = False,
    named: NamedFile = None,
    module: Module = None,
    attribute: Attribute = None,
    directory: Directory = None,
) -> None:
    """List assets, and where each stands."""
    selection = ",".join(select) if select else None
    source = located(file, named, module=module, attribute=attribute, directory=directory)
    if source is None:
        with connect() as api:
            found = api.every("assets", selection=selection, undefined=True)
    else:
        from cauce.cli.local.materializing import Materializing

        with Materializing.of(source) as here:
            found = here.listed(selection)
    if as_json:
        show_json(found)
    elif found:
        show_table(["ASSET", "GROUP", "STATUS", "UPDATED", "PARTITIONS", "CHECKS"], map(_row, found))
    else:
        show(
            "There are no assets."
            if source or select
            else "There are no assets. Name a file to list its own."
        )


@app.command()
def materialize(
    file: File = None,
    select: Select = None,
    partition: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="A key, or a range: FIRST...LAST, of which either end may be left out."),
    ] = None,
    upstream: Annotated[bool, Option("--upstream", "-u", help="Also all that they are made from.")] = False,
    only: Annotated[list[Only] | None, Option(help="Only what is in this state. It can be repeated.")] = None,
    only_checks: Annotated[bool, Option("--only-checks", help="Run their checks, and make nothing.")] = False,
    config: Annotated[
        list[Path] | None, Option("--config", "-c", help="A YAML or JSON file. Later ones win.")
    ] = None,
    max_active_runs: MaxActiveRuns = 10,
    slots: Slots = None,
    wait: Annotated[bool, Option("--wait", help="Wait for the server's runs to end.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    named: NamedFile = None,
    module: Module = None,
    attribute: Attribute = None,
    directory: Directory = None,
) -> None:
    """Materialize a file's assets here and now, or without a file have the server do it."""
    selection = ",".join(select) if select else None
    choice: dict[str, Any] = {
        "partitions": partition or [],
        "upstream": upstream,
        "only": [one.value for one in only or ()],
        "only_checks": only_checks,
    }
    source = located(file, named, module=module, attribute=attribute, directory=directory)
    if source is not None:
        from cauce.cli.local.materializing import Materializing

        with Materializing.of(source) as here:
            plan = here.plan(selection or "*", **choice)
            if dry_run:
                _show_preview(here.preview(plan), as_json)
                return
            raise Exit(here.carry_out(plan, config or [], max_active_runs, slots, as_json))
    if selection is None:
        raise Refusal("Name a file, or choose among the server's assets with --select. `*` is all of them.")
    if slots is not None:
        raise Refusal("The server has slots of its own. Use --max-active-runs, or name a file.")
    with connect() as api:
        if dry_run:
            _show_preview(api.post("assets", "preview", selection=selection, **choice), as_json)
            return
        from cauce.scheduler.files.configs import Config

        given = {"config": Config(config or [], None).values, "max_active_runs": max_active_runs}
        launched = api.post("assets", "materialize", selection=selection, **choice, **given)
        raise Exit(_report(api, launched, wait, as_json))


def _report(api: Client, launched: dict[str, Any], wait: bool, as_json: bool) -> int:
    run, backfill, code = launched["run"], launched["backfill"], 0
    if run or backfill:
        note_if_unserved(api)
    if wait and run:
        return follow(api, run["run_id"], as_json)
    if wait and backfill:
        note(f"Waiting for backfill {backfill['id']}. Without this command, it goes on.")
        backfill = wait_for(api, "backfills", backfill["id"], until=lambda one: one["ended_at"])
        code = int(backfill["runs"].get("success") != backfill["intervals"])
    if as_json:
        show_json({"run": run, "backfill": backfill})
    elif backfill:
        show_backfill(backfill, as_json)
    else:
        show(f"Run {run['run_id']} is queued." if run else "There is nothing to materialize.")
    return code


def _show_preview(preview: Any, as_json: bool) -> None:
    if as_json:
        show_json(preview)
        return
    if preview["assets"]:
        rows = ([one["key"], one["partitions"], one["first"], one["last"]] for one in preview["assets"])
        show_table(["ASSET", "PARTITIONS", "FIRST", "LAST"], rows)
    show(f"That takes {counted(preview['total'], 'run')}.")


def _row(asset: dict[str, Any]) -> list[object]:
    counts, is_late = asset["partitions"], asset["freshness"] and asset["freshness"]["state"] == "late"
    failed = f", {counts['failed']:,} failed" if counts and counts["failed"] else ""
    return [
        asset["key"],
        asset["group"],
        f"{asset['status']}, late" if is_late else asset["status"],
        short_time(asset["updated"] and asset["updated"]["at"]),
        counts and f"{counts['materialized']:,} of {counts['total']:,}{failed}",
        ", ".join(f"{count} {status}" for status, count in asset["checks"].items()),
    ]
