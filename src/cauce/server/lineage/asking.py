"""Opens the graph for a caller, and finds what a request names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Query
from sqlalchemy import Table

from cauce.model.problems import NotFound
from cauce.server.relay.turns import await_relay
from cauce.server.security.callers import Identity
from cauce.store.database import Database
from cauce.store.lineage import catalogue, tables
from cauce.store.lineage.view import Found, View
from cauce.store.lineage.walks import Kind

TABLES: dict[Kind, Table] = {"job": tables.job, "dataset": tables.dataset}

Words = Annotated[str, Query(max_length=250)]
Depth = Annotated[int, Query(ge=1, le=1000, description="How many jobs a path may go through.")]
MostNodes = Annotated[int, Query(ge=1, le=10_000, description="The most nodes in the answer.")]


@contextmanager
def seen_by(caller: Identity, database: Database, *, fresh: bool = True) -> Iterator[View]:
    if fresh:
        await_relay(database)
    with database.read() as connection:
        yield View(connection, caller.may_see if caller.limited else None)


def node_id(kind: Kind, id: int) -> str:
    return kind[0] + id.to_bytes(8, signed=True).hex()


def kind_of(node: str) -> Kind:
    return "job" if node.startswith("j") else "dataset"


def find(view: View, kind: Kind, node: str) -> Found:
    """What the caller may not see is as missing as what is not there."""
    if re.fullmatch(f"{kind[0]}[0-9a-f]{{16}}", node):
        id = int.from_bytes(bytes.fromhex(node[1:]), signed=True)
        if found := catalogue.by_id(view, TABLES[kind], [id]):
            return found[id]
    raise NotFound(f"The lineage graph has no {kind} with the id {node!r}.")
