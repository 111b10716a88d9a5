"""The runtime that user code gets in a worker: it asks for what it needs, and never opens the store."""

import logging
import time
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from msgspec import json, msgpack

from cauce.model import bounds
from cauce.model.asset_records import AssetRecord, RecordQuery
from cauce.model.errors import users_place
from cauce.model.events import Event, LoggedEvent
from cauce.model.messages import (
    Answer,
    ChangeMemo,
    ChangePartitions,
    Fetched,
    GetAssetEvents,
    GetAssetRecords,
    GetConnection,
    GetOutline,
    GetPartitions,
    GetPartitionsUnderway,
    GetRecordedAssets,
    GetRuns,
    GetTasks,
    GetValues,
    GetVariable,
    Question,
    Recorded,
    ReportAssets,
    SetVariable,
    StartRun,
    connection_key,
)
from cauce.model.partitions import PartitionChange
from cauce.model.problems import Place, Problem, Refusal
from cauce.model.runs import AttemptId, FoundRun, NewRun, Outline, RunQuery, TaskRecord
from cauce.model.starters import AssetEvent
from cauce.model.values import StoredValue, ValueQuery
from cauce.worker.children import footprints
from cauce.worker.loading.sources import Sources
from cauce.worker.values.storage import Handle, Keeper

_PENDING_BYTES = 8 << 20


class Link(Protocol):
    """The way to the scheduler."""

    def ask(self, question: Question) -> Answer: ...

    def record(self, recorded: Recorded) -> None: ...

    def add_secret(self, text: str) -> None:
        """Return only once the secret is being masked."""


class FileServices:
    def __init__(self, link: Link, sources: Sources) -> None:
        self._link = link
        self._sources = sources

    def variable(self, key: str) -> str | None:
        return self._link.ask(GetVariable(key)).text

    def set_variable(self, key: str, value: str | None) -> None:
        bounds.check_data(f"The variable {key!r}", value)
        self._link.ask(SetVariable(key, value))

    def connection(self, id: str) -> str | None:
        return self._link.ask(GetConnection(id)).text

    def runs(self, query: RunQuery) -> Sequence[FoundRun] | None:
        return self._link.ask(GetRuns(query)).runs

    def asset_records(self, query: RecordQuery) -> Sequence[AssetRecord]:
        return self._link.ask(GetAssetRecords(query)).records

    def recorded_assets(self) -> Sequence[str]:
        return self._link.ask(GetRecordedAssets()).keys

    def partitions_underway(self, asset: str) -> Sequence[str]:
        return self._link.ask(GetPartitionsUnderway(asset)).keys

    def report_assets(self, events: Sequence[Event]) -> None:
        for event in events:
            _checked_size(event)
        self._link.ask(ReportAssets(tuple(events)))

    def outline(self, workflow: str) -> Outline | None:
        return self._link.ask(GetOutline(workflow)).outline

    def partitions(self, name: str) -> Sequence[str]:
        return self._link.ask(GetPartitions(name)).keys

    def change_partitions(self, change: PartitionChange) -> None:
        self._link.ask(ChangePartitions(change))

    def add_secret(self, text: str) -> None:
        self._link.add_secret(text)

    def read_source(self, path: str) -> bytes:
        return self._sources.read(path)

    def warn(self, message: str, place: Place | None = None) -> None:
        logging.getLogger("cauce").warning("%s", Problem(message, place or users_place()))


class ImportServices(FileServices):
    """Notes what an import read and what it warned of."""

    def __init__(self, link: Link, sources: Sources) -> None:
        super().__init__(link, sources)
        self.variables: set[str] = set()
        self.warnings: dict[Problem, None] = {}

    def variable(self, key: str) -> str | None:
        self.variables.add(key)
        return super().variable(key)

    def connection(self, id: str) -> str | None:
        self.variables.add(connection_key(id))
        return super().connection(id)

    def warn(self, message: str, place: Place | None = None) -> None:
        self.warnings[Problem(message, place or users_place())] = None


