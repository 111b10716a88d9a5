"""Calling an op or a resource directly, as a unit test does."""

import weakref
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from inspect import isasyncgen, iscoroutine, isgenerator
from typing import TYPE_CHECKING, Any, Self

from cauce.authoring.ops.arguments import refuse_others
from cauce.authoring.ops.config.configurable import as_plain
from cauce.authoring.ops.config.reading import ABSENT
from cauce.authoring.ops.dagster_types import DagsterType, Nothing
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvalidInvocationError
from cauce.authoring.ops.events import UserEvent
from cauce.authoring.ops.hooks import HookContext
from cauce.authoring.ops.partitions.definitions import PartitionKeyRange
from cauce.authoring.ops.partitions.slices import Slice
from cauce.authoring.ops.resources import InitResourceContext, Resources
from cauce.authoring.ops.running.context import OpExecutionContext, OpInGraph
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.outputs import admit, expanded, from_return, implied, insist
from cauce.authoring.ops.running.provision import Provision
from cauce.authoring.ops.running.runs import DagsterRun

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.step import StepAssets
    from cauce.authoring.ops.op import OpDefinition


class OwnsResources:
    """Tears its resources down at the end of a ``with`` block, or else when it is dropped."""

    def _build(
        self,
        given: Mapping[str, object] | None,
        section: Any,
        run: DagsterRun,
        instance: DagsterInstance | None = None,
    ) -> Resources:
        self._provision = Provision(instance)
        self._provision.build_outside_run(given or {}, as_plain(section) or {}, run)
        weakref.finalize(self, self._provision.close)
        return self._provision.only(given or ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._provision.close(error)


class DirectResourceContext(InitResourceContext, OwnsResources):
    def __init__(
        self,
        config: Any = None,
        resources: Mapping[str, object] | None = None,
        instance: DagsterInstance | None = None,
        **others: object,
    ) -> None:
        refuse_others("build_init_resource_context", others)
        super().__init__(
            config, self._build(resources, None, DagsterRun(), instance), DagsterRun(), None, instance
        )


class DirectHookContext(HookContext, OwnsResources):
    def __init__(
        self,
        resources: Mapping[str, object] | None = None,
        op: Any = None,
        run_id: str | None = None,
        job_name: str | None = None,
        op_exception: BaseException | None = None,
        instance: DagsterInstance | None = None,
    ) -> None:
        run = DagsterRun(job_name or DagsterRun.job_name, run_id or DagsterRun.run_id)
        built, used = self._build(resources, None, run, instance), None
        if op is not None:
            definition = getattr(op, "definition", op)
            used = OpInGraph(name := op.name or definition.name, definition, definition.tags, name)
        super().__init__(run, built, self._provision.instance, used, op_exception=op_exception)


class DirectOpContext(OpExecutionContext, OwnsResources):
    def __init__(
        self,
        resources: Mapping[str, object] | None = None,
        op_config: Any = None,
        resources_config: Mapping[str, Any] | None = None,
        *,
        config: Any = None,
        mapping_key: str | None = None,
        run_tags: Mapping[str, str] | None = None,
        instance: DagsterInstance | None = None,
        partition_key: str | None = None,
        partition_key_range: PartitionKeyRange | None = None,
        **others: object,
    ) -> None:
        refuse_others("build_op_context", others)
        if op_config is not None and config is not None:
            raise DagsterInvalidInvocationError("build_op_context got both op_config and config. Keep one.")
        run = DagsterRun(tags=run_tags or {})
        self._events: list[UserEvent] = []
        given = config if op_config is None else op_config
        built = self._build(resources, resources_config, run, instance)
        self.instance = self._provision.instance
        self._partition = partition_key, partition_key_range
        self._covered = Slice.given(None, *self._partition)
        super().__init__(run, built, given, self._events.append, mapping_key=mapping_key)

    def get_events(self) -> list[UserEvent]:
        return list(self._events)

    @contextmanager
    def _calling(
        self, op: "OpDefinition", config: Any, resources: Mapping[str, object], assets: "StepAssets | None"
    ) -> Iterator[None]:
        before = self.op_config, self.resources
        for name, by_argument, by_context in (
            ("config", config is not None, self.op_config is not None),
            ("resources", bool(resources), bool(vars(self.resources))),
        ):
            if by_argument and by_context:
                raise DagsterInvalidInvocationError(
                    f"{op} got {name} as arguments and in its context. Keep one."
                )
        self._assets = assets
        if assets:
            assets.covered = self._covered = Slice.given(assets.definition.partitions_def, *self._partition)
            own = assets.definition.resource_defs.items()
            needed = op.required_resource_keys - vars(self.resources).keys()
            resources = {**{key: one for key, one in own if key in needed}, **resources}
        if missing := sorted(op.required_resource_keys - resources.keys() - vars(self.resources).keys()):
            raise DagsterInvalidDefinitionError(
                f"{op} needs the resource {missing[0]!r}. Give it in build_op_context(resources=...)."
            )
        self.op = OpInGraph(op.name, op, op.tags, op.name)
        for record in (self._events, self._metadata, self._produced):
            record.clear()
        try:
            with Provision() as provision:
                self.op_config = op.checked_config(self.op_config if config is None else config)
                if resources:
                    provision.build_outside_run(resources, {}, self.run)
                    self.resources = Resources(vars(self.resources) | vars(provision.only(resources)))
                yield
        finally:
            self.op_config, self.resources = before


def build_asset_context(
    resources: Mapping[str, object] | None = None,
    resources_config: Mapping[str, Any] | None = None,
    asset_config: Any = None,
    **options: Any,
) -> DirectOpContext:
    return DirectOpContext(resources, asset_config, resources_config, **options)


@contextmanager
def build_resources(
    resources: Mapping[str, object],
    *,
    resource_config: Mapping[str, Any] | None = None,
    instance: DagsterInstance | None = None,
    **others: object,
) -> Iterator[Resources]:
    refuse_others("build_resources", others)
    with DirectOpContext(resources, resources_config=resource_config, instance=instance) as context:
        yield context.resources


def invoke(
    op: "OpDefinition", args: tuple[Any, ...], kwargs: dict[str, Any], assets: "StepAssets | None" = None
) -> Any:
    context, args = _context_of(op, args, kwargs)
    inputs = _by_name(op, args, kwargs)
    config = inputs.pop("config", None)
    resources = {name: inputs.pop(name) for name in op.resource_parameters if name in inputs}
    with ExitStack() as call:
        call.enter_context(context._calling(op, config, resources, assets))
        result = op.apply(context, _checked_inputs(context, inputs))
        if isgenerator(result):
            return _stream(context, result, call.pop_all())
        if isasyncgen(result):
            return _async_stream(context, result, call.pop_all())
        if iscoroutine(result):
            return _awaited(context, result, call.pop_all())
        return _checked_result(context, result)


def _context_of(
    op: "OpDefinition", args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[DirectOpContext, tuple[Any, ...]]:
    context = ABSENT
    if args and (op.context_name or isinstance(args[0], OpExecutionContext)):
        context, args = args[0], args[1:]
    elif op.context_name:
        context = kwargs.pop(op.context_name, ABSENT)
    if context is None or (context is ABSENT and not op.context_name):
        return DirectOpContext(), args
    if not isinstance(context, DirectOpContext):
        raise DagsterInvalidInvocationError(
            f"{op} was called outside a job, so its first argument must come from build_op_context()."
        )
    return context, args


def _by_name(op: "OpDefinition", args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    if len(args) > len(op.parameters):
        raise DagsterInvalidInvocationError(f"{op} got {len(args)} arguments, but takes {op.parameters}.")
    given = dict(zip(op.parameters, args, strict=False))
    if twice := given.keys() & kwargs.keys():
        raise DagsterInvalidInvocationError(f"{op} got {twice.pop()!r} twice. Remove one.")
    return given | kwargs


def _checked_inputs(context: OpExecutionContext, given: dict[str, Any]) -> dict[str, Any]:
    op = context.op_def
    ports = {name: port for name, port in op.ins.items() if port.dagster_type is not Nothing}
    if unknown := given.keys() - ports.keys():
        raise DagsterInvalidInvocationError(f"{op} takes no value for {unknown.pop()!r}. Remove it.")
    inputs = {}
    for name, port in ports.items():
        if (value := given.get(name, port.default_value)) is not ABSENT:
            inputs[name] = value
            _check(context, port.dagster_type, value, f"input {name!r}")
        elif name in op.parameters:
            raise DagsterInvalidInvocationError(f"{op} got no value for its input {name!r}. Pass one.")
    return inputs


def _check(context: OpExecutionContext, kind: DagsterType, value: Any, port: str) -> None:
    insist(context, kind, kind.type_check(context, value), port)


def _checked_event(context: OpExecutionContext, event: Any) -> Any:
    for output in (admit(context, one) for one in expanded(context, event) if not isinstance(one, UserEvent)):
        if not output.is_empty:
            name = output.output_name
            _check(context, context.op_def.outs[name].dagster_type, output.value, f"output {name!r}")
    return event


def _checked_result(context: OpExecutionContext, result: Any) -> Any:
    for output in from_return(context, result):
        _checked_event(context, output)
    return result


def _stream(context: OpExecutionContext, events: Iterator[Any], call: ExitStack) -> Iterator[Any]:
    with call:
        yield from (_checked_event(context, event) for event in events)
        yield from implied(context)


async def _async_stream(
    context: OpExecutionContext, events: AsyncIterator[Any], call: ExitStack
) -> AsyncIterator[Any]:
    with call:
        async for event in events:
            yield _checked_event(context, event)
        for output in implied(context):
            yield output


async def _awaited(context: OpExecutionContext, result: Awaitable[Any], call: ExitStack) -> Any:
    with call:
        return _checked_result(context, await result)
