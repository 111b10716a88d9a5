"""Looking runs up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count, islice
from typing import Any, Self

from msgspec.structs import replace

from cauce.authoring.ops.errors import DagsterInvalidInvocationError, DagsterRunNotFoundError
from cauce.authoring.ops.metadata import AssetKey
from cauce.authoring.ops.running.runs import IMPLICIT_ID, IMPLICIT_JOB, DagsterRun, DagsterRunStatus
from cauce.model.runs import FoundRun, RunMoment, RunQuery, Span
from cauce.model.runtime import Past
from cauce.model.states import State
from cauce.model.times import aware

PAGE = 500

STATUSES = {
    State.WAITING: DagsterRunStatus.QUEUED,
    State.QUEUED: DagsterRunStatus.QUEUED,
    State.RUNNING: DagsterRunStatus.STARTED,
    State.SUCCESS: DagsterRunStatus.SUCCESS,
    State.FAILED: DagsterRunStatus.FAILURE,
    State.CANCELLED: DagsterRunStatus.CANCELED,
}
_ORDERS: dict[str | None, RunMoment | None] = {
    None: None,
    "id": None,
    "create_timestamp": "created",
    "start_time": "started",
    "end_time": "ended",
    "update_timestamp": "updated",
}


def job_name_of(workflow: str) -> str:
    return IMPLICIT_JOB if workflow.startswith(IMPLICIT_ID) else workflow


def states_of(statuses: Sequence[DagsterRunStatus]) -> tuple[State, ...]:
    return tuple(state for state, status in STATUSES.items() if status in statuses)


def run_from(found: FoundRun) -> DagsterRun:
    from cauce.authoring.ops.partitions.slices import tags_of

    info, target = found.record.info, found.record.info.target
    return DagsterRun(
        job_name_of(info.workflow),
        info.id,
        info.config,
        {**found.workflow_tags, **tags_of(target.partition if target else None), **info.tags},
        STATUSES[found.record.state],
        frozenset(map(AssetKey.from_user_string, target.assets)) if target and target.assets else None,
    )


@dataclass(frozen=True)
class RunRecord:
    storage_id: int
    dagster_run: DagsterRun
    create_timestamp: datetime
    update_timestamp: datetime
    start_time: float | None
    end_time: float | None

    @classmethod
    def of(cls, found: FoundRun) -> Self:
        created, updated = (
            datetime.fromtimestamp(found.moment(of) or 0, UTC) for of in ("created", "updated")
        )
        return cls(
            found.serial, run_from(found), created, updated, found.moment("started"), found.moment("ended")
        )


@dataclass(frozen=True)
class RunsFilter:
    run_ids: Sequence[str] | None = None
    job_name: str | None = None
    statuses: Sequence[DagsterRunStatus] | None = None
    tags: Mapping[str, str | Sequence[str]] | None = field(default_factory=dict)
    """A run must have each, with this value or one of these."""
    updated_after: datetime | None = field(default=None, kw_only=True)
    updated_before: datetime | None = field(default=None, kw_only=True)
    created_after: datetime | None = field(default=None, kw_only=True)
    created_before: datetime | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name, kind in (("run_ids", str), ("statuses", DagsterRunStatus)):
            given = getattr(self, name) or ()
            if isinstance(given, kind) or not all(isinstance(one, kind) for one in given):
                raise DagsterInvalidInvocationError(
                    f"RunsFilter takes its {name} as a list of {kind.__name__}."
                )

    @classmethod
    def for_sensor(cls, sensor: Any) -> Self:
        return cls(tags={"dagster/sensor_name": sensor.name})

    @classmethod
    def for_schedule(cls, schedule: Any) -> Self:
        return cls(tags={"dagster/schedule_name": schedule.name})

    def query(self) -> RunQuery:
        """Return as much of it as the store can apply."""
        spans = (
            Span("created", _seconds(self.created_after), _seconds(self.created_before)),
            Span("updated", _seconds(self.updated_after), _seconds(self.updated_before)),
        )
        return RunQuery(
            None if self.job_name in (None, IMPLICIT_JOB) else self.job_name,
            ids=None if self.run_ids is None else tuple(self.run_ids),
            states=states_of(self.statuses) if self.statuses else None,
            spans=tuple(span for span in spans if span != Span(span.of)),
        )

    def admits(self, run: DagsterRun) -> bool:
        return self.job_name in (None, run.job_name) and all(
            run.tags.get(key) in ([wanted] if isinstance(wanted, str) else wanted)
            for key, wanted in (self.tags or {}).items()
        )


def _seconds(moment: datetime | None) -> float | None:
    return None if moment is None else aware(moment).timestamp()


class RunLookups:
    @property
    def past(self) -> Past:
        raise NotImplementedError

    def get_run_records(
        self,
        filters: RunsFilter | None = None,
        limit: int | None = None,
        order_by: str | None = None,
        ascending: bool = False,
        cursor: str | None = None,
    ) -> list[RunRecord]:
        """``cursor`` is the id of the last run of the page before."""
        if order_by not in _ORDERS:
            known = ", ".join(filter(None, _ORDERS))
            raise DagsterInvalidInvocationError(
                f"Runs cannot be ordered by {order_by!r}. Use one of {known}."
            )
        filters = filters or RunsFilter()
        query = replace(
            filters.query(),
            order=_ORDERS[order_by],
            oldest_first=ascending,
            past=self._existing(cursor).storage_id if cursor else None,
            limit=PAGE if filters.tags or not limit else min(limit, PAGE),
            with_config=True,
        )
        records = map(RunRecord.of, self._pages(query))
        return list(islice((one for one in records if filters.admits(one.dagster_run)), limit or None))

    def _pages(self, query: RunQuery) -> Iterator[FoundRun]:
        seen: set[int] = set()
        for offset in count(0, query.limit):
            page = self.past.runs(replace(query, offset=offset)) or ()
            # A run that is made between two pages shifts the second.
            yield from (found for found in page if found.serial not in seen)
            seen.update(found.serial for found in page)
            if len(page) < query.limit:
                return

    def _existing(self, run_id: str) -> RunRecord:
        if (record := self.get_run_record_by_id(run_id)) is None:
            raise DagsterRunNotFoundError(f"There is no run {run_id!r}.")
        return record

    def get_runs(
        self,
        filters: RunsFilter | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        *,
        ascending: bool = False,
    ) -> list[DagsterRun]:
        return [
            record.dagster_run for record in self.get_run_records(filters, limit, None, ascending, cursor)
        ]

    def get_run_ids(self, *arguments: Any, **named: Any) -> list[str]:
        return [run.run_id for run in self.get_runs(*arguments, **named)]

    def get_runs_count(self, filters: RunsFilter | None = None) -> int:
        return len(self.get_run_records(filters))

    def get_run_record_by_id(self, run_id: str) -> RunRecord | None:
        return next(iter(self.get_run_records(RunsFilter([run_id]))), None)

    def get_run_by_id(self, run_id: str) -> DagsterRun | None:
        return next(iter(self.get_runs(RunsFilter([run_id]))), None)

    def has_run(self, run_id: str) -> bool:
        return self.get_run_by_id(run_id) is not None

    def get_run_stats(self, run_id: str) -> "RunStats":
        record = self._existing(run_id)
        (found,) = self.past.runs(RunQuery(None, ids=(run_id,), with_tasks=True)) or ()
        ended = [task.state for task in found.tasks]
        times = record.create_timestamp.timestamp(), record.start_time, record.end_time
        return RunStats(run_id, ended.count(State.SUCCESS), ended.count(State.FAILED), *times)


@dataclass(frozen=True)
class RunStats:
    run_id: str
    steps_succeeded: int
    steps_failed: int
    enqueued_time: float
    start_time: float | None
    end_time: float | None
