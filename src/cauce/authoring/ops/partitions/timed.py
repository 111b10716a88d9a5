"""Definitions of partitions by time."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import Any

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, refusing_as
from cauce.authoring.ops.partitions.definitions import PartitionsDefinition, TimeWindow, present
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.model.cron import zone
from cauce.model.partition_keys import Present, window_of
from cauce.model.partitions import TimePartitions
from cauce.model.time_windows import calendar_of

Moment = datetime | str
_DATE = "%Y-%m-%d"


class TimeWindowPartitionsDefinition(PartitionsDefinition):
    spec: TimePartitions

    def __init__(
        self,
        start: Moment,
        fmt: str,
        end: Moment | None = None,
        *,
        timezone: str | None = None,
        end_offset: int = 0,
        cron_schedule: str,
        exclusions: Sequence[Moment] | None = None,
    ) -> None:
        self.fmt, self.cron_schedule, self.end_offset = fmt, cron_schedule, end_offset
        self.timezone = timezone or "UTC"
        with refusing_as(DagsterInvalidDefinitionError):
            local = zone(self.timezone)
            self.start = _moment(start, fmt, local)
            self.end = None if end is None else _moment(end, fmt, local)
            skipped = exclusions or ()
            self.spec = TimePartitions(
                cron_schedule,
                _in_utc(self.start),
                fmt,
                self.timezone,
                self.end and _in_utc(self.end),
                end_offset,
                tuple(one for one in skipped if isinstance(one, str)),
                tuple(_in_utc(_moment(one, fmt, local)) for one in skipped if not isinstance(one, str)),
            )
            self._calendar = calendar = calendar_of(self.spec)
        for moment in (calendar.first, calendar.shifted(calendar.first, 1)):
            if calendar.start_of(key := calendar.key_of(moment)) != moment:
                raise DagsterInvalidDefinitionError(
                    f"With the format {fmt!r}, the key {key!r} does not say which window of "
                    f"{cron_schedule!r} it is. Use a more precise format."
                )

    def _present(self, now: datetime | None, instance: DagsterInstance | None) -> Present:
        return present(now if now is None or now.tzinfo else now.replace(tzinfo=self._calendar.zone))

    def start_time_for_partition_key(self, partition_key: str) -> datetime:
        return self.time_window_for_partition_key(partition_key).start

    def end_time_for_partition_key(self, partition_key: str) -> datetime:
        return self.time_window_for_partition_key(partition_key).end

    def get_partition_key_for_timestamp(self, timestamp: float) -> str:
        return self._calendar.key_of(self._calendar.floor(datetime.fromtimestamp(timestamp, UTC)))

    def get_next_partition_key(self, partition_key: str, current_time: datetime | None = None) -> str | None:
        key = self._calendar.key_of(self._calendar.shifted(window_of(self.spec, partition_key).start, 1))
        return key if self.has_partition_key(key, current_time) else None

    def get_first_partition_window(self, current_time: datetime | None = None) -> TimeWindow | None:
        key = self.get_first_partition_key(current_time)
        return None if key is None else self.time_window_for_partition_key(key)

    def get_last_partition_window(self, current_time: datetime | None = None) -> TimeWindow | None:
        key = self.get_last_partition_key(current_time)
        return None if key is None else self.time_window_for_partition_key(key)

    def get_cron_schedule(
        self,
        minute_of_hour: int | None = None,
        hour_of_day: int | None = None,
        day_of_week: int | None = None,
        day_of_month: int | None = None,
    ) -> str:
        """Return its own cron expression, with these fields replaced."""
        given = {0: minute_of_hour, 1: hour_of_day, 2: day_of_month, 4: day_of_week}
        fields = self.cron_schedule.split()
        for position, value in given.items():
            if value is not None:
                if not (len(fields) == 5 and fields[position].isdigit()):
                    name = ("minute_of_hour", "hour_of_day", "day_of_month", "", "day_of_week")[position]
                    raise DagsterInvalidDefinitionError(
                        f"Partitions by {self.cron_schedule!r} have no one {name} to replace. Remove it."
                    )
                fields[position] = str(value)
        return " ".join(fields)


def _moment(given: Moment, fmt: str, local: tzinfo) -> datetime:
    try:
        moment = given if isinstance(given, datetime) else datetime.strptime(given, fmt)
    except (TypeError, ValueError):
        example = datetime(2024, 1, 1, tzinfo=local).strftime(fmt)
        raise DagsterInvalidDefinitionError(
            f"{given!r} is not a time in the partitions' format {fmt!r}. Write one such as {example!r}."
        ) from None
    if isinstance(given, str) and moment.tzinfo:
        return moment.astimezone(local)
    # Only its date and its time of day count: the partitions have their own zone.
    return moment.replace(tzinfo=local)


def _in_utc(moment: datetime) -> datetime:
    """Also make a plain one of pendulum's."""
    return datetime.fromtimestamp(moment.timestamp(), UTC)


class _Regular(TimeWindowPartitionsDefinition):
    def _start(self, cron: str, start: Moment, end: Moment | None, fmt: str, options: dict[str, Any]) -> None:
        super().__init__(start, options.pop("fmt", None) or fmt, end, cron_schedule=cron, **options)


class HourlyPartitionsDefinition(_Regular):
    def __init__(
        self, start_date: Moment, end_date: Moment | None = None, minute_offset: int = 0, **options: Any
    ) -> None:
        self._start(f"{minute_offset} * * * *", start_date, end_date, f"{_DATE}-%H:%M", options)


class DailyPartitionsDefinition(_Regular):
    def __init__(
        self,
        start_date: Moment,
        end_date: Moment | None = None,
        minute_offset: int = 0,
        hour_offset: int = 0,
        **options: Any,
    ) -> None:
        self._start(f"{minute_offset} {hour_offset} * * *", start_date, end_date, _DATE, options)


class WeeklyPartitionsDefinition(_Regular):
    def __init__(
        self,
        start_date: Moment,
        end_date: Moment | None = None,
        minute_offset: int = 0,
        hour_offset: int = 0,
        day_offset: int = 0,
        **options: Any,
    ) -> None:
        self._start(f"{minute_offset} {hour_offset} * * {day_offset}", start_date, end_date, _DATE, options)


class MonthlyPartitionsDefinition(_Regular):
    def __init__(
        self,
        start_date: Moment,
        end_date: Moment | None = None,
        minute_offset: int = 0,
        hour_offset: int = 0,
        day_offset: int = 1,
        **options: Any,
    ) -> None:
        self._start(f"{minute_offset} {hour_offset} {day_offset} * *", start_date, end_date, _DATE, options)
