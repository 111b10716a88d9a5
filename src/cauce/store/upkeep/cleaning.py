"""Deletes old history, a little at a time.

A run's own row goes first, so that nobody sees or retries half of it. Its row in ``remains`` stays until
the rest has gone too, so that any later sweep finishes what an interrupted one began.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, exists, func, select, tuple_

from cauce.model.starters import OnAssets, assets_of
from cauce.model.states import ACTIVE, State
from cauce.store import tables
from cauce.store.assets import records as asset_records
from cauce.store.catalog import workflows
from cauce.store.database import Database, Unwritable
from cauce.store.execution import runs
from cauce.store.lineage import pruning
from cauce.store.queries import batches, digest
from cauce.store.tables import (
    asset_event,
    asset_record,
    backfill,
    call,
    deadline,
    remains,
    run,
    version,
    workflow,
)

ROWS = 1000
"""The most that one transaction deletes of a run's parts."""
PAUSE = 0.01
"""Seconds to wait between steps. The write lock is not fair, and would otherwise never change hands."""
_RUNS = 25

# For each table of a run's parts, the rest of an index that starts with the run.
_PARTS: list[list[Column[Any]]] = [
    [table.c[name] for name in key]
    for table, key in (
        (tables.task, ["node", "idx"]),
        (tables.attempt, ["node", "idx", "number"]),
        (tables.value, ["node", "idx", "name", "part"]),
        (tables.event, ["position"]),
        (tables.memo, ["digest"]),
        (tables.carried, ["node", "idx"]),
    )
]


class Sweep:
    """Of what ended before one moment."""

    def __init__(self, database: Database, before: float, value_store: str | None = None) -> None:
        assert database.home is not None
        self.runs: Counter[str] = Counter()
        """How many of each workflow's have been deleted."""
        self.asset_events = 0
        self._database = database
        self._before = before
        self._value_store = value_store

    def preview(self) -> tuple[Counter[str], int]:
        """Return what ``runs`` and ``asset_events`` would come to."""
        with self._database.read() as connection:
            return (
                Counter(row.workflow for row in self._old_runs(connection)),
                len(self._old_events(connection)),
            )

    def steps(self) -> Iterator[None]:
        """Yield after each small piece of work, with no lock held. The caller may stop at any of them."""
        yield from self._clear_remains()
        # Searching is done outside the write lock. What is found is checked again inside it.
        with self._database.read() as connection:
            old_runs = [row.serial for row in self._old_runs(connection)]
            old_events = self._old_events(connection)
        for serials in batches(old_runs, _RUNS):
            self._delete_runs(serials)
            yield from self._clear_remains()
        for serials in batches(old_events, _RUNS * 10):
            with self._database.write() as connection:
                chosen = self._old_events(connection, asset_event.c.serial.in_(serials))
                connection.execute(asset_event.delete().where(asset_event.c.serial.in_(chosen)))
            self.asset_events += len(chosen)
            yield
        with self._database.read() as connection:
            old_records = connection.scalars(asset_records.superseded(self._before)).all()
        for serials in batches(old_records, _RUNS * 10):
            with self._database.write() as connection:
                connection.execute(asset_record.delete().where(asset_record.c.serial.in_(serials)))
            yield
        yield from self._delete_unused(
            backfill.c.serial,
            backfill.c.ended_at < self._before,
            ~exists().where(run.c.backfill == backfill.c.serial),
        )
        yield from self._delete_unused(
            version.c.id,
            version.c.created_at < self._before,
            version.c.id.not_in(select(workflow.c.version)),
            version.c.id.not_in(select(tables.outbox.c.version)),
            ~exists().where(run.c.version == version.c.id),
        )
        yield from pruning.steps(self._database, self._before)

    def _old_runs(
        self, connection: Connection, *among: ColumnElement[bool]
    ) -> Iterator[Row[*tuple[Any, ...]]]:
        query = select(run.c.serial, run.c.id, run.c.workflow, run.c.owner).where(
            *among,
            run.c.state.not_in(ACTIVE),
            run.c.ended_at < self._before,
            run.c.serial.not_in(select(call.c.run)),
            run.c.serial.not_in(select(tables.outbox.c.run)),
            ~exists().where(backfill.c.serial == run.c.backfill, backfill.c.ended_at.is_(None)),
            _not_looked_back_on(),
        )
        for row in connection.execute(query.order_by(run.c.serial)):
            # The `cauce run` that owns it may still be running its callbacks.
            if not (row.owner and self._database.is_alive(row.owner, connection)):
                yield row

    def _delete_runs(self, serials: Sequence[int]) -> None:
        with self._database.write() as connection:
            rows = list(self._old_runs(connection, run.c.serial.in_(serials)))
            if not rows:
                return
            chosen = [row.serial for row in rows]
            connection.execute(remains.insert(), [{"run": row.serial, "id": row.id} for row in rows])
            connection.execute(deadline.delete().where(deadline.c.run.in_(chosen)))
            connection.execute(run.delete().where(run.c.serial.in_(chosen)))
        self.runs.update(row.workflow for row in rows)

    def _clear_remains(self) -> Iterator[None]:
        with self._database.read() as connection:
            # A run that a task asks for again gets the same id, and with it the same folders.
            reborn = exists().where(run.c.id == remains.c.id)
            rows = connection.execute(select(remains, reborn.label("reborn"))).all()
        if not rows:
            return
        parts = [(row.run, key) for row in rows for key in _PARTS]
        while parts:
            yield
            with self._database.write() as connection:
                room = ROWS
                while parts and room:
                    room -= _delete_some(connection, *parts[-1], room)
                    if room:
                        parts.pop()
        for row in rows:
            if not row.reborn:
                for folder in ("values", "logs"):
                    yield from self._database.files.clear(f"{folder}/{row.id}", ROWS)
                if self._value_store:
                    _clear_objects(f"{self._value_store.rstrip('/')}/values/{row.id}")
                    yield
        with self._database.write() as connection:
            connection.execute(remains.delete().where(remains.c.run.in_([row.run for row in rows])))
        yield

    def _old_events(self, connection: Connection, *among: ColumnElement[bool]) -> list[int]:
        dealt_with: dict[str, int] = {}
        for stored in workflows.listed(connection, absent_too=True):
            for starter in stored.starters:
                # One that is paused will pass over all that came before it is switched on.
                if isinstance(starter.spec, OnAssets) and not starter.paused:
                    for name in map(digest, assets_of(starter.spec.condition)):
                        dealt_with[name] = min(starter.last_event, dealt_with.get(name, starter.last_event))
        query = select(asset_event.c.serial, asset_event.c.digest).where(
            asset_event.c.at < self._before, *among
        )
        return [
            serial for serial, name in connection.execute(query) if serial <= dealt_with.get(name, serial)
        ]

    def _delete_unused(self, key: Column[Any], *unused: ColumnElement[bool]) -> Iterator[None]:
        with self._database.read() as connection:
            found = connection.scalars(select(key).where(*unused)).all()
        for keys in batches(found, _RUNS):
            with self._database.write() as connection:
                connection.execute(key.table.delete().where(key.in_(keys), *unused))
            yield


