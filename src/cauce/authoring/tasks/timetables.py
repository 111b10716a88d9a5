"""Whatever a DAG gives as its schedule, turned into plain data."""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from cauce.authoring.tasks.datasets import Condition
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.model.starters import Schedule

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG


class Timetable:
    schedule: Schedule | None = None


class NullTimetable(Timetable):
    pass


class OnceTimetable(Timetable):
    schedule = Schedule("once")


class ContinuousTimetable(Timetable):
    schedule = Schedule("continuous")


class CronDataIntervalTimetable(Timetable):
    def __init__(self, cron: str, timezone: str | tzinfo) -> None:
        self.schedule = Schedule("cron", crons=(cron,), timezone=zone_name(timezone))


class CronTriggerTimetable(Timetable):
    def __init__(
        self, cron: str, *, timezone: str | tzinfo, interval: Any = None, run_immediately: Any = False
    ) -> None:
        _refuse_options(interval=interval, run_immediately=run_immediately)
        self.schedule = Schedule("cron", crons=(cron,), timezone=zone_name(timezone), intervals=False)


class DeltaDataIntervalTimetable(Timetable):
    def __init__(self, delta: Any) -> None:
        self.schedule = _every(delta)


class DeltaTriggerTimetable(Timetable):
    def __init__(self, delta: Any, *, interval: Any = None) -> None:
        _refuse_options(interval=interval)
        self.schedule = replace(_every(delta), intervals=False)


class AssetOrTimeSchedule(Timetable):
    def __init__(self, *, timetable: Timetable, assets: Any = None, datasets: Any = None) -> None:
        self.schedule = timetable.schedule
        self.assets = assets or datasets


def _refuse_options(**options: Any) -> None:
    for name in filter(options.get, options):
        raise BadDefinition(
            f"Cauce's trigger timetables do not support {name}=. "
            "Remove it; for runs that cover a span of time, use CronDataIntervalTimetable."
        )


def _every(delta: Any) -> Schedule:
    """Read a timedelta, a pendulum duration or a relativedelta."""
    months = 12 * getattr(delta, "years", 0) + getattr(delta, "months", 0)
    if isinstance(delta, timedelta):
        # A pendulum duration counts its years and months into its seconds too.
        counted = timedelta(days=365 * getattr(delta, "years", 0) + 30 * getattr(delta, "months", 0))
        seconds = delta.total_seconds() - counted.total_seconds()
    else:
        parts = {
            unit: getattr(delta, unit) for unit in ("days", "hours", "minutes", "seconds", "microseconds")
        }
        if delta != type(delta)(months=months, **parts):
            raise BadDefinition(
                f"The schedule {delta!r} names a point in the calendar. Write it as a cron string."
            )
        seconds = timedelta(**parts).total_seconds()
    if min(months, seconds) < 0 or not (months or seconds):
        raise BadDefinition(
            f"The schedule {delta!r} must be longer than nothing. For no schedule, pass None."
        )
    return Schedule("delta", seconds=seconds, months=months)


def zone_name(zone: str | tzinfo) -> str:
    if isinstance(zone, str):
        return zone
    # zoneinfo and pendulum have the first, pytz the second; dateutil knows only the file that it read.
    file = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None) or file:
        return str(name)
    offset = datetime.now(zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"


def as_moment(value: Any, zone: tzinfo | None = None) -> datetime | None:
    """Read a start or an end date."""
    if value is None:
        return None
    if isinstance(value, date | str) and not isinstance(value, datetime):
        try:
            value = datetime.fromisoformat(str(value))
        except ValueError:
            raise BadDefinition(f"{value!r} is not a date. Write it as datetime(2024, 1, 31).") from None
    if not isinstance(value, datetime):
        raise BadDefinition(f"A start or end date must be a datetime, not {value!r}.")
    return value if value.tzinfo else value.replace(tzinfo=zone or UTC)


def schedule_of(dag: DAG) -> Schedule | None:
    starts = [dag.start_date] if dag.start_date else [task.start_date for task in dag.tasks]
    start = min(filter(None, map(as_moment, starts)), default=None)
    zone = dag.zone or (start.tzinfo if start else None)
    schedule = _read(dag.schedule, zone_name(zone or "UTC"), dag.defaults.intervals)
    if schedule is None:
        return None
    if start is None and dag.asks_for_catchup:
        raise BadDefinition("catchup=True needs a start_date to catch up from.")
    end = as_moment(dag.end_date, zone)
    return replace(schedule, start=_plain(start), end=_plain(end), catchup=dag.catchup and start is not None)


def _plain(moment: datetime | None) -> datetime | None:
    """The spec holds no subclass of datetime, such as pendulum's."""
    return moment and datetime.fromisoformat(moment.isoformat()).astimezone(UTC)


def _read(given: Any, zone: str, intervals: bool) -> Schedule | None:
    if given is None or isinstance(given, Condition):
        return None
    if isinstance(given, list | tuple | set) and all(isinstance(item, Condition) for item in given):
        return None
    if isinstance(given, Timetable) and type(given).__module__ == __name__:
        schedule = given.schedule
        return replace(schedule, timezone=zone) if schedule and schedule.kind == "delta" else schedule
    if given in ("@once", "@continuous"):
        return Schedule(given[1:])
    if isinstance(given, str):
        return Schedule("cron", crons=(given.strip(),), timezone=zone, intervals=intervals)
    if isinstance(given, timedelta) or type(given).__name__ == "relativedelta":
        return replace(_every(given), timezone=zone, intervals=intervals)
    raise BadDefinition(
        f"Cauce cannot follow the schedule {given!r}. "
        "Give a cron string, a timedelta, a list of assets, one of the built-in timetables, or None."
    )
