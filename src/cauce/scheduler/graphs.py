"""Keeps the graphs of the versions in use. A version's id is a digest of what it is, so none goes stale."""

import threading
from collections import OrderedDict

from sqlalchemy import Connection

from cauce.engine.graph import Graph
from cauce.store import versions

_NODES_KEPT = 20_000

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
        nodes = sum(len(kept.links) + 1 for kept in _graphs.values())
        while nodes > _NODES_KEPT and len(_graphs) > 1:
            nodes -= len(_graphs.popitem(last=False)[1].links) + 1
    return graph
