"""What an op's context says of its run's partition and of the assets that it makes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.errors import DagsterInvalidPropertyError, DagsterInvariantViolationError
from cauce.authoring.ops.events import RESULT, DataVersion
from cauce.authoring.ops.metadata import AssetCheckKey, AssetKey, as_metadata
from cauce.model.problems import suggest

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.definition import AssetsDefinition
    from cauce.authoring.ops.assets.specs import AssetCheckSpec
    from cauce.authoring.ops.assets.step import StepAssets
    from cauce.authoring.ops.partitions.slices import Slice


def _required(found: "Slice | None", what: str) -> "Slice":
    from cauce.authoring.ops.partitions.slices import required

    return required(found, what)


def _of_run(attribute: str) -> Any:
    return property(lambda context: getattr(_required(context._covered, "This run"), attribute))


def _of_input(attribute: str) -> Any:
    def get(context: "AssetProperties", input_name: str) -> Any:
        found = context._of_assets.upstream_slice(context.asset_key_for_input(input_name).to_user_string())
        return getattr(_required(found, f"The input {input_name!r}"), attribute)

    return get


def _of_output(attribute: str) -> Any:
    def get(context: "AssetProperties", output_name: str = RESULT) -> Any:
        return getattr(_required(context._covered, f"The output {output_name!r}"), attribute)

    return get


class AssetProperties:
    _assets: "StepAssets | None" = None
    _covered: "Slice | None" = None

    partition_key = multi_partition_key = _of_run("key")
    partition_keys, partition_time_window = _of_run("keys"), _of_run("window")
    partition_key_range = asset_partition_key_range = _of_run("key_range")

    asset_partition_key_for_input, asset_partition_key_for_output = _of_input("key"), _of_output("key")
    asset_partition_keys_for_input, asset_partition_keys_for_output = _of_input("keys"), _of_output("keys")
    asset_partition_key_range_for_input = _of_input("key_range")
    asset_partition_key_range_for_output = _of_output("key_range")
    asset_partitions_def_for_input = _of_input("definition")
    asset_partitions_def_for_output = _of_output("definition")
    asset_partitions_time_window_for_input = _of_input("window")
    asset_partitions_time_window_for_output = _of_output("window")

    @property
    def has_partition_key(self) -> bool:
        return self._covered is not None and len(self._covered.keys) == 1

    @property
    def has_partition_key_range(self) -> bool:
        return self._covered is not None and len(self._covered.keys) > 1

    @property
    def has_assets_def(self) -> bool:
        return self._assets is not None

    @property
    def _of_assets(self) -> "StepAssets":
        if self._assets is None:
            raise DagsterInvalidPropertyError(
                "This op is not part of an asset, so its context knows of none."
            )
        return self._assets

    @property
    def assets_def(self) -> "AssetsDefinition":
        return self._of_assets.definition

    @property
    def asset_key(self) -> AssetKey:
        return self._of_assets.only_key("Use context.selected_asset_keys.")

    @property
    def selected_asset_keys(self) -> set[AssetKey]:
        return {spec.key for spec in self._assets.specs} if self._assets else set()

    @property
    def check_specs(self) -> "list[AssetCheckSpec]":
        return self._assets.checks if self._assets else []

    @property
    def selected_asset_check_keys(self) -> set[AssetCheckKey]:
        return {check.key for check in self.check_specs}

    @property
    def is_subset(self) -> bool:
        return bool(self._assets and self._assets.unselected)

    def asset_key_for_output(self, output_name: str = RESULT) -> AssetKey:
        assets = self._of_assets
        port = assets.step, output_name
        if not isinstance(
            key := getattr(assets.made.get(port) or assets.unselected.get(port), "key", None), AssetKey
        ):
            raise DagsterInvariantViolationError(f"The output {output_name!r} is not an asset.")
        return key

    def asset_key_for_input(self, input_name: str) -> AssetKey:
        if input_name not in (inputs := self._of_assets.inputs):
            known = {
                "_".join(dep.asset_key.parts): dep.asset_key
                for one in self._of_assets.specs
                for dep in one.deps
            }
            if input_name not in known:
                hint = suggest(input_name, [*inputs, *known])
                raise DagsterInvariantViolationError(f"No asset is the input {input_name!r}.{hint}")
            return known[input_name]
        return inputs[input_name]

    def output_for_asset_key(self, asset_key: AssetKey) -> str:
        return self._of_assets.output_of(asset_key)

    def add_asset_metadata(
        self, metadata: Mapping[str, Any], asset_key: Any = None, partition_key: str | None = None
    ) -> None:
        assets = self._of_assets
        key = AssetKey.from_coercible(asset_key or assets.only_key("Give add_asset_metadata an asset_key."))
        assets.output_of(key)
        if partition_key is not None and partition_key not in self.partition_keys:
            raise DagsterInvariantViolationError(f"This run is not for the partition {partition_key!r}.")
        assets.added.setdefault((key, partition_key), {}).update(as_metadata(metadata))

    def set_data_version(self, asset_key: AssetKey, data_version: DataVersion) -> None:
        self._of_assets.versions[asset_key] = data_version
