"""``AutomationConditionSensorDefinition``, which only switches on what the scheduler evaluates."""

from collections.abc import Sequence
from typing import Any

from cauce.authoring.ops.assets.catalog import Catalog
from cauce.authoring.ops.assets.selection import AssetSelection
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, refusing_as
from cauce.authoring.ops.starters.starter import DefaultStatus, StarterDefinition
from cauce.authoring.ops.starters.tick_context import SensorEvaluationContext
from cauce.model import runtime


class AutomationConditionSensorDefinition(StarterDefinition[SensorEvaluationContext]):
    kind = "sensor"
    is_switch = True

    def __init__(
        self, name: str, *, target: Any, minimum_interval_seconds: float | None = None, **options: Any
    ) -> None:
        """There is no interval: a condition is evaluated when something that it looks at changes."""
        super().__init__(name, None, [], **options)
        self.asset_selection = AssetSelection.from_coercible(target)


def begins_running(sensors: Sequence[Any], catalog: Catalog) -> bool:
    """A file's conditions have one switch, which begins on only if none of them is meant to begin off."""
    running = [sensor for sensor in sensors if sensor.default_status is DefaultStatus.RUNNING]
    left = {spec.key for spec in catalog.specs.values() if spec.automation_condition}
    left |= {check.asset_key for check in catalog.checks.values() if check.automation_condition}
    for sensor in running:
        with refusing_as(DagsterInvalidDefinitionError, sensor.place, f"{sensor}: "):
            left -= sensor.asset_selection.resolve(catalog)
    if running and left:
        runtime.current().warn(
            f"{running[0]} begins paused: all of a file's automation conditions are switched on together, "
            f"and no running sensor has {min(left).to_user_string()!r} in its target.",
            running[0].place,
        )
    return bool(running) and not left
