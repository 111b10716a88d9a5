"""Whatever a DAG gives as its schedule, turned into plain data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from cauce.authoring.tasks.assets.datasets import AssetAll, Condition
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.loading.versions import switch
from cauce.model.runtime import current
from cauce.model.starters import AnyStarter, OnAssets, Schedule, Sensor

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG
    from cauce.model.runs import RunInfo

_PRESETS = {"@quarterly": "0 0 1 */3 *"}
"""Those that croniter lacks."""
_FRESH_SECONDS, _FRESH_SHARE = 300.0, 0.1
"""A cron trigger without a start date begins with the tick just past if that is as fresh as either."""
_REPLANNED_AFTER = 300.0
"""Seconds after which a timetable's code is asked again, in case it or what it reads has changed."""
_ONE_IMPORT = timedelta(minutes=1)


class Timetable:
    """Subclass it and write ``next_dagrun_info`` and ``infer_manual_data_interval``."""

    schedule: Schedule | None = None
    assets: AssetAll | None = None
    description: str = ""

    @property
    def summary(self) -> str:
        return type(self).__name__

    def next_dagrun_info(self, *, last_automated_data_interval: Any, restriction: Any) -> Any:
        return (
            _stepping().next_run(self.schedule, last_automated_data_interval, restriction)
            if self.schedule
            else None
        )

    def infer_manual_data_interval(self, *, run_after: datetime) -> Any:
        return (
            _stepping().latest(self.schedule, run_after)
            if self.schedule
            else _stepping().DataInterval.exact(run_after)
        )

    def serialize(self) -> dict[str, Any]:
        """Cauce has no use for it, since it asks the object that the file made."""
        return {}

    def on_assets(self) -> OnAssets | None:
        """Return a starter, unless the plain one for its assets will do."""
        return None

    def partition_of(self, run: RunInfo) -> tuple[str | None, datetime | None]:
        return None, None

    # Subclasses of Airflow's cron timetables lean on these.

    @property
    def _timezone(self) -> Any:
        return self.__dict__.get("_timezone") or _zone(self.schedule.timezone if self.schedule else "UTC")

    @_timezone.setter
    def _timezone(self, zone: Any) -> None:
        self.__dict__["_timezone"] = zone

    def _get_next(self, current: datetime) -> Any:
        return _stepping().step(self.schedule, current, 1)

    def _get_prev(self, current: datetime) -> Any:
        return _stepping().step(self.schedule, current, -1)

    def _align_to_next(self, current: datetime) -> Any:
        return _stepping().aligned(self.schedule, current, 1)

    def _align_to_prev(self, current: datetime) -> Any:
        return _stepping().aligned(self.schedule, current, -1)


def _stepping() -> Any:
    return import_module("cauce.authoring.tasks.scheduling.stepping")


def _zone(name: str) -> Any:
    import pendulum

    return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else pendulum.timezone(name)


class NullTimetable(Timetable):
    pass


class OnceTimetable(Timetable):
    schedule = Schedule("once")


class ContinuousTimetable(Timetable):
    schedule = Schedule("continuous")


class CronDataIntervalTimetable(Timetable):
    def __init__(self, cron: str, timezone: str | tzinfo) -> None:
        self.schedule = _crons([cron], timezone)


class MultipleCronTriggerTimetable(Timetable):
    def __init__(
        self,
        *crons: str,
        timezone: str | tzinfo,
        interval: Any = None,
        run_immediately: bool | timedelta = False,
    ) -> None:
        self.schedule = _triggered(_crons(crons, timezone), interval)
        if isinstance(run_immediately, timedelta):
            self.schedule = replace(self.schedule, look_back=run_immediately.total_seconds())
        elif not run_immediately:
            self.schedule = replace(self.schedule, look_back=_FRESH_SECONDS, look_back_share=_FRESH_SHARE)


class CronTriggerTimetable(MultipleCronTriggerTimetable):
    def __init__(self, cron: str, timezone: str | tzinfo, **options: Any) -> None:
        super().__init__(cron, timezone=timezone, **options)


