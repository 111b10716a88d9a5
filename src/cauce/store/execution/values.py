"""Reads the values that tasks stored."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Select, bindparam, select

from cauce.model.runs import RunInfo
from cauce.model.values import StoredValue, ValueQuery
from cauce.store.prepared import Prepared
from cauce.store.queries import batches
from cauce.store.tables import run, value

_NAMES_PER_QUERY = 500

_address = (value.c.node, value.c.idx, value.c.name, value.c.part)
_references = select(*_address, value.c.format, value.c.data, value.c.file)
_order = (value.c.node, value.c.idx, value.c.serial)
_of_output = _references.where(
    value.c.run == bindparam("run"), value.c.node == bindparam("node"), value.c.name == bindparam("name")
)
_of_index = _of_output.where(value.c.idx == bindparam("idx"))
_whole_output, _one_index, _one_part = (
    Prepared(query.order_by(*_order))
    for query in (_of_output, _of_index, _of_index.where(value.c.part == bindparam("part")))
)


def of_output(
    connection: Connection, serial: int, node: str, name: str, index: int | None, part: str | None
) -> list[StoredValue]:
    """Return one output's values. A part can be chosen only together with an index."""
    query = _whole_output if index is None else _one_index if part is None else _one_part
    address = {"run": serial, "node": node, "name": name, "idx": index, "part": part}
    return [StoredValue(*row) for row in query.all(connection, address)]


def of_nodes(connection: Connection, serial: int, nodes: Collection[str], name: str) -> list[StoredValue]:
    query = _references.where(value.c.run == serial, value.c.name == name).order_by(*_order)
    return _in_batches(connection, query, nodes)


def matching(connection: Connection, info: RunInfo, wanted: ValueQuery) -> list[StoredValue]:
    same_workflow = run.c.workflow == (wanted.workflow or info.workflow)
    same_run = run.c.name == (wanted.run or info.name)
    date = info.logical_date
    if wanted.run and wanted.earlier_runs:
        date = connection.scalar(select(run.c.logical_date).where(same_workflow, same_run)) or date
    query = _references.join(run, run.c.serial == value.c.run).where(
        same_workflow, same_run | (run.c.logical_date < date) if wanted.earlier_runs else same_run
    )
    for column, given in (
        (value.c.name, wanted.name),
        (value.c.idx, wanted.index),
        (value.c.part, wanted.part),
    ):
        if given is not None:
            query = query.where(column == given)
    query = query.order_by(run.c.logical_date.desc(), run.c.serial.desc(), *_order)
    return _fetch(connection, query) if wanted.nodes is None else _in_batches(connection, query, wanted.nodes)


def shown(connection: Connection, serial: int) -> dict[tuple[str, int, str], str]:
    """Return the JSON of each whole value that has some, by node, index and name."""
    query = select(value.c.node, value.c.idx, value.c.name, value.c.shown).where(
        value.c.run == serial, value.c.part == "", value.c.shown.is_not(None)
    )
    return {(node, index, name): text for node, index, name, text in connection.execute(query)}


def _in_batches(
    connection: Connection, query: Select[*tuple[Any, ...]], nodes: Collection[str]
) -> list[StoredValue]:
    queries = (query.where(value.c.node.in_(names)) for names in batches(sorted(nodes), _NAMES_PER_QUERY))
    return [found for narrowed in queries for found in _fetch(connection, narrowed)]


def _fetch(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredValue]:
    return [StoredValue(*row) for row in connection.execute(query)]
