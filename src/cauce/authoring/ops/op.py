"""``@op``: a function with declared inputs, outputs, config and resources."""

from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, isasyncgenfunction, iscoroutinefunction
from typing import Any

from cauce.authoring.ops.arguments import as_tags, checked_name, described, place_of, refuse_others
from cauce.authoring.ops.composition import NodeDefinition
from cauce.authoring.ops.config.configurable import field_for, is_structured
from cauce.authoring.ops.dagster_types import Nothing
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.in_process.invocation import invoke
from cauce.authoring.ops.ports import In, Out, inputs_of, outputs_of
from cauce.authoring.ops.resources import is_resource_annotation
from cauce.authoring.ops.retries import RetryPolicy
from cauce.authoring.ops.signatures import CONTEXT_NAMES, parameters_of


class OpDefinition(NodeDefinition):
    def __init__(
        self,
        function: Callable[..., Any],
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        ins: Mapping[str, In] | None = None,
        out: Out | Mapping[str, Out] | None = None,
        config_schema: Any = None,
        required_resource_keys: Iterable[str] | None = None,
        tags: Mapping[str, Any] | None = None,
        retry_policy: RetryPolicy | None = None,
        pool: str | None = None,
        version: str | None = None,
        code_version: str | None = None,
        **others: object,
    ) -> None:
        refuse_others("@op", others)
        self.function = function
        self.name = self.__name__ = checked_name(name or function.__name__, "an op")
        self.description = self.__doc__ = described(description, function)
        self.place = place_of(function)
        self.tags = as_tags(tags)
        self.retry_policy = retry_policy
        self.pool = pool
        self.version = code_version or version
        self.is_async = iscoroutinefunction(function) or isasyncgenfunction(function)

        parameters, returns = parameters_of(function)
        self.context_name = (
            parameters.pop(0).name if parameters and parameters[0].name in CONTEXT_NAMES else None
        )
        self.parameters = [p.name for p in parameters if p.kind is not Parameter.VAR_KEYWORD]
        self.resource_parameters = [p.name for p in parameters if is_resource_annotation(p.annotation)]
        parameters = [p for p in parameters if p.name not in self.resource_parameters]
        self._take_config(parameters, config_schema)
        self.ins = inputs_of(str(self), [p for p in parameters if p.name != "config"], ins or {})
        self.outs = outputs_of(str(self), function, returns, out)
        self._check_inputs()

        types = [port.dagster_type for ports in (self.ins, self.outs) for port in ports.values()]
        self.required_resource_keys = frozenset(required_resource_keys or ()).union(
            self.resource_parameters, *(kind.required_resource_keys for kind in types)
        )

    def __str__(self) -> str:
        return f"Op {self.name!r}"

    def _take_config(self, parameters: list[Parameter], config_schema: Any) -> None:
        parameter = next((parameter for parameter in parameters if parameter.name == "config"), None)
        self.takes_config = parameter is not None
        if parameter is None:
            self.own_field = field_for(config_schema)
        elif config_schema is not None:
            raise DagsterInvalidDefinitionError(
                f"{self} has a config parameter and a config_schema. Keep one."
            )
        else:
            self.model = parameter.annotation if is_structured(parameter.annotation) else None
            self.own_field = field_for(
                None if parameter.annotation is Parameter.empty else parameter.annotation
            )

    def _check_inputs(self) -> None:
        for name, port in self.ins.items():
            if name == "context":
                raise DagsterInvalidDefinitionError(f"{self} must have context as its first parameter.")
            if port.dagster_type is Nothing and name in self.parameters:
                raise DagsterInvalidDefinitionError(
                    f"{self} has a parameter for {name!r}, but a Nothing input carries no value. "
                    f"Remove the parameter, and declare ins={{{name!r}: In(Nothing)}}."
                )

    def apply(self, context: Any, inputs: dict[str, Any]) -> Any:
        """Call the user's function."""
        extras = {name: getattr(context.resources, name) for name in self.resource_parameters}
        if self.takes_config:
            extras["config"] = self.model(**context.op_config) if self.model else context.op_config
        return self.function(*(context,) if self.context_name else (), **inputs, **extras)

    def call_directly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return invoke(self, args, kwargs)


def op(compute_fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return OpDefinition(compute_fn, **options) if compute_fn else lambda fn: OpDefinition(fn, **options)
