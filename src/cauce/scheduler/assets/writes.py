"""Makes updates of the writes that lineage has seen, to the tables and files that someone has asked about."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from cauce.lineage.naming import of_asset
from cauce.model.asset_records import AssetRecord
from cauce.model.assets import AssetSpec
from cauce.model.data import Data
from cauce.model.events import AssetReport, Metadata
from cauce.model.runs import TaskRecord
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import WRITES_TO, AssetUpdate, OnAssets, assets_of
from cauce.scheduler.assets import recording
from cauce.scheduler.graphs import graph_of_run
from cauce.store import tables
from cauce.store.assets import updates
from cauce.store.coordination import facts
from cauce.store.execution import runs

METADATA_ENTRY = "cauce/writes_to"
Defined = tuple[WorkflowSpec, Sequence[AssetSpec]]


class WatchedWrites(Data, frozen=True):
    by_workflow: dict[str, tuple[tuple[str, str | None], ...]] = {}
    """Locations, each with the asset that stands for it, or None for a workflow's schedule."""


class Written(NamedTuple):
    """What a task that succeeded wrote."""

    run: int
    node: str
    copy: int
    rows: Mapping[tuple[str, str], int | None]
    """By namespace and name."""


def watch(connection: Connection, defined: Mapping[str, Defined | None]) -> None:
    """Take what some workflows ask about. One that is gone has None."""
    before = (facts.get(connection, WatchedWrites) or WatchedWrites()).by_workflow
    after = before | {id: tuple(_asked(*one)) if one else () for id, one in defined.items()}
    if (after := {id: some for id, some in after.items() if some}) != before:
        facts.put(connection, WatchedWrites(after))


def note(connection: Connection, writes: Collection[Written], now: float) -> None:
    if not writes or (watched := facts.get(connection, WatchedWrites)) is None:
        return
    asked = {one for some in watched.by_workflow.values() for one in some}
    spellings = [(location, key, {location, "/".join(of_asset(location))}) for location, key in asked]
    for written in writes:
        rows = {"/".join(name): count for name, count in written.rows.items()}
        for location, key, names in spellings:
            for name in list(names & rows.keys())[:1]:
                _update(connection, written, location, key, rows[name], now)


def _asked(spec: WorkflowSpec, own: Sequence[AssetSpec]) -> Iterator[tuple[str, str | None]]:
    for starter in (one for one in spec.starters if isinstance(one, OnAssets)):
        names = (name for name in assets_of(starter.condition) if name.startswith(WRITES_TO))
        yield from ((name.removeprefix(WRITES_TO), None) for name in names)
    for asset in (one for one in own if METADATA_ENTRY in one.metadata):
        yield str(asset.metadata[METADATA_ENTRY].value), asset.key


def _update(
    connection: Connection, written: Written, location: str, key: str | None, rows: int | None, now: float
) -> None:
    (stored,) = runs.search(connection, tables.run.c.serial == written.run)
    info = stored.record.info
    if key is None:
        update = AssetUpdate(f"{WRITES_TO}{location}", {} if rows is None else {"rows": rows})
        updates.record(connection, update, info, TaskRecord(written.node, written.copy), now)
        return
    links = graph_of_run(connection, stored).links.get(written.node)
    # What follows an asset, and marks its rows as done, must not start itself again.
    if links is None or all(one.name != key for one in (*links.spec.inlets, *links.spec.outlets)):
        origin = now, info.workflow, info.id, written.node, now
        metadata = {} if rows is None else {"rows": Metadata("int", rows)}
        recording.keep(
            connection, [AssetRecord("materialization", AssetReport(key), *origin, metadata=metadata)], now
        )
