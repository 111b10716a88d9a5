"""Records the calls in the body of a graph, where ops pass handles instead of values."""

from abc import ABC, abstractmethod
from collections import Counter, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NoReturn

from cauce.authoring.ops.arguments import as_tags, checked_name
from cauce.authoring.ops.config.configurable import Configurable
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.hooks import HookDefinition, Hooks, as_hooks
from cauce.authoring.ops.ports import In, Out
from cauce.authoring.ops.retries import RetryPolicy
from cauce.model import bounds
from cauce.model.errors import users_place
from cauce.model.problems import Place, suggest


class NodeDefinition(Configurable, ABC):
    """An op or a graph: something that a graph's body can call."""

    function: Callable[..., Any]
    ins: dict[str, In]
    outs: dict[str, Out]
    tags: dict[str, str]
    place: Place | None
    hooks: Hooks = frozenset()
    """Those that an asset gave it."""

    @abstractmethod
    def call_directly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return Call(self)(*args, **kwargs)

    def alias(self, name: str) -> "Call":
        return Call(self).alias(name)

    def tag(self, tags: Mapping[str, Any] | None) -> "Call":
        return Call(self).tag(tags)

    def with_retry_policy(self, retry_policy: RetryPolicy) -> "Call":
        return Call(self).with_retry_policy(retry_policy)

    def with_hooks(self, hook_defs: Iterable[HookDefinition]) -> "Call":
        return Call(self).with_hooks(hook_defs)


@dataclass(frozen=True)
class Call:
    """A definition with the options of one use of it."""

    definition: NodeDefinition
    name: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    retry_policy: RetryPolicy | None = None
    hooks: Hooks = frozenset()

    def alias(self, name: str) -> "Call":
        return replace(self, name=checked_name(name, "an alias"))

    def tag(self, tags: Mapping[str, Any] | None) -> "Call":
        return replace(self, tags={**self.tags, **as_tags(tags)})

    def with_retry_policy(self, retry_policy: RetryPolicy) -> "Call":
        return replace(self, retry_policy=retry_policy)

    def with_hooks(self, hook_defs: Iterable[HookDefinition]) -> "Call":
        return replace(self, hooks=self.hooks | as_hooks(hook_defs))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _open[-1].add(self, args, kwargs) if _open else self.definition.call_directly(args, kwargs)


@dataclass(eq=False)
class Node:
    name: str
    call: Call
    arguments: "dict[str, Handle | list[Handle]]"
    place: Place | None

    @property
    def definition(self) -> NodeDefinition:
        return self.call.definition


@dataclass(frozen=True, eq=False)
class Handle:
    """Stands for a value that will exist only in a run."""

    body: "Body" = field(repr=False)
    node: str | None
    """None for an input of the graph itself."""
    name: str
    collected: bool = False

    def _refuse(self, *_: object) -> NoReturn:
        what = f"the output {self.name!r} of {self.node!r}" if self.node else f"the input {self.name!r}"
        raise DagsterInvalidDefinitionError(
            f"In a graph's body, {what} has no value yet, so it cannot be unpacked, indexed, tested or "
            "mapped over. Do that inside an op, or declare several outputs with out={...}, or a DynamicOut."
        )

    __iter__ = __getitem__ = __bool__ = map = collect = _refuse


@dataclass(frozen=True, eq=False)
class DynamicHandle:
    """Stands for any number of values."""

    each: Handle

    def map(self, fn: Callable[[Handle], Any]) -> Any:
        result = fn(self.each)
        if isinstance(result, tuple):
            return tuple(map(_as_dynamic, result))
        return None if result is None else _as_dynamic(result)

    def collect(self) -> Handle:
        return replace(self.each, collected=True)

    def _refuse(self, *_: object) -> NoReturn:
        raise DagsterInvalidDefinitionError(
            f"The output {self.each.name!r} of {self.each.node!r} is dynamic. "
            "Use .map(...) or .collect() on it."
        )

    __iter__ = __getitem__ = _refuse


