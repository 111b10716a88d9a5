"""What has happened to assets, and where that leaves each."""

from typing import Literal, Self

from cauce.model.data import Data
from cauce.model.events import AssetReport, Event, Metadata

RecordKind = Literal["materialization", "observation", "check", "failure"]


class AssetRecord(Data, frozen=True):
    """It outlasts its run."""

    kind: RecordKind
    report: AssetReport
    at: float
    workflow: str
    run: str
    node: str
    began_at: float
    """When its attempt did, and so about when it read its inputs."""
    message: str | None = None
    passed: bool | None = None
    metadata: dict[str, Metadata] = {}
    serial: int = 0
    """The store counts them in the order of their commits, over all assets."""

    @classmethod
    def of(cls, event: Event, at: float, workflow: str = "", run: str = "", node: str = "") -> Self:
        """One that was reported outside any run names none."""
        assert event.report is not None
        kind: RecordKind = event.kind.value  # type: ignore[assignment]
        return cls(
            kind, event.report, at, workflow, run, node, at, event.message, event.passed, event.metadata
        )


class RecordQuery(Data, frozen=True):
    """Which records to fetch. Answers come newest first."""

    assets: tuple[str, ...] | None = None
    kinds: tuple[RecordKind, ...] = ("materialization",)
    partitions: tuple[str, ...] | None = None
    check: str | None = None
    after: int | None = None
    before: int | None = None
    """Bounds on the serial, which are not included."""
    since: float | None = None
    until: float | None = None
    """The same on the time."""
    oldest_first: bool = False
    limit: int | None = 100


class Note(Data, frozen=True, array_like=True):
    """The gist of a record."""

    serial: int
    at: float
    run: str
    began_at: float
    partition: str | None = None
    code_version: str | None = None
    data_version: str | None = None
    passed: bool | None = None
    warns: bool = False


class Standing(Data, frozen=True):
    """The latest records of one partition, or of an asset over all of them."""

    made: Note | None = None
    observed: Note | None = None
    changed: Note | None = None
    """The latest materialization or observation that gave it other data than it had."""
    failed: Note | None = None
    """An attempt that has failed since it was last made. ``made`` still stands."""
    checks: dict[str, Note] = {}

    @property
    def updated(self) -> Note | None:
        made, observed = self.made, self.observed
        return observed if made is None or (observed and observed.serial > made.serial) else made


class Summary(Data, frozen=True):
    key: str
    latest: Standing = Standing()
    made: int = 0
    failed: int = 0
    """Counts of its partitions, each in at most one. Keys that its definition lacks are in neither."""
