"""Puts what attempts did to assets on record, in the transaction that takes their reports."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from sqlalchemy import Connection

from cauce.engine.assets.ledger import covered
from cauce.engine.assets.standing import advanced
from cauce.engine.run import Run
from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_records import AssetRecord, Note, RecordKind
from cauce.model.assets import AssetSpec
from cauce.model.events import AssetReport, Event, Metadata
from cauce.model.partition_keys import Present
from cauce.model.runs import TaskRecord
from cauce.model.starters import AssetUpdate
from cauce.scheduler.assets.ledger import present_at
from cauce.store.assets import definitions as asset_definitions
from cauce.store.assets import records as asset_records
from cauce.store.coordination import notices


class Recording:
    """Of one attempt."""

    def __init__(self, connection: Connection, run: Run, task: TaskRecord, now: float) -> None:
        self._connection, self._run, self._task, self._now = connection, run, task, now
        self._began = task.started_at or now
        self._served = asset_definitions.graph(connection)
        self._present = present_at(connection, now)
        notices.post(connection, notices.SCHEDULER, "assets")

    def reported(self, events: Iterable[Event]) -> None:
        for event in events:
            assert event.report is not None
            kind: RecordKind = event.kind.value  # type: ignore[assignment]
            self._add(kind, event.report, event.message, event.passed, event.metadata)

    def updated(self, update: AssetUpdate) -> None:
        """An update's text has not been masked, so only its numbers are shown."""
        numbers = {
            label: Metadata(type(value).__name__, value)
            for label, value in update.extra.items()
            if isinstance(value, int | float)
        }
        for key in update.materializes:
            self._add("materialization", AssetReport(key, update.partition), metadata=numbers)

    def failed(self, why: str | None, defined: AssetGraph | None = None) -> None:
        """Note what the task was to make and did not. ``defined`` are a trial run's own assets."""
        target, graph = self._run.record.info.target, defined or self._served
        for key in (one.asset for one in self._run.node(self._task).products if one.check is None):
            keys = covered(graph.assets.get(key), target.partition if target else None, self._present)
            standings = asset_records.standings(self._connection, key, keys)
            for partition in keys:
                if not (partition in standings and self._is_own(standings[partition].made)):
                    self._add("failure", AssetReport(key, partition), why)

    def _is_own(self, note: Note | None) -> bool:
        return note is not None and note.run == self._run.id and note.began_at >= self._began

    def _add(
        self,
        kind: RecordKind,
        report: AssetReport,
        message: str | None = None,
        passed: bool | None = None,
        metadata: dict[str, Metadata] | None = None,
    ) -> None:
        origin = self._now, self._run.spec.id, self._run.id, self._task.node, self._began
        record = AssetRecord(kind, report, *origin, message, passed, metadata or {})
        _keep(self._connection, record, self._served, self._present, partial(self._fed_since, report.asset))

    def _fed_since(self, key: str, last: Note) -> bool:
        node = self._run.node(self._task)
        inputs, siblings = {one.name for one in node.inlets}, {one.name for one in node.outlets} - {key}
        if key in self._served.assets:
            inputs |= {one.asset for one in self._served[key].upstream} - siblings
        found = asset_records.summaries(self._connection, inputs | siblings).values()
        return any(
            change.at > last.began_at if one.key in inputs else self._is_own(change)
            for one in found
            if (change := one.latest.changed)
        )


def report_runless(connection: Connection, events: Sequence[Event], now: float) -> None:
    keep(connection, [AssetRecord.of(event, now) for event in events], now)


def keep(connection: Connection, records: Sequence[AssetRecord], now: float) -> None:
    """No inputs are known, so a materialization without a data version is taken to be new data."""
    if records:
        served, present = asset_definitions.graph(connection), present_at(connection, now)
        for record in records:
            _keep(connection, record, served, present, lambda _: True)
        notices.post(connection, notices.SCHEDULER, "assets")


def _keep(
    connection: Connection,
    record: AssetRecord,
    served: AssetGraph,
    present: Present,
    fed_since: Callable[[Note], bool],
) -> None:
    asset, key = served.assets.get(record.report.asset), record.report.partition
    counted = key is not None and (asset is None or _has(present, asset, key))
    asset_records.add(connection, record, partial(advanced, fed_since), counted=counted)


def recount(connection: Connection, assets: Iterable[AssetSpec], now: float) -> None:
    """Call it for assets whose partitions have changed."""
    present = present_at(connection, now)
    changed = {asset.key: asset for asset in assets}
    for key in asset_records.summaries(connection, changed):
        asset_records.recount(connection, key, partial(_has, present, changed[key]))
    notices.post(connection, notices.SCHEDULER, "assets")


def _has(present: Present, asset: AssetSpec, key: str) -> bool:
    return asset.partitions is not None and present.has(asset.partitions, key)
