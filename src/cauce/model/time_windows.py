"""The calendar of time partitions. Only listing them costs in proportion to their number."""

from bisect import bisect_left, bisect_right
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from cauce.model.cron import Cron
from cauce.model.partitions import TimePartitions
from cauce.model.problems import Refusal

_INSTANT = timedelta(microseconds=1)
_MOST_EXCLUDED = 100_000


class Window(NamedTuple):
    start: datetime
    end: datetime


class Calendar:
    """Its times are in UTC. Get one from ``calendar_of``."""

    def __init__(self, spec: TimePartitions) -> None:
        self._spec = spec
        self._cron = Cron(spec.cron, spec.timezone, gap_end=True)
        self._skips = [Cron(one, spec.timezone, gap_end=True) for one in spec.excluded_crons]
        self.zone = self._cron.zone
        self.first = self.shifted(self._tick(spec.start - _INSTANT, 1), 0)
        self._listed: tuple[datetime, list[datetime], list[str]] = self.first, [], []
        """How far it has been listed, and the starts and keys up to there. Replaced whole, for threads."""

    def key_of(self, start: datetime) -> str:
        local, format = start.astimezone(self.zone), self._spec.format
        # The hour that the autumn change repeats would have its name twice.
        is_repeat = local.fold and self._cron.every_hour and "%z" not in format
        return local.strftime(f"{format}%z" if is_repeat else format)

    def start_of(self, key: str) -> datetime | None:
        """Return the start of the window of this name, whether or not that is a partition yet."""
        for format in dict.fromkeys((self._spec.format, self._spec.format.replace("%z", "") + "%z")):
            try:
                parsed = datetime.strptime(key, format)
                moment = parsed if parsed.tzinfo else parsed.replace(tzinfo=self.zone)
                start = self._tick(moment.astimezone(UTC) - _INSTANT, 1)
            except (ValueError, OverflowError):
                continue
            if self.key_of(start) == key and not self._is_excluded(start):
                return start
        return None

    def window_at(self, start: datetime) -> Window:
        return Window(start, self._tick(start, 1))

    def floor(self, moment: datetime) -> datetime:
        """Return the start of the window that holds a moment."""
        return self._tick(moment.astimezone(UTC) + _INSTANT, -1)

    def shifted(self, start: datetime, windows: int) -> datetime:
        """Count partitions from a window's start. Excluded windows are passed over."""
        direction = -1 if windows < 0 else 1
        if windows >= 0:
            start = self._included(start, 1)
        for _ in range(abs(windows)):
            start = self._included(self._tick(start, direction), direction)
        return start

    def limit(self, now: datetime) -> datetime:
        """Return the moment before which the partitions that exist now all start."""
        spec = self._spec
        limit = self.shifted(self.floor(now), spec.end_offset)
        return limit if spec.end is None else min(limit, self.floor(spec.end))

    def last(self, now: datetime) -> datetime | None:
        start = self.shifted(self.limit(now), -1)
        return start if start >= self.first else None

    def keys(self, now: datetime) -> list[str]:
        limit = self.limit(now)
        if limit > self._listed[0]:
            until, starts, keys = self._listed
            more = self._starts(until, limit)
            self._listed = limit, starts + more, keys + list(map(self.key_of, more))
        _, starts, keys = self._listed
        return keys[: bisect_left(starts, limit)]

    def overlapping(self, start: datetime, end: datetime) -> list[str]:
        """Return the keys of the windows that overlap a span, whether or not they are partitions yet."""
        if start >= end:
            return []
        until, starts, keys = self._listed
        if self.first <= start and end <= until and not (self._skips or self._spec.excluded):
            return keys[bisect_right(starts, start) - 1 : bisect_left(starts, end)]
        return list(map(self.key_of, self._starts(self.floor(start), end)))

    def _starts(self, start: datetime, end: datetime) -> list[datetime]:
        return [tick for tick in self._cron.between(start, end) if not self._is_excluded(tick)]

    def _is_excluded(self, start: datetime) -> bool:
        return start in self._spec.excluded or any(
            cron.after(start - _INSTANT) == start for cron in self._skips
        )

    def _included(self, start: datetime, direction: int) -> datetime:
        for _ in range(_MOST_EXCLUDED):
            if not self._is_excluded(start):
                return start
            start = self._tick(start, direction)
        raise Refusal(f"Every window of {self._spec.cron!r} is excluded. Remove an exclusion.")

    def _tick(self, moment: datetime, direction: int) -> datetime:
        if (tick := self._cron.after(moment) if direction > 0 else self._cron.before(moment)) is None:
            raise Refusal(f"{self._spec.cron!r} never fires, so it makes no partitions.")
        return tick


@lru_cache(maxsize=256)
def calendar_of(spec: TimePartitions) -> Calendar:
    return Calendar(spec)
