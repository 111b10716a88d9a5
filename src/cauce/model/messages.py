"""What the scheduler and a worker say to each other."""

from typing import Any, Literal

from msgspec import Struct

from cauce.model.asset_records import AssetRecord, RecordQuery
from cauce.model.assets import AssetSpec
from cauce.model.data import Data
from cauce.model.errors import ErrorInfo
from cauce.model.events import Event, LoggedEvent
from cauce.model.lineage import Footprint
from cauce.model.partitions import PartitionChange
from cauce.model.problems import Problem
from cauce.model.runs import (
    Attempt,
    AttemptId,
    Ending,
    FoundRun,
    NewRun,
    Outcome,
    Outline,
    RunInfo,
    RunQuery,
    RunRecord,
    TaskRecord,
)
from cauce.model.spec import Deadline, WorkflowSpec
from cauce.model.starters import AssetEvent, Evaluation, Occasion
from cauce.model.states import State
from cauce.model.targets import Target
from cauce.model.values import StoredValue, ValueQuery


class Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class Code(Data, frozen=True):
    """A workflow file, and what it takes to import it the same way again."""

    file: str
    workdir: str
    roots: tuple[str, ...] = ()
    """Folders that its local modules are found in."""
    sources: dict[str, bytes] = {}
    """The file, its local modules and its templates, by path. What is not here is read from disk."""
    module: str = ""
    """The name to import it by, after its packages. Without one it is executed alone."""
    attributes: tuple[str, ...] = ()
    """If there are any, only these of its globals count."""
    gathers: bool = False
    """It is a package that stands for all of its modules."""
    env_file: str = ""
    """Sets environment variables before the import, if it exists."""


class Fetched(Struct, frozen=True, array_like=True):
    """The values of one output, sent ahead: all of them, or those of one index or part."""

    node: str
    name: str
    index: int | None
    part: str | None
    values: list[StoredValue]


# Jobs: each gets a process of its own, made from a template.


class RunAttempt(Message, frozen=True):
    attempt: Attempt
    inputs: list[Fetched] = []


class ConcludeAttempt(Message, frozen=True):
    """Run the callbacks of an attempt whose process could not."""

    attempt: Attempt
    ending: Ending


class ConcludeRun(Message, frozen=True):
    run: RunRecord


class CheckConfig(Message, frozen=True):
    workflow: str
    config: dict[str, Any]
    target: Target | None = None


class TryConnection(Message, frozen=True):
    id: str


class MissDeadline(Message, frozen=True):
    run: RunRecord
    deadline: Deadline


class Evaluate(Message, frozen=True):
    workflow: str
    occasion: Occasion


Call = ConcludeAttempt | ConcludeRun | MissDeadline | CheckConfig | Evaluate | TryConnection
Job = RunAttempt | Call


# From the scheduler. A run's template has the run's id as its name.


class Load(Message, frozen=True):
    """Name a file's code until it is released. Repeating it changes nothing; other code replaces it."""

    template: str
    code: Code
    lazy: bool = False
    """Import it only when a job needs it, and send no ``Loaded``."""
    journal: str | None = None
    """Observe the import, with notes in this file in case it hangs or crashes. Its template takes no jobs."""


class Expect(Message, frozen=True):
    """A run is about to be made from this template: fork its tasks' processes in the meantime."""

    template: str
    workflow: str | None
    """None for the file's only one."""


class Prepare(Message, frozen=True):
    run: RunInfo
    variables: dict[str, str] = {}
    """Stored ones, to be masked: a value reused by a retry may hold a secret that no task asks for again."""


class Start(Message, frozen=True):
    template: str
    job: Job
    call: int = 0
    """Comes back in ``Returned``, for a job that is not an attempt."""
    away: bool = False
    """The home's files are elsewhere, so the job asks for them with ``FetchFile`` and ``SendFile``."""


class Stop(Message, frozen=True):
    """Asked twice, the worker skips the rest of the grace."""

    attempt: AttemptId
    fault: str | None = None
    """With one, the attempt fails. Otherwise it is cancelled."""


class Lease(Message, frozen=True):
    """The worker and its tasks die at this reading of ``time.monotonic``, unless another lease comes."""

    until: float


class Watch(Message, frozen=True):
    """Run a deferral's waiter until it fires. Its run has a template's name, but need not have a process."""

    attempt: AttemptId
    waiter: bytes


class Unwatch(Message, frozen=True):
    attempt: AttemptId
    killed: bool = False
    """The attempt is over, so whatever it started elsewhere should stop too."""


class Release(Message, frozen=True):
    template: str


