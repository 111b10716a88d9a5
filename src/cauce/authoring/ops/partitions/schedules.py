"""``build_schedule_from_partitioned_job``: a run for each partition, once its window has ended."""

from collections.abc import Iterator
from typing import Any

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.job import JobDefinition, UnresolvedJob
from cauce.authoring.ops.partitions.definitions import (
    MultiPartitionsDefinition,
    PartitionsDefinition,
    present,
)
from cauce.authoring.ops.partitions.timed import TimeWindowPartitionsDefinition
from cauce.authoring.ops.starters.requests import RunRequest, SkipReason
from cauce.authoring.ops.starters.schedules import ScheduleDefinition
from cauce.authoring.ops.starters.starter import StarterDefinition
from cauce.authoring.ops.starters.tick_context import ScheduleEvaluationContext
from cauce.model.partition_keys import combined, dimensions_of
from cauce.model.partitions import TimePartitions

_FIELDS = ("minute_of_hour", "hour_of_day", "day_of_week", "day_of_month")


class UnresolvedPartitionedSchedule(StarterDefinition[ScheduleEvaluationContext]):
    """Its job's partitions are known only once that has its assets."""

    kind = "schedule"

    def __init__(self, job: UnresolvedJob, name: str, options: dict[str, Any]) -> None:
        super().__init__(name, None, [job])
        self._options = options

    def resolved(self, job: JobDefinition) -> ScheduleDefinition:
        try:
            schedule = _schedule(job, job.partitions_def, self.name, **self._options)
        except DagsterInvalidDefinitionError as error:
            raise DagsterInvalidDefinitionError(str(error), self.place) from None
        schedule.place = self.place
        return schedule


def build_schedule_from_partitioned_job(
    job: JobDefinition | UnresolvedJob,
    description: str | None = None,
    name: str | None = None,
    **options: Any,
) -> StarterDefinition[ScheduleEvaluationContext]:
    name, options = name or f"{job.name}_schedule", options | {"description": description}
    if isinstance(job, UnresolvedJob) and job.partitions_def is None:
        return UnresolvedPartitionedSchedule(job, name, options)
    return _schedule(job, job.partitions_def, name, **options)


def _schedule(
    job: JobDefinition | UnresolvedJob,
    partitions: PartitionsDefinition | None,
    name: str,
    cron_schedule: str | None = None,
    execution_timezone: str | None = None,
    **options: Any,
) -> ScheduleDefinition:
    if partitions is None:
        raise DagsterInvalidDefinitionError(
            f"The job {job.name!r} has no partitions to schedule. Use ScheduleDefinition instead."
        )
    each = (
        dict(partitions.partitions_defs).values()
        if isinstance(partitions, MultiPartitionsDefinition)
        else [partitions]
    )
    timed = next((one for one in each if isinstance(one, TimeWindowPartitionsDefinition)), None)
    fields = {field: options.pop(field, None) for field in _FIELDS}
    if cron_schedule is None and timed is not None:
        cron_schedule = timed.get_cron_schedule(**fields)
    elif cron_schedule is None or any(value is not None for value in fields.values()):
        raise DagsterInvalidDefinitionError(
            f"Schedule {name!r} needs either a cron_schedule, "
            f"or time partitions with any of {', '.join(_FIELDS)}."
        )

    def requests(context: ScheduleEvaluationContext) -> Iterator[RunRequest | SkipReason]:
        now, columns = present(context.scheduled_execution_time, context.instance), []
        for dimension in dimensions_of(partitions.spec).values():
            if isinstance(dimension, TimePartitions):
                columns.append([ends.last] if (ends := now.ends(dimension)) else [])
            else:
                columns.append(list(now.keys(dimension)))
        if not (keys := combined(columns)):
            yield SkipReason(f"{job.name!r} has no partition yet.")
        yield from (RunRequest(key, tags=options.get("tags"), partition_key=key) for key in keys)

    return ScheduleDefinition(
        name,
        cron_schedule=cron_schedule,
        job=job,
        execution_fn=requests,
        execution_timezone=execution_timezone or (timed.timezone if timed else None),
        **options,
    )
