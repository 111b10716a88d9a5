"""Makes the outbox's entries into events, and hands them to the graph and to the queue for the collector."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import json, msgpack
from sqlalchemy import Connection

from cauce.lineage.events import Events, Jobs
from cauce.lineage.findings import Findings, Sources, loaded_values
from cauce.model.data import Data
from cauce.model.lineage import Footprint
from cauce.model.outbox import Step
from cauce.model.problems import Refusal
from cauce.model.secrets import secrets_in
from cauce.model.settings import Settings
from cauce.model.states import State
from cauce.scheduler.assets import writes
from cauce.server.relay.secrecy import Secrecy
from cauce.server.relay.turns import alone
from cauce.store import tables
from cauce.store.catalog import versions
from cauce.store.database import STORE_FAULTS, Database
from cauce.store.execution import runs
from cauce.store.lineage import intake, reports
from cauce.store.owed import outbox
from cauce.store.owed.outbox import Entry, Task

_log = logging.getLogger("cauce")

# A batch is written under the lock that schedulers wait for.
_ENTRIES = 100
_WEIGHT = 200
"""Events, and datasets in them."""
_SECONDS = 0.25
_VERSIONS_KEPT = 32


class _Carried(Data, frozen=True):
    sources: Sources = Sources()
    rounds: tuple[tuple[Footprint, int], ...] = ()
    """Of the attempt under way, each with how often it came: a sensor asks the same again and again."""


class Translator:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.entries = 0
        """How many it has dealt with."""
        self._database = database
        self._settings = settings
        self._jobs: dict[str, Jobs] = {}
        self._events: dict[tuple[int, str, bytes], Events] = {}
        self._secrecy: Secrecy | None = None
        self._secrets_at = 0.0

    def step(self) -> float | None:
        """Take one batch. Return when its last entry was written, or None if the outbox was empty."""
        with alone(self._database, "translating", wait=True):
            with self._database.read() as connection:
                batch, end = _Batch(connection), time.monotonic() + _SECONDS
                for entry in outbox.oldest(connection, _ENTRIES):
                    self._take(connection, batch, entry)
                    if batch.weight >= _WEIGHT or time.monotonic() > end:
                        break
            if not batch.entries:
                return None
            with self._database.write() as connection:
                if outbox.oldest(connection, 1) != batch.entries[:1]:
                    # Another machine has taken them meanwhile.
                    return batch.entries[0].at
                batch.save(connection)
        self.entries += len(batch.entries)
        return batch.entries[-1].at

    def _take(self, connection: Connection, batch: "_Batch", entry: Entry) -> None:
        batch.entries.append(entry)
        try:
            steps, events = entry.unpacked_steps(), self._events_of(connection, entry)
            for step in steps:
                batch.add(entry.run, events, step)
        except STORE_FAULTS:
            raise
        except Exception as error:
            _log.error("Some lineage is lost, as its record cannot be read: %s", type(error).__name__)

    def _events_of(self, connection: Connection, entry: Entry) -> Events:
        sealer = self._database.sealer
        if self._secrecy is None or entry.at > self._secrets_at or len(self._events) > _ENTRIES:
            self._secrets_at, self._events = time.time(), {}
            self._secrecy = Secrecy(connection, sealer, self._settings)
        if (key := (entry.run, entry.version, entry.tracing)) not in self._events:
            (stored,) = runs.search(connection, tables.run.c.serial == entry.run)
            with suppress(Refusal):
                self._secrecy.add(secrets_in(stored.unsealed(sealer).info.config))
            jobs = self._jobs_of(connection, entry.version)
            self._events[key] = Events(stored.record.info, jobs, entry.unpacked_tracing(), self._secrecy)
        return self._events[key]

    def _jobs_of(self, connection: Connection, version: str) -> Jobs:
        if version not in self._jobs:
            if len(self._jobs) >= _VERSIONS_KEPT:
                del self._jobs[next(iter(self._jobs))]
            spec, code = versions.spec_of(connection, version), versions.code_of(connection, version)
            self._jobs[version] = Jobs(spec, code.sources)
        return self._jobs[version]


class _Batch:
    """All the work is done while reading, so that the write is short."""

    def __init__(self, connection: Connection) -> None:
        self.entries: list[Entry] = []
        self.weight = 0
        self._connection = connection
        self._reports: list[reports.Report] = []
        self._owed: list[tuple[float, bytes]] = []
        self._carried: dict[Task, _Carried] = {}
        self._changed: set[Task] = set()
        self._written: list[writes.Written] = []

    def add(self, run: int, events: Events, step: Step) -> None:
        if step.node is None or step.state is State.RUNNING:
            return self._emit(events, step, Findings())
        task = run, step.node, step.index
        before = self._carried_by(task)
        rounds = tuple(_with(before.rounds, step.footprint))
        if step.state is State.WAITING:
            return self._carry(task, _Carried(rounds=rounds))
        try:
            found = self._findings(task, [one for one, times in rounds for _ in range(times)], step.state)
            self._emit(events, step, found)
            if step.state is State.SUCCESS and found.outputs:
                rows = {(name[0], name[1]): use.rows for name, use in found.outputs.items()}
                self._written.append(writes.Written(*task, rows))
        except STORE_FAULTS:
            raise
        except Exception as error:
            # Its START still gets an end. The error's own text may quote a secret.
            found, reason = Findings(), f"What the task read and wrote cannot be told: {type(error).__name__}"
            _log.error("%s, for %s.", reason, step.node)
            found.gaps[reason] = None
            self._emit(events, step, found)
        return self._carry(task, _Carried(found.sources()))

    def save(self, connection: Connection) -> None:
        if not _graphed(connection, self._reports):
            for report in self._reports:
                if not _graphed(connection, [report]):
                    _log.error("The lineage graph cannot take the %s of %s.", report.type, report.name)
        writes.note(connection, self._written, time.time())
        outbox.owe(connection, self._owed)
        changed = {task: self._carried[task] for task in self._changed}
        outbox.carry(
            connection,
            {task: None if one == _Carried() else msgpack.encode(one) for task, one in changed.items()},
        )
        outbox.remove(connection, tables.outbox, [entry.serial for entry in self.entries])

    def _findings(self, task: Task, footprints: list[Footprint], state: State) -> Findings:
        run, found = task[0], Findings()
        for footprint in footprints:
            found.add(footprint, succeeded=state is State.SUCCESS)
        for node, index in loaded_values(footprints):
            if (run, node, index) != task:
                found.add_value(node, self._carried_by((run, node, index)).sources)
        return found

    def _emit(self, events: Events, step: Step, found: Findings) -> None:
        event = events.of(step, found)
        encoded = json.encode(event) if events.tracing.sends else None
        self._reports.append(reports.read(event, ours=True))
        if encoded:
            self._owed.append((step.at, encoded))
        self.weight += 1 + len(found.inputs) + len(found.outputs)

    def _carried_by(self, task: Task) -> _Carried:
        if task not in self._carried:
            body = outbox.carried_by(self._connection, task)
            self._carried[task] = msgpack.decode(body, type=_Carried) if body else _Carried()
        return self._carried[task]

    def _carry(self, task: Task, carried: _Carried) -> None:
        if carried != self._carried[task]:
            self._carried[task] = carried
            self._changed.add(task)


def _with(
    rounds: tuple[tuple[Footprint, int], ...], new: Footprint | None
) -> Iterator[tuple[Footprint, int]]:
    yield from ((one, times + (one == new)) for one, times in rounds)
    if new and all(one != new for one, _ in rounds):
        yield new, 1


def _graphed(connection: Connection, read: list[reports.Report]) -> bool:
    try:
        with connection.begin_nested():
            intake.take_reports(connection, read)
    except STORE_FAULTS:
        raise
    except Exception:
        return False
    return True
