"""Which of a DAG's partitions an asset's partition belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from enum import StrEnum
from typing import Any, ClassVar

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.timezone import coerce_datetime


class PartitionMapper:
    """Subclass it and write ``to_downstream``. A key that it raises ``ValueError`` for starts no run."""

    max_downstream_keys: int | None = None

    def __init__(self, *, max_downstream_keys: int | None = None) -> None:
        self.max_downstream_keys = max_downstream_keys

    def to_downstream(self, key: str) -> str | Iterable[str]:
        raise NotImplementedError(f"{type(self).__name__} needs a to_downstream(self, key) method.")

    def decode_downstream(self, downstream_key: str) -> Any:
        return downstream_key

    def encode_upstream(self, decoded: Any) -> str:
        return str(decoded)

    def format(self, decoded: Any) -> str:
        return decoded.isoformat() if isinstance(decoded, datetime) else str(decoded)

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        return None

    def is_complete(self, downstream_key: str, arrived: set[str]) -> bool:
        return bool(arrived)


class IdentityMapper(PartitionMapper):
    def to_downstream(self, key: str) -> str:
        return key


class FixedKeyMapper(PartitionMapper):
    def __init__(self, downstream_key: str, **options: Any) -> None:
        super().__init__(**options)
        self.downstream_key = downstream_key

    def to_downstream(self, key: str) -> str:
        return self.downstream_key


class AllowedKeyMapper(PartitionMapper):
    def __init__(self, allowed_keys: Iterable[str], **options: Any) -> None:
        super().__init__(**options)
        self.allowed_keys = list(allowed_keys)

    def to_downstream(self, key: str) -> str:
        if key not in self.allowed_keys:
            raise ValueError("it is not among the allowed keys")
        return key


class ProductMapper(PartitionMapper):
    """Maps each part of a key such as ``eu|2024-03-05T06:00:00`` in its own way."""

    def __init__(self, *mappers: PartitionMapper, delimiter: str = "|", **options: Any) -> None:
        super().__init__(**options)
        self.mappers, self.delimiter = mappers, delimiter

    def _parts(self, key: str) -> list[tuple[PartitionMapper, str]]:
        if len(parts := key.split(self.delimiter)) != len(self.mappers):
            raise ValueError(f"it does not have {len(self.mappers)} parts")
        return list(zip(self.mappers, parts, strict=True))

    def to_downstream(self, key: str) -> str:
        return self.delimiter.join(mapper.to_downstream(part) for mapper, part in self._parts(key))  # type: ignore[misc]

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        dates = [
            date for mapper, part in self._parts(downstream_key) if (date := mapper.to_partition_date(part))
        ]
        return dates[0] if len(dates) == 1 else None


class _StartOf(PartitionMapper):
    usual_format: ClassVar[str]

    def __init__(
        self,
        *,
        timezone: str | tzinfo = "UTC",
        input_format: str = "%Y-%m-%dT%H:%M:%S",
        output_format: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.timezone: Any = timezone
        self.input_format, self.output_format = input_format, output_format or self.usual_format

    def normalize(self, moment: datetime) -> datetime:
        raise NotImplementedError

    def _local(self, moment: datetime) -> datetime:
        aware: Any = coerce_datetime(moment, self.timezone)
        return aware.in_timezone(self.timezone)  # type: ignore[no-any-return]

    def to_downstream(self, key: str) -> str:
        return self.format(self.normalize(self._local(datetime.strptime(key, self.input_format))))

    def format(self, decoded: datetime) -> str:
        return decoded.strftime(self.output_format.replace("{quarter}", str((decoded.month + 2) // 3)))

    def decode_downstream(self, downstream_key: str) -> datetime:
        # strptime reads no quarter, and no ISO week without its year. Other numbers stand in for them.
        form = self.output_format.replace("{quarter}", "%m").replace("%V", "%f")
        moment = datetime.strptime(downstream_key, form).replace(microsecond=0)
        return moment.replace(month=3 * moment.month - 2) if "{quarter}" in self.output_format else moment

    def encode_upstream(self, decoded: datetime) -> str:
        return self._local(decoded).strftime(self.input_format)

    def to_partition_date(self, downstream_key: str) -> datetime:
        return self._local(self.decode_downstream(downstream_key))


class StartOfHourMapper(_StartOf):
    usual_format = "%Y-%m-%dT%H"

    def normalize(self, moment: datetime) -> datetime:
        return moment.replace(minute=0, second=0, microsecond=0)


class StartOfDayMapper(StartOfHourMapper):
    usual_format = "%Y-%m-%d"

    def normalize(self, moment: datetime) -> datetime:
        return super().normalize(moment).replace(hour=0)


class StartOfWeekMapper(StartOfDayMapper):
    usual_format = "%Y-%m-%d (W%V)"

    def normalize(self, moment: datetime) -> datetime:
        return super().normalize(moment - timedelta(days=moment.weekday()))


class StartOfMonthMapper(StartOfDayMapper):
    usual_format = "%Y-%m"
    months = 1

    def normalize(self, moment: datetime) -> datetime:
        return super().normalize(moment).replace(day=1, month=moment.month - (moment.month - 1) % self.months)


class StartOfQuarterMapper(StartOfMonthMapper):
    usual_format = "%Y-Q{quarter}"
    months = 3


class StartOfYearMapper(StartOfMonthMapper):
    usual_format = "%Y"
    months = 12


class Window:
    """The finer partitions that make up a coarser one."""

    class Direction(StrEnum):
        FORWARD = "forward"
        BACKWARD = "backward"

    finer: ClassVar[type[PartitionMapper] | None] = None

    def __init__(self, *, direction: str = Direction.FORWARD) -> None:
        self.direction = self.Direction(direction)

    def to_upstream(self, decoded_downstream: Any) -> Iterable[Any]:
        raise NotImplementedError(f"{type(self).__name__} needs a to_upstream(self, decoded) method.")


class SegmentWindow(Window):
    def __init__(self, segments: Iterable[str]) -> None:
        self.segments = sorted(set(segments))

    def to_upstream(self, decoded_downstream: Any) -> Iterable[str]:
        return self.segments


class _Period(Window):
    length: ClassVar[dict[str, Any]]
    unit: ClassVar[dict[str, Any]]

    def to_upstream(self, decoded_downstream: datetime) -> Iterable[datetime]:
        from dateutil.relativedelta import relativedelta

        sign = 1 if self.direction is self.Direction.FORWARD else -1
        moment, found = decoded_downstream, []
        bound = moment + relativedelta(**self.length) * sign
        while (bound - moment) * sign > timedelta():
            found.append(moment)
            moment += relativedelta(**self.unit) * sign
        return sorted(found)


class HourWindow(_Period):
    length, unit = {"hours": 1}, {"minutes": 1}


class DayWindow(_Period):
    length, unit, finer = {"days": 1}, {"hours": 1}, StartOfHourMapper


class WeekWindow(_Period):
    length, unit, finer = {"days": 7}, {"days": 1}, StartOfDayMapper


class MonthWindow(_Period):
    length, unit, finer = {"months": 1}, {"days": 1}, StartOfDayMapper


class QuarterWindow(_Period):
    length, unit, finer = {"months": 3}, {"months": 1}, StartOfMonthMapper


class YearWindow(_Period):
    length, unit, finer = {"months": 12}, {"months": 1}, StartOfMonthMapper


class WaitForAll:
    def is_satisfied(self, matched: int, expected: int) -> bool:
        return matched == expected


@dataclass
class MinimumCount:
    n: int
    """A negative one is how many may be missing."""

    def is_satisfied(self, matched: int, expected: int) -> bool:
        return matched >= (self.n if self.n > 0 else expected + self.n)


class RollupMapper(PartitionMapper):
    """A run waits for the partitions of its window."""

    def __init__(
        self, *, upstream_mapper: PartitionMapper, window: Window, wait_policy: Any = None, **options: Any
    ) -> None:
        super().__init__(**options)
        self.upstream_mapper, self.window, self.wait_policy = (
            upstream_mapper,
            window,
            wait_policy or WaitForAll(),
        )

    def to_downstream(self, key: str) -> str | Iterable[str]:
        return self.upstream_mapper.to_downstream(key)

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        return self.upstream_mapper.to_partition_date(downstream_key)

    def is_complete(self, downstream_key: str, arrived: set[str]) -> bool:
        mapper = self.upstream_mapper
        expected = set(
            map(mapper.encode_upstream, self.window.to_upstream(mapper.decode_downstream(downstream_key)))
        )
        return bool(self.wait_policy.is_satisfied(len(arrived & expected), len(expected)))


class FanOutMapper(PartitionMapper):
    """One partition starts a run for each of those in its window."""

    def __init__(
        self,
        *,
        upstream_mapper: PartitionMapper,
        window: Window,
        downstream_mapper: PartitionMapper | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if (chosen := downstream_mapper or (window.finer() if window.finer else None)) is None:
            raise BadDefinition(f"A FanOutMapper over a {type(window).__name__} needs downstream_mapper=.")
        self.upstream_mapper, self.window, self.downstream_mapper = upstream_mapper, window, chosen

    def to_downstream(self, key: str) -> list[str]:
        whole = self.upstream_mapper.decode_downstream(str(self.upstream_mapper.to_downstream(key)))
        return [self.downstream_mapper.format(part) for part in self.window.to_upstream(whole)]

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        return self.downstream_mapper.to_partition_date(downstream_key)
