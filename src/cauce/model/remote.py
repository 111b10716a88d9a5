"""What a worker on another machine and the API say to each other, as MessagePack."""

from typing import Annotated, Literal

from msgspec import Meta, Raw

from cauce.model.data import Data
from cauce.model.messages import Answer, Ask, Ended, Recorded, RunAttempt
from cauce.model.runs import RunInfo

DEFAULT_QUEUE = "default"
"""That of a task that names none."""
KEY_HEADER, RELEASE_HEADER = "X-Cauce-Worker", "X-Cauce-Release"

Name = Annotated[str, Meta(min_length=1, max_length=250, pattern=r"^[^\x00-\x1f]*$")]
Key = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Count = Annotated[int, Meta(ge=0, le=2**62)]


class Join(Data, frozen=True):
    name: Name
    queues: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=1000)]
    slots: Annotated[int, Meta(gt=0, le=100_000)]


class Terms(Data, frozen=True):
    """The server's settings that bind a worker."""

    lease: float
    local_queues: tuple[str, ...]
    lineage: bool
    airflow_defaults: Literal[2, 3] | None
    value_store: str | None


class Offer(Data, frozen=True):
    """All that it takes to run an attempt, except its code."""

    job: RunAttempt
    run: RunInfo
    version: str
    variables: int
    """It differs once any variable or connection has changed."""


class LogPiece(Data, frozen=True, array_like=True):
    job: Key
    offset: Count
    data: bytes


class Request(Data, frozen=True):
    """It renews the lease. A worker sends one at a time, and repeats it until it is answered."""

    number: Count
    claims: list[Key] = []
    logs: list[LogPiece] = []
    reports: list[tuple[Key, Recorded | Ended]] = []
    asks: list[Ask] = []
    state: Literal["working", "draining", "leaving"] = "working"


class Grant(Data, frozen=True, array_like=True):
    job: str
    offer: Raw
    logged: int
    """How long earlier rounds have made the attempt's log."""


class Reply(Data, frozen=True):
    lease: float
    """It may be another than at joining. It gets shorter only while the worker holds no job."""
    grants: list[Grant] = []
    stops: list[str] = []
    answers: list[Answer] = []
    """A question that is left out must wait for the scheduler, and be asked again."""


class FileEntry(Data, frozen=True, array_like=True):
    digest: str
    executable: bool


Listing = dict[str, FileEntry | None]
"""The server's workflow folder, by absolute path. A folder's entry is None."""