def _clear_objects(url: str) -> None:
    try:
        import fsspec

        system, path = fsspec.url_to_fs(url, use_listings_cache=False)
        with suppress(FileNotFoundError):
            system.rm(path, recursive=True)
    # Each file system has errors of its own. The run's remains stay, so the next sweep tries again.
    except Exception as error:
        raise Unwritable(f"{url} cannot be deleted: {type(error).__name__}: {error}") from error


def _not_looked_back_on() -> ColumnElement[bool]:
    """``depends_on_past`` reads the run before an active one, and before the next scheduled one."""
    later = run.alias("later")
    following = (
        select(later.c.state)
        .where(later.c.workflow == run.c.workflow, later.c.logical_date > run.c.logical_date)
        .where(runs.is_history(later))
        .order_by(later.c.logical_date)
        .limit(1)
    )
    scheduled = following.where(later.c.trigger == "scheduled").scalar_subquery()
    return func.coalesce(following.scalar_subquery(), State.SUCCESS).not_in(ACTIVE) & (
        (run.c.trigger != "scheduled") | func.coalesce(scheduled, State.QUEUED).not_in(ACTIVE)
    )


def _delete_some(connection: Connection, serial: int, key: list[Column[Any]], most: int) -> int:
    table = key[0].table
    chosen = [table.c.run == serial]
    last = connection.execute(select(*key).where(*chosen).order_by(*key).offset(most - 1).limit(1)).first()
    if last is not None:
        chosen.append(tuple_(*key) <= tuple_(*last))
    return connection.execute(table.delete().where(*chosen)).rowcount
