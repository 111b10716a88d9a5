"""The ``context`` of a schedule and of a sensor."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from cauce.authoring.ops.arguments import refuse_others
from cauce.authoring.ops.config.reading import Reading
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.in_process.invocation import OwnsResources
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.provision import ResourceTable
from cauce.authoring.ops.running.runs import DagsterRun
from cauce.authoring.ops.starters.requests import expect

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.catalog import Catalog
    from cauce.authoring.ops.definitions import Definitions
    from cauce.authoring.ops.job import JobDefinition


class TickContext(OwnsResources):
    log = log
    jobs: "Mapping[str, JobDefinition]" = {}
    """Those of its definitions, by the ids of their workflows."""

    def __init__(
        self, resources: Mapping[str, object] | None, instance: DagsterInstance | None = None
    ) -> None:
        self.resources = self._build(resources, None, DagsterRun(), instance)
        self.instance = self._provision.instance

    def add_resources(self, given: Mapping[str, object], keys: Iterable[str] | None = None) -> None:
        """Set up some of these, or all, for as long as the context lasts."""
        table, reading = ResourceTable(given), Reading()
        chosen = list(given if keys is None else keys)
        configs = table.read_configs(table.needed(chosen, "The context"), {}, reading)
        reading.conclude()
        self._provision.build(table, configs, DagsterRun())
        vars(self.resources).update(vars(self._provision.only(chosen)))


class ScheduleEvaluationContext(TickContext):
    def __init__(
        self,
        instance: DagsterInstance | None = None,
        scheduled_execution_time: datetime | None = None,
        resources: Mapping[str, object] | None = None,
        repository_def: object = None,
        **others: object,
    ) -> None:
        refuse_others("build_schedule_context", others)
        super().__init__(resources, instance)
        self._time = scheduled_execution_time

    @property
    def scheduled_execution_time(self) -> datetime:
        if self._time is None:
            raise DagsterInvariantViolationError(
                "This context has no time. Give it in build_schedule_context(scheduled_execution_time=...)."
            )
        return self._time


class SensorEvaluationContext(TickContext):
    def __init__(
        self,
        instance: DagsterInstance | None = None,
        cursor: str | None = None,
        *,
        sensor_name: str | None = None,
        resources: Mapping[str, object] | None = None,
        definitions: "Definitions | None" = None,
        repository_def: "Definitions | None" = None,
        last_run_key: str | None = None,
        last_tick_completion_time: float | None = None,
        last_sensor_start_time: float | None = None,
        **others: object,
    ) -> None:
        refuse_others("build_sensor_context", others)
        super().__init__(resources, instance)
        if known := definitions or repository_def:
            self.jobs = {job.name: job for job in known.resolve_all_job_defs()}
        self.preset_cursor(cursor)
        self.sensor_name = sensor_name
        self.last_run_key = last_run_key
        self.last_tick_completion_time = self.last_completion_time = last_tick_completion_time
        self.last_sensor_start_time = last_sensor_start_time

    @property
    def cursor(self) -> str | None:
        return self._cursor

    def update_cursor(self, cursor: str | None) -> None:
        expect(cursor, str, "A cursor", "Make it text with str() or json.dumps().")
        self._cursor = cursor
        self.cursor_updated = True

    def preset_cursor(self, cursor: str | None) -> None:
        """The sensor's own code may still set another."""
        self.update_cursor(cursor)
        self.cursor_updated = False

    @property
    def catalog(self) -> "Catalog":
        from cauce.authoring.ops.assets.catalog import Catalog

        return next((vars(job)["catalog"] for job in self.jobs.values() if job.is_implicit), None) or Catalog(
            ()
        )

    @property
    def is_first_tick_since_sensor_start(self) -> bool:
        last = self.last_tick_completion_time
        return last is None or last < (self.last_sensor_start_time or 0)
