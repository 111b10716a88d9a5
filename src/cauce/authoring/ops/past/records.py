"""A stored materialization or observation, in the wrappers that Dagster's look-ups give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from cauce.authoring.ops.errors import DagsterInvalidInvocationError
from cauce.authoring.ops.events import AssetMaterialization, AssetObservation
from cauce.authoring.ops.in_process.history import USER_EVENTS, DagsterEvent, DagsterEventType
from cauce.authoring.ops.metadata import AssetKey
from cauce.authoring.ops.past.runs import job_name_of
from cauce.model.asset_records import AssetRecord, RecordKind, RecordQuery
from cauce.model.events import EventKind

_KINDS: dict[DagsterEventType, RecordKind] = {
    DagsterEventType.ASSET_MATERIALIZATION: "materialization",
    DagsterEventType.ASSET_OBSERVATION: "observation",
}


def key_text(given: Any) -> str:
    return AssetKey.from_coercible(given).to_user_string()


@dataclass(frozen=True)
class EventLogEntry:
    run_id: str
    timestamp: float
    job_name: str
    dagster_event: DagsterEvent
    is_dagster_event = True

    def get_dagster_event(self) -> DagsterEvent:
        return self.dagster_event

    @property
    def dagster_event_type(self) -> DagsterEventType:
        return self.dagster_event.event_type

    @property
    def step_key(self) -> str | None:
        return self.dagster_event.step_key

    @property
    def message(self) -> str:
        return self.dagster_event.message or ""

    @property
    def asset_materialization(self) -> Any:
        return getattr(self.dagster_event.event_specific_data, "materialization", None)

    @property
    def asset_observation(self) -> Any:
        return getattr(self.dagster_event.event_specific_data, "asset_observation", None)

    @property
    def tags(self) -> Mapping[str, str]:
        return dict((self.asset_materialization or self.asset_observation).tags)


def _of_entry(attribute: str) -> Any:
    return property(lambda record: getattr(record.event_log_entry, attribute))


@dataclass(frozen=True)
class EventLogRecord:
    storage_id: int
    event_log_entry: EventLogEntry

    run_id, timestamp, event_type = map(_of_entry, ("run_id", "timestamp", "dagster_event_type"))
    asset_materialization, asset_observation = map(_of_entry, ("asset_materialization", "asset_observation"))

    @classmethod
    def of(cls, record: AssetRecord) -> Self:
        kind = AssetMaterialization if record.kind == "materialization" else AssetObservation
        event_type, attribute = USER_EVENTS[EventKind(record.kind)]
        data = SimpleNamespace(**{attribute: kind.restored(record.report, record.message, record.metadata)})
        event = DagsterEvent(
            event_type, record.node or None, data, record.message, job_name_of(record.workflow)
        )
        return cls(record.serial, EventLogEntry(record.run, record.at, event.job_name, event))

    @property
    def asset_event(self) -> Any:
        return self.asset_materialization or self.asset_observation

    @property
    def asset_key(self) -> Any:
        return self.asset_event.asset_key

    @property
    def partition_key(self) -> Any:
        return self.asset_event.partition


class EventRecordsResult(NamedTuple):
    records: list[EventLogRecord]
    cursor: str
    has_more: bool


@dataclass(frozen=True)
class AssetRecordsFilter:
    asset_key: AssetKey | None
    asset_partitions: Sequence[str] | None = None
    after_timestamp: float | None = None
    before_timestamp: float | None = None
    after_storage_id: int | None = None
    before_storage_id: int | None = None

    def query(self, kind: RecordKind) -> RecordQuery:
        if isinstance(self.asset_partitions, str):
            raise DagsterInvalidInvocationError(
                f"Partitions come in a list. Write [{self.asset_partitions!r}]."
            )
        for bound in (self.after_storage_id, self.before_storage_id):
            if not isinstance(bound, int | None):
                raise DagsterInvalidInvocationError(f"{bound!r} is not a storage id. Convert it with int().")
        return RecordQuery(
            None if self.asset_key is None else (key_text(self.asset_key),),
            (kind,),
            tuple(map(str, self.asset_partitions)) if self.asset_partitions else None,
            after=self.after_storage_id,
            before=self.before_storage_id,
            since=self.after_timestamp,
            until=self.before_timestamp,
        )


@dataclass(frozen=True)
class EventRecordsFilter:
    event_type: DagsterEventType
    asset_key: AssetKey | None = None
    asset_partitions: Sequence[str] | None = None
    after_cursor: int | None = None
    before_cursor: int | None = None
    after_timestamp: float | None = None
    before_timestamp: float | None = None

    def query(self) -> RecordQuery:
        if self.event_type not in _KINDS:
            raise DagsterInvalidInvocationError(
                "get_event_records finds only ASSET_MATERIALIZATION and ASSET_OBSERVATION events. "
                "For how runs ended, use get_run_records."
            )
        bounds = self.after_timestamp, self.before_timestamp, self.after_cursor, self.before_cursor
        return AssetRecordsFilter(self.asset_key, self.asset_partitions, *bounds).query(
            _KINDS[self.event_type]
        )
