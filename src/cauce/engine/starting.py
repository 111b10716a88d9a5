"""Whether a schedule or a condition on assets calls for a run."""

from collections.abc import Container, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

from cauce.engine.ticks import INSTANT, Tick, latest_moment, look_back, ticks_after
from cauce.model.starters import Condition, Schedule

_LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)
_CONTINUOUS_PAUSE = timedelta(seconds=1)
_COUNTED = 2_000


def coming_ticks(schedule: Schedule, last: datetime | None, since: datetime, now: datetime) -> Iterator[Tick]:
    """Yield the ticks that are to get a run, overdue or not. It was switched on at ``since``."""
    # The calendar ends with the year 9999, and dateutil says so with a ValueError.
    with suppress(OverflowError, ValueError):
        yield from _ticks(schedule, last, since, now)


def ticks_from(schedule: Schedule, start: datetime) -> Iterator[Tick]:
    """Yield the ticks whose intervals start at this moment or later."""
    with suppress(OverflowError, ValueError):
        yield from (tick for tick in ticks_after(schedule, start - INSTANT) if tick.start >= start)


def _ticks(schedule: Schedule, last: datetime | None, since: datetime, now: datetime) -> Iterator[Tick]:
    if schedule.kind in ("once", "continuous"):
        first = schedule.start or since
        if schedule.kind == "once":
            ticks = [] if last else [Tick(first, first)]
        else:
            # Runs of a few milliseconds would otherwise fill the disk.
            at = max(first, now, last + _CONTINUOUS_PAUSE if last else now)
            ticks = [Tick(last or first, at)]
        return (tick for tick in ticks if schedule.end is None or tick.end <= schedule.end)
    floors = [last, _LONG_AGO]
    if not (schedule.catchup and schedule.start):
        floors.append((latest_moment(schedule, now) or now) - INSTANT)
        if schedule.look_back is not None and not (last and schedule.look_back_once):
            floors.append(since - look_back(schedule, since) - INSTANT)
    return ticks_after(schedule, max(filter(None, floors)))


class Backlog(NamedTuple):
    runs: int
    exact: bool

    def __str__(self) -> str:
        return f"{'' if self.exact else 'about '}{self.runs:,} runs"


def backlog(ticks: Iterator[Tick], now: datetime, end: datetime | None) -> Backlog:
    """Count the overdue ticks. Years of minutes would take too long, and are estimated."""
    overdue = list(islice(takewhile(lambda tick: tick.end <= now, ticks), _COUNTED))
    if len(overdue) < _COUNTED:
        return Backlog(len(overdue), True)
    share = (overdue[-1].end - overdue[0].end) / (min(now, end or now) - overdue[0].end)
    return Backlog(round((_COUNTED - 1) / share) + 1, False)


def lacking(condition: Condition | str, updated: Container[str]) -> Condition | str | None:
    """Return what is left of a condition, or None if it holds."""
    if isinstance(condition, str):
        return None if condition in updated else condition
    parts = [lacking(part, updated) for part in condition.parts]
    left = tuple(part for part in parts if part is not None)
    if len(left) < len(parts) and (condition.how == "any" or not left):
        return None
    return left[0] if len(left) == 1 else Condition(condition.how, left)
