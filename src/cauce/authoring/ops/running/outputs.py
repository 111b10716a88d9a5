"""Holds what an op returns or yields to what it declared."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from cauce.authoring.ops.dagster_types import DagsterType
from cauce.authoring.ops.errors import (
    DagsterError,
    DagsterInvariantViolationError,
    DagsterStepOutputNotFoundError,
    DagsterTypeCheckDidNotPass,
    DagsterTypeCheckError,
    one_line,
)
from cauce.authoring.ops.events import RESULT, AnyOutput, DynamicOutput, Output, TypeCheck, UserEvent
from cauce.authoring.ops.metadata import as_metadata
from cauce.authoring.ops.retries import Failure, RetryRequested
from cauce.authoring.ops.running.context import OpExecutionContext
from cauce.model import bounds
from cauce.model.problems import suggest


def _violation(context: OpExecutionContext, fault: str) -> DagsterInvariantViolationError:
    return DagsterInvariantViolationError(f"Op {context.op.name!r} {fault}")


def from_return(context: OpExecutionContext, result: Any) -> Iterator[object]:
    """Yield the events that a returned value stands for."""
    if context._assets and (results := context._assets.returned(result)) is not None:
        yield from results
        return
    ports = {name: port for name, port in context.op_def.outs.items() if not port.is_check}
    if context.op_def.outs and not ports:
        raise _violation(
            context, f"is a check, and returned a {type(result).__name__}. Return an AssetCheckResult."
        )
    if isinstance(result, UserEvent):
        raise _violation(context, f"returned an {type(result).__name__}. Yield it, or use context.log_event.")
    if len(ports) == 1:
        result = (result,)
    elif result is None and all(port.is_implied for port in ports.values()):
        return
    elif not ports:
        raise _violation(
            context, "returned a value, but has no outputs. Declare one in out=, or return None."
        )
    elif not isinstance(result, tuple) or len(result) != len(ports):
        got = f"{len(result)} values" if isinstance(result, tuple) else f"a {type(result).__name__}"
        raise _violation(context, f"returned {got}. Return a tuple of its outputs: {', '.join(ports)}.")
    for (name, port), value in zip(ports.items(), result, strict=True):
        if not port.is_dynamic:
            if port.is_wrapped and not isinstance(value, Output):
                raise _violation(context, f"is annotated to return an Output for {name!r}. Wrap the value.")
            if port.is_wrapped is False and isinstance(value, Output):
                raise _violation(context, f"returned an Output for {name!r}. Annotate it as Output[...].")
            yield (
                _named(context, value, name)
                if isinstance(value, Output | DynamicOutput)
                else Output(value, name)
            )
        elif isinstance(value, list) and all(isinstance(part, DynamicOutput) for part in value):
            yield from (_named(context, part, name) for part in value)
        else:
            raise _violation(
                context, f"has the dynamic output {name!r}. Return a list of DynamicOutput for it."
            )


def _named(context: OpExecutionContext, output: AnyOutput, name: str) -> AnyOutput:
    if output.output_name not in (RESULT, name):
        raise _violation(
            context, f"returned {output.output_name!r} in the place of {name!r}. Keep their order."
        )
    output = copy(output)
    output.output_name = name
    return output


def expanded(context: OpExecutionContext, event: object) -> Iterable[object]:
    """An asset's result stands for its output, and for those of its checks."""
    return context._assets.translated(event) if context._assets else (event,)


def admit(context: OpExecutionContext, output: object) -> AnyOutput:
    """Count an output as produced, and return it with the metadata that was added for it."""
    if not isinstance(output, Output | DynamicOutput):
        raise _violation(context, f"yielded a plain {type(output).__name__}. Wrap it: yield Output(value).")
    ports, name = context.op_def.outs, output.output_name
    if name not in ports:
        hint = suggest(name, ports) or f" Its outputs are {list(ports)}."
        raise _violation(context, f"has no output {name!r}.{hint}")
    key = output.mapping_key if isinstance(output, DynamicOutput) else None
    if ports[name].is_dynamic != (key is not None):
        fix = "Use DynamicOutput." if key is None else "Use Output, or declare it with DynamicOut."
        raise _violation(context, f"gave a {type(output).__name__} for {name!r}. {fix}")
    keys = context._produced.setdefault(name, {})
    if key in keys:
        what = repr(name) if key is None else f"the mapping_key {key!r} of {name!r}"
        raise _violation(context, f"gave {what} twice. Each may be given once.")
    if len(keys) == bounds.MOST_COPIES:
        raise _violation(context, f"gave more than {bounds.MOST_COPIES:,} parts of {name!r}. Yield batches.")
    keys[key] = None
    if added := context.get_output_metadata(name, key):
        output = copy(output)
        output.metadata = output.metadata | as_metadata(added)
    return output


def implied(context: OpExecutionContext) -> Iterator[AnyOutput]:
    """Once an op has ended, yield the Nothing outputs that it left out. Refuse any other omission."""
    selected = context.selected_output_names
    for name, port in context.op_def.outs.items():
        if name in context._produced or not port.is_required or name not in selected:
            continue
        if port.is_dynamic:
            context._produced[name] = {}
        elif port.is_implied:
            yield Output(None, name)
        elif port.is_check:
            raise DagsterStepOutputNotFoundError(
                f"Op {context.op.name!r} ended without a result for its check {name!r}. "
                "Yield an AssetCheckResult."
            )
        else:
            raise DagsterStepOutputNotFoundError(
                f"Op {context.op.name!r} ended without its output {name!r}. "
                "Yield an Output for it, or declare it with is_required=False."
            )


def check_type(context: OpExecutionContext, kind: DagsterType, value: Any, port: str) -> TypeCheck:
    try:
        return kind.type_check(context, value)
    except (DagsterError, Failure, RetryRequested):
        raise
    except Exception as error:
        message = f"The check of type {kind} on {port} of op {context.op.name!r} raised {one_line(error)}"
        raise DagsterTypeCheckError(message) from error


def insist(context: OpExecutionContext, kind: DagsterType, verdict: TypeCheck, port: str) -> None:
    if not verdict.success:
        message = (
            f"Type check failed: {port} of op {context.op.name!r} is not {kind}. {verdict.description or ''}"
        )
        raise DagsterTypeCheckDidNotPass(message.strip(), verdict.metadata, kind)
