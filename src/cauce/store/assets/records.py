"""The history of assets, and where it leaves each asset and each partition.

Standings and counts are written with each record, so that no status is ever worked out from the history.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, exists, func, select

from cauce.model.asset_records import AssetRecord, RecordQuery, Standing, Summary
from cauce.store.queries import batches, digest, insert_one
from cauce.store.tables import asset, asset_partition, asset_record

_AT_ONCE = 500
_whole, _part, _record = asset.c, asset_partition.c, asset_record.c
_summary, _standing = msgpack.Decoder(Summary), msgpack.Decoder(Standing)
_decoder = msgpack.Decoder(AssetRecord)

_read_asset = select(_whole.serial, _whole.body).where(_whole.digest == bindparam("digest"))
_update_asset = asset.update().where(_whole.serial == bindparam("at_asset"))
_at_part = _part.asset == bindparam("at_asset"), _part.part == bindparam("at_part")
_read_part = select(_part.counted, _part.body).where(*_at_part)
_update_part = asset_partition.update().where(*_at_part)
_insert_record, _insert_part = asset_record.insert(), asset_partition.insert()


def add(
    connection: Connection,
    record: AssetRecord,
    advance: Callable[[Standing, Standing, AssetRecord], tuple[Standing, Standing]],
    *,
    counted: bool,
) -> None:
    """``advance`` takes the asset's standing and the partition's past the record.

    ``counted`` says that the partition is one that the asset's definition has.
    """
    key, part = record.report.asset, _short(record.report.partition)
    if found := connection.execute(_read_asset, {"digest": digest(key)}).first():
        number, summary = found.serial, _summary.decode(found.body)
    else:
        summary = Summary(key)
        number = insert_one(connection, asset.insert(), {"digest": digest(key), "body": b""})
    row = {"asset": number, "part": part, "kind": record.kind, "checked": _short(record.report.check)}
    serial = insert_one(connection, _insert_record, row | {"at": record.at, "body": msgpack.encode(record)})
    address = {"at_asset": number, "at_part": part}
    old = connection.execute(_read_part, address).first()
    before = _standing.decode(old.body) if old else Standing()
    latest, after = advance(summary.latest, before, replace(record, serial=serial))
    state = {"counted": counted, "body": msgpack.encode(after)}
    if old:
        connection.execute(_update_part, address | state)
    else:
        connection.execute(_insert_part, {"asset": number, "part": part} | state)
    was, now = tally([before] if old and old.counted else []), tally([after] if counted else [])
    summary = Summary(key, latest, summary.made + now[0] - was[0], summary.failed + now[1] - was[1])
    connection.execute(_update_asset, {"at_asset": number, "body": msgpack.encode(summary)})


def recount(connection: Connection, key: str, has: Callable[[str], bool]) -> None:
    """Count again, once an asset's partitions are no longer what they were."""
    if (found := connection.execute(_read_asset, {"digest": digest(key)}).first()) is None:
        return
    counted, changes = [], []
    for row in connection.execute(select(asset_partition).where(_part.asset == found.serial)).all():
        standing = _standing.decode(row.body)
        if counts := (partition := _partition_of(standing)) is not None and has(partition):
            counted.append(standing)
        if counts != row.counted:
            changes.append({"at_asset": found.serial, "at_part": row.part, "counted": counts})
    if changes:
        connection.execute(_update_part, changes)
        made, failed = tally(counted)
        summary = replace(_summary.decode(found.body), made=made, failed=failed)
        connection.execute(_update_asset, {"at_asset": found.serial, "body": msgpack.encode(summary)})


def summaries(connection: Connection, keys: Collection[str] | None = None) -> dict[str, Summary]:
    """An asset to which nothing has happened has none."""
    rows = _among(connection, select(_whole.body), _whole.digest, None if keys is None else map(digest, keys))
    return {one.key: one for one in (_summary.decode(row.body) for row in rows)}


def standings(
    connection: Connection, key: str, partitions: Collection[str | None] | None = None
) -> dict[str | None, Standing]:
    """Return those of some partitions, or of all. What was recorded without a partition is under None."""
    query = select(_part.body).where(_part.asset == _whole.serial, _whole.digest == digest(key))
    rows = _among(connection, query, _part.part, None if partitions is None else map(_short, partitions))
    return {_partition_of(one): one for one in (_standing.decode(row.body) for row in rows)}


def search(connection: Connection, query: RecordQuery) -> list[AssetRecord]:
    order = _record.serial if query.oldest_first else _record.serial.desc()
    chosen = select(_record.serial, _record.body).where(*_conditions(query)).order_by(order)
    parts = None if query.partitions is None else map(_short, query.partitions)
    rows = _among(connection, chosen.limit(query.limit), _record.part, parts)
    ordered = sorted(rows, key=lambda row: row.serial, reverse=not query.oldest_first)[: query.limit]
    return [replace(_decoder.decode(row.body), serial=row.serial) for row in ordered]


def last_serial(connection: Connection) -> int:
    return connection.scalar(select(func.max(_record.serial))) or 0


def touched(connection: Connection, after: int) -> set[str]:
    """Return the assets that have a record after this one."""
    query = select(_whole.body).where(_whole.serial.in_(select(_record.asset).where(_record.serial > after)))
    return {_summary.decode(body).key for body in connection.scalars(query)}


def superseded(before: float) -> Select[int]:
    """Select old records, apart from each partition's last of its kind and of each check."""
    later = asset_record.alias("later")
    same = (later.c[column] == _record[column] for column in ("asset", "part", "kind", "checked"))
    is_past = exists().where(*same, later.c.serial > _record.serial)
    return select(_record.serial).where(_record.at < before, is_past)


def _conditions(query: RecordQuery) -> Iterator[ColumnElement[bool]]:
    yield _record.kind.in_(query.kinds)
    if query.assets is not None:
        named = select(_whole.serial).where(_whole.digest.in_(list(map(digest, query.assets))))
        # With one asset, the index gives the order.
        yield _record.asset == named.scalar_subquery() if len(query.assets) == 1 else _record.asset.in_(named)
    if query.check is not None:
        yield _record.checked == _short(query.check)
    for column, low, high in (
        (_record.serial, query.after, query.before),
        (_record.at, query.since, query.until),
    ):
        if low is not None:
            yield column > low
        if high is not None:
            yield column < high


def _among(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    column: ColumnElement[str],
    values: Iterable[str] | None,
) -> Sequence[Row[*tuple[Any, ...]]]:
    if values is None:
        return connection.execute(query).all()
    queries = (query.where(column.in_(some)) for some in batches(list(set(values)), _AT_ONCE))
    return [row for narrowed in queries for row in connection.execute(narrowed)]


def _short(text: str | None) -> str:
    """There may be millions of rows, each in several indexes."""
    return "" if text is None else digest(text)[:24]


def _partition_of(standing: Standing) -> str | None:
    return (standing.updated or standing.failed or next(iter(standing.checks.values()))).partition


def tally(counted: Sequence[Standing]) -> tuple[int, int]:
    """Count those that are made, and those that have failed."""
    failed = sum(one.failed is not None for one in counted)
    return sum(one.failed is None and one.updated is not None for one in counted), failed
