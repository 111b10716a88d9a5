"""What automation conditions remember, and when each is next due."""

from collections.abc import Collection, Mapping

from msgspec import Raw, msgpack
from sqlalchemy import Connection, bindparam, func, select

from cauce.model.targets import Product
from cauce.store.queries import digest
from cauce.store.tables import automation

_row = automation.c
_entry = msgpack.Decoder(tuple[Product, Raw])
_read = select(_row.body).where(_row.digest == bindparam("digest"))
_delete = automation.delete().where(_row.digest == bindparam("gone"))


def memory(connection: Connection, product: Product) -> Raw | None:
    body = connection.scalar(_read, {"digest": _digest(product)})
    return None if body is None else _entry.decode(body)[1]


def due(connection: Connection, workflow: str, now: float) -> set[Product]:
    query = select(_row.body).where(_row.workflow == workflow, _row.due_at <= now)
    return {_entry.decode(body)[0] for body in connection.scalars(query)}


def earliest(connection: Connection, workflow: str) -> float | None:
    found: float | None = connection.scalar(select(func.min(_row.due_at)).where(_row.workflow == workflow))
    return found


def put(
    connection: Connection, workflow: str, entries: Mapping[Product, tuple[object, float | None]]
) -> None:
    """Each entry is a memory and when it is due."""
    rows = [
        {
            "digest": _digest(product),
            "workflow": workflow,
            "due_at": at,
            "body": msgpack.encode((product, kept)),
        }
        for product, (kept, at) in entries.items()
    ]
    if rows:
        connection.execute(_delete, [{"gone": row["digest"]} for row in rows])
        connection.execute(automation.insert(), rows)


def keep_only(connection: Connection, workflow: str, products: Collection[Product]) -> None:
    known = connection.scalars(select(_row.digest).where(_row.workflow == workflow))
    if gone := set(known) - set(map(_digest, products)):
        connection.execute(_delete, [{"gone": one} for one in gone])


def _digest(product: Product) -> str:
    return digest(repr((product.asset, product.check)))
