"""What decisions about assets may look at."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from cauce.model.asset_graph import AssetGraph
from cauce.model.asset_records import Standing
from cauce.model.assets import AssetSpec
from cauce.model.partition_keys import Present, UnknownPartition
from cauce.model.partitions import KeyRange

Key = str | None
"""A partition. An asset without partitions has the one key None."""


class Ledger(Protocol):
    """The assets as they stand at one moment."""

    graph: AssetGraph
    present: Present

    def latest(self, asset: str) -> Standing:
        """Return its standing over all of its partitions."""

    def standings(self, asset: str, keys: Collection[Key]) -> Mapping[Key, Standing]:
        """Return one for each key, and perhaps others."""


def keys_of(ledger: Ledger, asset: str) -> Sequence[Key]:
    partitions = ledger.graph[asset].partitions
    return [None] if partitions is None else ledger.present.keys(partitions)


def covered(asset: AssetSpec | None, choice: str | KeyRange | None, present: Present) -> Sequence[Key]:
    """Return the partitions of an asset that a run is for."""
    if choice is None or (asset and asset.partitions is None):
        return [None]
    if isinstance(choice, str):
        return [choice]
    with suppress(UnknownPartition):
        if asset and asset.partitions:
            return present.chosen(asset.partitions, choice)
    return [choice.first, choice.last]


def needed(ledger: Ledger, upstream: str, downstream: str, keys: Collection[Key]) -> Sequence[Key]:
    """Return the partitions that these are made from."""
    if (edge := ledger.graph.edge(upstream, downstream)) is None or not keys:
        return [None] if keys else []
    return edge.upstream_keys([key for key in keys if key is not None], ledger.present).found


def fed(ledger: Ledger, upstream: str, downstream: str, keys: Collection[Key]) -> Sequence[Key]:
    """Return the partitions that are made from any of these."""
    edge = ledger.graph.edge(upstream, downstream)
    if edge is None or not keys:
        return keys_of(ledger, downstream) if keys else []
    if edge.downstream is None:
        return [] if set(keys).isdisjoint(needed(ledger, upstream, downstream, [None])) else [None]
    return edge.downstream_keys([key for key in keys if key is not None], ledger.present)
