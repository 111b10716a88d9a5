"""A graph flattened into steps, each of which knows where its inputs come from."""

from collections.abc import Iterator
from dataclasses import dataclass

from cauce.authoring.ops.composition import Handle, Node
from cauce.authoring.ops.config.reading import ABSENT, Key
from cauce.authoring.ops.dagster_types import Nothing
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.op import OpDefinition
from cauce.authoring.ops.ports import In
from cauce.authoring.ops.retries import RetryPolicy
from cauce.model.problems import Place
from cauce.model.spec import GroupSpec, Source


@dataclass(frozen=True, slots=True)
class Tap:
    """One step's output."""

    source: Source
    scope: Source | None
    """The dynamic output for each of whose parts it has a value. That may be itself."""
    collected: bool = False


@dataclass(frozen=True, slots=True)
class Open:
    """An input that nothing feeds. A run's config gives it, or a default does."""

    key: Key
    port: In


Feed = Tap | Open | list[Tap | Open]


def members(feed: Feed) -> list[Tap | Open]:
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

    def taps(self) -> Iterator[Tap]:
        return (tap for feed in self.feeds.values() for tap in members(feed) if isinstance(tap, Tap))

    def open_inputs(self) -> Iterator[tuple[Open, bool]]:
        """Yield each with whether a run must give it."""
        for name, feed in self.feeds.items():
            port = self.definition.ins[name]
            for member in members(feed):
                if isinstance(member, Open) and port.dagster_type is not Nothing:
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


class Plan:
    def __init__(self, graph: GraphDefinition) -> None:
        self.steps: dict[str, Step] = {}
        self.groups: list[GroupSpec] = []
        self.outputs: dict[tuple[str, str], Tap] = {}
        """By the id of an op or a graph and the output's name. The id of the whole is empty."""
        inputs: dict[str, Feed] = {name: Open(("inputs", name), port) for name, port in graph.ins.items()}
        self._add_graph(graph, _Inside("", (), inputs, {}, None))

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
            tags = {**inside.tags, **node.definition.tags, **node.call.tags}
            policy = node.call.retry_policy
            if isinstance(definition := node.definition, OpDefinition):
                policy = policy or definition.retry_policy or inside.retry_policy
                place = definition.place or node.place
                self._add_step(
                    Step(path, node.name, definition, feeds, _scope(feeds, node), key, tags, policy, place)
                )
            elif isinstance(definition, GraphDefinition):
                self.groups.append(GroupSpec(path, inside.prefix[:-1] or None, definition.description))
                self._add_graph(
                    definition, _Inside(f"{path}.", key, feeds, tags, policy or inside.retry_policy)
                )
        for name, handle in graph.returned.items():
            self.outputs[inside.prefix[:-1], name] = self.outputs[
                f"{inside.prefix}{handle.node}", handle.name
            ]

    def _add_step(self, step: Step) -> None:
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
            self.outputs[step.id, name] = Tap(source, source if port.is_dynamic else step.scope)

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
        return Tap(tap.source, tap.scope, collected=True) if argument.collected else tap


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