class DeltaDataIntervalTimetable(Timetable):
    def __init__(self, delta: Any) -> None:
        self.schedule = _every(delta)


class DeltaTriggerTimetable(Timetable):
    def __init__(self, delta: Any, *, interval: Any = None) -> None:
        self.schedule = _triggered(_every(delta), interval)


class AssetOrTimeSchedule(Timetable):
    def __init__(self, *, timetable: Timetable, assets: Any = None, datasets: Any = None) -> None:
        self.assets = _condition(assets or datasets)
        if (
            not (_is_ours(timetable) or _is_coded(timetable))
            or getattr(timetable, "assets", None)
            or not self.assets
        ):
            raise BadDefinition(
                "An asset-or-time schedule needs some assets and a timetable, "
                "such as CronTriggerTimetable('0 6 * * *', timezone='UTC')."
            )
        self.timetable = timetable
        self.schedule = timetable.schedule if _is_ours(timetable) else None


def _is_ours(given: object) -> bool:
    return isinstance(given, Timetable) and not _is_coded(given)


def _is_coded(given: object) -> bool:
    usual = Timetable.next_dagrun_info
    if isinstance(given, Timetable) and type(given)._get_next is not Timetable._get_next:
        raise BadDefinition(f"Cauce does not follow {type(given).__name__}._get_next. Use next_dagrun_info.")
    return getattr(type(given), "next_dagrun_info", usual) is not usual


def coded_timetable(dag: DAG) -> Any:
    """Return the DAG's timetable, if that has code of its own for a worker to run."""
    given = dag.schedule
    if isinstance(given, AssetOrTimeSchedule) and not _is_coded(given):
        given = given.timetable
    return given if _is_coded(given) else None


def _crons(crons: Sequence[str], zone: str | tzinfo) -> Schedule:
    if not crons or not all(isinstance(cron, str) for cron in crons):
        raise BadDefinition(f"A cron timetable takes text such as '0 6 * * *', not {crons!r}.")
    expressions = tuple(_PRESETS.get(cron.strip(), cron.strip()) for cron in crons)
    return Schedule("cron", crons=expressions, timezone=zone_name(zone))


def _triggered(schedule: Schedule, interval: Any) -> Schedule:
    months, seconds = _length(interval, "interval") if interval else (0, 0.0)
    return replace(schedule, intervals=False, span=seconds, span_months=months)


def _every(delta: Any) -> Schedule:
    months, seconds = _length(delta, "schedule")
    return Schedule("delta", seconds=seconds, months=months)


def _is_delta(value: object) -> bool:
    return isinstance(value, timedelta) or type(value).__name__ == "relativedelta"


def _length(delta: Any, what: str) -> tuple[int, float]:
    """Return the months and the seconds of a timedelta, a pendulum duration or a relativedelta."""
    if not _is_delta(delta):
        raise BadDefinition(f"The {what} must be a timedelta or a relativedelta, not {delta!r}.")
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
            raise BadDefinition(f"The {what} {delta!r} names a point in the calendar. Use a cron string.")
        seconds = timedelta(**parts).total_seconds()
    if min(months, seconds) < 0 or not (months or seconds):
        raise BadDefinition(f"The {what} {delta!r} must be longer than nothing. For no {what}, pass None.")
    return months, seconds


def zone_name(zone: str | tzinfo) -> str:
    if isinstance(zone, str):
        return "UTC" if zone.upper() == "UTC" else zone
    if not isinstance(zone, tzinfo):
        raise BadDefinition(f"{zone!r} is not a time zone. Use a name such as 'Europe/Madrid'.")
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


