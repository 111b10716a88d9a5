"""The sections of a run's config that are about the run itself: ``execution`` and ``loggers``."""

from collections.abc import Mapping
from typing import Any

from cauce.authoring.ops.config.reading import ABSENT, Key, Reading
from cauce.authoring.ops.config.scalars import Enum, EnumValue
from cauce.authoring.ops.config.schema import Shape
from cauce.authoring.ops.executors import CONFIG, ExecutorDefinition, optional
from cauce.authoring.ops.running.logs import LEVELS


class _Level(Enum):
    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        return super().read(value.upper() if isinstance(value, str) else value, key, reading)


_CONSOLE = {
    "log_level": optional(_Level("Level", [EnumValue(name) for name in LEVELS])),
    "name": optional(str),
}
LOGGERS = Shape({"console": {"config": _CONSOLE}})


class RunSettings:
    def __init__(self, executor: ExecutorDefinition, tree: Mapping[str, Any], reading: Reading) -> None:
        """Take a run's config, once it has been read."""
        config = tree["execution"].get("config")
        self.max_active_tasks = _limit(executor, config)
        if (self.max_active_tasks or 0) < 0:
            key = executor.config_limits[-1].path if executor.config_limits else CONFIG
            reading.fault(key, "cannot be negative. Give the most ops that may run at once.")
        self.retries = "disabled" not in executor.chosen(config)[1].get("retries", ())
        self.log_level: str = tree["loggers"]["console"]["config"].get("log_level", "DEBUG")


def _limit(executor: ExecutorDefinition, config: Mapping[str, Any] | None) -> int | None:
    way, options = executor.chosen(config)
    return 1 if way == "in_process" else options.get("max_concurrent") or None


def own_limit(executor: ExecutorDefinition, job_config: object) -> int | None:
    """Return how many ops a job lets run at once. Faults in its config are left to a run's check."""
    given, reading = job_config, Reading()
    for name in CONFIG:
        given = given.get(name, ABSENT) if isinstance(given, Mapping) else ABSENT
    config = executor.read_config(given, CONFIG, reading)
    limit = None if reading.faults else _limit(executor, config)
    return limit if (limit or 0) > 0 else None
