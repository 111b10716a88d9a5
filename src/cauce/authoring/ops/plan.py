"""A graph flattened into steps, each of which knows where its inputs come from."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace

from cauce.authoring.ops.composition import Handle, Node
from cauce.authoring.ops.config.reading import ABSENT, Key
from cauce.authoring.ops.dagster_types import Nothing
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.hooks import Hooks
from cauce.authoring.ops.op import OpDefinition
from cauce.authoring.ops.ports import DEFAULT_MANAGER, In
from cauce.authoring.ops.retries import RetryPolicy
from cauce.model import bounds
from cauce.model.problems import Place
from cauce.model.spec import GroupSpec, Source


@dataclass(frozen=True, slots=True)
class Tap:
    """One step's output."""

    source: Source
    scope: Source | None
    """The dynamic output for each of whose parts it has a value. That may be itself."""
    collected: bool = False
    manager: str | None = None
    """The key of the I/O manager that stores it, if it has a value."""


@dataclass(frozen=True, slots=True)
class Open:
    """An input that nothing feeds. A run's config gives it, or a default does."""

    key: Key
    port: In


@dataclass(frozen=True, slots=True)
class Upstream:
    """An asset's latest value, whether or not this run has made it."""

    asset: str
    manager: str


Feed = Tap | Open | Upstream | list[Tap | Open | Upstream]


def members(feed: Feed) -> list[Tap | Open | Upstream]:
    return feed if isinstance(feed, list) else [feed]


@dataclass(frozen=True, slots=True)
class Step:
    id: str
    name: str
    definition: OpDefinition
    feeds: dict[str, Feed]
    scope: Source | None
    key: Key
    """Where its entry is in a run's config."""
    tags: dict[str, str]
    retry_policy: RetryPolicy | None
    place: Place | None
    hooks: Hooks
    """Without its job's."""

    def taps(self) -> Iterator[Tap]:
        return (tap for feed in self.feeds.values() for tap in members(feed) if isinstance(tap, Tap))

    def manager_of(self, name: str, member: Tap | Open | Upstream) -> str | None:
        """Return the key of the manager that loads a part of an input."""
        port = self.definition.ins[name]
        if port.dagster_type is Nothing:
            return None
        return port.input_manager_key or (None if isinstance(member, Open) else member.manager)

    def resource_keys(self, given: Container[str]) -> set[str]:
        """Those of its code and its I/O managers. The default manager is needed only if it is ``given``."""
        keys = {
            self.manager_of(name, member) for name, feed in self.feeds.items() for member in members(feed)
        }
        keys.update(port.io_manager_key for port in self.definition.outs.values() if not port.is_check)
        managers = {key for key in keys if key and (key != DEFAULT_MANAGER or key in given)}
        return managers | self.definition.required_resource_keys

    def open_inputs(self) -> Iterator[tuple[Open, bool]]:
        """Yield each with whether a run must give it."""
        for name, feed in self.feeds.items():
            port = self.definition.ins[name]
            for member in members(feed):
                if (
                    isinstance(member, Open)
                    and port.dagster_type is not Nothing
                    and not port.input_manager_key
                ):
                    has_default = member is feed and port.default_value is not ABSENT
                    yield member, not has_default and member.port.default_value is ABSENT


@dataclass(frozen=True)
class _Inside:
    """What the nodes of one use of a graph inherit."""

    prefix: str
    key: Key
    inputs: dict[str, Feed]
    tags: dict[str, str]
    retry_policy: RetryPolicy | None
    hooks: Hooks = frozenset()


