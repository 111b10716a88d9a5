"""Runs, their tasks, and the attempts at each task."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from cauce.model.data import Data
from cauce.model.errors import ErrorInfo
from cauce.model.events import UNMAPPED as UNMAPPED
from cauce.model.spec import RetryPolicy, Source
from cauce.model.starters import AssetEvent, AssetUpdate
from cauce.model.states import State
from cauce.model.targets import Target

_FIRST_DAY, _LAST_DAY = -62135510400.0, 253402214400.0

Extent = int | tuple[str, ...] | None
"""How an output can be mapped over: its length, its parts' keys, or not at all."""


class PastRun(Data, frozen=True):
    logical_date: datetime
    interval_start: datetime
    interval_end: datetime
    started_at: float
    ended_at: float


class RunInfo(Data, frozen=True):
    """What is settled about a run when it is made. Clock readings are seconds since the epoch."""

    id: str
    workflow: str
    name: str
    """Unique in its workflow, such as ``manual__2024-03-05T00:00:00+00:00``."""
    logical_date: datetime
    interval_start: datetime
    interval_end: datetime
    started_at: float
    """While it is queued, when it was made."""
    trigger: Literal["manual", "scheduled", "backfill", "asset", "sensor"] = "manual"
    config: dict[str, Any] = {}
    tags: dict[str, str] = {}
    asset_events: tuple[AssetEvent, ...] = ()
    """The updates that started it."""
    previous_success: PastRun | None = None
    """Of the workflow's successful runs with an earlier logical date, the latest."""
    target: Target | None = None
    is_trial: bool = False
    """It was made outside the server. This is not stored."""


class RunRecord(Data, frozen=True):
    info: RunInfo
    state: State
    ended_at: float | None = None
    reason: str | None = None
    """Why it ended as it did, if its tasks do not say."""
    stopping: State | None = None
    """The state that it will end in, once what is running has been stopped."""


class AttemptId(Data, frozen=True):
    run: str
    node: str
    index: int
    number: int
    """Counted from one."""
    round: int = 0
    """How often this attempt has given up its process to wait."""


class Deferral(Data, frozen=True):
    """A wait that holds no process. Only a worker looks inside its bytes."""

    waiter: bytes
    """What the triggers' process waits on."""
    then: bytes
    """What the attempt does next."""
    timeout_at: float | None = None
    fired: bool = False
    event: bytes | None = None
    """What the waiter gave. None once ``fired`` means that the wait timed out."""


class Outcome(Data, frozen=True):
    """How an attempt ended."""

    state: State
    """Success, failed, skipped, removed or cancelled; or waiting, for ``resume_at`` or a deferral."""
    produced: dict[str, Extent] = {}
    """The outputs that a successful attempt produced."""
    skip: tuple[str, ...] = ()
    """Nodes that a successful attempt wants skipped, within its ``may_skip``."""
    retry: RetryPolicy | None = None
    """Replaces the node's policy for this failure."""
    resume_at: float | None = None
    error: ErrorInfo | None = None
    deferral: Deferral | None = None
    updated: tuple[AssetUpdate, ...] = ()
    """The assets that a successful attempt updated."""


class TaskRecord(Struct):
    """One node, or one copy of a mapped node, in one run."""

    node: str
    index: int = UNMAPPED
    key: str | None = None
    """The key of the dynamic output's part that this copy was made for."""
    state: State = State.WAITING
    attempts: int = 0
    round: int = 0
    spent: int = 0
    """Attempts made before the task was last cleared. They do not count against its retries."""
    due_at: float | None = None
    """When its retry or its next round may start, or its deferral times out."""
    started_at: float | None = None
    """When its latest attempt began."""
    ended_at: float | None = None
    produced: dict[str, Extent] = {}
    skip: tuple[str, ...] = ()
    deferral: Deferral | None = None
    marked: State | None = None
    """The state that someone has asked for while it ran. It takes it once its attempt has been stopped."""

    @property
    def is_asleep(self) -> bool:
        """It has been tried, and waits for a time or an event."""
        return self.state is State.WAITING and (self.due_at is not None or self.deferral is not None)

    @property
    def label(self) -> str:
        return task_label(self.node, self.index, self.key)


