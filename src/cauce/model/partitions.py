"""How an asset or a job is divided, and how one division depends on another."""

from collections.abc import Sequence
from datetime import datetime

from cauce.model.data import Data


class TimePartitions(Data, frozen=True, tag=True):
    """A partition for each window between two ticks, named by its start."""

    cron: str
    start: datetime
    format: str
    timezone: str = "UTC"
    end: datetime | None = None
    end_offset: int = 0
    """How many windows exist beyond the last that has ended. It may be negative."""
    excluded_crons: tuple[str, ...] = ()
    excluded: tuple[datetime, ...] = ()
    """With ``excluded_crons``, the starts of windows that are no partitions."""


class StaticPartitions(Data, frozen=True, tag=True):
    keys: tuple[str, ...]


class DynamicPartitions(Data, frozen=True, tag=True):
    """Its keys are in the store, under this name."""

    name: str


Dimension = TimePartitions | StaticPartitions | DynamicPartitions

SEPARATOR = "|"


class MultiPartitions(Data, frozen=True, tag=True):
    """Every combination. A key is one of each dimension, in their order, joined by ``SEPARATOR``."""

    dimensions: tuple[tuple[str, Dimension], ...]
    """Sorted by name."""


Partitions = Dimension | MultiPartitions


class KeyRange(Data, frozen=True):
    """Both ends are included."""

    first: str
    last: str


class PartitionChange(Data, frozen=True):
    """Keys to add to dynamic partitions, and to take from them."""

    name: str
    added: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()

    def applied_to(self, keys: Sequence[str]) -> list[str]:
        deleted = set(self.deleted)
        return [key for key in dict.fromkeys([*keys, *self.added]) if key not in deleted]


class SameKey(Data, frozen=True, tag=True):
    pass


class EveryKey(Data, frozen=True, tag=True):
    pass


class LastKey(Data, frozen=True, tag=True):
    pass


class TheseKeys(Data, frozen=True, tag=True):
    keys: tuple[str, ...]


class KeyTable(Data, frozen=True, tag=True):
    pairs: tuple[tuple[str, str], ...]
    """Each is an upstream key and a downstream key."""


class Overlap(Data, frozen=True, tag=True):
    """The upstream windows that overlap the downstream one, once its ends are moved by whole windows."""

    start_offset: int = 0
    end_offset: int = 0
    allow_missing: bool = False


SimpleMapping = SameKey | EveryKey | LastKey | TheseKeys | KeyTable | Overlap


class DimensionLink(Data, frozen=True):
    """A side that has only one dimension has no name for it."""

    upstream: str | None
    downstream: str | None
    mapping: SimpleMapping


class ByDimension(Data, frozen=True, tag=True):
    """Every key is taken of a dimension that no link names."""

    links: tuple[DimensionLink, ...]


PartitionMapping = SimpleMapping | ByDimension
