"""What happened in a run, in order."""

from enum import StrEnum
from typing import Any

from cauce.model.data import Data

UNMAPPED = -1
"""The index of a task that is not mapped, or whose copies do not exist yet."""


class EventKind(StrEnum):
    # Recorded by the scheduler. Where a state is involved, it is the event's name.
    RUN_STARTED = "run_started"
    RUN_ENDED = "run_ended"
    ATTEMPT_STARTED = "attempt_started"
    ATTEMPT_ENDED = "attempt_ended"
    RETRY_PLANNED = "retry_planned"
    TASK_NOT_RUN = "task_not_run"
    TASK_EDITED = "task_edited"
    DEADLINE_MISSED = "deadline_missed"

    # Emitted by tasks.
    INPUT = "input"
    OUTPUT = "output"
    RENDERED = "rendered"
    MATERIALIZATION = "materialization"
    OBSERVATION = "observation"
    CHECK = "check"
    EXPECTATION = "expectation"
    FAILURE_DETAILS = "failure_details"


class Metadata(Data, frozen=True):
    kind: str
    """How to show it: ``text``, ``int``, ``float``, ``bool``, ``json``, ``md``, ``url``, ``path``..."""
    value: Any
    """Anything that JSON can hold."""


class AssetReport(Data, frozen=True):
    """What a materialization, an observation or a check's result says besides its metadata."""

    asset: str
    partition: str | None = None
    data_version: str | None = None
    """Only if the user's code gave one."""
    code_version: str | None = None
    check: str | None = None
    warns: bool = False
    """The check's failure is only a warning, and blocks nothing."""
    labels: tuple[str, ...] = ()
    """The entries of the event's metadata that its code did not give as such."""


class Event(Data, frozen=True):
    kind: EventKind
    name: str | None = None
    """The input, output, asset, expectation or state that it is about."""
    message: str | None = None
    passed: bool | None = None
    """The result of a type check, an expectation or an asset's check."""
    metadata: dict[str, Metadata] = {}
    report: AssetReport | None = None
    """It holds however the attempt ends: a materialization is reported once its value has been stored."""


class LoggedEvent(Data, frozen=True):
    at: float
    event: Event
    node: str | None = None
    index: int = UNMAPPED
    attempt: int | None = None
