"""``define_asset_job`` and ``materialize``: jobs made from a selection."""

from collections.abc import Iterable, Mapping
from typing import Any

from cauce.authoring.ops.arguments import checked_name
from cauce.authoring.ops.assets.catalog import Catalog
from cauce.authoring.ops.assets.job import AssetJobDefinition
from cauce.authoring.ops.assets.selection import AssetSelection
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, refusing_as
from cauce.authoring.ops.in_process.result import ExecuteInProcessResult
from cauce.authoring.ops.job import UnresolvedJob
from cauce.authoring.ops.metadata import AssetLike
from cauce.authoring.ops.partitions.config import PartitionedConfig
from cauce.authoring.ops.ports import DEFAULT_MANAGER
from cauce.authoring.ops.storage.files import fs_io_manager
from cauce.authoring.ops.storage.managers import mem_io_manager
from cauce.model.asset_selections import target_of
from cauce.model.errors import users_place
from cauce.model.problems import NotFound


class UnresolvedAssetJobDefinition(UnresolvedJob):
    def __init__(
        self,
        name: str,
        selection: Any = None,
        config: Any = None,
        description: str | None = None,
        **options: Any,
    ) -> None:
        self.name = checked_name(name, "a job")
        self.selection = (
            AssetSelection.all() if selection is None else AssetSelection.from_coercible(selection)
        )
        self.description = description
        self.tags = options.get("tags") or {}
        self.place = users_place()
        from_config = config.partitions_def if isinstance(config, PartitionedConfig) else None
        self.partitions_def = options.get("partitions_def") or from_config
        self._options = options | {"config": config, "description": description}
        # Faults in the options are found here, where their line is known.
        self.resolve(Catalog(()), AssetSelection.all())

    def resolve(self, catalog: Catalog, selection: AssetSelection | None = None) -> AssetJobDefinition:
        with refusing_as(DagsterInvalidDefinitionError, self.place, f"Job {self.name!r}: "):
            target = target_of((selection or self.selection).tree, catalog.graph)
        return AssetJobDefinition(catalog, self.name, self.place, target, **self._options)

    def finds_assets(self, catalog: Catalog) -> bool:
        try:
            target = target_of(self.selection.tree, catalog.graph)
        except NotFound:
            return False
        return bool(target.assets or target.checks)


def anonymous_job(starter: str, target: Any) -> UnresolvedAssetJobDefinition:
    """Make the job of a schedule or a sensor that was given assets. Those join the definitions."""
    job = UnresolvedAssetJobDefinition(f"__anonymous_asset_job_{starter}", target)
    job.assets = [
        one
        for one in (target if isinstance(target, list | tuple) else [target])
        if isinstance(one, AssetLike)
    ]
    return job


def materialize(
    assets: Iterable[Any],
    run_config: Any = None,
    instance: Any = None,
    resources: Mapping[str, object] | None = None,
    partition_key: str | None = None,
    raise_on_error: bool = True,
    tags: Mapping[str, str] | None = None,
    selection: Any = None,
    *,
    default_manager: object = fs_io_manager,
) -> ExecuteInProcessResult:
    if isinstance(assets, AssetLike):
        raise DagsterInvalidDefinitionError("materialize takes a list of assets. Write materialize([...]).")
    catalog = Catalog(assets, resources)
    catalog.resources.setdefault(DEFAULT_MANAGER, default_manager)
    everything = AssetSelection.all() | AssetSelection.all_asset_checks()
    job = UnresolvedAssetJobDefinition(
        "__ephemeral_asset_job__", everything if selection is None else selection
    )
    return job.resolve(catalog).execute_in_process(
        run_config, instance=instance, partition_key=partition_key, raise_on_error=raise_on_error, tags=tags
    )


def materialize_to_memory(
    assets: Iterable[Any],
    run_config: Any = None,
    instance: Any = None,
    resources: Mapping[str, object] | None = None,
    *args: Any,
    **kwargs: Any,
) -> ExecuteInProcessResult:
    """Every I/O manager that the assets name is one in memory."""
    catalog = Catalog(assets := list(assets))
    keys = {catalog.origin(key)[2].io_manager_key for key in catalog.specs} - catalog.resources.keys()
    resources = resources or {}
    if clash := sorted(keys & resources.keys()):
        raise DagsterInvalidDefinitionError(
            f"materialize_to_memory keeps values in memory, but was given the I/O manager {clash[0]!r}. "
            "Remove it, or use materialize."
        )
    # One for all keys, so that an input finds its value whichever manager it names.
    memory = mem_io_manager()
    resources = {**resources, **dict.fromkeys(keys, memory)}
    return materialize(assets, run_config, instance, resources, *args, default_manager=memory, **kwargs)
