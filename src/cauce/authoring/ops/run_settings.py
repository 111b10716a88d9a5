"""The sections of a run's config that are about the run itself: ``execution`` and ``loggers``."""

from collections.abc import Mapping
from typing import Any

from cauce.authoring.ops.config.reading import Key, Reading
from cauce.authoring.ops.config.scalars import Enum, EnumValue
from cauce.authoring.ops.config.schema import Field, Noneable, Permissive, Selector, Shape
from cauce.authoring.ops.logs import LEVELS
from cauce.model.spec import ConfigLimit


def _optional(schema: Any) -> Field:
    return Field(schema, is_required=False)


class _Level(Enum):
    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        return super().read(value.upper() if isinstance(value, str) else value, key, reading)


_RETRIES = _optional(Selector({"enabled": {}, "disabled": {}}))
_EXECUTORS = Selector(
    {
        "in_process": {"retries": _RETRIES},
        "multiprocess": {
            "retries": _RETRIES,
            "max_concurrent": _optional(Noneable(int)),
            # How processes start is no concern of the job's: each attempt is forked.
            "start_method": _optional(Selector({"spawn": {}, "forkserver": Permissive()})),
        },
    }
)
_CONSOLE = {
    "log_level": _optional(_Level("Level", [EnumValue(name) for name in LEVELS])),
    "name": _optional(str),
}

SECTIONS = {
    "execution": Shape({"config": _optional(_EXECUTORS)}),
    "loggers": Shape({"console": {"config": _CONSOLE}}),
}

CONFIG_LIMITS = (
    ConfigLimit(("execution", "config", "in_process"), 1),
    ConfigLimit(("execution", "config", "multiprocess", "max_concurrent")),
)


class RunSettings:
    def __init__(self, execution: dict[str, Any], loggers: dict[str, Any], reading: Reading) -> None:
        """Take the two sections as ``SECTIONS`` has read them."""
        ((executor, options),) = execution.get("config", {"multiprocess": {}}).items()
        self.max_active_tasks: int | None = (
            1 if executor == "in_process" else options.get("max_concurrent") or None
        )
        if (self.max_active_tasks or 0) < 0:
            key = ("execution", "config", "multiprocess", "max_concurrent")
            reading.fault(key, "cannot be negative. Give the most ops that may run at once.")
        self.retries = "disabled" not in options.get("retries", ())
        self.log_level: str = loggers["console"]["config"].get("log_level", "DEBUG")


def own_limit(job_config: object) -> int | None:
    """Return how many ops a job's own config lets run at once. Its faults are left to a run's check."""
    given, reading = job_config if isinstance(job_config, Mapping) else {}, Reading()
    sections = [shape.read(given.get(name, {}), (name,), reading) for name, shape in SECTIONS.items()]
    if reading.faults:
        return None
    limit = RunSettings(sections[0], sections[1], reading).max_active_tasks
    return None if reading.faults else limit
