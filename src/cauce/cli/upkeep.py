"""Does the work of ``cauce db``."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Connection, exists, select
from typer import confirm

from cauce.cli.terminal.output import parse_time, show, show_problems, show_table
from cauce.executors.lasting import tell_worker
from cauce.model.home import Home
from cauce.model.problems import Problem, Refusal
from cauce.model.settings import Secret, Settings
from cauce.model.states import State
from cauce.scheduler.abandoned import settle_abandoned
from cauce.server.objects.common import iso
from cauce.server.relay.keeping import catch_up
from cauce.store import schema, tables
from cauce.store.coordination.owners import SERVER
from cauce.store.database import Database, Unwritable
from cauce.store.execution import runs
from cauce.store.settings import has_store, read_settings
from cauce.store.upkeep import copying
from cauce.store.upkeep.backup import back_up, lost_values
from cauce.store.upkeep.cleaning import PAUSE, Sweep
from cauce.worker.attaching import Quarters
from cauce.worker.ledger import Ledger


def backup(path: Path, with_key: bool) -> int:
    with _store_in_use(read_settings()) as database:
        problems = [
            *_lost(database, back_up(database, path, with_secrets=with_key)),
            *_key_problems(database),
        ]
    show(f"Backed up {database.label} to {path}.")
    if database.sealer.key:
        show(
            "It holds secret.key: whoever can read the backup can read every stored secret."
            if with_key
            else f"Its secrets cannot be restored without {database.sealer.origin}. Keep that elsewhere."
        )
    show_problems("error", problems)
    return 1 if problems else 0


def copy(source: str | None, target: str | None) -> int:
    settings = read_settings()
    if source is None and target is None:
        raise Refusal("Name the store to copy to, or with --from the one to copy from.")
    with _store_in_use(_pointed_at(settings, source)) as old:
        settle_abandoned(old, time.time())
        with old.read() as connection:
            if old.is_alive(SERVER, connection) or runs.active(connection, ~runs.SERVED):
                raise Refusal(
                    f"A server or a `cauce run` is using {old.label}. What it did next would be lost. "
                    "Stop it first, or use `cauce db backup`."
                )
            if _has_work_in_hand(old, connection):
                raise Refusal(
                    f"The last server of {old.label} left tasks whose outcomes are not in the store, so they "
                    "would run again. Start it, and stop it with one signal, which waits for them."
                )
        with Database.of(_pointed_at(settings, target)) as new:
            try:
                copied = copying.copy(old, new)
            except (Unwritable, OSError) as error:
                raise Refusal(f"The copy was not made: {error}. The source is as it was.") from None
            problems = list(_lost(old, lost_values(new)))
    show(f"Copied {copied['run']} run(s) and {copied['files']} file(s) from {old.label} to {new.label}.")
    if new.shared and new.home and new.home.key.exists() and not settings.secret_key:
        show(f"On other machines, set CAUCE_SECRET_KEY to the text of {new.home.key}.")
    show_problems("error", problems)
    return 1 if problems else 0


def _has_work_in_hand(database: Database, connection: Connection) -> bool:
    """A server's worker outlives it, and keeps its reports in the home."""
    assert database.home is not None
    home = Home(str(database.home.spool)) if database.shared else database.home
    running = select(exists().where(tables.task.c.state == State.RUNNING))
    return bool((tell_worker(home) or Ledger(Quarters(home).handover).reports) and connection.scalar(running))


def _pointed_at(settings: Settings, store: str | None) -> Settings:
    """``store`` is a URL or a home."""
    if store is None:
        return settings
    # A URL with a slip in it must not become the name of a folder: it holds a password.
    if ":" in store:
        return replace(settings, database_url=Secret.of(store))
    home = Home(str(Path(store).expanduser().absolute()))
    key = None if home.key.exists() else settings.secret_key
    return replace(settings, home=str(home.path), database_url=None, secret_key=key)


def clean(before: str, dry_run: bool, yes: bool) -> int:
    moment = parse_time(before, "--clean-before-timestamp")
    assert moment is not None
    with _store_in_use(read_settings()) as database:
        # A run is kept until its lineage has been taken from it.
        catch_up(database, read_settings())
        sweep = Sweep(database, moment.timestamp(), read_settings().value_store)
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
    with Database.of(read_settings()) as database:
        show(f"The store in {database.label} has the current format, {schema.HEAD}.")


def check() -> int:
    with _store_in_use(read_settings()) as database:
        problems = [
            Problem(f"The store in {database.label} is damaged: {text}") for text in database.damage()
        ]
        if not problems:
            problems = [*_lost(database, lost_values(database)), *_key_problems(database)]
    show_problems("error", problems)
    if not problems:
        show(f"The store in {database.label} is sound.")
    return 1 if problems else 0


def _store_in_use(settings: Settings) -> Database:
    """An empty store, made on the spot, would hide that CAUCE_HOME is wrong."""
    if not has_store(settings):
        raise Refusal(f"There is no store in {settings.home}. Set CAUCE_HOME, or run `cauce db migrate`.")
    return Database.of(settings)


def _lost(database: Database, files: Sequence[str]) -> Iterator[Problem]:
    if files:
        yield Problem(f"Value files are missing: {len(files)}, such as {database.label}/{files[0]}.")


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