class RunServices(FileServices):
    def __init__(self, link: Link, sources: Sources, keeper: Keeper, run: str) -> None:
        super().__init__(link, sources)
        self._keeper = keeper
        self._run = run

    def pull(self, query: ValueQuery) -> Sequence[Handle]:
        return self._handles(self._link.ask(GetValues(self._run, query)).values, query)

    def tasks(self) -> Sequence[TaskRecord]:
        return self._link.ask(GetTasks(self._run)).tasks

    def asset_events(self, names: tuple[str, ...], last: int | None = None) -> Sequence[AssetEvent]:
        return self._link.ask(GetAssetEvents(names, last)).events

    def memo(self, subject: str, changes: dict[str, str | None], *, of_run: bool) -> dict[str, str]:
        answer = self._link.ask(ChangeMemo(self._run if of_run else None, subject, changes))
        return json.decode(answer.text or "{}", type=dict[str, str])

    def _handles(self, values: Iterable[StoredValue], query: ValueQuery) -> list[Handle]:
        here = not (query.workflow or query.run or query.earlier_runs)
        return [Handle(one.node, one.index, one.name, one.part, one, self._keeper, here) for one in values]


class TaskServices(RunServices):
    def __init__(
        self, link: Link, sources: Sources, keeper: Keeper, attempt: AttemptId, inputs: Iterable[Fetched]
    ) -> None:
        super().__init__(link, sources, keeper, attempt.run)
        self._attempt = attempt
        self._inputs = {(fetched.node, fetched.name): fetched for fetched in inputs}
        self._pending = Recorded(attempt)
        self._records = self._bytes = self._bytes_taken = 0

    def pull(self, query: ValueQuery) -> Sequence[Handle]:
        if (sent_ahead := self._sent_ahead(query)) is not None:
            return self._handles(sent_ahead, query)
        if query.nodes is None or self._attempt.node in query.nodes:
            self.flush()
        return super().pull(query)

    def put(self, name: str, value: Any, *, part: str = "", itemwise: bool = False) -> None:
        self._add_value(self._keeper.store(self._attempt, name, part, value, itemwise))

    def keep(self, name: str, value: Any, asset: str, partition: str | None) -> None:
        self._add_value(self._keeper.keep(self._attempt, name, value, asset, partition))

    def kept(self, asset: str, partition: str | None) -> Any:
        return self._keeper.kept(asset, partition)

    def storage(self) -> str | None:
        return self._keeper.storage()

    def emit(self, event: Event) -> None:
        self._make_room(_checked_size(event))
        footprints.note_event(event)
        attempt = self._attempt
        self._pending.events.append(
            LoggedEvent(time.time(), event, attempt.node, attempt.index, attempt.number)
        )

    def start_run(self, run: NewRun) -> FoundRun | None:
        bounds.check_data("The config", run.config)
        return next(iter(self._link.ask(StartRun(run)).runs or ()), None)

    def flush(self) -> None:
        if self._pending.values or self._pending.events:
            self._link.record(self.take())

    def take(self) -> Recorded:
        """Hand over what has not been recorded yet."""
        pending, self._pending = self._pending, Recorded(self._attempt)
        self._bytes_taken = self._bytes
        return pending

    def _add_value(self, stored: StoredValue) -> None:
        self._make_room(len(stored.name) + len(stored.data or b"") + len(stored.shown or ""))
        self._pending.values.append(stored)

    def _make_room(self, size: int) -> None:
        """The worker and the scheduler attend to nothing else while they handle one message."""
        if self._records == bounds.MOST_RECORDS or self._bytes + size > bounds.LARGEST_RECORDS:
            raise Refusal(
                f"An attempt may record {bounds.MOST_RECORDS:,} events and small values, of "
                f"{bounds.LARGEST_RECORDS >> 30} GiB in all. Report in batches."
            )
        if self._bytes - self._bytes_taken > _PENDING_BYTES:
            self.flush()
        self._records += 1
        self._bytes += size

    def _sent_ahead(self, query: ValueQuery) -> list[StoredValue] | None:
        if query.nodes is None or query.name is None:
            return None
        if query.nth is not None or query.workflow or query.earlier_runs:
            return None
        found = []
        for node in sorted(set(query.nodes)):
            fetched = self._inputs.get((node, query.name))
            if (
                not fetched
                or fetched.index not in (None, query.index)
                or fetched.part not in (None, query.part)
            ):
                return None
            found += [
                one
                for one in fetched.values
                if query.index in (None, one.index) and query.part in (None, one.part)
            ]
        return found


def _checked_size(event: Event) -> int:
    for name, entry in event.metadata.items():
        bounds.check_data(f"The metadata {name!r}", entry.value)
    if (size := len(msgpack.encode(event))) > bounds.LARGEST_DATA:
        raise bounds.too_much("An event", bounds.TOO_LARGE)
    return size
