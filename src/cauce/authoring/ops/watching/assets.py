"""``@asset_sensor`` and ``@multi_asset_sensor``."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import DecodeError, Struct, json

from cauce.authoring.ops.assets.selection import AssetSelection
from cauce.authoring.ops.assets.specs import key_of
from cauce.authoring.ops.errors import (
    DagsterInvalidDefinitionError,
    DagsterInvalidInvocationError,
    DagsterInvariantViolationError,
)
from cauce.authoring.ops.metadata import AssetKey
from cauce.authoring.ops.partitions.definitions import PartitionsDefinition, present
from cauce.authoring.ops.past.records import AssetRecordsFilter, EventLogRecord
from cauce.authoring.ops.starters.requests import SkipReason, TickResult
from cauce.authoring.ops.starters.sensors import SensorDefinition
from cauce.authoring.ops.starters.tick_context import SensorEvaluationContext
from cauce.model.asset_records import RecordQuery

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.definition import AssetsDefinition


class AssetSensorDefinition(SensorDefinition):
    takes = ("a context", "an event")

    def __init__(
        self,
        name: str | None,
        asset_key: Any,
        job_name: str | None = None,
        asset_materialization_fn: Callable[..., Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name, evaluation_fn=asset_materialization_fn, job_name=job_name, **options)
        self.asset_key = key_of(asset_key)

    def _apply(self, context: SensorEvaluationContext, *more: object) -> Any:
        """Of several new materializations, only the latest has a call."""
        after = int(context.cursor) if context.cursor and context.cursor.isdecimal() else None
        wanted = AssetRecordsFilter(self.asset_key, after_storage_id=after)
        if not (found := context.instance.fetch_materializations(wanted, 1).records):
            return SkipReason(f"{self.asset_key.to_user_string()!r} has no new materialization.")
        context.preset_cursor(str(found[0].storage_id))
        return super()._apply(context, found[0].event_log_entry)


def asset_sensor(asset_key: Any, *, name: str | None = None, **options: Any) -> Any:
    return lambda function: AssetSensorDefinition(
        name, asset_key, asset_materialization_fn=function, **options
    )


class _Position(Struct, array_like=True):
    """How far one asset's materializations have been consumed."""

    serial: int = 0
    partition: str | None = None
    left: dict[str, int] = {}
    """The partitions before that which were passed over, each with its latest record."""


