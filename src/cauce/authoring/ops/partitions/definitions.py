"""Definitions of partitions by a list, by the store, or by two dimensions."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvalidInvocationError
from cauce.authoring.ops.running.instance import DagsterInstance, checked_keys
from cauce.model.partition_keys import Present, time_dimension, window_of
from cauce.model.partitions import (
    SEPARATOR,
    DynamicPartitions,
    KeyRange,
    MultiPartitions,
    PartitionChange,
    Partitions,
    StaticPartitions,
)
from cauce.model.time_windows import calendar_of
from cauce.model.times import aware


class TimeWindow(NamedTuple):
    start: datetime
    end: datetime


class PartitionKeyRange(NamedTuple):
    start: str
    end: str


def present(now: datetime | None = None, instance: DagsterInstance | None = None) -> Present:
    moment = datetime.now(UTC) if now is None else aware(now)
    return Present(moment, (instance or DagsterInstance()).get_dynamic_partitions)


class PartitionsDefinition:
    spec: Partitions

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartitionsDefinition) and self.spec == other.spec

    def __hash__(self) -> int:
        return hash(self.spec)

    def _present(self, now: datetime | None, instance: DagsterInstance | None) -> Present:
        return present(now, instance)

    def key(self, text: str) -> str:
        """Return a key as users' code gets it."""
        return text

    def get_partition_keys(
        self, current_time: datetime | None = None, dynamic_partitions_store: DagsterInstance | None = None
    ) -> list[str]:
        return list(map(self.key, self._present(current_time, dynamic_partitions_store).keys(self.spec)))

    def get_num_partitions(self, *args: Any, **kwargs: Any) -> int:
        return len(self.get_partition_keys(*args, **kwargs))

    def get_first_partition_key(self, *args: Any, **kwargs: Any) -> str | None:
        return self._end("first", *args, **kwargs)

    def get_last_partition_key(self, *args: Any, **kwargs: Any) -> str | None:
        return self._end("last", *args, **kwargs)

    def _end(
        self, which: str, current_time: datetime | None = None, dynamic_partitions_store: Any = None
    ) -> str | None:
        ends = self._present(current_time, dynamic_partitions_store).ends(self.spec)
        return self.key(getattr(ends, which)) if ends else None

    def has_partition_key(
        self, partition_key: str, current_time: datetime | None = None, dynamic_partitions_store: Any = None
    ) -> bool:
        return self._present(current_time, dynamic_partitions_store).has(self.spec, str(partition_key))

    def get_partition_keys_in_range(
        self, partition_key_range: PartitionKeyRange, dynamic_partitions_store: Any = None
    ) -> list[str]:
        choice = KeyRange(*map(str, partition_key_range))
        return list(map(self.key, present(None, dynamic_partitions_store).chosen(self.spec, choice)))

    def time_window_for_partition_key(self, partition_key: str) -> TimeWindow:
        start, end = window_of(self.spec, str(partition_key))
        timed = time_dimension(self.spec)
        assert timed is not None
        zone = calendar_of(timed[1]).zone
        return TimeWindow(start.astimezone(zone), end.astimezone(zone))


def expect_partitions(given: object, of: str) -> None:
    if not isinstance(given, PartitionsDefinition | None):
        raise DagsterInvalidDefinitionError(
            f"The partitions_def of {of} is a {type(given).__name__}. "
            "Give one such as DailyPartitionsDefinition(...) or StaticPartitionsDefinition([...])."
        )


def _static(keys: Sequence[str]) -> StaticPartitions:
    try:
        checked = checked_keys(keys)
    except DagsterInvalidInvocationError as error:
        raise DagsterInvalidDefinitionError(str(error)) from None
    for key in (key for key, count in Counter(checked).items() if count > 1):
        raise DagsterInvalidDefinitionError(f"The partition {key!r} is listed twice. Remove one.")
    return StaticPartitions(checked)


class StaticPartitionsDefinition(PartitionsDefinition):
    def __init__(self, partition_keys: Sequence[str]) -> None:
        self.spec = _static(partition_keys)


@dataclass(frozen=True)
class AddDynamicPartitionsRequest:
    partitions_def_name: str
    partition_keys: Sequence[str]

    def compile(self) -> PartitionChange:
        return PartitionChange(self.partitions_def_name, checked_keys(self.partition_keys))


class DeleteDynamicPartitionsRequest(AddDynamicPartitionsRequest):
    def compile(self) -> PartitionChange:
        return PartitionChange(self.partitions_def_name, deleted=checked_keys(self.partition_keys))


class DynamicPartitionsDefinition(PartitionsDefinition):
    def __init__(
        self, partition_fn: Callable[[datetime | None], Sequence[str]] | None = None, name: str | None = None
    ) -> None:
        if (partition_fn is None) == (not name) or isinstance(partition_fn, str):
            raise DagsterInvalidDefinitionError("Dynamic partitions take either name=... or partition_fn=...")
        self.name = name or ""
        self.partition_fn = partition_fn

    @property
    def spec(self) -> Partitions:  # type: ignore[override]
        return _static(self.partition_fn(None)) if self.partition_fn else DynamicPartitions(self.name)

    def build_add_request(self, partition_keys: Sequence[str]) -> AddDynamicPartitionsRequest:
        return AddDynamicPartitionsRequest(self.name, partition_keys)

    def build_delete_request(self, partition_keys: Sequence[str]) -> DeleteDynamicPartitionsRequest:
        return DeleteDynamicPartitionsRequest(self.name, partition_keys)


class MultiPartitionKey(str):
    keys_by_dimension: dict[str, str]

    def __new__(cls, keys_by_dimension: Mapping[str, str]) -> Self:
        ordered = dict(sorted(keys_by_dimension.items()))
        key = super().__new__(cls, SEPARATOR.join(ordered.values()))
        key.keys_by_dimension = ordered
        return key

    def __getnewargs__(self) -> tuple[Any]:
        return (self.keys_by_dimension,)


class PartitionDimensionDefinition(NamedTuple):
    name: str
    partitions_def: PartitionsDefinition


class MultiPartitionsDefinition(PartitionsDefinition):
    def __init__(self, partitions_defs: Mapping[str, PartitionsDefinition]) -> None:
        if len(partitions_defs) != 2:
            raise DagsterInvalidDefinitionError(
                f"A MultiPartitionsDefinition takes two dimensions, and got {len(partitions_defs)}."
            )
        self.partitions_defs = [PartitionDimensionDefinition(*one) for one in sorted(partitions_defs.items())]
        self.partition_dimension_names = sorted(partitions_defs)
        dimensions = []
        for name, definition in self.partitions_defs:
            expect_partitions(definition, f"the dimension {name!r}")
            spec = definition.spec
            if isinstance(spec, MultiPartitions) or SEPARATOR in "".join(getattr(spec, "keys", ())):
                raise DagsterInvalidDefinitionError(
                    f"The keys of the dimension {name!r} have {SEPARATOR!r}, which separates dimensions."
                )
            dimensions.append((name, spec))
        self.spec = MultiPartitions(tuple(dimensions))

    def key(self, text: str) -> MultiPartitionKey:
        parts = text.split(SEPARATOR, 1)
        return MultiPartitionKey(dict(zip(self.partition_dimension_names, parts, strict=False)))

    get_partition_key_from_str = key

    def get_partitions_def_for_dimension(self, dimension_name: str) -> PartitionsDefinition:
        return dict(self.partitions_defs)[dimension_name]
