"""Writes a run, for as long as this process owns it."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from msgspec import json, msgpack
from msgspec.structs import replace
from sqlalchemy import Connection, Table, bindparam, func, select

from cauce.model.changes import Changes, TaskKey
from cauce.model.events import Event
from cauce.model.outbox import Step, Tracing
from cauce.model.runs import RunRecord, TaskRecord
from cauce.model.states import ACTIVE, State
from cauce.model.values import StoredValue
from cauce.store.execution.runs import StoredRun
from cauce.store.owed import outbox
from cauce.store.prepared import Prepared
from cauce.store.sealing import Sealer
from cauce.store.tables import attempt, event, run, task, value


class LostOwnership(Exception):
    """Another process has taken the run over."""


def _at(table: Table, *columns: str) -> list[Any]:
    return [table.c[column] == bindparam(f"at_{column}") for column in columns]


_SEARCHED = 2_000
_TASK = ("run", "node", "idx")
_update_run = run.update().where(*_at(run, "serial"))
_standing = Prepared(select(run.c.generation, run.c.version, run.c.tracing).where(*_at(run, "serial")))
_update_tracing = Prepared(_update_run, ["tracing"])
_update_progress = Prepared(_update_run, ["state", "stopping", "reason", "started_at", "ended_at"])
_update_task = Prepared(
    task.update().where(*_at(task, *_TASK)), [one.name for one in task.c if not one.primary_key]
)
_delete_task = Prepared(task.delete().where(*_at(task, *_TASK)))
_update_attempt = Prepared(
    attempt.update().where(*_at(attempt, *_TASK, "number")), ["state", "ended_at", "error"]
)
_files_of_task = select(value.c.file).where(*_at(value, *_TASK), value.c.file.is_not(None))
_delete_values = value.delete().where(*_at(value, *_TASK))
_file_of_value = _files_of_task.where(*_at(value, "name", "part"))
_delete_value = _delete_values.where(*_at(value, "name", "part"))
_insert_task, _insert_event = (Prepared(table.insert().inline()) for table in (task, event))
_insert_attempt = Prepared(attempt.insert().inline(), [*_TASK, "number", "state", "started_at"])
_insert_value = Prepared(value.insert().inline(), [one.name for one in value.c if not one.primary_key])


class RunWriter:
    def __init__(self, serial: int, generation: int, events: int) -> None:
        self.serial = serial
        self.generation = generation
        self._events = events

    @classmethod
    def create(
        cls, connection: Connection, sealer: Sealer, record: RunRecord, version: str, owner: str | None
    ) -> Self:
        info = record.info
        row = _progress(record) | {
            "id": info.id,
            "workflow": info.workflow,
            "name": info.name,
            "version": version,
            "owner": owner,
            "generation": 1,
            "trigger": info.trigger,
            "logical_date": info.logical_date,
            "interval_start": info.interval_start,
            "interval_end": info.interval_end,
            "config": _sealed(sealer, info.config),
            "tags": msgpack.encode(info.tags),
            "asset_events": msgpack.encode(info.asset_events) if info.asset_events else None,
            "target": info.target and msgpack.encode(info.target),
            "created_at": info.started_at,
        }
        inserted = connection.execute(run.insert(), row).inserted_primary_key
        assert inserted is not None
        return cls(inserted[0], 1, 0)

    @classmethod
    def take_over(cls, connection: Connection, stored: StoredRun, version: str, owner: str | None) -> Self:
        """Become the owner, unless the run has changed hands since it was read."""
        generation = stored.generation + 1
        taken = connection.execute(
            _update_run.where(run.c.generation == stored.generation),
            {"at_serial": stored.serial, "owner": owner, "generation": generation, "version": version},
        )
        if not taken.rowcount:
            raise LostOwnership(stored.record.info.id)
        return cls.beside(connection, stored.serial, generation)

    @classmethod
    def beside(cls, connection: Connection, serial: int, generation: int) -> Self:
        """Write to a run that no process holds, without counting as an edit."""
        last = connection.scalar(select(func.max(event.c.position)).where(event.c.run == serial))
        return cls(serial, generation, last or 0)

    def apply(self, connection: Connection, changes: Changes) -> None:
        """Record what the engine decided. A transaction that writes to this run must include this call."""
        generation, version, tracing = _standing.all(connection, {"at_serial": self.serial})[0]
        if generation != self.generation:
            raise LostOwnership(self.serial)
        if changes.run:
            _update_progress.each(connection, [_progress(changes.run) | {"at_serial": self.serial}])
        _delete_task.each(connection, [self._address(*key) for key in changes.dropped])
        created = [self._new(t.node, t.index) | _task_row(t) for t in changes.created.values()]
        _insert_task.each(connection, created)
        updated = [self._address(t.node, t.index) | _task_row(t) for t in changes.updated.values()]
        _update_task.each(connection, updated)
        self._write_attempts(connection, changes)
        events = [
            self._new(logged.node, logged.index)
            | {"position": position, "at": logged.at, "attempt": logged.attempt}
            | event_row(logged.event)
            for position, logged in enumerate(changes.events, self._events + 1)
        ]
        _insert_event.each(connection, events)
        self._events += len(events)
        if tracing:
            outbox.put(connection, self.serial, version, tracing, outbox.steps_in(changes))
            if changes.run and changes.run.state not in ACTIVE:
                _update_tracing.each(connection, [{"at_serial": self.serial, "tracing": None}])

    def trace(self, connection: Connection, tracing: Tracing | None, now: float) -> None:
        """Report the run from now to its end. One that was sent back to the queue has not ended."""
        _, version, current = _standing.all(connection, {"at_serial": self.serial})[0]
        if tracing and not current:
            packed = msgpack.encode(replace(tracing, since=now, generation=self.generation))
            _update_tracing.each(connection, [{"at_serial": self.serial, "tracing": packed}])
            outbox.put(connection, self.serial, version, packed, [Step(State.RUNNING, now)])

    def configure(self, connection: Connection, sealer: Sealer, config: dict[str, Any]) -> None:
        connection.execute(_update_run, {"at_serial": self.serial, "config": _sealed(sealer, config)})

    def join_backfill(self, connection: Connection, backfill: int) -> None:
        connection.execute(_update_run, {"at_serial": self.serial, "backfill": backfill})

    def put_values(self, connection: Connection, values: Sequence[StoredValue], *, replacing: bool) -> None:
        latest = {(new.node, new.index, new.name, new.part): new for new in values}
        connection.info["unused files"] += {new.file or "" for new in values} - {
            "",
            *(new.file for new in latest.values()),
        }
        for node, index, name, part in latest if replacing else ():
            address = self._address(node, index) | {"at_name": name, "at_part": part}
            connection.info["unused files"] += connection.scalars(_file_of_value, address)
            connection.execute(_delete_value, address)
        rows = [
            self._new(new.node, new.index)
            | {"name": new.name, "part": new.part, "format": new.format, "type": new.type}
            | {"data": new.data, "file": new.file, "shown": new.shown}
            | {"preview": new.preview and msgpack.encode(new.preview)}
            for new in latest.values()
        ]
        _insert_value.each(connection, rows)

    def delete_values(self, connection: Connection, tasks: Iterable[TaskKey]) -> None:
        for key in tasks:
            connection.info["unused files"] += connection.scalars(_files_of_task, self._address(*key))
            connection.execute(_delete_values, self._address(*key))

    def _write_attempts(self, connection: Connection, changes: Changes) -> None:
        states = [
            (done, outcome.state, None if outcome.state is State.WAITING else at, outcome.error)
            for done, outcome, at in changes.ended
        ]
        states += [(begun.id, State.RUNNING, None, None) for begun in changes.started if begun.id.round]
        updated = [
            self._address(which.node, which.index)
            | {
                "at_number": which.number,
                "state": state,
                "ended_at": at,
                "error": error and msgpack.encode(error),
            }
            for which, state, at, error in states
        ]
        _update_attempt.each(connection, updated)
        fresh = [begun for begun in changes.started if not begun.id.round]
        created = [
            self._new(begun.id.node, begun.id.index)
            | {"number": begun.id.number, "state": State.RUNNING, "started_at": begun.started_at}
            for begun in fresh
        ]
        _insert_attempt.each(connection, created)
        self.delete_values(
            connection, [(begun.id.node, begun.id.index) for begun in fresh if begun.id.number > 1]
        )

    def _new(self, node: str | None, index: int) -> dict[str, Any]:
        return {"run": self.serial, "node": node, "idx": index}

    def _address(self, node: str, index: int) -> dict[str, Any]:
        return {"at_run": self.serial, "at_node": node, "at_idx": index}


def event_row(told: Event) -> dict[str, Any]:
    """A search looks at the start of what an event says."""
    entries = (f"{label} {one.value}"[:_SEARCHED] for label, one in told.metadata.items())
    words = " ".join(filter(None, (told.name, told.message, *entries)))[:_SEARCHED]
    return {"body": msgpack.encode(told), "kind": told.kind, "words": words.lower().replace("\0", "") or None}


def unused_name(connection: Connection, workflow: str, wanted: str) -> str:
    """Return a run name that the workflow does not have yet."""
    same_start = select(run.c.name).where(
        run.c.workflow == workflow, run.c.name.between(wanted, f"{wanted}~")
    )
    taken = set(connection.scalars(same_start))
    numbered = (f"{wanted}_{number}" if number > 1 else wanted for number in range(1, len(taken) + 2))
    return next(name for name in numbered if name not in taken)


def _sealed(sealer: Sealer, config: dict[str, Any]) -> bytes | None:
    """A config often holds passwords."""
    return sealer.seal(json.encode(config)) if config else None


def _progress(record: RunRecord) -> dict[str, Any]:
    return {
        "state": record.state,
        "stopping": record.stopping,
        "reason": record.reason,
        "started_at": record.info.started_at,
        "ended_at": record.ended_at,
    }


def _task_row(record: TaskRecord) -> dict[str, Any]:
    result = (record.produced, record.skip, record.deferral, record.marked)
    return {
        "part_key": record.key,
        "state": record.state,
        "attempts": record.attempts,
        "round": record.round,
        "spent": record.spent,
        "due_at": record.due_at,
        "started_at": record.started_at,
        "ended_at": record.ended_at,
        "result": msgpack.encode(result) if any(result) else None,
    }
