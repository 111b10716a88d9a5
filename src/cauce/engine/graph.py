"""A spec, indexed by who waits for whom."""

from dataclasses import dataclass, field
from functools import cached_property

from cauce.engine.sizes import sources_of
from cauce.model.spec import NodeSpec, WorkflowSpec
from cauce.model.states import Rule
from cauce.model.targets import Product


@dataclass(slots=True)
class Links:
    """A node's relatives. *Inside* ones share its scope, so each copy looks only at its own sibling.

    *Upstreams* feed the trigger rule. *Holds* must end before anything is decided: the nodes that may skip
    this one, the setups that it needs, and those that its scope is sized from.
    """

    spec: NodeSpec
    position: int
    inside_upstreams: list[str] = field(default_factory=list)
    inside_holds: list[str] = field(default_factory=list)
    outside_upstreams: int = 0
    outside_holds: int = 0
    outside_awaited: list[str] = field(default_factory=list)
    inside_followers: list[str] = field(default_factory=list)
    outside_children: list[str] = field(default_factory=list)
    outside_held: list[str] = field(default_factory=list)


class Graph:
    def __init__(self, spec: WorkflowSpec) -> None:
        self.spec = spec
        ordered = spec.in_order()
        self.links = {node.id: Links(node, position) for position, node in enumerate(ordered)}
        # For each node, the nearest ancestors that may skip all that follows them. Farther ones hold those.
        far_gates: dict[str, set[str]] = {}
        for node in ordered:
            gates = far_gates[node.id] = set()
            holds = set(node.needs)
            for parent in (self.links[name].spec for name in node.upstream):
                if parent.may_skip != "descendants" or parent.rule is Rule.ALWAYS:
                    gates |= far_gates[parent.id]
                if parent.may_skip == "descendants":
                    gates.add(parent.id)
                elif parent.may_skip == "children":
                    holds.add(parent.id)
            sized_from = (
                {source.node for source in sources_of(spec.scopes[node.scope])} if node.scope else set()
            )
            if node.rule is Rule.ALWAYS:
                self._link(node, (), sized_from)
            else:
                self._link(node, node.upstream, holds | gates | sized_from)

    def _link(self, node: NodeSpec, upstreams: tuple[str, ...], holds: set[str]) -> None:
        own = self.links[node.id]
        for name in upstreams:
            if self.share_scope(name, node.id):
                own.inside_upstreams.append(name)
            else:
                own.outside_upstreams += 1
                own.outside_awaited.append(name)
                self.links[name].outside_children.append(node.id)
        for name in sorted(holds):
            if self.share_scope(name, node.id):
                own.inside_holds.append(name)
            else:
                own.outside_holds += 1
                own.outside_awaited.append(name)
                self.links[name].outside_held.append(node.id)
        for name in dict.fromkeys(own.inside_upstreams + own.inside_holds):
            self.links[name].inside_followers.append(node.id)

    @cached_property
    def makers(self) -> dict[str, dict[Product, list[str]]]:
        """By asset, the nodes that make it and each of its checks."""
        makers: dict[str, dict[Product, list[str]]] = {}
        for node in self.spec.nodes:
            for product in node.products:
                makers.setdefault(product.asset, {}).setdefault(product, []).append(node.id)
        return makers

    def share_scope(self, one: str, other: str) -> bool:
        scope = self.links[one].spec.scope
        return scope is not None and scope == self.links[other].spec.scope
