"""Timetables with code of their own. A worker asks them for each run, as it asks a sensor."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct, json

from cauce.authoring.tasks.exceptions import AirflowTimetableInvalid, BadDefinition
from cauce.authoring.tasks.scheduling.timetables import Timetable, as_moment, life_of, plain
from cauce.authoring.tasks.timezone import convert_to_utc
from cauce.model.starters import Evaluation, Occasion, RunRequest

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG


class DataInterval(NamedTuple):
    start: Any
    end: Any

    @classmethod
    def exact(cls, at: datetime) -> DataInterval:
        return cls(at, at)


class TimeRestriction(NamedTuple):
    earliest: Any
    latest: Any
    catchup: bool


class DagRunInfo(NamedTuple):
    run_after: Any
    data_interval: DataInterval

    @classmethod
    def exact(cls, at: datetime) -> DagRunInfo:
        return cls(at, DataInterval.exact(at))

    @classmethod
    def interval(cls, start: datetime, end: datetime) -> DagRunInfo:
        return cls(end, DataInterval(start, end))

    @property
    def logical_date(self) -> Any:
        return self.data_interval.start


class EventsTimetable(Timetable):
    def __init__(
        self,
        event_dates: Iterable[datetime],
        restrict_to_events: bool = False,
        presorted: bool = False,
        description: str | None = None,
    ) -> None:
        self.event_dates = sorted(filter(None, map(as_moment, event_dates)))
        self.restrict_to_events = restrict_to_events
        self.description = description or f"{len(self.event_dates)} dates"

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        dates, last = self.event_dates, last_automated_data_interval
        floors = [restriction.earliest, None if restriction.catchup else datetime.now().astimezone()]
        firsts = [bisect_left(dates, floor) for floor in floors if floor]
        position = max([*firsts, bisect_right(dates, last.end) if last else 0])
        if position == len(dates) or (restriction.latest and dates[position] > restriction.latest):
            return None
        return DagRunInfo.exact(dates[position])

    def infer_manual_data_interval(self, *, run_after: datetime) -> DataInterval:
        if not (self.restrict_to_events and self.event_dates):
            return DataInterval.exact(run_after)
        return DataInterval.exact(self.event_dates[max(0, bisect_right(self.event_dates, run_after) - 1)])


class _Progress(Struct):
    """The starter's cursor."""

    last: tuple[datetime, datetime] | None = None
    planned: tuple[datetime, datetime, datetime] | None = None
    """The next run's interval, and when it is due."""
    planned_at: float = 0.0


def evaluate(dag: DAG, timetable: Any, occasion: Occasion) -> Evaluation:
    """Ask for the run that is due, if one is, and plan the next."""
    known = json.decode(occasion.cursor, type=_Progress) if occasion.cursor else _Progress(_last_run(dag))
    last, planned, requests = known.last, known.planned, []
    restriction = restriction_of(dag)
    # Asked again just after a run fell due, a timetable without catch-up would pass over that run.
    if not planned or planned[2] > occasion.at or known.planned_at < (occasion.switched_on_at or 0):
        planned = plan(timetable, last, restriction)
    if planned and planned[2] <= occasion.at:
        last = planned[:2]
        requests.append(RunRequest(interval=last))
        planned = plan(timetable, last, restriction)
    cursor = json.encode(_Progress(last, planned, occasion.at.timestamp())).decode()
    waiting = f"Its next run is due at {planned[2].isoformat()}." if planned else "It has no further run."
    return Evaluation(tuple(requests), cursor, waiting, again_at=planned[2] if planned else None)


def restriction_of(dag: DAG) -> TimeRestriction:
    start, end = (moment and convert_to_utc(moment) for moment in life_of(dag))
    return TimeRestriction(start, end, dag.catchup and not dag.guesses_catchup)


def plan(
    timetable: Any, last: tuple[datetime, datetime] | None, restriction: TimeRestriction
) -> tuple[datetime, datetime, datetime] | None:
    interval = last and DataInterval(*map(convert_to_utc, last))
    info = timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=restriction)
    if info is None:
        return None
    name = type(timetable).__name__
    if not isinstance(info, DagRunInfo):
        raise BadDefinition(f"{name}.next_dagrun_info must return a DagRunInfo or None, not {info!r}.")
    moments = (*(info.data_interval or DataInterval.exact(info.run_after)), info.run_after)
    start, end, due = filter(None, (plain(as_moment(moment)) for moment in moments))
    if last and start <= last[0]:
        raise AirflowTimetableInvalid(
            f"{name} gave the run of {start.isoformat()} after that of {last[0].isoformat()}. "
            "Each run must start later than the one before."
        )
    return start, end, due


def _last_run(dag: DAG) -> tuple[datetime, datetime] | None:
    """It may have had another kind of schedule until now."""
    run = dag.get_last_dagrun()
    return (run.info.interval_start, run.info.interval_end) if run and run.run_type == "scheduled" else None
