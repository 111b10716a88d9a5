"""What a built-in timetable answers a subclass that calls ``super()``. The scheduler reckons by itself."""

from datetime import datetime, timedelta
from typing import Any

from cauce.authoring.tasks.scheduling.custom_timetables import DagRunInfo, DataInterval, TimeRestriction
from cauce.authoring.tasks.scheduling.neighbours import step
from cauce.authoring.tasks.timezone import convert_to_utc, utcnow
from cauce.model.starters import Schedule

_INSTANT = timedelta(seconds=1)


def aligned(schedule: Schedule, moment: datetime, direction: int) -> Any:
    """Return the moment if it is a tick, or else the nearest tick in that direction."""
    moment = convert_to_utc(moment)
    if schedule.kind == "delta" or step(schedule, moment - _INSTANT, 1) == moment:
        return moment
    return step(schedule, moment, direction)


def next_run(
    schedule: Schedule, last: DataInterval | None, restriction: TimeRestriction
) -> DagRunInfo | None:
    floors = [restriction.earliest and aligned(schedule, restriction.earliest, 1)]
    if last:
        floors.append(aligned(schedule, last.end, -1) if schedule.intervals else step(schedule, last.end, 1))
    if not restriction.catchup:
        floors.append(
            latest(schedule, utcnow()).start if schedule.intervals else aligned(schedule, utcnow(), -1)
        )
    tick = max(filter(None, floors), default=None)
    if tick is None or (restriction.latest and tick > restriction.latest):
        return None
    if not schedule.intervals:
        return DagRunInfo(tick, latest(schedule, tick))
    return DagRunInfo.interval(tick, end) if (end := step(schedule, tick, 1)) else None


def latest(schedule: Schedule, at: datetime) -> DataInterval:
    """Return the last whole interval."""
    if not schedule.intervals:
        end = convert_to_utc(at)
        return DataInterval(end.subtract(months=schedule.span_months, seconds=schedule.span), end)
    end = aligned(schedule, at, -1)
    return DataInterval(step(schedule, end, -1), end)
