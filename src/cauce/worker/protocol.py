"""What the worker, its templates and their children say among themselves."""

from typing import Literal

from cauce.model.messages import (
    Answer,
    Ask,
    Code,
    Ended,
    Loaded,
    Message,
    Prepare,
    Recorded,
    Returned,
    Start,
)
from cauce.model.runs import Outcome, RunInfo
from cauce.model.settings import Settings

Method = Literal["import", "reimport", "spawn"]
Modules = tuple[tuple[str, str], ...]
"""The name and the file of each."""


class Plan(Message, frozen=True):
    """How a template makes children."""

    name: str
    code: Code
    settings: Settings
    method: Method = "import"
    """Import the file once and fork; fork and then import it; or start an interpreter and then import it."""
    libraries: tuple[str, ...] = ()
    """Modules to load before forking, for children that import the file themselves."""
    journal: str | None = None
    guard: str | None = None
    """A file to keep a shared lock on, by which the next worker can tell that this one's tasks have gone."""


class Imported(Message, frozen=True):
    loaded: Loaded
    variables: tuple[str, ...] = ()
    """Those that the import read."""
    instead: Plan | None = None
    """Set if this template must not make the children."""
    installed: Modules | None = ()
    """What the import added to its library. None if it was wrong to have anything imported ahead."""


class Warm(Message, frozen=True):
    workflow: str
    rehearse: bool


class Fork(Message, frozen=True):
    pass


class Forked(Message, frozen=True):
    """Comes with the child's socket and the reading end of its output."""

    pid: int


class Exited(Message, frozen=True):
    pid: int
    code: int
    """Negative for a signal."""


class Retire(Message, frozen=True):
    pass


class Briefing(Message, frozen=True):
    """What a forked child inherits, for one that was spawned."""

    plan: Plan
    run: RunInfo | None


class AddSecret(Message, frozen=True):
    text: str


class Began(Message, frozen=True):
    """The task's own code starts now."""

    timeout: float | None
    spent: float = 0.0


class Settle(Message, frozen=True):
    """Asks which outcome stands, so that the right callbacks run. The answer is a ``Settle`` too."""

    outcome: Outcome


class Holding(Message, frozen=True):
    """The job has left something open, such as a locked file. Its report counts once the child hangs up."""


ToTemplate = Warm | Prepare | Fork | Retire | Answer
FromTemplate = Imported | Forked | Exited | Ask | AddSecret
ToChild = Prepare | Briefing | Start | Answer | Settle
FromChild = Ask | AddSecret | Began | Settle | Holding | Recorded | Ended | Returned