def _as_dynamic(result: object) -> DynamicHandle:
    if isinstance(result, DynamicHandle):
        return result
    if not isinstance(result, Handle):
        raise DagsterInvalidDefinitionError(
            f"The function given to map returned a {type(result).__name__}. Return the output of an op."
        )
    return DynamicHandle(result)


class Body:
    def __init__(self, name: str) -> None:
        self.name = name
        self.nodes: dict[str, Node] = {}
        """Each comes after those that feed it."""
        self.used_inputs: set[str] = set()
        self._calls: Counter[str] = Counter()

    def add(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        bounds.check_graph(self.name, nodes=len(self.nodes) + 1)
        definition = call.definition
        name = call.name or self._next_name(definition.name)
        if name in self.nodes:
            raise DagsterInvalidDefinitionError(
                f"{self.name!r} has two nodes named {name!r}. Give one another name with .alias(...)."
            )
        arguments = {
            port: self._argument(value, name, port)
            for port, value in _by_input(definition, name, args, kwargs).items()
        }
        self.nodes[name] = Node(name, call, arguments, users_place())
        handles = [
            DynamicHandle(Handle(self, name, output)) if port.is_dynamic else Handle(self, name, output)
            for output, port in definition.outs.items()
        ]
        if len(handles) > 1:
            return _outputs_class(tuple(definition.outs))(*handles)
        return handles[0] if handles else None

    def _next_name(self, base: str) -> str:
        self._calls[base] += 1
        return base if self._calls[base] == 1 else f"{base}_{self._calls[base]}"

    def _argument(self, value: object, node: str, port: str) -> Handle | list[Handle]:
        if isinstance(value, list):
            return [self._handle(item, node, port) for item in value]
        return self._handle(value, node, port)

    def _handle(self, value: object, node: str, port: str) -> Handle:
        if isinstance(value, Handle) and value.body is self:
            if value.node is None:
                self.used_inputs.add(value.name)
            return value
        raise DagsterInvalidDefinitionError(
            f"In {self.name!r}, the input {port!r} of {node!r} got {_misfit(value)}"
        )


def _misfit(value: object) -> str:
    if isinstance(value, Handle):
        return "an output from another graph. Pass it in as a parameter of this one."
    if isinstance(value, DynamicHandle):
        return "a dynamic output. Use .map(...) to run once for each part, or .collect() for a list."
    if isinstance(value, NodeDefinition | Call):
        return "an op or a graph that was not called. Add the parentheses."
    if isinstance(value, tuple):
        return "a tuple. Pass one output, or a list of outputs."
    return (
        f"a plain {type(value).__name__}. Inputs come from other ops: "
        "return the value from an op, or give it as config or as the parameter's default."
    )


def _by_input(
    definition: NodeDefinition, node: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    known = f"Its inputs are {', '.join(definition.ins)}." if definition.ins else "It has no inputs."
    if len(args) > len(definition.ins):
        raise DagsterInvalidDefinitionError(f"{node!r} got {len(args)} arguments. {known}")
    given = dict(zip(definition.ins, args, strict=False))
    for name in kwargs:
        if name in given:
            raise DagsterInvalidDefinitionError(f"{node!r} got its input {name!r} twice. Remove one.")
        if name not in definition.ins:
            raise DagsterInvalidDefinitionError(
                f"{node!r} has no input {name!r}.{suggest(name, definition.ins) or f' {known}'}"
            )
    return given | kwargs


@cache
def _outputs_class(names: tuple[str, ...]) -> Any:
    return namedtuple("Outputs", names, rename=True)


_open: list[Body] = []


@contextmanager
def recording(name: str) -> Iterator[Body]:
    _open.append(Body(name))
    try:
        yield _open[-1]
    finally:
        _open.pop()


def is_recording() -> bool:
    return bool(_open)