class Attempt(Data, frozen=True):
    """What a task's code may know of the attempt that it runs in."""

    id: AttemptId
    started_at: float
    """When the attempt's first round began."""
    key: str | None = None
    spent: int = 0
    """As in ``TaskRecord``: this is try ``id.number - spent`` of those that the retry policy allows."""
    lengths: tuple[tuple[Source, int], ...] = ()
    """For a copy of a mapped node, the length of each output that its scope was sized from."""
    deferral: Deferral | None = None
    """The wait that this round follows."""


RunMoment = Literal["created", "started", "ended", "updated"]


class Span(Data, frozen=True):
    """Bounds on one of a run's times, which are not included."""

    of: RunMoment
    after: float | None = None
    before: float | None = None


class RunQuery(Data, frozen=True):
    """Which runs to fetch. Answers come newest first."""

    workflow: str | tuple[str, ...] | None
    """None is any."""
    logical_dates: tuple[datetime, ...] | None = None
    name: str | None = None
    with_tasks: bool = False
    limit: int = 100
    earliest: datetime | None = None
    latest: datetime | None = None
    """Bounds on the logical date."""
    states: tuple[State, ...] | None = None
    by_date: bool = False
    """Newest goes by the logical date, and not by when the run was made."""
    with_config: bool = False
    """And with its workflow's tags."""
    with_errors: bool = False
    ids: tuple[str, ...] | None = None
    spans: tuple[Span, ...] = ()
    order: RunMoment | None = None
    oldest_first: bool = False
    past: int | None = None
    """Only those made before the run of this serial or, if the oldest come first, after it."""
    offset: int = 0

    @property
    def workflows(self) -> tuple[str, ...] | None:
        return (self.workflow,) if isinstance(self.workflow, str) else self.workflow


class FoundRun(Data, frozen=True):
    record: RunRecord
    """Without its config, unless that was asked for."""
    tasks: list[TaskRecord] = []
    serial: int = 0
    created_at: float = 0.0
    workflow_tags: dict[str, str] = {}
    errors: dict[str, ErrorInfo] = {}
    """Of each task that has ended failed, by its label, in the order of their failures."""

    def moment(self, of: RunMoment) -> float | None:
        record = self.record
        started = None if record.state in (State.WAITING, State.QUEUED) else record.info.started_at
        updated = record.ended_at or record.info.started_at
        return {"created": self.created_at, "started": started, "ended": record.ended_at, "updated": updated}[
            of
        ]


class Outline(Data, frozen=True):
    """What a workflow consists of now."""

    nodes: tuple[str, ...]
    groups: dict[str, list[str]]
    """The nodes in each, at any depth."""
    paused: bool


class NewRun(Data, frozen=True):
    """A run that a task asks the server for."""

    id: str
    """Chosen by the asker, so that asking again makes no second run."""
    workflow: str
    config: dict[str, Any] = {}
    name: str | None = None
    logical_date: datetime | None = None
    reset: bool = False
    """If the name is taken, clear that run and give it this config."""
    target: Target | None = None
    interval: tuple[datetime, datetime] | None = None
    """In place of the one that its schedule would give it."""


class Ending(Data, frozen=True):
    """An attempt's final outcome, as its callbacks see it."""

    outcome: Outcome
    will_retry: bool


def will_retry(policy: RetryPolicy, outcome: Outcome, tries: int) -> bool:
    """Say whether a task that has now been tried this often gets another attempt."""
    return outcome.state is State.FAILED and tries <= (outcome.retry or policy).retries


def within_calendar(moment: float) -> float:
    """Return the nearest clock reading that is a date. People write enormous waits to mean "never"."""
    return max(_FIRST_DAY, min(_LAST_DAY, moment))


def task_label(node: str, index: int, key: str | None = None) -> str:
    return node if index == UNMAPPED else f"{node}[{index if key is None else key}]"
