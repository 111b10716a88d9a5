"""What an I/O manager is told of an output or an input. The same classes serve ``build_*_context``."""

from collections.abc import Mapping
from typing import Any

from cauce.authoring.ops.dagster_types import resolve_type
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.events import AssetObservation, UserEvent
from cauce.authoring.ops.in_process.invocation import OwnsResources
from cauce.authoring.ops.metadata import AssetKey, MetadataValue, as_metadata
from cauce.authoring.ops.partitions.definitions import PartitionKeyRange, PartitionsDefinition, TimeWindow
from cauce.authoring.ops.partitions.slices import Slice, required
from cauce.authoring.ops.resources import Resources
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.runs import DagsterRun


def _given(name: str) -> Any:
    def get(context: "_PortContext") -> Any:
        if (value := context._known.get(name)) is None:
            raise DagsterInvariantViolationError(f"This {type(context).__name__} has no {name}.")
        return value

    return property(get)


class _PortContext(OwnsResources):
    log = log
    name, job_name, op_def, dagster_type = map(_given, ("name", "job_name", "op_def", "dagster_type"))
    asset_key, partition_key, step_context = map(_given, ("asset_key", "partition_key", "step_context"))

    def __init__(
        self,
        *,
        name: str | None = None,
        job_name: str | None = None,
        op_def: object = None,
        step_context: object = None,
        dagster_type: Any = None,
        config: Any = None,
        definition_metadata: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        resource_config: Any = None,
        resources: Resources | Mapping[str, object] | None = None,
        instance: DagsterInstance | None = None,
        asset_key: Any = None,
        partition_key: str | None = None,
        asset_partitions_def: PartitionsDefinition | None = None,
        asset_partition_key_range: PartitionKeyRange | None = None,
        covered: Slice | None = None,
    ) -> None:
        self._known: dict[str, Any] = {
            "name": name,
            "job_name": job_name,
            "op_def": op_def,
            "step_context": step_context,
            "dagster_type": resolve_type(dagster_type),
            "asset_key": asset_key and AssetKey.from_coercible(asset_key),
            "partition_key": partition_key,
        }
        self.config, self.resource_config = config, resource_config
        self.definition_metadata = self.metadata = definition_metadata or metadata or {}
        self.instance = instance or DagsterInstance()
        if not isinstance(resources, Resources):
            resources = self._build(resources, None, DagsterRun())
            key = partition_key if asset_key else None
            covered = Slice.given(asset_partitions_def, key, asset_partition_key_range)
        self.resources = resources
        self._covered = covered
        self.has_asset_key = asset_key is not None
        self.has_partition_key = partition_key is not None
        self.has_asset_partitions = covered is not None
        self._events: list[UserEvent] = []

    @property
    def _slice(self) -> Slice:
        return required(self._covered, f"This {type(self).__name__}'s asset")

    @property
    def asset_partitions_def(self) -> PartitionsDefinition:
        return self._slice.definition

    @property
    def asset_partition_key(self) -> str:
        return self._slice.key

    @property
    def asset_partition_keys(self) -> list[str]:
        return list(self._slice.keys)

    @property
    def asset_partition_key_range(self) -> PartitionKeyRange:
        return self._slice.key_range

    @property
    def asset_partitions_time_window(self) -> TimeWindow:
        return self._slice.window

    def get_asset_identifier(self) -> list[str]:
        return [*self.asset_key.path, *([self.asset_partition_key] if self.has_asset_partitions else [])]

    def consume_events(self) -> list[UserEvent]:
        events, self._events = self._events, []
        return events


class OutputContext(_PortContext):
    step_key, run_id, asset_spec = map(_given, ("step_key", "run_id", "asset_spec"))

    def __init__(
        self,
        step_key: str | None = None,
        name: str | None = None,
        *,
        run_id: str | None = None,
        mapping_key: str | None = None,
        version: str | None = None,
        asset_spec: Any = None,
        output_metadata: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name, **options)
        self._known |= {"step_key": step_key, "run_id": run_id, "asset_spec": asset_spec}
        self.mapping_key, self.version = mapping_key, version
        self.output_metadata = output_metadata or {}
        self._logged: dict[str, MetadataValue] = {}

    def get_identifier(self) -> list[str]:
        return [self.run_id, self.step_key, self.name, *filter(None, [self.mapping_key])]

    get_output_identifier = get_run_scoped_output_identifier = get_identifier

    def add_output_metadata(self, metadata: Mapping[str, Any]) -> None:
        self._logged |= as_metadata(metadata)

    def get_logged_metadata(self) -> dict[str, MetadataValue]:
        return dict(self._logged)

    def log_event(self, event: UserEvent) -> None:
        self._events.append(event)

    def get_logged_events(self) -> list[UserEvent]:
        return list(self._events)


class InputContext(_PortContext):
    def __init__(
        self, name: str | None = None, *, upstream_output: OutputContext | None = None, **options: Any
    ) -> None:
        super().__init__(name=name, **options)
        self.upstream_output = upstream_output
        self.has_input_name = name is not None

    def get_identifier(self) -> list[str]:
        if self.upstream_output is None:
            raise DagsterInvariantViolationError("This InputContext has no upstream_output.")
        return self.upstream_output.get_identifier()

    def add_input_metadata(self, metadata: Mapping[str, Any], description: str | None = None) -> None:
        if self.has_asset_key:
            single = self.has_asset_partitions and len(self._slice.keys) == 1
            partition = self.asset_partition_key if single else None
            self._events.append(AssetObservation(self.asset_key, description, metadata, partition))

    def get_observations(self) -> list[UserEvent]:
        return list(self._events)
