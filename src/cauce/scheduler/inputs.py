"""Finds the values that a task will ask for, so that they travel with its start."""

from collections import defaultdict

from sqlalchemy import Connection

from cauce.engine.run import Run
from cauce.model.messages import Fetched
from cauce.model.runs import UNMAPPED, Attempt
from cauce.model.spec import Source
from cauce.model.states import ACTIVE
from cauce.store.execution import values

_FEW = 4


class Inputs:
    """Serves one run for one turn, in which many copies of a node often want the same value."""

    def __init__(self, connection: Connection, serial: int, run: Run) -> None:
        self._connection = connection
        self._serial = serial
        self._progress = run.progress
        self._whole: dict[Source, Fetched] = {}

    def of(self, attempt: Attempt) -> list[Fetched]:
        graph, own = self._progress.graph, attempt.id
        sources = (source for wanted in graph.links[own.node].spec.inputs for source in wanted.sources)
        found, whole = [], []
        for source in dict.fromkeys(sources):
            node = self._progress.nodes[source.node]
            # What is still running may yet store more.
            if graph.share_scope(source.node, own.node):
                if node.sibling(own.index).state not in ACTIVE:
                    found.append(self._fetch(source, own.index, None))
            elif node.open:
                continue
            elif attempt.key is not None and isinstance(self._progress.extent(source), tuple):
                found.append(self._fetch(source, UNMAPPED, attempt.key))
            # Each of n copies would get all n values, to use one.
            elif not (node.expanded and own.index != UNMAPPED):
                whole.append(source)
        self._fetch_whole([source for source in whole if source not in self._whole])
        return found + [self._whole[source] for source in whole]

    def _fetch(self, source: Source, index: int | None, part: str | None) -> Fetched:
        stored = values.of_output(self._connection, self._serial, source.node, source.output, index, part)
        return Fetched(source.node, source.output, index, part, stored)

    def _fetch_whole(self, sources: list[Source]) -> None:
        if len(sources) <= _FEW:
            self._whole |= {source: self._fetch(source, None, None) for source in sources}
            return
        nodes_by_output = defaultdict(list)
        for source in sources:
            nodes_by_output[source.output].append(source.node)
            self._whole[source] = Fetched(source.node, source.output, None, None, [])
        for output, nodes in nodes_by_output.items():
            for stored in values.of_nodes(self._connection, self._serial, nodes, output):
                self._whole[Source(stored.node, output)].values.append(stored)
