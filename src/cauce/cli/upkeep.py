"""Does the work of ``cauce db``."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from sqlalchemy import select
from typer import confirm

from cauce.cli.output import parse_time, show, show_problems, show_table
from cauce.model.home import Home
from cauce.model.problems import Problem, Refusal
from cauce.server.objects import iso
from cauce.server.relay.keeping import catch_up
from cauce.store import schema, tables
from cauce.store.backup import back_up, value_files
from cauce.store.cleaning import PAUSE, Sweep
from cauce.store.database import Database, Unwritable
from cauce.store.settings import read_settings


def backup(path: Path, with_key: bool) -> int:
    home = _home_in_use()
    with Database(home) as database:
        problems = [*_lost(home, back_up(database, path, with_secrets=with_key)), *_key_problems(database)]
    show(f"Backed up {home.path} to {path}.")
    if home.key.exists():
        show(
            f"It holds {home.key.name}: whoever can read the backup can read every stored secret."
            if with_key
            else f"Its secrets cannot be restored without {home.key}. Keep a copy of that elsewhere."
        )
    show_problems("error", problems)
    return 1 if problems else 0


def clean(before: str, dry_run: bool, yes: bool) -> int:
    moment = parse_time(before, "--clean-before-timestamp")
    assert moment is not None
    with Database(_home_in_use()) as database:
        # A run is kept until its lineage has been taken from it.
        catch_up(database, read_settings())
        sweep = Sweep(database, moment.timestamp())
        if dry_run or not yes:
            _show_tally(f"From before {iso(moment)}, this would delete", *sweep.preview())
            if dry_run:
                return 0
            confirm("Delete them for good?", abort=True)
        try:
            for _ in sweep.steps():
                time.sleep(PAUSE)
        except (Unwritable, OSError) as error:
            show_problems("error", [Problem(f"Cleaning stopped: {error}. Run it again to finish.")])
            return 1
        finally:
            _show_tally("Deleted", sweep.runs, sweep.asset_events)
    return 0


def migrate() -> None:
    home = Home(read_settings().home)
    with Database(home):
        show(f"{home.database} has the current format, {schema.HEAD}.")


def check() -> int:
    home = _home_in_use()
    with Database(home) as database:
        problems = [Problem(f"{home.database} is damaged: {text}") for text in database.damage()]
        if not problems:
            with database.read() as connection:
                missing = {file for file in value_files(connection) if not (home.path / file).exists()}
            # A retry or a sweep may have deleted some meanwhile.
            with database.read() as connection:
                problems += _lost(home, sorted(missing & value_files(connection)))
            problems += _key_problems(database)
    show_problems("error", problems)
    if not problems:
        show(f"The store in {home.path} is sound.")
    return 1 if problems else 0


def _home_in_use() -> Home:
    """An empty store, made on the spot, would hide that CAUCE_HOME is wrong."""
    home = Home(read_settings().home)
    if not home.database.exists():
        raise Refusal(f"There is no store in {home.path}. Set CAUCE_HOME, or run `cauce db migrate`.")
    return home


def _lost(home: Home, files: Sequence[str]) -> Iterator[Problem]:
    if files:
        yield Problem(f"Value files are missing: {len(files)}, such as {home.path / files[0]}.")


def _key_problems(database: Database) -> list[Problem]:
    newest_config = select(tables.run.c.config).where(tables.run.c.config.is_not(None))
    try:
        with database.read() as connection:
            for query in (
                select(tables.variable.c.sealed),
                select(tables.connection.c.sealed),
                newest_config.order_by(tables.run.c.serial.desc()).limit(1),
            ):
                for sealed in connection.scalars(query):
                    database.sealer.unseal(sealed)
    except Refusal as refusal:
        return refusal.problems
    return []


def _show_tally(verb: str, runs: Counter[str], asset_events: int) -> None:
    show(f"{verb} {runs.total()} run(s) and {asset_events} asset event(s).")
    if runs:
        show_table(["WORKFLOW", "RUNS"], sorted(runs.items()))