class MultiAssetSensorEvaluationContext(SensorEvaluationContext):
    """Its answers are as of the tick's start: advancing the cursor takes effect at the next tick."""

    def __init__(
        self, *, monitored_assets: Any = (), cursor_from_latest_materializations: bool = False, **options: Any
    ) -> None:
        super().__init__(**options)
        self.monitored_assets = monitored_assets
        self._consumed: dict[AssetKey, dict[int, EventLogRecord]] = {}
        self._offered: dict[AssetKey, EventLogRecord | None] = {}
        if cursor_from_latest_materializations:
            self.begin()
            self.advance_all_cursors()
        self.begin()

    def begin(self) -> None:
        self._start: dict[str, _Position] = {}
        with suppress(DecodeError):
            self._start = json.decode(self.cursor or "", type=dict[str, _Position])
        self._reached = dict(self._start)
        self._consumed.clear()
        self._offered.clear()
        self.cursor_updated = False

    @property
    def asset_keys(self) -> list[AssetKey]:
        if isinstance(self.monitored_assets, AssetSelection):
            return sorted(self.monitored_assets.resolve(self.catalog))
        return list(map(key_of, self.monitored_assets))

    @property
    def assets_defs_by_key(self) -> "dict[AssetKey, AssetsDefinition | None]":
        return {key: self.catalog.owners.get(key.to_user_string()) for key in self.asset_keys}

    def _partitions(self, key: AssetKey) -> PartitionsDefinition:
        spec = self.catalog.specs.get(key.to_user_string())
        if spec is None or spec.partitions_def is None:
            raise DagsterInvariantViolationError(
                f"{key.to_user_string()!r} is not a partitioned asset of the sensor's definitions."
            )
        return spec.partitions_def

    def _position(self, key: AssetKey) -> _Position:
        if key not in self.asset_keys:
            raise DagsterInvalidInvocationError(f"{key.to_user_string()!r} is not in monitored_assets.")
        return self._start.get(key.to_user_string(), _Position())

    def _new(self, key: AssetKey, limit: int | None = None, **bounds: Any) -> list[EventLogRecord]:
        query = RecordQuery((key.to_user_string(),), after=self._position(key).serial, **bounds)
        return self.instance.records(query, limit)

    def _offer(self, key: AssetKey, records: Sequence[EventLogRecord]) -> None:
        seen = filter(None, [self._offered.get(key), *records])
        self._offered[key] = max(seen, key=lambda record: record.storage_id, default=None)

    def latest_materialization_records_by_key(
        self, asset_keys: Iterable[AssetKey] | None = None
    ) -> dict[AssetKey, EventLogRecord | None]:
        found = {key: self._new(key, 1) for key in (self.asset_keys if asset_keys is None else asset_keys)}
        for key, records in found.items():
            self._offer(key, records)
        return {key: next(iter(records), None) for key, records in found.items()}

    def materialization_records_for_key(
        self, asset_key: AssetKey, limit: int | None = None
    ) -> list[EventLogRecord]:
        return [
            *self.get_trailing_unconsumed_events(asset_key),
            *self._new(asset_key, limit, oldest_first=True),
        ][:limit]

    def get_trailing_unconsumed_events(self, asset_key: AssetKey) -> list[EventLogRecord]:
        if not (left := self._position(asset_key).left):
            return []
        serials = set(left.values())
        bounds: dict[str, Any] = {"after": min(serials) - 1, "before": max(serials) + 1}
        query = RecordQuery(
            (asset_key.to_user_string(),), partitions=tuple(left), oldest_first=True, **bounds
        )
        return [record for record in self.instance.records(query) if record.storage_id in serials]

    def latest_materialization_records_by_partition(
        self, asset_key: AssetKey, after_cursor_partition: bool = False
    ) -> dict[str, EventLogRecord]:
        keys = self._partitions(asset_key).get_partition_keys(dynamic_partitions_store=self.instance)
        if after_cursor_partition and (last := self.get_cursor_partition(asset_key)) in keys:
            keys = keys[keys.index(last) + 1 :]
        self._offer(asset_key, records := self.materialization_records_for_key(asset_key))
        wanted, latest = set(keys), {record.partition_key: record for record in records}
        in_order = sorted(latest.values(), key=lambda record: record.storage_id)
        return {record.partition_key: record for record in in_order if record.partition_key in wanted}

    def latest_materialization_records_by_partition_and_asset(
        self,
    ) -> dict[str, dict[AssetKey, EventLogRecord]]:
        if len({self._partitions(key) for key in self.asset_keys}) > 1:
            raise DagsterInvariantViolationError("The monitored assets do not all have the same partitions.")
        found: dict[str, dict[AssetKey, EventLogRecord]] = {}
        for key in self.asset_keys:
            for partition, record in self.latest_materialization_records_by_partition(key).items():
                found.setdefault(partition, {})[key] = record
        return found

    def get_cursor_partition(self, asset_key: AssetKey | None = None) -> str | None:
        if asset_key is None and len(self.asset_keys) != 1:
            raise DagsterInvalidInvocationError("Several assets are monitored. Name one.")
        return self._position(asset_key or self.asset_keys[0]).partition

    def all_partitions_materialized(
        self, asset_key: AssetKey, partitions: Sequence[str] | None = None
    ) -> bool:
        if partitions is None:
            partitions = self._partitions(asset_key).get_partition_keys(
                dynamic_partitions_store=self.instance
            )
        return self.instance.get_materialized_partitions(asset_key).issuperset(partitions)

    def get_downstream_partition_keys(
        self, partition_key: str, from_asset_key: AssetKey, to_asset_key: AssetKey
    ) -> list[str]:
        self._partitions(from_asset_key)
        own, user = self._partitions(to_asset_key), self.catalog.specs[to_asset_key.to_user_string()]
        edge = self.catalog.edge(from_asset_key.to_user_string(), user, own)
        return list(edge.downstream_keys([partition_key], present(instance=self.instance)))

    def advance_cursor(
        self, materialization_records_by_key: Mapping[AssetKey, EventLogRecord | None]
    ) -> None:
        for key, record in materialization_records_by_key.items():
            if record is not None:
                self._consumed.setdefault(key, {})[record.storage_id] = record
        self.cursor_updated = True

    def advance_all_cursors(self) -> None:
        """It passes only what the sensor has been shown, since more may have come while it ran."""
        self.latest_materialization_records_by_key(key for key in self.asset_keys if key not in self._offered)
        for key, record in self._offered.items():
            last = self._position(key)
            is_new = record is not None and record.storage_id > last.serial
            position = (
                (record.storage_id, record.partition_key)
                if record and is_new
                else (last.serial, last.partition)
            )
            self._reached[key.to_user_string()] = _Position(*position)
        self._consumed.clear()
        self.update_cursor(json.encode(self._reached).decode())

    def conclude(self) -> None:
        for key, consumed in self._consumed.items():
            start, newest = self._reached.get(key.to_user_string(), _Position()), consumed[max(consumed)]
            passed = self._new(key, before=newest.storage_id + 1, oldest_first=True)
            every = start.left | {
                one.partition_key: one.storage_id for one in passed if one.storage_id > start.serial
            }
            left = {
                part: serial for part, serial in every.items() if part is not None and serial not in consumed
            }
            is_new = newest.storage_id > start.serial
            position = (
                (newest.storage_id, newest.partition_key) if is_new else (start.serial, start.partition)
            )
            self._reached[key.to_user_string()] = _Position(position[0], position[1], left)
        if self._consumed:
            self.update_cursor(json.encode(self._reached).decode())


