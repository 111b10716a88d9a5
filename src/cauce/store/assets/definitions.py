"""The assets that the server's files define, as one graph."""

from collections.abc import Sequence
from hashlib import sha256

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.asset_graph import AssetGraph
from cauce.model.assets import AssetSpec
from cauce.store.tables import asset_definitions

_row = asset_definitions.c
_stamps = select(_row.stamp).order_by(_row.workflow)
_decoder = msgpack.Decoder(list[AssetSpec])
_kept: tuple[Sequence[str], AssetGraph] = [], AssetGraph(())
"""The last graph that was asked for. Stamps are digests, so it cannot be mistaken for another."""


def graph(connection: Connection) -> AssetGraph:
    """The same object is returned for as long as no definition changes."""
    global _kept
    current, kept = stamps(connection), _kept
    if current != kept[0]:
        bodies = connection.scalars(select(_row.body).order_by(_row.workflow))
        kept = _kept = current, AssetGraph.merged(map(_decoder.decode, bodies))
    return kept[1]


def stamps(connection: Connection) -> Sequence[str]:
    return connection.scalars(_stamps).all()


def by_workflow(connection: Connection) -> dict[str, list[AssetSpec]]:
    return {row.workflow: _decoder.decode(row.body) for row in connection.execute(select(asset_definitions))}


def put(connection: Connection, workflow: str, assets: Sequence[AssetSpec]) -> bool:
    """Replace the assets of an implicit workflow. Say whether that changed anything."""
    body, own = msgpack.encode(assets), _row.workflow == workflow
    stamp = sha256(body).hexdigest() if assets else None
    if stamp == connection.scalar(select(_row.stamp).where(own)):
        return False
    connection.execute(asset_definitions.delete().where(own))
    if assets:
        connection.execute(asset_definitions.insert(), {"workflow": workflow, "stamp": stamp, "body": body})
    return True
