"""A version's graph, for drawing. What is empty or usual is left out, as there may be thousands of tasks."""

from typing import Literal, NotRequired, cast

from typing_extensions import TypedDict

from cauce.model.spec import Fixed, NodeSpec, WorkflowSpec
from cauce.model.states import Rule


class GraphInput(TypedDict):
    """Each source is a task and one of its outputs."""

    name: str
    type: str | None
    sources: list[list[str]]


class GraphOutput(TypedDict):
    name: str
    type: str | None
    dynamic: bool


class GraphTask(TypedDict):
    """`copies` is given if the file fixes their number. Without a `rule`, it is `all_success`."""

    id: str
    kind: NotRequired[str]
    title: NotRequired[str]
    upstream: NotRequired[list[str]]
    inputs: NotRequired[list[GraphInput]]
    outputs: NotRequired[list[GraphOutput]]
    group: NotRequired[str]
    mapped: NotRequired[bool]
    copies: NotRequired[int]
    takes_config: NotRequired[bool]
    role: NotRequired[Literal["setup", "teardown"]]
    rule: NotRequired[Rule]
    retries: NotRequired[int]
    timeout: NotRequired[float]
    pool: NotRequired[str]
    doc: NotRequired[str]
    file: NotRequired[str]
    line: NotRequired[int]


class GraphGroup(TypedDict):
    id: str
    parent: str | None
    doc: str | None


class GraphLabel(TypedDict):
    upstream: str
    downstream: str
    text: str


class VersionGraph(TypedDict):
    """Each task comes after those that it waits for. One that names no `file` is in the graph's."""

    version: str
    file: str
    tasks: list[GraphTask]
    groups: list[GraphGroup]
    labels: list[GraphLabel]


def graph_object(version: str, spec: WorkflowSpec) -> VersionGraph:
    return {
        "version": version,
        "file": spec.place.file,
        "tasks": [_task(node, spec) for node in spec.in_order()],
        "groups": [{"id": one.id, "parent": one.parent, "doc": one.doc} for one in spec.groups],
        "labels": [
            {"upstream": one.upstream, "downstream": one.downstream, "text": one.text} for one in spec.labels
        ],
    }


def _task(node: NodeSpec, spec: WorkflowSpec) -> GraphTask:
    size, place = spec.scopes[node.scope] if node.scope else None, node.place
    fields = {
        "id": node.id,
        "kind": node.kind,
        "title": node.title,
        "upstream": node.upstream,
        "inputs": [
            {"name": one.name, "type": one.type, "sources": [[fed.node, fed.output] for fed in one.sources]}
            for one in node.inputs
        ],
        "outputs": [{"name": one.name, "type": one.type, "dynamic": one.dynamic} for one in node.outputs],
        "group": node.group,
        "mapped": size is not None,
        "copies": isinstance(size, Fixed) and size.count,
        "takes_config": node.takes_config,
        "role": node.role != "work" and node.role,
        "rule": node.rule is not Rule.ALL_SUCCESS and node.rule,
        "retries": node.retry.retries,
        "timeout": node.timeout,
        "pool": node.pool,
        "doc": node.doc,
        "file": place and place.file != spec.place.file and place.file,
        "line": place and place.line,
    }
    return cast(GraphTask, {name: value for name, value in fields.items() if value})
