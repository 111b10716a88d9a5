"""``@graph``: ops wired together, not yet bound to resources or config."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from cauce.authoring.ops.arguments import as_tags, checked_name, described, place_of, refuse_others
from cauce.authoring.ops.composition import DynamicHandle, Handle, Node, NodeDefinition, recording
from cauce.authoring.ops.config.configurable import ConfigMapping
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.events import RESULT
from cauce.authoring.ops.ports import DynamicOut, In, Out, declared_outputs, inputs_of
from cauce.authoring.ops.signatures import parameters_of

if TYPE_CHECKING:
    from cauce.authoring.ops.in_process.result import ExecuteInProcessResult
    from cauce.authoring.ops.job import JobDefinition


class GraphDefinition(NodeDefinition):
    def __init__(
        self,
        function: Callable[..., Any],
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        ins: Mapping[str, In] | None = None,
        out: Out | Mapping[str, Out] | None = None,
        tags: Mapping[str, Any] | None = None,
        config: ConfigMapping | Mapping[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse_others("@graph", others)
        self.function = function
        self.name = self.__name__ = checked_name(name or function.__name__, "a graph or a job")
        self.description = self.__doc__ = described(description, function)
        self.place = place_of(function)
        self.tags = as_tags(tags)
        if config is not None:
            self.mappings = (
                config if isinstance(config, ConfigMapping) else ConfigMapping(lambda _: config, {}),
            )
        self.ins = inputs_of(str(self), parameters_of(function)[0], ins or {})
        with recording(self.name) as body:
            returned = function(**{name: Handle(body, None, name) for name in self.ins})
        self.node_dict = body.nodes
        if unused := [name for name in self.ins if name not in body.used_inputs]:
            raise DagsterInvalidDefinitionError(
                f"{self} never uses its input {unused[0]!r}. Pass it to an op, or remove it.", self.place
            )
        self.outs = {}
        self.returned: dict[str, Handle] = {}
        for output, value in self._by_output(returned, out).items():
            handle = value.each if isinstance(value, DynamicHandle) else value
            if (
                not isinstance(handle, Handle)
                or handle.body is not body
                or not handle.node
                or handle.collected
            ):
                raise DagsterInvalidDefinitionError(
                    f"{self} can return only outputs of the ops that it calls, and {output!r} is not one. "
                    "Pass the value through an op, or return nothing.",
                    self.place,
                )
            self.outs[output] = Out() if handle is value else DynamicOut()
            self.returned[output] = handle

    @classmethod
    def of_nodes(cls, name: str, nodes: Iterable[Node]) -> Self:
        graph = cls(lambda: None, name=name)
        graph.node_dict = {node.name: node for node in nodes}
        return graph

    def __str__(self) -> str:
        return f"Graph {self.name!r}"

    def _by_output(self, returned: object, out: Out | Mapping[str, Out] | None) -> dict[str, object]:
        if out is None and (returned is None or isinstance(returned, tuple)):
            # Without out=, only a tuple's first item is an output.
            return dict(zip([RESULT], returned or (), strict=False))
        names = [RESULT] if out is None else list(declared_outputs(str(self), out))
        if isinstance(returned, dict):
            values = returned
        else:
            items = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
            values = dict(zip(names, items, strict=False))
        if set(values) != set(names):
            raise DagsterInvalidDefinitionError(
                f"{self} has the outputs {names}, but returns {list(values)}. Return a dict with one entry "
                "for each, and declare them with out={name: GraphOut(), ...}.",
                self.place,
            )
        return {name: values[name] for name in names}

    def call_directly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.function(*args, **kwargs)

    def configured(self, *args: Any, **kwargs: Any) -> Self:
        if not self.mappings:
            raise DagsterInvalidDefinitionError(
                f"{self} has no config of its own to settle. "
                "Give it one with @graph(config=ConfigMapping(...))."
            )
        return super().configured(*args, **kwargs)

    def to_job(
        self,
        name: str | None = None,
        description: str | None = None,
        resource_defs: Mapping[str, object] | None = None,
        config: Any = None,
        tags: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> "JobDefinition":
        from cauce.authoring.ops.job import JobDefinition

        return JobDefinition(
            graph_def=self,
            name=name,
            description=description,
            resource_defs=resource_defs,
            config=config,
            tags=tags,
            **options,
        )

    def execute_in_process(self, run_config: Any = None, **options: Any) -> "ExecuteInProcessResult":
        return self.to_job().execute_in_process(run_config, **options)


def graph(compose_fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return GraphDefinition(compose_fn, **options) if compose_fn else lambda fn: GraphDefinition(fn, **options)
