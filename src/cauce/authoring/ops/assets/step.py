"""What one op knows of the assets that it makes, and how its results become outputs and events."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from cauce.authoring.ops.assets.results import (
    AssetCheckResult,
    AssetResult,
    DataVersionsByPartition,
    ObserveResult,
)
from cauce.authoring.ops.assets.specs import AssetCheckSpec, AssetSpec
from cauce.authoring.ops.config.reading import ABSENT
from cauce.authoring.ops.errors import DagsterAssetCheckFailedError, DagsterInvariantViolationError
from cauce.authoring.ops.events import (
    RESULT,
    AssetCheckEvaluation,
    AssetCheckSeverity,
    AssetMaterialization,
    AssetObservation,
    DataVersion,
    Output,
    UserEvent,
)
from cauce.authoring.ops.metadata import AssetKey, MetadataValue, as_metadata
from cauce.authoring.ops.partitions.definitions import present
from cauce.authoring.ops.partitions.slices import Slice
from cauce.authoring.ops.ports import Out
from cauce.model.problems import suggest

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.catalog import Catalog
    from cauce.authoring.ops.assets.definition import AssetsDefinition

Made = AssetSpec | AssetCheckSpec


@dataclass
class StepAssets:
    definition: "AssetsDefinition"
    step: str
    made: Mapping[tuple[str, str], Made]
    """What is selected of the whole definition, by step and output."""
    unselected: Mapping[tuple[str, str], Made]
    inputs: Mapping[str, AssetKey]
    catalog: "Catalog | None" = None
    """None in a direct call."""
    covered: Slice | None = None
    """The run's partitions."""
    versions: dict[AssetKey, DataVersion] = field(default_factory=dict)
    added: dict[tuple[AssetKey, str | None], dict[str, MetadataValue]] = field(default_factory=dict)
    """Metadata by asset and partition."""
    _blocked: list[str] = field(default_factory=list)
    _reported: bool = False
    """It has said for itself which partitions it observed."""

    def __post_init__(self) -> None:
        every = (*self.unselected.items(), *self.made.items())
        self._outputs = {one.key: name for (step, name), one in every if step == self.step}

    @classmethod
    def direct(cls, definition: "AssetsDefinition") -> Self:
        specs = {name: definition.specs_by_key[key] for name, key in definition.keys_by_output_name.items()}
        every: dict[str, Made] = {**specs, **definition.check_specs_by_output_name}
        made = {("", name): one for name, one in every.items()}
        return cls(definition, "", made, {}, definition.keys_by_input_name)

    @property
    def specs(self) -> list[AssetSpec]:
        return [one for one in self.made.values() if isinstance(one, AssetSpec)]

    @property
    def checks(self) -> list[AssetCheckSpec]:
        return [one for one in self.made.values() if isinstance(one, AssetCheckSpec)]

    def made_by(self, step: str, output: str) -> AssetSpec | None:
        found = self.made.get((step, output))
        return found if isinstance(found, AssetSpec) else None

    def is_selected(self, output: str) -> bool:
        return (self.step, output) not in self.unselected

    def only_key(self, fix: str) -> AssetKey:
        """Return the asset that is meant when none is named."""
        keys = list(self.definition.specs_by_key)
        if len(keys) != 1:
            keys = [spec.key for spec in self.specs]
        if len(keys) != 1:
            raise DagsterInvariantViolationError(
                f"{self.definition} makes {len(keys)} assets, and not one. {fix}"
            )
        return keys[0]

    def output_of(self, key: AssetKey) -> str:
        if key not in self._outputs:
            known = (one.to_user_string() for one in self._outputs)
            raise DagsterInvariantViolationError(
                f"{self.definition} does not make {key.to_user_string()!r} "
                f"here.{suggest(key.to_user_string(), known)}"
            )
        return self._outputs[key]

    # Upstream assets.

    @property
    def _catalog(self) -> "Catalog":
        if self.catalog is None:
            raise DagsterInvariantViolationError(
                "A direct call knows nothing of upstream assets. Use materialize()."
            )
        return self.catalog

    def spec(self, asset: str) -> AssetSpec:
        return self._catalog.specs[asset]

    def origin(self, asset: str) -> tuple[str | None, str, Out]:
        return self._catalog.origin(asset)

    def own_slice(self, spec: AssetSpec) -> Slice | None:
        return None if spec.partitions_def is None else self.covered

    def upstream_slice(self, asset: str) -> Slice | None:
        if (partitions := self.spec(asset).partitions_def) is None:
            return None
        if user := self._user_of(self.spec(asset).key):
            own = self.own_slice(user)
        else:
            # A check without partitions of its own takes all of its asset's.
            is_divided = self.specs or any(one.partitions_def is not None for one in self.checks)
            own = self.covered if is_divided else None
        edge = self._catalog.edge(asset, user, own.definition if own else None)
        needed = edge.upstream_keys(list(map(str, own.keys)) if own else [], present())
        if needed.missing:
            raise DagsterInvariantViolationError(
                f"{self.definition} needs the partition {needed.missing[0]!r} of {asset!r}, "
                "which does not exist. "
                f"{present().hint(edge.upstream)} Give the dependency a partition_mapping that fits."
            )
        return Slice(partitions, needed.found)

    def _user_of(self, key: AssetKey) -> AssetSpec | None:
        """Return the asset whose dependency decides what an input covers."""
        for specs in (self.specs, self.definition.specs):
            if users := [one for one in specs if any(dep.asset_key == key for dep in one.deps)]:
                return next((one for one in users if key in one.partition_mappings), users[0])
        return None

    # Results.

    def returned(self, result: Any) -> list[Any] | None:
        """Return the events that a returned value stands for, unless it is one as any op may return."""
        if isinstance(result, DataVersion) and self.definition.role == "observable":
            return [ObserveResult(data_version=result)]
        kinds = AssetResult | AssetCheckResult | DataVersionsByPartition
        items = result if isinstance(result, tuple) else (result,)
        if not any(isinstance(item, kinds) for item in items):
            return None
        made = {key: name for key, name in self._outputs.items() if isinstance(key, AssetKey)}
        taken = {
            made.get(item.asset_key) for item in items if isinstance(item, AssetResult) and item.asset_key
        }
        taken |= {item.output_name for item in items if isinstance(item, Output)}
        names = (name for name in made.values() if name not in taken)
        return [
            item if isinstance(item, kinds | Output) else Output(item, next(names, RESULT)) for item in items
        ]

    def translated(self, event: object) -> Iterator[object]:
        if isinstance(event, AssetResult):
            if isinstance(event, ObserveResult) != (self.definition.role == "observable"):
                wanted = "a MaterializeResult" if isinstance(event, ObserveResult) else "an ObserveResult"
                raise DagsterInvariantViolationError(f"{self.definition} must give {wanted}.")
            key = event.asset_key or self.only_key("Give its result an asset_key.")
            if not self.is_selected(name := self.output_of(key)):
                raise DagsterInvariantViolationError(
                    f"{self.definition} gave a result for {key.to_user_string()!r}, which this run does not "
                    "select. Make only what is in context.selected_asset_keys."
                )
            output = Output(
                None if event.value is ABSENT else event.value,
                name,
                event.metadata,
                event.data_version,
                tags=event.tags,
            )
            output.is_empty = event.value is ABSENT
            yield output
            yield from (self._check_output(one, key) for one in event.check_results)
        elif isinstance(event, AssetCheckResult):
            yield self._check_output(event, None)
        elif isinstance(event, DataVersionsByPartition):
            key = self.only_key("Give an ObserveResult for each.")
            for partition, version in event.data_versions_by_partition.items():
                text = version if isinstance(version, str) else version.value
                yield AssetObservation(key, partition=partition, tags={"dagster/data_version": text})
            self._reported = True
        else:
            yield event

    def _check_output(self, result: AssetCheckResult, about: AssetKey | None) -> Output[Any]:
        asset = result.asset_key or about
        if asset and result.check_name:
            found = [key for key in [(asset, result.check_name)] if key in self._outputs]
        else:
            checks = (key for key in self._outputs if not isinstance(key, AssetKey))
            found = [
                key
                for key in checks
                if asset in (None, key.asset_key) and result.check_name in (None, key.name)
            ]
        if len(found) != 1:
            known = [key.to_user_string() for key in self._outputs if not isinstance(key, AssetKey)]
            raise DagsterInvariantViolationError(
                f"{self.definition} gave a check's result that fits {len(found)} of its checks, {known}. "
                "Give it the asset_key and the check_name of one that is in check_specs."
            )
        output = Output(result, self._outputs[found[0]])
        output.is_empty = True
        return output

    def events_of(self, output: Output[Any], metadata: Mapping[str, MetadataValue]) -> Iterator[UserEvent]:
        """Yield what is reported of an output, once that is stored."""
        port = self.step, output.output_name
        made = self.made.get(port)
        if isinstance(check := made or self.unselected.get(port), AssetCheckSpec):
            yield self._evaluation(check, output.value)
        elif isinstance(made, AssetSpec) and not self._reported:
            version = output.data_version or self.versions.get(made.key)
            tags = {
                **(output.tags or {}),
                "dagster/data_version": version.value if version else None,
                "dagster/code_version": made.code_version,
            }
            kind = AssetObservation if self.definition.role == "observable" else AssetMaterialization
            covered = self.own_slice(made)
            for partition in covered.keys if covered else [None]:
                entries = {
                    **self.added.get((made.key, None), {}),
                    **metadata,
                    **self.added.get((made.key, partition), {}),
                }
                yield kind(
                    made.key,
                    None,
                    entries,
                    partition,
                    {tag: text for tag, text in tags.items() if text is not None},
                )

    def _evaluation(self, check: AssetCheckSpec, result: object) -> AssetCheckEvaluation:
        if not isinstance(result, AssetCheckResult):
            raise DagsterInvariantViolationError(
                f"The check {check.name!r} gave a {type(result).__name__}. Return an AssetCheckResult."
            )
        if check.blocking and not result.passed and result.severity is AssetCheckSeverity.ERROR:
            self._blocked.append(check.key.to_user_string())
        is_partitioned = self.catalog and self.spec(check.asset_key.to_user_string()).partitions_def
        partition = (
            self.covered.key if is_partitioned and self.covered and len(self.covered.keys) == 1 else None
        )
        return AssetCheckEvaluation(
            check.asset_key,
            check.name,
            result.passed,
            as_metadata(result.metadata),
            result.severity,
            result.description,
            check.blocking,
            partition,
        )

    def conclude(self) -> None:
        if self._blocked:
            raise DagsterAssetCheckFailedError(
                f"The blocking check {', '.join(map(repr, self._blocked))} failed, "
                "so nothing downstream runs."
            )
