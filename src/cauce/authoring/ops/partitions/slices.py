"""The partitions that a run, an input or an output covers."""

from collections.abc import Mapping, Sequence
from typing import Self

from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.partitions.definitions import (
    MultiPartitionKey,
    PartitionKeyRange,
    PartitionsDefinition,
    TimeWindow,
)
from cauce.model.partition_keys import dimensions_of
from cauce.model.partitions import KeyRange, TimePartitions

_KEY_TAG = "dagster/partition"
_RANGE_TAGS = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"


def choice_of(key: str | None, tags: Mapping[str, str]) -> str | KeyRange | None:
    """A run's partition may also be given in its tags, and a range only there."""
    if key is None and all(tag in tags for tag in _RANGE_TAGS):
        first, last = (str(tags[tag]) for tag in _RANGE_TAGS)
        return first if first == last else KeyRange(first, last)
    key = tags.get(_KEY_TAG) if key is None else key
    return None if key is None else str(key)


def tags_of(choice: str | KeyRange | None, definition: PartitionsDefinition | None = None) -> dict[str, str]:
    if isinstance(choice, KeyRange):
        return dict(zip(_RANGE_TAGS, (choice.first, choice.last), strict=True))
    if choice is None:
        return {}
    key = definition.key(choice) if definition else choice
    parts = key.keys_by_dimension if isinstance(key, MultiPartitionKey) else {}
    return {_KEY_TAG: choice} | {f"{_KEY_TAG}/{name}": part for name, part in parts.items()}


class Slice:
    def __init__(self, definition: PartitionsDefinition | None, keys: Sequence[str]) -> None:
        """Only a context that a test has built may lack the definition."""
        self._definition = definition
        self.keys = list(map(definition.key, keys) if definition else keys)

    @classmethod
    def given(
        cls, definition: PartitionsDefinition | None, key: str | None, between: PartitionKeyRange | None
    ) -> Self | None:
        """Take the arguments of a ``build_*_context``."""
        if between is None:
            return None if key is None else cls(definition, [key])
        keys = definition.get_partition_keys_in_range(between) if definition else dict.fromkeys(between)
        return cls(definition, list(keys))

    @property
    def definition(self) -> PartitionsDefinition:
        if self._definition is None:
            raise DagsterInvariantViolationError("This context has a partition, but not its definition.")
        return self._definition

    @property
    def key(self) -> str:
        if len(self.keys) != 1:
            raise DagsterInvariantViolationError(
                f"This covers {len(self.keys)} partitions, and so has no one key. "
                "Ask for the keys, their range or their time window."
            )
        return self.keys[0]

    @property
    def key_range(self) -> PartitionKeyRange:
        if not self.keys:
            raise DagsterInvariantViolationError("This covers no partition, and so has no range.")
        return PartitionKeyRange(self.keys[0], self.keys[-1])

    @property
    def is_timed(self) -> bool:
        dimensions = dimensions_of(self._definition.spec).values() if self._definition else ()
        return any(isinstance(one, TimePartitions) for one in dimensions)

    @property
    def window(self) -> TimeWindow:
        first, last = map(self.definition.time_window_for_partition_key, self.key_range)
        return TimeWindow(first.start, last.end)


def required(found: Slice | None, what: str) -> Slice:
    if found is None:
        raise DagsterInvariantViolationError(
            f"{what} has no partition. Give the asset or the job a partitions_def, and the run a partition."
        )
    return found
