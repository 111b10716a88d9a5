"""Which stored values a worker may read and write for an attempt that it holds."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from sqlalchemy import Connection

from cauce.engine.graph import Graph
from cauce.model.home import Home, value_stamp
from cauce.model.messages import Ended
from cauce.model.partitions import KeyRange
from cauce.model.spec import NodeSpec
from cauce.model.values import ValueQuery
from cauce.scheduler.graphs import graph_of, graph_of_run
from cauce.store.coordination.workers import Job, Report
from cauce.store.execution import runs

_HOME = Home("")
_LARGE_VALUE = re.compile(r"values/([0-9a-f-]{36})/([0-9a-f]{16})[0-9a-f]{32}")
_ASSET_VALUE = re.compile(r"assets/[^/\0]+/(?!\.\.?\Z)[^/\0]+")


def may_read(connection: Connection, job: Job, path: str) -> bool:
    """A large value's name cannot be guessed, so what counts most is which ones ``may_pull`` tells of."""
    attempt, graph = job.attempt, graph_of(connection, job.version)
    if found := _LARGE_VALUE.fullmatch(path):
        return found[1] == attempt.run or not graph.spec.private_values
    node = graph.links[attempt.node].spec
    # An output that is an asset's value is kept only as that.
    assets = {*node.loads, *_made_by([node, *(graph.links[name].spec for name in node.upstream)])}
    folders = {_HOME.kept(asset, None).parent for asset in assets}
    return bool(_ASSET_VALUE.fullmatch(path)) and PurePath(path).parent in folders


def may_write(connection: Connection, job: Job, path: str) -> bool:
    attempt = job.attempt
    if found := _LARGE_VALUE.fullmatch(path):
        return found.groups() == (attempt.run, value_stamp(attempt))
    if (stored := runs.get(connection, attempt.run)) is None:
        return False
    links = graph_of_run(connection, stored, job.version).links.get(attempt.node)
    assets = _made_by([links.spec] if links else [])
    chosen = stored.record.info.target.partition if stored.record.info.target else None
    # A range of several partitions cannot have one value.
    partition = chosen.first if isinstance(chosen, KeyRange) else chosen
    return any(path == str(_HOME.kept(asset, one)) for asset in assets for one in (None, partition))


def may_pull(connection: Connection, graph: Graph, query: ValueQuery) -> bool:
    """A task may name another run, unless either workflow keeps its values private."""
    if not (query.workflow or query.run or query.earlier_runs):
        return True
    latest = runs.recent(connection, query.workflow, 1) if query.workflow else []
    graphs = (graph, *(graph_of(connection, one.version) for one in latest))
    return not any(one.spec.private_values for one in graphs)


def flaw_in(connection: Connection, job: Job, report: Report, value_store: str | None) -> str | None:
    """A value's path is later read and deleted, so it must not lead anywhere else."""
    attempt, recorded = job.attempt, report.recorded if isinstance(report, Ended) else report
    if recorded.attempt != attempt:
        return "it is about another attempt"
    outside = f"{value_store.rstrip('/')}/" if value_store else ""
    for one in recorded.values:
        if (one.node, one.index) != (attempt.node, attempt.index):
            return f"the value {one.name!r} is another task's"
        paths = [] if one.file is None else [one.file.removeprefix(outside)]
        is_own = all(_LARGE_VALUE.fullmatch(path) for path in paths)
        if one.format == "kept":
            paths.append((one.data or b"").decode(errors="replace"))
        if not (is_own and all(may_write(connection, job, path) for path in paths)):
            return (
                f"the value {one.name!r} is not where this attempt may store one. "
                "If the setting value_store has changed, restart the worker"
            )
    return None


def _made_by(nodes: Iterable[NodeSpec]) -> set[str]:
    return {one.asset for node in nodes for one in node.products if one.check is None}
