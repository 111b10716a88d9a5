"""Looking up what has happened to assets."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from itertools import islice
from types import SimpleNamespace
from typing import Any

from msgspec.structs import replace

from cauce.authoring.ops.errors import DagsterInvalidInvocationError
from cauce.authoring.ops.events import AssetCheckEvaluation, AssetMaterialization, AssetObservation
from cauce.authoring.ops.metadata import AssetKey
from cauce.authoring.ops.past.records import (
    AssetRecordsFilter,
    EventLogEntry,
    EventLogRecord,
    EventRecordsFilter,
    EventRecordsResult,
    key_text,
)
from cauce.authoring.ops.past.runs import PAGE
from cauce.model.asset_records import AssetRecord, RecordKind, RecordQuery
from cauce.model.events import Event
from cauce.model.runtime import Past


class AssetPartitionStatus(Enum):
    MATERIALIZED = "MATERIALIZED"
    IN_PROGRESS = "IN_PROGRESS"
    FAILED = "FAILED"


def runless(event: object) -> Event:
    if not isinstance(event, AssetMaterialization | AssetObservation | AssetCheckEvaluation):
        raise DagsterInvalidInvocationError(
            f"A {type(event).__name__} cannot be reported outside a run. "
            "Give an AssetMaterialization, an AssetObservation or an AssetCheckEvaluation."
        )
    return event.as_event()


class AssetLookups:
    @property
    def past(self) -> Past:
        raise NotImplementedError

    def _stored(self, query: RecordQuery, limit: int | None = None) -> Iterator[AssetRecord]:
        """Yield them a page at a time, so that no one answer holds the scheduler up."""
        size = PAGE if limit is None else max(1, min(limit, PAGE))
        while True:
            yield from (page := self.past.asset_records(replace(query, limit=size)))
            if len(page) < size:
                return
            query = _beyond(query, page[-1].serial)

    def records(self, query: RecordQuery, limit: int | None = None) -> list[EventLogRecord]:
        return list(map(EventLogRecord.of, islice(self._stored(query, limit), limit)))

    def _latest(
        self, asset_key: Any, *kinds: RecordKind, partition: str | None = None
    ) -> EventLogRecord | None:
        query = RecordQuery((key_text(asset_key),), kinds, None if partition is None else (str(partition),))
        return next(iter(self.records(query, 1)), None)

    def get_event_records(
        self, event_records_filter: EventRecordsFilter, limit: int | None = None, ascending: bool = False
    ) -> list[EventLogRecord]:
        return self.records(replace(event_records_filter.query(), oldest_first=ascending), limit or None)

    def _fetch(
        self,
        kind: RecordKind,
        records_filter: AssetKey | AssetRecordsFilter,
        limit: int,
        cursor: str | None = None,
        ascending: bool = False,
    ) -> EventRecordsResult:
        if not isinstance(records_filter, AssetRecordsFilter):
            records_filter = AssetRecordsFilter(AssetKey.from_coercible(records_filter))
        query = replace(records_filter.query(kind), oldest_first=ascending)
        found = self.records(_beyond(query, int(cursor)) if cursor else query, limit)
        return EventRecordsResult(
            found, str(found[-1].storage_id) if found else cursor or "", len(found) == limit
        )

    def fetch_materializations(self, *arguments: Any, **named: Any) -> EventRecordsResult:
        return self._fetch("materialization", *arguments, **named)

    def fetch_observations(self, *arguments: Any, **named: Any) -> EventRecordsResult:
        return self._fetch("observation", *arguments, **named)

    def get_latest_materialization_event(self, asset_key: AssetKey) -> EventLogEntry | None:
        record = self._latest(asset_key, "materialization")
        return record.event_log_entry if record else None

    def get_latest_materialization_events(
        self, asset_keys: Iterable[AssetKey]
    ) -> dict[AssetKey, EventLogEntry]:
        return {key: entry for key in asset_keys if (entry := self.get_latest_materialization_event(key))}

    def get_latest_materialization_code_versions(self, asset_keys: Iterable[AssetKey]) -> dict[AssetKey, Any]:
        latest = {key: self.get_latest_materialization_event(key) for key in asset_keys}
        return {key: entry and entry.tags.get("dagster/code_version") for key, entry in latest.items()}

    def get_latest_data_version_record(
        self, key: AssetKey, is_source: bool | None = None, partition_key: str | None = None
    ) -> EventLogRecord | None:
        kinds: dict[RecordKind, bool] = {
            "materialization": not is_source,
            "observation": is_source is not False,
        }
        return self._latest(key, *(kind for kind, wanted in kinds.items() if wanted), partition=partition_key)

    def get_asset_records(self, asset_keys: Sequence[AssetKey] | None = None) -> list[SimpleNamespace]:
        found = []
        for key in self.all_asset_keys() if asset_keys is None else asset_keys:
            made, seen = self._latest(key, "materialization"), self._latest(key, "observation")
            if latest := made or seen:
                entry = SimpleNamespace(
                    asset_key=latest.asset_key,
                    last_run_id=latest.run_id,
                    last_materialization_record=made,
                    last_materialization=made.event_log_entry if made else None,
                    last_observation_record=seen,
                    last_observation=seen.event_log_entry if seen else None,
                )
                found.append(SimpleNamespace(asset_entry=entry))
        return found

    def has_asset_key(self, asset_key: AssetKey) -> bool:
        return self._latest(asset_key, "materialization", "observation") is not None

    def get_asset_keys(self, prefix: Sequence[str] | None = None) -> list[AssetKey]:
        keys = map(AssetKey.from_user_string, sorted(self.past.recorded_assets()))
        return [key for key in keys if key.has_prefix(prefix or ())]

    all_asset_keys = get_asset_keys

    def get_materialized_partitions(
        self, asset_key: AssetKey, before_cursor: int | None = None, after_cursor: int | None = None
    ) -> set[str]:
        query = RecordQuery((key_text(asset_key),), after=after_cursor, before=before_cursor)
        return {one.report.partition for one in self._stored(query) if one.report.partition is not None}

    def get_status_by_partition(
        self, asset_key: AssetKey, partition_keys: Sequence[str], partitions_def: object = None
    ) -> dict[str, AssetPartitionStatus | None]:
        # Asked first, so that one which ends meanwhile is not taken for missing.
        underway = set(self.past.partitions_underway(key_text(asset_key)))
        statuses: dict[str, AssetPartitionStatus | None] = dict.fromkeys(partition_keys)
        kinds: tuple[RecordKind, ...] = ("materialization", "failure")
        query = RecordQuery((key_text(asset_key),), kinds, tuple(map(str, statuses)), oldest_first=True)
        for one in self._stored(query):
            status = (
                AssetPartitionStatus.FAILED if one.kind == "failure" else AssetPartitionStatus.MATERIALIZED
            )
            statuses[one.report.partition or ""] = status
        return statuses | {key: AssetPartitionStatus.IN_PROGRESS for key in statuses if key in underway}

    def report_runless_asset_event(self, asset_event: object) -> None:
        self.past.report_assets([runless(asset_event)])


def _beyond(query: RecordQuery, serial: int) -> RecordQuery:
    return replace(query, after=serial) if query.oldest_first else replace(query, before=serial)
