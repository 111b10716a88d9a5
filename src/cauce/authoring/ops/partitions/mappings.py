"""Which partitions of an upstream asset one partition depends on, as users say it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.model import partitions as plain
from cauce.model.partition_mappings import shared_dimension


class PartitionMapping:
    def compile(
        self, upstream: plain.Partitions, downstream: plain.Partitions | None
    ) -> plain.PartitionMapping:
        return self.simple()

    def simple(self) -> plain.SimpleMapping:
        raise DagsterInvalidDefinitionError(
            f"Cauce cannot use a {type(self).__name__} here. Use a built-in mapping of one dimension, "
            "such as TimeWindowPartitionMapping or StaticPartitionMapping."
        )


@dataclass(frozen=True)
class IdentityPartitionMapping(PartitionMapping):
    def simple(self) -> plain.SimpleMapping:
        return plain.SameKey()


@dataclass(frozen=True)
class AllPartitionMapping(PartitionMapping):
    def simple(self) -> plain.SimpleMapping:
        return plain.EveryKey()


@dataclass(frozen=True)
class LastPartitionMapping(PartitionMapping):
    def simple(self) -> plain.SimpleMapping:
        return plain.LastKey()


@dataclass(frozen=True)
class SpecificPartitionsPartitionMapping(PartitionMapping):
    partition_keys: Sequence[str]

    def simple(self) -> plain.SimpleMapping:
        return plain.TheseKeys(tuple(map(str, self.partition_keys)))


@dataclass(frozen=True)
class StaticPartitionMapping(PartitionMapping):
    downstream_partition_keys_by_upstream_partition_key: Mapping[str, str | Collection[str]]

    def simple(self) -> plain.SimpleMapping:
        table = self.downstream_partition_keys_by_upstream_partition_key.items()
        pairs = ((key, one) for key, fed in table for one in ([fed] if isinstance(fed, str) else sorted(fed)))
        return plain.KeyTable(tuple(pairs))


@dataclass(frozen=True)
class TimeWindowPartitionMapping(PartitionMapping):
    start_offset: int = 0
    end_offset: int = 0
    allow_nonexistent_upstream_partitions: bool = False

    def simple(self) -> plain.SimpleMapping:
        return plain.Overlap(self.start_offset, self.end_offset, self.allow_nonexistent_upstream_partitions)


@dataclass(frozen=True)
class MultiToSingleDimensionPartitionMapping(PartitionMapping):
    partition_dimension_name: str | None = None

    def compile(
        self, upstream: plain.Partitions, downstream: plain.Partitions | None
    ) -> plain.PartitionMapping:
        if found := downstream and shared_dimension(upstream, downstream, self.partition_dimension_name):
            return found
        raise DagsterInvalidDefinitionError(
            "A MultiToSingleDimensionPartitionMapping finds no one dimension that the two assets share. "
            "Name it with partition_dimension_name."
        )


@dataclass(frozen=True)
class DimensionPartitionMapping:
    dimension_name: str
    partition_mapping: PartitionMapping


@dataclass(frozen=True)
class MultiPartitionMapping(PartitionMapping):
    downstream_mappings_by_upstream_dimension: Mapping[str, DimensionPartitionMapping]

    def compile(
        self, upstream: plain.Partitions, downstream: plain.Partitions | None
    ) -> plain.PartitionMapping:
        return plain.ByDimension(
            tuple(
                plain.DimensionLink(name, link.dimension_name, link.partition_mapping.simple())
                for name, link in self.downstream_mappings_by_upstream_dimension.items()
            )
        )


@dataclass(frozen=True)
class BackfillPolicy:
    max_partitions_per_run: int | None = 1

    def __post_init__(self) -> None:
        if self.max_partitions_per_run is not None and self.max_partitions_per_run < 1:
            raise DagsterInvalidDefinitionError("A backfill's run needs at least one partition.")

    @staticmethod
    def single_run() -> "BackfillPolicy":
        return BackfillPolicy(None)

    @staticmethod
    def multi_run(max_partitions_per_run: int = 1) -> "BackfillPolicy":
        return BackfillPolicy(max_partitions_per_run)
