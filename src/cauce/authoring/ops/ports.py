"""The inputs and outputs of ops and graphs, as declared and as read from a function's signature."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from inspect import Parameter, isasyncgenfunction, isgeneratorfunction
from typing import Any, Self, get_args, get_origin

from cauce.authoring.ops.arguments import checked_name, refuse_others
from cauce.authoring.ops.config.reading import ABSENT
from cauce.authoring.ops.dagster_types import ANY, DagsterType, Nothing, resolve_type
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.events import RESULT, DynamicOutput, Output, Result
from cauce.authoring.ops.signatures import UNANNOTATED

DEFAULT_MANAGER = "io_manager"
"""Unless there is a resource of this key, Cauce stores the value itself."""


class In:
    def __init__(
        self,
        dagster_type: Any = UNANNOTATED,
        description: str | None = None,
        default_value: Any = ABSENT,
        metadata: Mapping[str, Any] | None = None,
        *,
        input_manager_key: str | None = None,
        **others: object,
    ) -> None:
        refuse_others("In", others)
        self.input_manager_key = input_manager_key
        self.dagster_type = resolve_type(dagster_type)
        self.is_typed = dagster_type is not UNANNOTATED
        self.description = description
        self.default_value = default_value
        self.metadata = metadata or {}


class GraphIn(In):
    def __init__(self, description: str | None = None) -> None:
        super().__init__(description=description)


class Out:
    is_dynamic = False
    is_wrapped: bool | None = None
    """Whether the return annotation says that the value comes in an ``Output``. None without one."""
    is_check = False
    is_bare = False
    """Only an asset's spec declares it. It need not have a value, nor even be yielded."""

    def __init__(
        self,
        dagster_type: Any = UNANNOTATED,
        description: str | None = None,
        is_required: bool = True,
        io_manager_key: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        code_version: str | None = None,
        **others: object,
    ) -> None:
        refuse_others(type(self).__name__, others)
        self.dagster_type = resolve_type(dagster_type)
        self.is_typed = dagster_type is not UNANNOTATED
        self.description = description
        self.is_required = is_required
        self.metadata = metadata or {}
        self.code_version = code_version
        self.io_manager_key = io_manager_key or DEFAULT_MANAGER

    @classmethod
    def of_spec(cls, is_required: bool, io_manager_key: str | None) -> Self:
        port = cls(is_required=is_required, io_manager_key=io_manager_key)
        port.is_bare = True
        return port

    @classmethod
    def of_check(cls, *, is_required: bool) -> Self:
        port = cls(is_required=is_required)
        port.is_check = True
        return port

    @property
    def is_implied(self) -> bool:
        return self.is_required and (self.dagster_type is Nothing or self.is_bare)


class DynamicOut(Out):
    is_dynamic = True


class GraphOut(Out):
    def __init__(self, description: str | None = None) -> None:
        super().__init__(description=description)


def inputs_of(owner: str, parameters: Sequence[Parameter], declared: Mapping[str, In]) -> dict[str, In]:
    """Return the inputs in the order that positional arguments fill them."""
    _expect(In, "ins", owner, declared)
    inputs = {}
    for parameter in parameters:
        if parameter.kind is Parameter.VAR_POSITIONAL:
            raise DagsterInvalidDefinitionError(
                f"{owner} has *{parameter.name}, but inputs need names. Take a list, or name each one."
            )
        if parameter.kind is not Parameter.VAR_KEYWORD:
            port = inputs[parameter.name] = (
                copy(declared[parameter.name]) if parameter.name in declared else In()
            )
            if not port.is_typed:
                port.dagster_type = resolve_type(parameter.annotation)
            if port.default_value is ABSENT and parameter.default is not Parameter.empty:
                port.default_value = parameter.default
    takes_any = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)
    for name, port in declared.items():
        if name not in inputs and not (takes_any or port.dagster_type is Nothing):
            raise DagsterInvalidDefinitionError(
                f"{owner} declares the input {name!r}, but has no such parameter. "
                "Add one, or declare it In(Nothing) if it only sets the order."
            )
        inputs.setdefault(checked_name(name, "an input"), port)
    return inputs


def declared_outputs(owner: str, out: Out | Mapping[str, Out]) -> dict[str, Out]:
    declared = out if isinstance(out, Mapping) else {RESULT: out}
    _expect(Out, "out", owner, declared)
    return {checked_name(name, "an output"): copy(port) for name, port in declared.items()}


def outputs_of(
    owner: str, function: Callable[..., Any], returns: Any, out: Out | Mapping[str, Out] | None
) -> dict[str, Out]:
    if out is None:
        out = DynamicOut() if _is_dynamic_list(returns) else Out()
    outputs = declared_outputs(owner, out)
    # A generator's annotation describes its events, not its values.
    if returns is UNANNOTATED or not outputs or isgeneratorfunction(function) or isasyncgenfunction(function):
        return outputs
    results = (returns, *get_args(returns)) if get_origin(returns) is tuple else (returns,)
    if any(port.is_bare for port in outputs.values()) or any(map(_is_result, results)):
        return outputs
    annotations = (returns,) if len(outputs) == 1 else get_args(returns)
    if len(outputs) > 1 and (get_origin(returns) is not tuple or len(annotations) != len(outputs)):
        raise DagsterInvalidDefinitionError(
            f"{owner} has {len(outputs)} outputs, so its return annotation must be a tuple of as many types."
        )
    for port, annotation in zip(outputs.values(), annotations, strict=True):
        port.is_wrapped = _is_output(annotation)
        if not port.is_typed:
            port.dagster_type = _type_of_value(annotation)
    return outputs


def _expect(kind: type, argument: str, owner: str, declared: Mapping[str, object]) -> None:
    for name, port in declared.items():
        if not isinstance(port, kind):
            raise DagsterInvalidDefinitionError(
                f"{owner} has {port!r} for {name!r} in {argument}. Wrap it: {kind.__name__}(...)."
            )


def _is_output(annotation: Any) -> bool:
    return (get_origin(annotation) or annotation) is Output


def _is_result(annotation: Any) -> bool:
    return isinstance(kind := get_origin(annotation) or annotation, type) and issubclass(kind, Result)


def _is_dynamic_list(annotation: Any) -> bool:
    items = get_args(annotation) if get_origin(annotation) is list else ()
    return any((get_origin(item) or item) is DynamicOutput for item in items)


def _type_of_value(annotation: Any) -> DagsterType:
    if _is_dynamic_list(annotation):
        (annotation,) = get_args(annotation)
    if (get_origin(annotation) or annotation) in (Output, DynamicOutput):
        return resolve_type(get_args(annotation)[0]) if get_args(annotation) else ANY
    return resolve_type(annotation)
