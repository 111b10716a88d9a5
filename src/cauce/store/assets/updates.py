"""Updates to assets, in the order of their commits."""

from collections.abc import Iterable

from msgspec import msgpack
from sqlalchemy import ColumnElement, Connection, select

from cauce.model.runs import RunInfo, TaskRecord
from cauce.model.starters import AssetEvent, AssetUpdate
from cauce.store.coordination import notices
from cauce.store.queries import digest
from cauce.store.tables import asset_event


def record(connection: Connection, update: AssetUpdate, run: RunInfo, task: TaskRecord, now: float) -> None:
    dates = run.interval_start, run.interval_end, run.logical_date
    event = AssetEvent(update, now, run.workflow, run.name, task.node, task.index, *dates)
    for name in update.found_as or [update.name]:
        connection.execute(
            asset_event.insert(), {"digest": digest(name), "at": now, "body": msgpack.encode(event)}
        )
        notices.post(connection, notices.SCHEDULER, "asset", name)


def updated(connection: Connection, names: Iterable[str], after: int) -> set[str]:
    """Return those of these assets that have an event after this one."""
    by_digest = {digest(name): name for name in names}
    query = select(asset_event.c.digest).where(*_since(by_digest, after)).distinct()
    return {by_digest[found] for found in connection.scalars(query)}


def events(connection: Connection, names: Iterable[str], after: int) -> dict[int, AssetEvent]:
    query = select(asset_event.c.serial, asset_event.c.body).where(*_since(map(digest, names), after))
    rows = connection.execute(query.order_by(asset_event.c.serial))
    # One update has a row for each name that finds it.
    serials = {body: serial for serial, body in rows}
    return {serial: msgpack.decode(body, type=AssetEvent) for body, serial in serials.items()}


def latest(connection: Connection, names: Iterable[str], most: int | None) -> list[AssetEvent]:
    query = select(asset_event.c.body).where(*_since(map(digest, names), 0))
    bodies = connection.scalars(query.order_by(asset_event.c.serial.desc()).limit(most)).all()
    return [msgpack.decode(body, type=AssetEvent) for body in reversed(bodies)]


def _since(digests: Iterable[str], after: int) -> list[ColumnElement[bool]]:
    return [asset_event.c.digest.in_(list(digests)), asset_event.c.serial > after]
