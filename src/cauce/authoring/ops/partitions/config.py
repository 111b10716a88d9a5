"""A job's config as a function of its partition."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cauce.authoring.ops.arguments import as_tags
from cauce.authoring.ops.config.configurable import as_plain
from cauce.authoring.ops.partitions import timed
from cauce.authoring.ops.partitions.definitions import (
    DynamicPartitionsDefinition,
    PartitionsDefinition,
    StaticPartitionsDefinition,
    expect_partitions,
)

Tagger = Callable[..., Mapping[str, Any]] | None
Decorator = Callable[[Callable[..., Any]], "PartitionedConfig"]


class PartitionedConfig:
    def __init__(
        self,
        partitions_def: PartitionsDefinition,
        *,
        run_config_for_partition_key_fn: Callable[[str], Any],
        tags_for_partition_key_fn: Tagger = None,
        decorated_fn: Callable[..., Any] | None = None,
    ) -> None:
        expect_partitions(partitions_def, "a partitioned config")
        self.partitions_def = partitions_def
        self._config_for = run_config_for_partition_key_fn
        self._tags_for = tags_for_partition_key_fn
        self._decorated = decorated_fn or run_config_for_partition_key_fn

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._decorated(*args, **kwargs)

    def get_partition_keys(self, *args: Any, **kwargs: Any) -> list[str]:
        return self.partitions_def.get_partition_keys(*args, **kwargs)

    def get_run_config_for_partition_key(self, partition_key: str) -> dict[str, Any]:
        return as_plain(self._config_for(self.partitions_def.key(partition_key))) or {}

    def get_tags_for_partition_key(self, partition_key: str) -> dict[str, str]:
        return as_tags(self._tags_for and self._tags_for(self.partitions_def.key(partition_key)))


def partitioned_config(
    partitions_def: PartitionsDefinition, tags_for_partition_key_fn: Tagger = None
) -> Decorator:
    return lambda function: PartitionedConfig(
        partitions_def,
        run_config_for_partition_key_fn=function,
        tags_for_partition_key_fn=tags_for_partition_key_fn,
    )


def static_partitioned_config(
    partition_keys: Sequence[str],
    tags_for_partition_fn: Tagger = None,
    tags_for_partition_key_fn: Tagger = None,
) -> Decorator:
    tagger = tags_for_partition_key_fn or tags_for_partition_fn
    return partitioned_config(StaticPartitionsDefinition(partition_keys), tagger)


def dynamic_partitioned_config(
    partition_fn: Callable[..., Sequence[str]],
    tags_for_partition_fn: Tagger = None,
    tags_for_partition_key_fn: Tagger = None,
) -> Decorator:
    tagger = tags_for_partition_key_fn or tags_for_partition_fn
    return partitioned_config(DynamicPartitionsDefinition(partition_fn), tagger)


def _by_window(kind: type[timed.TimeWindowPartitionsDefinition]) -> Callable[..., Decorator]:
    def decorator(
        start_date: Any, *offsets: Any, tags_for_partition_fn: Tagger = None, **options: Any
    ) -> Decorator:
        make: Callable[..., PartitionsDefinition] = kind
        partitions = make(start_date, None, *offsets, **options)

        def by_key(function: Callable[..., Any]) -> Callable[[str], Any]:
            return lambda key: function(*partitions.time_window_for_partition_key(key))

        return lambda function: PartitionedConfig(
            partitions,
            run_config_for_partition_key_fn=by_key(function),
            tags_for_partition_key_fn=tags_for_partition_fn and by_key(tags_for_partition_fn),
            decorated_fn=function,
        )

    return decorator


hourly_partitioned_config = _by_window(timed.HourlyPartitionsDefinition)
daily_partitioned_config = _by_window(timed.DailyPartitionsDefinition)
weekly_partitioned_config = _by_window(timed.WeeklyPartitionsDefinition)
monthly_partitioned_config = _by_window(timed.MonthlyPartitionsDefinition)
