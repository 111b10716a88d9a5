"""Dates with time zones. A date without one is taken as UTC. Pendulum is imported only when it is needed."""

import datetime as dt
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pendulum import DateTime

utc = dt.UTC


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def datetime(*parts: Any, **named: Any) -> dt.datetime:
    named.setdefault("tzinfo", utc)
    return dt.datetime(*parts, **named)


def days_ago(n: float, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> dt.datetime:
    today = utcnow().replace(hour=hour, minute=minute, second=second, microsecond=microsecond)
    return today - dt.timedelta(days=n)


def is_naive(value: dt.datetime) -> bool:
    return value.utcoffset() is None


def is_localized(value: dt.datetime) -> bool:
    return not is_naive(value)


def make_aware(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    if is_localized(value):
        raise ValueError(f"{value} already has a time zone.")
    import pendulum

    return pendulum.instance(value.replace(fold=1), tz=timezone or utc)


def make_naive(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    if is_naive(value):
        raise ValueError(f"{value} has no time zone to remove.")
    local = value.astimezone(timezone or utc)
    return dt.datetime(*local.timetuple()[:6], local.microsecond)


def parse(string: str, timezone: Any = None, *, strict: bool = False) -> Any:
    import pendulum

    return pendulum.parse(string, tz=timezone or "UTC", strict=strict)


def from_timestamp(timestamp: float, tz: Any = "UTC") -> "DateTime":
    import pendulum

    return pendulum.from_timestamp(timestamp, tz)


@lru_cache(maxsize=64)
def convert_to_utc(value: dt.datetime) -> "DateTime":
    import pendulum

    return pendulum.instance(value, tz="UTC").in_timezone("UTC")


def coerce_datetime(value: dt.datetime | None, tz: dt.tzinfo | None = None) -> "DateTime | None":
    import pendulum

    return pendulum.instance(value, tz=tz or "UTC") if value else None
