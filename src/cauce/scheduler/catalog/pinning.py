"""Pins a start date that moves with the clock, which would otherwise never let its schedule fire."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from hashlib import sha256
from itertools import product
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.model.cron import zone as zone_of
from cauce.model.messages import Loaded
from cauce.model.spec import WorkflowSpec
from cauce.model.starters import Schedule
from cauce.store.catalog import pins
from cauce.store.catalog.pins import Pin, Reading

_LARGEST_SEARCHED = 4 << 20
_ROUNDINGS: tuple[Callable[[datetime], datetime], ...] = (
    lambda at: datetime(at.year, at.month, at.day, at.hour, at.minute),
    lambda at: datetime(at.year, at.month, at.day, at.hour),
    lambda at: datetime(at.year, at.month, at.day),
    lambda at: datetime(at.year, at.month, at.day) - timedelta(days=at.weekday()),
    lambda at: datetime(at.year, at.month, 1),
    lambda at: datetime(at.year, 1, 1),
)


def pinned(
    connection: Connection, spec: WorkflowSpec, loaded: Loaded, began: float, ended: float
) -> WorkflowSpec:
    """Give each schedule the start date that it had, unless someone has changed it."""
    starts = [(schedule, schedule.start) for schedule in spec.schedules if schedule.start]
    if not starts:
        return spec
    old, new, inputs = pins.get(connection, spec.id), {}, _inputs(loaded)
    for schedule, start in starts:
        reading, pin = Reading(start, began, ended, inputs), old.get(schedule.name)
        stands = pin and _is_same(pin.latest, reading, zone_of(schedule.timezone), loaded)
        new[schedule.name] = Pin(pin.start if pin and stands else start, reading)
    pins.put(connection, spec.id, old | new)
    starters = (
        replace(one, start=new[one.name].start) if isinstance(one, Schedule) and one.name in new else one
        for one in spec.starters
    )
    return replace(spec, starters=tuple(starters))


def _is_same(old: Reading, new: Reading, zone: tzinfo, loaded: Loaded) -> bool:
    if new.start == old.start or (new.inputs is not None and new.inputs == old.inputs):
        return True
    # A date may be edited by one day, a day later.
    return _kept_pace(old, new, zone) and not _is_written(new.start.astimezone(zone), loaded)


def _kept_pace(old: Reading, new: Reading, zone: tzinfo) -> bool:
    """Say whether the date moved as far as the clock did, or the clock rounded down to some unit."""
    # `now().replace(hour=0, minute=0)` leaves the seconds in.
    slack = timedelta(seconds=60 if old.start.microsecond and new.start.microsecond else 1)
    # A date without a zone is taken as UTC, whichever clock it was read from.
    for date_zone, clock_zone in product((UTC, zone), (UTC, zone, None)):
        shift = _wall(new.start, date_zone) - _wall(old.start, date_zone)
        before, after = (
            [_wall(datetime.fromtimestamp(at, UTC), clock_zone) for at in (one.began, one.ended)]
            for one in (old, new)
        )
        if after[0] - before[1] - slack < shift < after[1] - before[0] + slack:
            return True
        for rounded, then, now in product(_ROUNDINGS, before, after):
            if abs(rounded(now) - rounded(then) - shift) < slack:
                return True
    return False


def _wall(moment: datetime, zone: tzinfo | None) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None)


def _is_written(start: datetime, loaded: Loaded) -> bool:
    """Say whether the date is spelt out, year first, in a file that the import read."""
    parts = list(start.timetuple()[:6])
    while not parts[-1]:
        parts.pop()
    spelling = re.compile(rb"(?<!\d)%b(?!\d)" % rb"\D{0,24}0?".join(b"%d" % part for part in parts))
    return any(map(spelling.search, _texts(loaded)))


def _texts(loaded: Loaded) -> Iterator[bytes]:
    yield from loaded.code.sources.values()
    for path in (Path(sight.path) for sight in loaded.reads.sights if sight.look == "content"):
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= _LARGEST_SEARCHED:
                yield path.read_bytes()


def _inputs(loaded: Loaded) -> str | None:
    reads = loaded.reads
    if reads.outside or reads.variables or reads.connections:
        return None
    stamps = sorted((sight.look, sight.path, sight.stamp) for sight in reads.sights)
    return sha256(repr((stamps, sorted(os.environb.items()))).encode()).hexdigest()
