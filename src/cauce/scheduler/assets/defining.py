"""Changes to which assets and partitions there are."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.model.assets import AssetSpec
from cauce.model.partition_keys import dimensions_of
from cauce.model.partitions import DynamicPartitions, PartitionChange
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import Automated
from cauce.scheduler.assets import writes
from cauce.scheduler.assets.recording import recount
from cauce.store.assets import definitions as asset_definitions
from cauce.store.assets import partitions
from cauce.store.assets import records as asset_records
from cauce.store.coordination import notices


def with_automation(spec: WorkflowSpec, assets: Sequence[AssetSpec]) -> WorkflowSpec:
    """Give an implicit workflow the starter by which its assets' conditions are switched on and paused."""
    if any(isinstance(starter, Automated) for starter in spec.starters):
        return spec
    if any(one.automation or any(check.automation for check in one.checks) for one in assets):
        return replace(spec, starters=(*spec.starters, Automated(name="automation")))
    return spec


def define(connection: Connection, defined: Mapping[str, writes.Defined | None], now: float) -> None:
    """Take some workflows, each with its assets. One that is gone has None."""
    writes.watch(connection, defined)
    by_workflow = {id: one[1] if one else () for id, one in defined.items()}
    before = asset_definitions.graph(connection).assets
    if sum(asset_definitions.put(connection, *one) for one in by_workflow.items()):
        after = asset_definitions.graph(connection).assets.values()
        moved = (
            one for one in after if one.key not in before or before[one.key].partitions != one.partitions
        )
        recount(connection, moved, now)


def change_partitions(connection: Connection, change: PartitionChange, now: float) -> None:
    partitions.change(connection, change)
    changed, every = DynamicPartitions(change.name), asset_definitions.graph(connection).assets.values()
    divided = [one for one in every if one.partitions and changed in dimensions_of(one.partitions).values()]
    # A sensor adds keys all day, and nearly always new ones.
    if change.deleted or any(_is_on_record(connection, one, change.added) for one in divided):
        recount(connection, divided, now)
    elif divided:
        notices.post(connection, notices.SCHEDULER, "assets")


def _is_on_record(connection: Connection, asset: AssetSpec, keys: Sequence[str]) -> bool:
    is_simple = isinstance(asset.partitions, DynamicPartitions)
    return bool(keys) and (not is_simple or bool(asset_records.standings(connection, asset.key, keys)))
