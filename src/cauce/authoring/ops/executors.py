"""Dagster's own executors. In Cauce each op has a process, so they only say how many may run at once."""

from collections.abc import Mapping
from typing import Any

from cauce.authoring.ops.config.configurable import Configurable
from cauce.authoring.ops.config.schema import Field, Noneable, Permissive, Selector, Shape
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.model.spec import ConfigLimit


def optional(schema: Any) -> Field:
    return Field(schema, is_required=False)


_RETRIES = optional(Selector({"enabled": {}, "disabled": {}}))
_OPTIONS = {
    "in_process": {"retries": _RETRIES},
    "multiprocess": {
        "retries": _RETRIES,
        "max_concurrent": optional(Noneable(int)),
        # How processes start is no concern of the job's: each attempt is forked.
        "start_method": optional(Selector({"spawn": {}, "forkserver": Permissive()})),
    },
}
CONFIG = ("execution", "config")


class ExecutorDefinition(Configurable):
    description = None

    def __init__(self, way: str | None) -> None:
        """Without a way to run, a run's config chooses one."""
        self._way = way
        self.name = way or "multi_or_in_process_executor"
        self.own_field = Field(Shape(_OPTIONS[way])) if way else optional(Selector(_OPTIONS))

    def chosen(self, config: Mapping[str, Any] | None) -> tuple[str, Mapping[str, Any]]:
        """Return the way to run and its options, given the config that it has read."""
        if self._way:
            return self._way, config or {}
        return next(iter((config or {"multiprocess": {}}).items()))

    @property
    def config_limits(self) -> tuple[ConfigLimit, ...]:
        if self.mappings or self._way == "in_process":
            return ()
        if self._way:
            return (ConfigLimit((*CONFIG, "max_concurrent")),)
        return (
            ConfigLimit((*CONFIG, "in_process"), 1),
            ConfigLimit((*CONFIG, "multiprocess", "max_concurrent")),
        )


in_process_executor = ExecutorDefinition("in_process")
multiprocess_executor = ExecutorDefinition("multiprocess")
multi_or_in_process_executor = ExecutorDefinition(None)


def checked_executor(given: object) -> ExecutorDefinition | None:
    if not isinstance(given, ExecutorDefinition | None):
        raise DagsterInvalidDefinitionError(
            f"A {type(given).__name__} is not an executor that Cauce knows. "
            "Use in_process_executor or multiprocess_executor, or leave it out."
        )
    return given