class MultiAssetSensorDefinition(SensorDefinition):
    context_class = MultiAssetSensorEvaluationContext

    def __init__(
        self,
        name: str | None,
        monitored_assets: Sequence[AssetKey] | AssetSelection,
        job_name: str | None = None,
        asset_materialization_fn: Callable[..., Any] | None = None,
        *,
        request_assets: AssetSelection | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            name,
            evaluation_fn=asset_materialization_fn,
            job_name=job_name,
            asset_selection=request_assets,
            **options,
        )
        if not isinstance(monitored_assets, AssetSelection | list | tuple):
            raise DagsterInvalidDefinitionError(
                f"{self} takes a list of keys or an AssetSelection to monitor."
            )
        self.monitored_assets = monitored_assets

    def _apply(self, context: SensorEvaluationContext, *more: object) -> Any:
        if not isinstance(context, MultiAssetSensorEvaluationContext):
            raise DagsterInvalidInvocationError(
                f"{self} takes a context from build_multi_asset_sensor_context()."
            )
        context.monitored_assets = self.monitored_assets
        context.begin()
        return _concluding(context, super()._apply(context))

    def _result(self, context: SensorEvaluationContext, answers: Sequence[object]) -> TickResult:
        result = super()._result(context, answers)
        if result.run_requests and not context.cursor_updated:
            raise DagsterInvalidDefinitionError(
                f"{self} asked for a run without moving its cursor, so it would ask again at every tick. "
                "Call context.advance_cursor(...) or context.advance_all_cursors()."
            )
        return result


def _concluding(context: MultiAssetSensorEvaluationContext, returned: Any) -> Any:
    if isinstance(returned, Iterator):
        returned = iter(list(returned))
    context.conclude()
    return returned


def multi_asset_sensor(monitored_assets: Any, *, name: str | None = None, **options: Any) -> Any:
    return lambda function: MultiAssetSensorDefinition(
        name, monitored_assets, asset_materialization_fn=function, **options
    )
