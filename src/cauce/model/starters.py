"""What starts a workflow's runs: schedules, sensors and updates to assets."""

from datetime import datetime
from typing import Any, Literal

from cauce.model.data import Data
from cauce.model.events import Event
from cauce.model.partitions import PartitionChange
from cauce.model.targets import Target


class Starter(Data, frozen=True, kw_only=True, tag=True):
    name: str = "schedule"
    """Unique in its workflow. What it has done so far is stored under this name."""
    paused_at_first: bool = True


class Schedule(Starter, frozen=True):
    kind: Literal["cron", "delta", "once", "continuous"]
    crons: tuple[str, ...] = ()
    """Each of five or six fields, or a preset such as ``@daily``."""
    seconds: float = 0.0
    months: int = 0
    """A delta is ``months`` plus ``seconds``."""
    timezone: str = "UTC"
    """An IANA name, or an offset such as ``+05:30``."""
    gap_end: bool = False
    """A time that a clock change skips fires when the gap ends, and not as late as the gap was long."""
    intervals: bool = True
    """A run covers the time between two ticks. Otherwise it covers the ``span`` seconds up to its tick."""
    span: float = 0.0
    span_months: int = 0
    start: datetime | None = None
    end: datetime | None = None
    catchup: bool = False
    """Every tick since the start gets a run. Otherwise, of those that are overdue, only the latest does."""
    catchup_guessed: bool = False
    """Neither the file nor a setting asked for the catch-up, so it waits for a confirmation."""
    look_back: float | None = None
    """Without catch-up, how long before it was switched on its first tick may lie. None is no limit."""
    look_back_share: float = 0.0
    """Or this share of the time between two ticks, if that is longer."""
    look_back_once: bool = False
    """The limit no longer applies once it has had a tick."""
    evaluated: bool = False
    """``Workflow.evaluate`` says which runs a tick makes."""


class Sensor(Starter, frozen=True):
    """``Workflow.evaluate`` is asked again and again for runs."""

    interval: float = 30.0
    timetable: str | None = None
    """What to call it, if it is a schedule in code. It is then not asked while its last run is queued."""


class Condition(Data, frozen=True):
    how: Literal["all", "any"]
    parts: "tuple[str | Condition, ...]"
    """Text is an asset's name, and holds if the asset has been updated since the last such run."""


def assets_of(condition: Condition | str) -> list[str]:
    if isinstance(condition, str):
        return [condition]
    return list(dict.fromkeys(name for part in condition.parts for name in assets_of(part)))


class OnAssets(Starter, frozen=True):
    condition: Condition
    evaluated: bool = False
    """``Workflow.evaluate`` is given the updates, and says which runs they make."""


class Automated(Starter, frozen=True):
    """Stands for the automation conditions of an implicit workflow's assets."""


AnyStarter = Schedule | Sensor | OnAssets | Automated

WRITES_TO = "writes to "
"""Before a location, it names the asset that is updated whenever lineage sees a task write there."""


class AssetUpdate(Data, frozen=True):
    name: str
    extra: dict[str, Any] = {}
    """Anything that JSON can hold."""
    partition: str | None = None
    found_as: tuple[str, ...] = ()
    """The names by which conditions and look-ups find it, if that is not just its own."""
    materializes: tuple[str, ...] = ()
    """The keys under which it goes on record, if no event has reported it."""


class AssetEvent(Data, frozen=True):
    update: AssetUpdate
    at: float
    workflow: str
    run_name: str
    node: str
    index: int
    interval_start: datetime
    interval_end: datetime
    logical_date: datetime


class Occasion(Data, frozen=True):
    """What a schedule's or a sensor's own code is told."""

    starter: str
    at: datetime
    """A schedule's tick, or the present."""
    cursor: str | None = None
    last_key: str | None = None
    last_evaluated_at: float | None = None
    switched_on_at: float | None = None
    events: tuple[AssetEvent, ...] = ()
    last_event: int | None = None
    """The serial of the last of those."""


class RunRequest(Data, frozen=True):
    key: str | None = None
    """A sensor makes one run for each key, ever. A schedule makes one for each key and tick."""
    config: dict[str, Any] = {}
    tags: dict[str, str] = {}
    workflow: str | None = None
    """If it is not the starter's own."""
    target: Target | None = None
    interval: tuple[datetime, datetime] | None = None
    """It makes a timetable's run a scheduled one, of these dates."""
    events: tuple[AssetEvent, ...] = ()


class Evaluation(Data, frozen=True):
    requests: tuple[RunRequest, ...] = ()
    cursor: str | None = None
    """The cursor from now on. It is stored together with the runs, or not at all."""
    skipped: str | None = None
    """Why there are no requests, in the user's words."""
    partitions: tuple[PartitionChange, ...] = ()
    """They are made together with the runs, which may be for the new keys."""
    again_at: datetime | None = None
    """When a sensor wants to be asked next, if that is sooner than its interval."""
    reports: tuple[Event, ...] = ()
    """What it saw happen to assets."""
    error: str | None = None
    """A part of it failed, and the rest stands."""
