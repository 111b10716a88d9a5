"""When a schedule fires, and which stretch of time each of its runs covers."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise, takewhile
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from cauce.model.cron import Crons
from cauce.model.starters import Schedule

INSTANT = timedelta(microseconds=1)
_EPOCH = datetime.fromtimestamp(0, UTC)
_LONGEST_MONTH = timedelta(days=31)


class Tick(NamedTuple):
    """It fires at its end."""

    start: datetime
    end: datetime


def manual_interval(schedule: Schedule | None, at: datetime) -> Tick:
    """Return the interval of a run made by hand: the last whole one, if the schedule has intervals."""
    at = at.astimezone(UTC)
    if schedule is not None and schedule.kind == "cron":
        cron = Crons(schedule)
        if schedule.intervals and (end := cron.before(at + INSTANT)) and (start := cron.before(end)):
            return Tick(start, end)
    elif schedule is not None and schedule.kind == "delta" and schedule.intervals:
        return Tick(_stepped(schedule, at, -1), at)
    return _up_to(schedule, at) if schedule else Tick(at, at)


def ticks_after(schedule: Schedule, after: datetime) -> Iterator[Tick]:
    """Yield the ticks that fire after a moment. The schedule's own start and end bound each tick's start."""
    if schedule.kind in ("once", "continuous"):
        if schedule.start is not None and schedule.start > after:
            yield Tick(schedule.start, schedule.start)
        return
    moments = _moments(schedule, after)
    for start, end in pairwise(moments) if schedule.intervals else (_up_to(schedule, at) for at in moments):
        if schedule.end is not None and (start if schedule.intervals else end) > schedule.end:
            return
        if end > after:
            yield Tick(start, end)


def latest_moment(schedule: Schedule, now: datetime) -> datetime | None:
    """Return when a cron or a delta last came round."""
    return max(takewhile(lambda moment: moment <= now, _moments(schedule, now)), default=None)


def look_back(schedule: Schedule, since: datetime) -> timedelta:
    """Return how long before it was switched on a tick may lie and still get a run."""
    gaps = (later - earlier for earlier, later in pairwise(_moments(schedule, since)))
    share = next(gaps, timedelta()) * schedule.look_back_share if schedule.look_back_share else timedelta()
    return max(share, timedelta(seconds=schedule.look_back or 0))


def _up_to(schedule: Schedule, at: datetime) -> Tick:
    start = at - relativedelta(months=schedule.span_months) if schedule.span_months else at
    return Tick(start - timedelta(seconds=schedule.span), at)


def _moments(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    return _cron_moments(schedule, after) if schedule.kind == "cron" else _delta_moments(schedule, after)


def _cron_moments(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    """Yield from the last moment that is not after ``after``, or from the schedule's first."""
    cron = Crons(schedule)
    moment = cron.before(after + INSTANT)
    if schedule.start is not None and (moment is None or moment < schedule.start):
        moment = cron.after(schedule.start - INSTANT)
    while moment is not None:
        yield moment
        moment = cron.after(moment)


def _delta_moments(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    anchor = (schedule.start or _EPOCH).astimezone(UTC)
    longest_step = schedule.months * _LONGEST_MONTH + timedelta(seconds=schedule.seconds)
    return (_stepped(schedule, anchor, steps) for steps in count(max(0, (after - anchor) // longest_step)))


def _stepped(schedule: Schedule, moment: datetime, steps: int) -> datetime:
    return (
        moment + relativedelta(months=schedule.months * steps) + timedelta(seconds=schedule.seconds * steps)
    )
