"""Waiting for a time."""

import time
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime, timedelta
from datetime import time as TimeOfDay
from enum import IntEnum
from typing import Any

from cauce.authoring.tasks import stacks, timezone
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.running.triggers import OwnTrigger, TaskSuccessEvent, TriggerEvent, pause
from cauce.authoring.tasks.sensor import BaseSensorOperator, DeferrableSensor
from cauce.model.problems import suggest
from cauce.model.times import aware

_LONGEST_PAUSE = 60.0
"""The clock may be set, or the machine suspended, during a pause."""


def as_datetime(name: str, value: object) -> datetime:
    """Read a datetime or its text. Without a time zone it is in UTC."""
    try:
        moment = timezone.parse(value) if isinstance(value, str) else value
    except ValueError:
        moment = None
    if not isinstance(moment, datetime):
        raise BadDefinition(f"{name} must be a datetime or text such as 2024-01-31T06:00:00, not {value!r}.")
    return aware(moment)


class DateTimeTrigger(OwnTrigger):
    def __init__(
        self,
        moment: datetime | None = None,
        *,
        target_time: datetime | str | None = None,
        end_from_trigger: bool = False,
    ) -> None:
        if target_time is not None and moment is None:
            moment = as_datetime("target_time", target_time)
        if not isinstance(moment, datetime) or moment.tzinfo is None:
            raise BadDefinition(f"The trigger's moment must be a datetime with a time zone, not {moment!r}.")
        self.moment = timezone.convert_to_utc(moment)
        self.end_from_trigger = end_from_trigger

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.DateTimeTrigger", {
            "moment": self.moment,
            "end_from_trigger": self.end_from_trigger,
        }

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while (left := self.moment.timestamp() - time.time()) > 0:
            await pause(min(left, _LONGEST_PAUSE))
        yield TaskSuccessEvent() if self.end_from_trigger else TriggerEvent(self.moment)


class TimeDeltaTrigger(DateTimeTrigger):
    def __init__(self, delta: timedelta, *, end_from_trigger: bool = False) -> None:
        super().__init__(timezone.utcnow() + delta, end_from_trigger=end_from_trigger)


class _ClockSensor(DeferrableSensor):
    """Deferred, it waits for its time however far off that is, unless it was given a ``timeout``."""

    def __init__(self, *, end_from_trigger: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.end_from_trigger = end_from_trigger

    def moment(self, context: Any) -> datetime:
        raise NotImplementedError

    def poke(self, context: Any) -> bool:
        moment = self.moment(context)
        self.log.info("Waiting until %s", moment.isoformat())
        return time.time() >= moment.timestamp()

    def make_trigger(self, context: Any) -> DateTimeTrigger:
        return DateTimeTrigger(self.moment(context), end_from_trigger=self.end_from_trigger)

    def wait_limit(self) -> float | None:
        return BaseSensorOperator.wait_limit(self)


class DateTimeSensor(_ClockSensor):
    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: datetime | str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_time = target_time

    def moment(self, context: Any) -> datetime:
        return as_datetime("target_time", self.target_time)


class TimeSensor(_ClockSensor):
    """Waits for a time of day in the DAG's time zone, on the day on which its attempt began."""

    def __init__(self, *, target_time: TimeOfDay, **kwargs: Any) -> None:
        if not isinstance(target_time, TimeOfDay):
            raise BadDefinition(
                f"target_time must be a time of day such as time(6, 30), not {target_time!r}."
            )
        super().__init__(**kwargs)
        self.target_time = target_time

    def moment(self, context: Any) -> datetime:
        day = _began().astimezone(self.dag.timezone).date()
        return datetime.combine(day, self.target_time, self.target_time.tzinfo or self.dag.timezone)


class TimeDeltaSensor(_ClockSensor):
    """Waits until ``delta`` after the end of the run's data interval."""

    template_fields: Sequence[str] = ("delta",)

    def __init__(self, *, delta: timedelta | int | str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.delta = delta

    def moment(self, context: Any) -> datetime:
        end: datetime = context["data_interval_end"]
        return end + _as_delta(self.delta)


class WaitSensor(_ClockSensor):
    template_fields: Sequence[str] = ("time_to_wait",)

    def __init__(self, *, time_to_wait: timedelta | int | str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.time_to_wait = time_to_wait

    def moment(self, context: Any) -> datetime:
        return _began() + _as_delta(self.time_to_wait)

    def _interval(self, pokes: int) -> float:
        return max(self.moment(None).timestamp() - time.time(), 0)


class _Async(_ClockSensor):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"deferrable": True})


class DateTimeSensorAsync(_Async, DateTimeSensor):
    pass


class TimeSensorAsync(_Async, TimeSensor):
    pass


class TimeDeltaSensorAsync(_Async, TimeDeltaSensor):
    pass


WeekDay = IntEnum("WeekDay", "MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY", module=__name__)


class DayOfWeekSensor(BaseSensorOperator):
    """Days are in UTC."""

    def __init__(
        self,
        *,
        week_day: str | WeekDay | Iterable[str | WeekDay],
        use_task_logical_date: bool = False,
        use_task_execution_day: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self.use_task_logical_date = use_task_logical_date or use_task_execution_day
        self._days = as_days(week_day)

    def poke(self, context: Any) -> bool:
        date = context["logical_date"] if self.use_task_logical_date else timezone.utcnow()
        return date.isoweekday() in self._days


def as_days(given: str | WeekDay | Iterable[str | WeekDay]) -> set[WeekDay]:
    return set(map(_as_day, [given] if isinstance(given, str | int) else given))


def _as_day(day: str | WeekDay) -> WeekDay:
    name = day.name if isinstance(day, WeekDay) else str(day).upper()
    if name not in WeekDay.__members__:
        raise BadDefinition(f"{day!r} is not a day of the week.{suggest(name, WeekDay.__members__)}")
    return WeekDay[name]


def _as_delta(value: timedelta | int | str) -> timedelta:
    """A number is minutes."""
    return value if isinstance(value, timedelta) else timedelta(minutes=float(value))


def _began() -> datetime:
    return (stacks.running[-1].start_date if stacks.running else None) or timezone.utcnow()
