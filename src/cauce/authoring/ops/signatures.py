"""A user's function's parameters, with annotations that are objects rather than text."""

from collections.abc import Callable
from inspect import Parameter, signature, unwrap
from types import SimpleNamespace
from typing import Any, get_type_hints

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, one_line

UNANNOTATED: Any = Parameter.empty
CONTEXT_NAMES = ("context", "_context", "context_", "_")


def parameters_of(function: Callable[..., Any]) -> tuple[list[Parameter], Any]:
    """Return the parameters and the return annotation."""
    declared = signature(function)
    parameters = [
        parameter
        if parameter.annotation is UNANNOTATED or parameter.name in CONTEXT_NAMES
        else parameter.replace(annotation=_evaluated(parameter.annotation, function))
        for parameter in declared.parameters.values()
    ]
    returns = declared.return_annotation
    return parameters, returns if returns is UNANNOTATED else _evaluated(returns, function)


def _evaluated(annotation: Any, function: Callable[..., Any]) -> Any:
    if isinstance(annotation, type):
        return annotation
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return get_type_hints(holder, getattr(unwrap(function), "__globals__", {}), include_extras=True)["it"]
    except (NameError, AttributeError, SyntaxError) as error:
        raise DagsterInvalidDefinitionError(
            f"The annotation {annotation!r} of {function.__name__!r} cannot be evaluated "
            f"({one_line(error)}). "
            "Annotations are used at run time, so import or define its names at the top level of the file."
        ) from None