class Plan:
    def __init__(
        self, graph: GraphDefinition, assets: Mapping[str, Mapping[str, Upstream]] | None = None
    ) -> None:
        """``assets`` feeds inputs of the outermost nodes."""
        self._name, self._assets = graph.name, assets or {}
        self.steps: dict[str, Step] = {}
        self.groups: list[GroupSpec] = []
        self.outputs: dict[tuple[str, str], Tap] = {}
        """By the id of an op or a graph and the output's name. The id of the whole is empty."""
        inputs: dict[str, Feed] = {name: Open(("inputs", name), port) for name, port in graph.ins.items()}
        self._add_graph(graph, _Inside("", (), inputs, {}, None))

    def ancestry(self, path: str) -> set[str]:
        """Return a step and all that feed it."""
        found, pending = {path}, [path]
        for step in pending:
            pending += (new := {tap.source.node for tap in self.steps[step].taps()} - found)
            found |= new
        return found

    def _add_graph(self, graph: GraphDefinition, inside: _Inside) -> None:
        for node in graph.node_dict.values():
            key = (*inside.key, "ops", node.name)
            feeds = {
                name: self._feed(node.arguments[name], node, inside)
                if name in node.arguments
                else Open((*key, "inputs", name), port)
                for name, port in node.definition.ins.items()
            }
            path = inside.prefix + node.name
            feeds.update(self._assets.get(path, {}))
            tags = {**inside.tags, **node.definition.tags, **node.call.tags}
            policy = node.call.retry_policy
            hooks = inside.hooks | node.definition.hooks | node.call.hooks
            if isinstance(definition := node.definition, OpDefinition):
                policy = policy or definition.retry_policy or inside.retry_policy
                place, scope = definition.place or node.place, _scope(feeds, node)
                self._add_step(
                    Step(path, node.name, definition, feeds, scope, key, tags, policy, place, hooks)
                )
            elif isinstance(definition, GraphDefinition):
                self.groups.append(GroupSpec(path, inside.prefix[:-1] or None, definition.description))
                self._add_graph(
                    definition, _Inside(f"{path}.", key, feeds, tags, policy or inside.retry_policy, hooks)
                )
        for name, handle in graph.returned.items():
            self.outputs[inside.prefix[:-1], name] = self.outputs[
                f"{inside.prefix}{handle.node}", handle.name
            ]

    def _add_step(self, step: Step) -> None:
        # Graphs within graphs multiply.
        bounds.check_graph(self._name, nodes=len(self.steps) + 1)
        for tap in step.taps():
            origin = self.steps[tap.source.node]
            if origin.scope and tap.scope != origin.scope:
                raise DagsterInvalidDefinitionError(
                    f"{step.id!r} uses a dynamic output of {origin.id!r}, which is itself mapped. "
                    "Mapping cannot be nested: collect the first fan-out, and start the second from that.",
                    step.place,
                )
        self.steps[step.id] = step
        for name, port in step.definition.outs.items():
            source = Source(step.id, name)
            self.outputs[step.id, name] = Tap(
                source,
                source if port.is_dynamic else step.scope,
                manager=None if port.dagster_type is Nothing else port.io_manager_key,
            )

    def _feed(self, argument: Handle | list[Handle], node: Node, inside: _Inside) -> Feed:
        if isinstance(argument, list):
            feeds = [self._feed(handle, node, inside) for handle in argument]
            single = [feed for feed in feeds if not isinstance(feed, list)]
            if len(single) < len(feeds):
                raise DagsterInvalidDefinitionError(
                    f"{node.name!r} gets a list that holds another list of outputs. "
                    "Combine those in an op first.",
                    node.place,
                )
            return single
        if argument.node is None:
            return inside.inputs[argument.name]
        tap = self.outputs[inside.prefix + argument.node, argument.name]
        return replace(tap, collected=True) if argument.collected else tap


def _scope(feeds: dict[str, Feed], node: Node) -> Source | None:
    taps = [tap for feed in feeds.values() for tap in members(feed) if isinstance(tap, Tap)]
    scopes = {tap.scope for tap in taps if tap.scope and not tap.collected}
    if len(scopes) > 1:
        names = " and ".join(sorted(f"{scope.node}.{scope.output}" for scope in scopes))
        raise DagsterInvalidDefinitionError(
            f"{node.name!r} is mapped over both {names}. Map over one dynamic output that holds the pairs.",
            node.place,
        )
    if scopes and any(tap.collected for tap in taps):
        raise DagsterInvalidDefinitionError(
            f"{node.name!r} is mapped, so it cannot also collect. "
            "Pass the collected list through another op.",
            node.place,
        )
    return next(iter(scopes), None)