class VariableChanged(Message, frozen=True):
    key: str


def connection_key(id: str) -> str:
    """An import that read a connection goes stale as one that read a variable of this name does."""
    return f"connection {id}"


class Answer(Message, frozen=True):
    asker: int
    text: str | None = None
    values: list[StoredValue] = []
    tasks: list[TaskRecord] = []
    refusal: str | None = None
    runs: list[FoundRun] | None = None
    outline: Outline | None = None
    keys: list[str] = []
    events: list[AssetEvent] = []
    records: list[AssetRecord] = []


ToWorker = (
    Load | Expect | Prepare | Start | Stop | Lease | Watch | Unwatch | Release | VariableChanged | Answer
)


# From the worker.


Look = Literal["content", "listing", "presence", "link"]
"""Reading a file, listing a folder, asking whether something is there, or asking where a link leads."""


class Sight(Struct, frozen=True, array_like=True):
    look: Look
    path: str
    stamp: str
    """How it looked then."""


class Reads(Data, frozen=True):
    """What an observed import looked at, so that a change to any of it can load the file again."""

    sights: tuple[Sight, ...] = ()
    """Its source among them, and also what it looked for and did not find."""
    variables: tuple[str, ...] = ()
    connections: tuple[str, ...] = ()
    outside: bool = False
    """It used the network, a database or another program."""


class Loaded(Message, frozen=True):
    template: str
    code: Code
    workflows: list[WorkflowSpec] = []
    errors: list[Problem] = []
    warnings: list[Problem] = []
    output: str = ""
    """What the import printed."""
    reads: Reads = Reads()
    assets: list[AssetSpec] = []


class Recorded(Message, frozen=True):
    """Values and events of an attempt that is still running."""

    attempt: AttemptId
    values: list[StoredValue] = []
    events: list[LoggedEvent] = []


class Ended(Message, frozen=True):
    recorded: Recorded
    outcome: Outcome
    concluded: bool = True
    """False if the process was gone before its callbacks could run."""
    footprint: Footprint | None = None


class Returned(Message, frozen=True):
    call: int
    problems: list[Problem] = []
    evaluation: Evaluation | None = None


class Fired(Message, frozen=True):
    attempt: AttemptId
    event: bytes


class GetConnection(Message, frozen=True):
    id: str


class GetRuns(Message, frozen=True):
    query: RunQuery


class GetOutline(Message, frozen=True):
    workflow: str


class StartRun(Message, frozen=True):
    run: NewRun


class GetVariable(Message, frozen=True):
    key: str


class SetVariable(Message, frozen=True):
    key: str
    value: str | None


class GetValues(Message, frozen=True):
    run: str
    query: ValueQuery


class GetAssetEvents(Message, frozen=True):
    names: tuple[str, ...]
    last: int | None


class GetAssetRecords(Message, frozen=True):
    query: RecordQuery


class GetRecordedAssets(Message, frozen=True):
    pass


class GetPartitionsUnderway(Message, frozen=True):
    asset: str


class ReportAssets(Message, frozen=True):
    events: tuple[Event, ...]


class ChangeMemo(Message, frozen=True):
    run: str | None
    subject: str
    changes: dict[str, str | None]


class GetTasks(Message, frozen=True):
    run: str


class GetPartitions(Message, frozen=True):
    name: str


class ChangePartitions(Message, frozen=True):
    change: PartitionChange


class FetchFile(Message, frozen=True):
    """Copy a file of the home to the worker's own, if there is one. Both paths are relative."""

    run: str
    source: str
    target: str


class SendFile(Message, frozen=True):
    run: str
    source: str
    target: str


Question = (
    FetchFile
    | SendFile
    | GetPartitions
    | ChangePartitions
    | GetVariable
    | SetVariable
    | GetConnection
    | GetValues
    | GetTasks
    | GetRuns
    | GetOutline
    | StartRun
    | GetAssetEvents
    | GetAssetRecords
    | GetRecordedAssets
    | GetPartitionsUnderway
    | ReportAssets
    | ChangeMemo
)


class Ask(Message, frozen=True):
    asker: int
    question: Question


FromWorker = Loaded | Recorded | Ended | Returned | Fired | Ask


def failure(start: Start, summary: str, state: State = State.FAILED) -> Ended | Returned:
    """Return the report of a job that could not report for itself."""
    if isinstance(start.job, RunAttempt):
        outcome = Outcome(state, error=ErrorInfo(summary) if state is State.FAILED else None)
        return Ended(Recorded(start.job.attempt.id), outcome, concluded=False)
    return Returned(start.call, [Problem(summary)])
