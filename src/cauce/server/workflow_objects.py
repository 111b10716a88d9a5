"""The parts of a workflow that the API and ``cauce inspect`` show alike."""

from typing_extensions import TypedDict

from cauce.engine.ticks import Tick
from cauce.model.spec import NodeSpec
from cauce.model.states import Rule
from cauce.server.objects import Time, iso


class Node(TypedDict):
    """A task as its file defines it."""

    id: str
    upstream: list[str]
    trigger_rule: Rule
    retries: int
    kind: str
    mapped: bool


class Upcoming(TypedDict):
    fires_at: Time
    interval_start: Time
    interval_end: Time


def node_object(node: NodeSpec) -> Node:
    return {
        "id": node.id,
        "upstream": sorted(node.upstream),
        "trigger_rule": node.rule,
        "retries": node.retry.retries,
        "kind": node.kind,
        "mapped": node.scope is not None,
    }


def tick_object(tick: Tick) -> Upcoming:
    return {"fires_at": iso(tick.end), "interval_start": iso(tick.start), "interval_end": iso(tick.end)}