def starters_of(dag: DAG) -> Iterator[AnyStarter]:
    paused = dag.is_paused_upon_creation
    if paused is None:
        paused = switch("AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION") is not False
    if schedule := schedule_of(dag):
        yield replace(schedule, paused_at_first=bool(paused))
    if coded := coded_timetable(dag):
        if dag.guesses_catchup and _first_start(dag):
            current().warn(
                f"{dag.dag_id!r} does not catch up: with a timetable of its own, that takes catchup=True.",
                dag.defined_at,
            )
        called = str(
            getattr(coded, "description", "") or getattr(coded, "summary", "") or type(coded).__name__
        )
        yield Sensor(_REPLANNED_AFTER, called, name="timetable", paused_at_first=bool(paused))
    if assets := assets_of(dag):
        on_assets = dag.schedule.on_assets() if isinstance(dag.schedule, Timetable) else None
        yield replace(on_assets or OnAssets(assets.compile()), name="assets", paused_at_first=bool(paused))


def assets_of(dag: DAG) -> AssetAll | None:
    return dag.schedule.assets if isinstance(dag.schedule, Timetable) else _condition(dag.schedule)


def _condition(given: Any) -> AssetAll | None:
    parts = [given] if isinstance(given, Condition) else given
    if not (isinstance(parts, list | tuple | set) and parts):
        return None
    # A set's order would differ from one import to the next.
    return AssetAll(*sorted(parts, key=repr) if isinstance(parts, set) else parts)


def schedule_of(dag: DAG) -> Schedule | None:
    start, end = life_of(dag)
    zone = dag.zone or (start.tzinfo if start else None)
    schedule = _read(dag.schedule, zone or "UTC", dag.defaults.intervals)
    if schedule is None:
        return None
    if start is None:
        if dag.asks_for_catchup:
            raise BadDefinition("catchup=True needs a start_date to catch up from.")
        if dag.catchup and not dag.names_schedule:
            # Airflow 2 never starts such a DAG either.
            return None
        schedule = replace(schedule, look_back_once=schedule.look_back is not None)
    else:
        # With a start date, Airflow runs the latest tick however old it is.
        schedule = replace(schedule, look_back=None, look_back_share=0.0)
    catchup = dag.catchup and start is not None
    guessed = catchup and dag.guesses_catchup
    return replace(schedule, start=plain(start), end=plain(end), catchup=catchup, catchup_guessed=guessed)


def life_of(dag: DAG) -> tuple[datetime | None, datetime | None]:
    start = _first_start(dag)
    zone = dag.zone or (start.tzinfo if start else None)
    ends = [as_moment(task.end_date, zone) for task in dag.tasks]
    return start, as_moment(dag.end_date, zone) or (
        max(filter(None, ends), default=None) if all(ends) else None
    )


def _first_start(dag: DAG) -> datetime | None:
    return dag.start_date or min(
        filter(None, (as_moment(task.start_date) for task in dag.tasks)), default=None
    )


def is_after_first_start(moment: datetime, dag: DAG) -> bool:
    """Two calls of ``now()`` in one import mean the same date, which the schedule has pinned."""
    return moment - (_first_start(dag) or moment) > _ONE_IMPORT


def plain(moment: datetime | None) -> datetime | None:
    """The spec holds no subclass of datetime, such as pendulum's."""
    return moment and datetime.fromisoformat(moment.isoformat()).astimezone(UTC)


def _read(given: Any, zone: str | tzinfo, intervals: bool) -> Schedule | None:
    if given is None or isinstance(given, Condition) or _is_coded(given):
        return None
    if isinstance(given, list | tuple | set) and all(isinstance(item, Condition) for item in given):
        return None
    if given in ("@once", "@continuous"):
        return Schedule(given[1:])
    if isinstance(given, str):
        given = (CronDataIntervalTimetable if intervals else CronTriggerTimetable)(given, zone)
    elif _is_delta(given):
        given = (DeltaDataIntervalTimetable if intervals else DeltaTriggerTimetable)(given)
    elif not _is_ours(given):
        raise BadDefinition(
            f"Cauce cannot follow the schedule {given!r}. "
            "Give a cron string, a timedelta, a list of assets, a timetable, or None."
        )
    schedule: Schedule | None = given.schedule
    return replace(schedule, timezone=zone_name(zone)) if schedule and schedule.kind == "delta" else schedule
