"""Cron ticks in a time zone. Clock changes are handled here and nowhere else.

croniter works on naive local times. A time that the spring change skips fires as late as the change was
long, or at the end of the gap. A time that the autumn change repeats fires once, the second time, unless
the expression covers every hour: then it fires in both.
"""

import re
from collections.abc import Iterator
from copy import copy
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cauce.model.problems import Refusal
from cauce.model.starters import Schedule

if TYPE_CHECKING:
    from croniter import croniter

_REGULAR = re.compile(
    r"([0-5]?\d) (?:\* \* \* \*|([01]?\d|2[0-3]) (?:\* \* \*|([1-9]|1\d|2[0-8]) \* \*|\* \* ([0-6])))"
)
"""Hourly, daily, monthly or weekly. Partitions walk these by the thousand, and in every task's process."""
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)


def zone(name: str) -> tzinfo:
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    # The name is looked up as a path, and then as a package.
    except (ValueError, ZoneInfoNotFoundError, OSError, RecursionError):
        raise Refusal(f"{name!r} is not a time zone. Use a name such as 'Europe/Madrid'.") from None


@lru_cache(maxsize=4096)
def _parse(expression: str) -> "croniter":
    from croniter import CroniterError, croniter

    try:
        return croniter(expression, datetime(2000, 1, 1))
    except CroniterError as error:
        raise Refusal(
            f"{expression!r} is not a cron expression or a preset such as '@daily': {error}"
        ) from None


class Crons:
    """The ticks of several expressions together."""

    def __init__(self, schedule: Schedule) -> None:
        self._each = [Cron(one, schedule.timezone, gap_end=schedule.gap_end) for one in schedule.crons]

    def after(self, moment: datetime) -> datetime | None:
        return min(filter(None, (cron.after(moment) for cron in self._each)), default=None)

    def before(self, moment: datetime) -> datetime | None:
        return max(filter(None, (cron.before(moment) for cron in self._each)), default=None)


class Cron:
    def __init__(self, expression: str, timezone: str, *, gap_end: bool = False) -> None:
        self.zone = zone(timezone)
        self.gap_end = gap_end
        self._expression = expression
        self.regular = found = _REGULAR.fullmatch(expression)
        """Its groups are the minute, the hour, the day of the month and the day of the week."""
        if found:
            self.every_hour = found[2] is None
        else:
            hours = _parse(expression).expanded[1]
            self.every_hour = hours == ["*"] or len(hours) == 24

    def after(self, moment: datetime) -> datetime | None:
        return self._nearest(moment, 1)

    def before(self, moment: datetime) -> datetime | None:
        return self._nearest(moment, -1)

    def between(self, start: datetime, end: datetime) -> list[datetime]:
        """Return the ticks from ``start`` up to but not including ``end``."""
        first, last = (moment.astimezone(self.zone).replace(tzinfo=None) for moment in (start, end))
        first, last = first - 3 * _HOUR, last + 3 * _HOUR
        nearby = takewhile(lambda local: local <= last, self._walk(first, 1))
        return sorted({tick for local in nearby for tick in self._instants(local) if start <= tick < end})

    def _nearest(self, moment: datetime, direction: int) -> datetime | None:
        # Near a clock change, local order is not real order: search a margin as wide as the change.
        offsets = [
            (moment + timedelta(days=days)).astimezone(self.zone).utcoffset() or timedelta()
            for days in (-1, 1)
        ]
        margin = abs(offsets[0] - offsets[1]) * direction
        best: datetime | None = None
        limit: datetime | None = None
        for local in self._walk(moment.astimezone(self.zone).replace(tzinfo=None) - margin, direction):
            if limit is not None and (local - limit) * direction > timedelta():
                break
            for tick in self._instants(local):
                if (tick - moment) * direction > timedelta() and (
                    best is None or (best - tick) * direction > timedelta()
                ):
                    best, limit = tick, limit or local + margin
            if best is not None and not margin:
                break
        return best

    def _walk(self, local: datetime, direction: int) -> Iterator[datetime]:
        if self.regular:
            yield from _walk_regular(self.regular, local, direction)
            return
        from croniter import CroniterBadDateError

        ticks = copy(_parse(self._expression))
        ticks.set_current(local)
        try:
            while True:
                yield ticks.get_next(datetime) if direction > 0 else ticks.get_prev(datetime)
        except CroniterBadDateError:
            # Such as the 30th of February, which people write to mean "never".
            return

    def _instants(self, local: datetime) -> list[datetime]:
        first, second = (local.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        if first < second:
            return [first, second] if self.every_hour else [second]
        if first == second:
            return [first]
        if self.every_hour:
            return []
        if self.gap_end:
            offset = first.astimezone(self.zone).utcoffset()
            while (first - timedelta(minutes=1)).astimezone(self.zone).utcoffset() == offset:
                first -= timedelta(minutes=1)
        return [first]


def _walk_regular(fields: re.Match[str], local: datetime, direction: int) -> Iterator[datetime]:
    minute, hour, day, weekday = (None if field is None else int(field) for field in fields.groups())
    tick = local.replace(
        hour=local.hour if hour is None else hour, minute=minute or 0, second=0, microsecond=0
    )
    step = (_HOUR if hour is None else _DAY) * direction
    if (tick - local) * direction <= timedelta():
        tick += step
    while True:
        if day in (None, tick.day) and weekday in (None, tick.isoweekday() % 7):
            yield tick
        tick += step
