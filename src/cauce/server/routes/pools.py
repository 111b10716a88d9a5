"""Pools, and how much of each is in use."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.model import pools as model
from cauce.server.objects.common import Page
from cauce.server.objects.pool_use import pool_use
from cauce.server.routes.common import LARGEST, Batch, Body, Name, Store, Stored, Window, unknown
from cauce.server.security.access import ADMIN, SHARED, VIEWER
from cauce.store.resources import pools

router = APIRouter(prefix="/api/pools", tags=["pools"])

_UNLIMITED = -1


class PoolFields(Body):
    """With `include_deferred`, a deferred task keeps its slots."""

    slots: Annotated[int, Field(ge=_UNLIMITED, le=LARGEST)]
    description: str | None = None
    include_deferred: bool = False


class PoolBatch(Batch):
    pools: dict[Name, PoolFields]


class Pool(TypedDict):
    """`slots` is -1 for no limit. `used` and `queued` count slots, of which a task may take several."""

    name: str
    slots: int
    used: int
    queued: int
    include_deferred: bool
    description: str | None


@router.get("", openapi_extra=VIEWER | SHARED)
def list_pools(database: Store, window: Window) -> Page[Pool]:
    with database.read() as connection:
        return window.of(list(_pools(connection).values()))


@router.post("", openapi_extra=ADMIN)
def store_pools(database: Store, batch: PoolBatch) -> Stored:
    with database.write() as connection:
        stored = batch.sort_out("pool", batch.pools, pools.by_name(connection))
        for name in stored["created"] + stored["updated"]:
            fields = batch.pools[name]
            slots = None if fields.slots == _UNLIMITED else fields.slots
            pools.put(
                connection, model.Pool(name, slots, fields.description or None, fields.include_deferred)
            )
    return stored


@router.get("/{name:path}", openapi_extra=VIEWER | SHARED)
def show_pool(database: Store, name: str) -> Pool:
    with database.read() as connection:
        known = _pools(connection)
    if name not in known:
        raise unknown("pool", name, known)
    return known[name]


@router.delete("/{name:path}", status_code=204, openapi_extra=ADMIN)
def delete_pool(database: Store, name: str) -> None:
    with database.write() as connection:
        if not pools.delete(connection, name):
            raise unknown("pool", name, pools.by_name(connection))


def _pools(connection: Connection) -> dict[str, Pool]:
    known = pools.listed(connection)
    used, queued = pool_use(connection, known)
    return {
        pool.name: {
            "name": pool.name,
            "slots": _UNLIMITED if pool.slots is None else pool.slots,
            "used": used[pool.name],
            "queued": queued[pool.name],
            "include_deferred": pool.include_deferred,
            "description": pool.description,
        }
        for pool in known
    }
