"""The logical dates of the runs before and after a run, for ``prev_ds`` and ``next_ds``."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cauce.authoring.tasks.scheduling.timetables import coded_timetable, schedule_of
from cauce.authoring.tasks.timezone import convert_to_utc
from cauce.model.starters import Schedule

if TYPE_CHECKING:
    from pendulum import DateTime

    from cauce.authoring.tasks.running.dag_run import DagRun


def neighbour(run: DagRun, direction: int) -> datetime | None:
    """A run that assets started has none. A run of a DAG that has no ticks is its own neighbour."""
    if run.info.trigger == "asset":
        return None
    schedule, date = schedule_of(run.dag), convert_to_utc(run.info.logical_date)
    if schedule is None or schedule.kind in ("once", "continuous"):
        return run.data_interval_end if direction > 0 else date
    if direction > 0 and (schedule.intervals or run.external_trigger):
        return run.data_interval_end
    if schedule.kind == "delta":
        return step(schedule, date, direction)
    tick = date if schedule.intervals or run.external_trigger else run.data_interval_end
    if (nearest := step(schedule, tick, direction)) is None:
        return date
    return nearest.subtract(months=schedule.span_months, seconds=schedule.span)


def next_due(run: DagRun) -> datetime | None:
    """Return when the run after this one is due, if the schedule has one."""
    if timetable := coded_timetable(run.dag):
        from cauce.authoring.tasks.scheduling.custom_timetables import TimeRestriction, plan

        planned = plan(timetable, run.interval, TimeRestriction(None, None, catchup=True))
        return planned[2] if planned else None
    schedule = schedule_of(run.dag)
    return step(schedule, run.data_interval_end, 1) if schedule else None


def step(schedule: Schedule, moment: datetime, direction: int) -> DateTime | None:
    """Return the tick after a moment, or the one before it."""
    if schedule.kind == "delta":
        return convert_to_utc(moment).add(
            months=schedule.months * direction, seconds=schedule.seconds * direction
        )
    found = [at for cron in schedule.crons for at in _beside(cron, schedule.timezone, moment, direction)]
    return convert_to_utc(min(found) if direction > 0 else max(found)) if found else None


def _beside(cron: str, zone_name: str, moment: datetime, direction: int) -> Iterator[datetime]:
    """Yield the next tick in one direction, unless the expression has none."""
    from zoneinfo import ZoneInfo

    from croniter import CroniterBadDateError, croniter

    zone = datetime.strptime(zone_name, "%z").tzinfo if zone_name[0] in "+-" else ZoneInfo(zone_name)
    moment = datetime.fromtimestamp(moment.timestamp(), UTC)
    hours = croniter(cron).expanded[1]
    # As the scheduler reads a clock change: hourly ticks keep their pace, and others fire at the later time.
    is_hourly = hours == ["*"] or len(hours) == 24
    local = moment.astimezone(zone)
    ticks = croniter(cron, local if is_hourly else local.replace(tzinfo=None))
    try:
        while True:
            at = ticks.get_next(datetime) if direction > 0 else ticks.get_prev(datetime)
            readings = [at] if is_hourly else [at.replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
            tick = max(reading.astimezone(UTC) for reading in readings)
            if (tick - moment).total_seconds() * direction > 0:
                yield tick
                return
    except CroniterBadDateError:
        return
