"""Keeps the graphs of the versions in use. A version's id is a digest of what it is, so none goes stale."""

import threading
from collections import OrderedDict

from sqlalchemy import Connection

from cauce.engine.graph import Graph
from cauce.engine.narrowing import narrowed
from cauce.store.catalog import versions
from cauce.store.execution.runs import StoredRun

_NODES_KEPT = 20_000
_VERSIONS_KEPT = 8
"""Of one workflow. A file that is edited often would otherwise fill the room with what nobody runs."""

_graphs: OrderedDict[str, Graph] = OrderedDict()
_lock = threading.Lock()


def graph_of(connection: Connection, version: str) -> Graph:
    with _lock:
        if version in _graphs:
            _graphs.move_to_end(version)
            return _graphs[version]
    graph = Graph(versions.spec_of(connection, version))
    with _lock:
        _graphs[version] = graph
        for older in [id for id, kept in _graphs.items() if kept.spec.id == graph.spec.id][:-_VERSIONS_KEPT]:
            del _graphs[older]
        nodes = sum(len(kept.links) + 1 for kept in _graphs.values())
        while nodes > _NODES_KEPT and len(_graphs) > 1:
            nodes -= len(_graphs.popitem(last=False)[1].links) + 1
    return graph


def graph_of_run(connection: Connection, stored: StoredRun, version: str | None = None) -> Graph:
    """Return the part of its own version, or of another, that a run is for."""
    return narrowed(graph_of(connection, version or stored.version), stored.record.info.target)
