"""``@asset`` and its kin, which make an op or a graph and name its ports."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from typing import Any

from cauce.authoring.ops.arguments import described
from cauce.authoring.ops.assets.automation import AutomationCondition
from cauce.authoring.ops.assets.definition import AssetsDefinition, by_output, wired
from cauce.authoring.ops.assets.specs import (
    MANAGER_ENTRY,
    AssetCheckSpec,
    AssetDep,
    AssetIn,
    AssetOut,
    AssetSpec,
    as_deps,
    identifier,
    key_of,
    named_key,
)
from cauce.authoring.ops.composition import NodeDefinition
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.events import RESULT
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.hooks import as_hooks
from cauce.authoring.ops.metadata import AssetKey
from cauce.authoring.ops.op import OpDefinition
from cauce.authoring.ops.ports import In, Out
from cauce.authoring.ops.signatures import UNANNOTATED
from cauce.model.problems import suggest

Function = Callable[..., Any]
Ins = Mapping[str, AssetIn] | None
Checks = Sequence[AssetCheckSpec] | None

_OF_OPS = ("config_schema", "required_resource_keys", "retry_policy", "pool")
_OF_DEFINITIONS = ("resource_defs", "backfill_policy")


def decorator(define: Callable[..., AssetsDefinition]) -> Callable[..., Any]:
    """Let it be used bare, or with options."""

    @wraps(define)
    def decorate(function: Function | None = None, /, **options: Any) -> Any:
        if function is None:
            return partial(decorate, **options)
        if not callable(function) or isinstance(function, NodeDefinition | AssetsDefinition):
            raise DagsterInvalidDefinitionError(
                f"@{define.__name__} takes a plain function, and its options by keyword. It got {function!r}."
            )
        return define(function, **options)

    return decorate


def _take(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _ports(ins: Ins) -> dict[str, In]:
    for name, one in (ins or {}).items():
        if not isinstance(one, AssetIn):
            raise DagsterInvalidDefinitionError(f"ins has {one!r} for {name!r}. Wrap it: AssetIn(...).")
    return {name: one.port for name, one in (ins or {}).items()}


def _inputs(node: NodeDefinition, ins: Ins) -> dict[str, AssetDep]:
    """A parameter that ``ins`` does not explain is the asset of its name."""
    return {name: ins[name].dep(name) if ins and name in ins else AssetDep(name) for name in node.ins}


def _op(
    function: Function,
    name: str,
    ins: Ins,
    outs: Mapping[str, Out],
    checks: Iterable[str],
    options: dict[str, Any],
) -> OpDefinition:
    """Take the op's own from among the options."""
    tags = dict(options.pop("op_tags", None) or {})
    if kind := options.pop("compute_kind", None):
        tags["dagster/compute_kind"] = kind
    op = OpDefinition(
        function,
        name=name,
        description=options.get("description"),
        ins=_ports(ins),
        out=outs,
        tags=tags,
        **_take(options, _OF_OPS),
    )
    op.hooks = as_hooks(options.pop("hooks", None))
    op.outs |= {name: Out.of_check(is_required=not options.get("can_subset")) for name in checks}
    return op


def _own_manager(key: AssetKey, options: dict[str, Any]) -> str | None:
    """Return the key of an asset's I/O manager. One given as an object joins its resources."""
    name: str | None = options.pop("io_manager_key", None)
    if (manager := options.pop("io_manager_def", None)) is not None:
        name = name or f"{identifier(key)}__io_manager"
        options["resource_defs"] = {**(options.get("resource_defs") or {}), name: manager}
    return name


def _require_own_resources(options: dict[str, Any]) -> None:
    options["required_resource_keys"] = {
        *(options.get("required_resource_keys") or ()),
        *(options.get("resource_defs") or ()),
    }


def _own_key(function: Function, options: dict[str, Any]) -> AssetKey:
    key, name = options.pop("key", None), options.pop("name", None)
    if key is not None and name:
        raise DagsterInvalidDefinitionError(f"Asset {name!r} has both a name and a key. Keep one.")
    return named_key(key, options.pop("key_prefix", None), name or function.__name__)


@decorator
def asset(
    function: Function,
    *,
    ins: Ins = None,
    deps: Iterable[Any] | None = None,
    non_argument_deps: Iterable[Any] | None = None,
    dagster_type: Any = None,
    output_required: bool = True,
    check_specs: Checks = None,
    **options: Any,
) -> AssetsDefinition:
    key, checks = _own_key(function, options), by_output(check_specs)
    _require_own_resources(options)
    port = Out(dagster_type or UNANNOTATED, None, output_required, _own_manager(key, options))
    op = _op(function, identifier(key), ins, {RESULT: port}, checks, options)
    inputs, shared = _inputs(op, ins), _take(options, _OF_DEFINITIONS)
    upstream = [*inputs.values(), *as_deps(deps), *sorted(map(key_of, non_argument_deps or ()))]
    options["description"] = op.description
    spec = AssetSpec(key, deps=upstream, skippable=not output_required, **options)
    return AssetsDefinition.of_node(op, inputs, {RESULT: spec}, checks, **shared)


@decorator
def multi_asset(
    function: Function,
    *,
    outs: Mapping[str, AssetOut] | None = None,
    specs: Sequence[AssetSpec] | None = None,
    name: str | None = None,
    ins: Ins = None,
    deps: Iterable[Any] | None = None,
    non_argument_deps: Iterable[Any] | None = None,
    internal_asset_deps: Mapping[str, Iterable[AssetKey]] | None = None,
    check_specs: Checks = None,
    **options: Any,
) -> AssetsDefinition:
    name, checks = name or function.__name__, by_output(check_specs)
    if specs and (outs or deps or internal_asset_deps):
        raise DagsterInvalidDefinitionError(
            f"Multi-asset {name!r} has specs, so it takes no outs, deps or internal_asset_deps. "
            "Put those in the specs."
        )
    if specs:
        made = _by_identifier(specs)
        ports = {
            output: Out.of_spec(
                not (spec.skippable or options.get("can_subset")), spec.metadata.get(MANAGER_ENTRY)
            )
            for output, spec in made.items()
        }
    else:
        made, ports = _made(outs, options), {output: out.port for output, out in (outs or {}).items()}
    _require_own_resources(options)
    op = _op(function, name, ins, ports, checks, options)
    options.pop("description", None)
    inputs, common = _inputs(op, ins), _take(options, ("group_name", "partitions_def", "code_version"))
    if specs:
        made = _with_inputs(name, made, inputs)
    else:
        upstream = [*inputs.values(), *as_deps(deps), *as_deps(non_argument_deps)]
        made = wired(made, upstream, internal_asset_deps)
    version = common.pop("code_version", None)
    made = {
        output: one.filled(**common, code_version=one.code_version or version) for output, one in made.items()
    }
    return AssetsDefinition.of_node(op, inputs, made, checks, **options)


def _by_identifier(specs: Sequence[AssetSpec]) -> dict[str, AssetSpec]:
    made: dict[str, AssetSpec] = {}
    for spec in specs:
        if not isinstance(spec, AssetSpec):
            raise DagsterInvalidDefinitionError(f"specs has {spec!r}. Wrap it: AssetSpec(...).")
        name = identifier(spec.key)
        made[f"{name}_{len(made)}" if name in made else name] = spec
    return made


def _made(outs: Mapping[str, AssetOut] | None, options: dict[str, Any]) -> dict[str, AssetSpec]:
    for name, out in (outs or {}).items():
        if not isinstance(out, AssetOut):
            raise DagsterInvalidDefinitionError(f"outs has {out!r} for {name!r}. Use AssetOut(...).")
        if out.backfill_policy and not options.get("backfill_policy"):
            options["backfill_policy"] = out.backfill_policy
    return {name: out.spec(name) for name, out in (outs or {}).items()}


def _with_inputs(name: str, made: dict[str, AssetSpec], inputs: dict[str, AssetDep]) -> dict[str, AssetSpec]:
    declared = {dep.asset_key for spec in made.values() for dep in spec.deps}
    for parameter, dep in inputs.items():
        if dep.asset_key not in declared:
            hint = suggest(dep.asset_key.to_user_string(), (key.to_user_string() for key in declared))
            raise DagsterInvalidDefinitionError(
                f"Multi-asset {name!r} takes {parameter!r}, but none of its specs has that in its deps.{hint}"
            )
    mapped = {dep.asset_key: dep for dep in inputs.values() if dep.partition_mapping}
    return {
        output: spec.replace_attributes(deps=[mapped.get(dep.asset_key, dep) for dep in spec.deps])
        if mapped
        else spec
        for output, spec in made.items()
    }


def _graph(
    function: Function, name: str, ins: Ins, outputs: Iterable[str], options: dict[str, Any]
) -> GraphDefinition:
    outs = {output: Out() for output in outputs}
    graph = GraphDefinition(function, name=name, ins=_ports(ins), out=outs, **_take(options, ["config"]))
    graph.hooks = as_hooks(options.pop("hooks", None))
    return graph


@decorator
def graph_asset(
    function: Function, *, ins: Ins = None, check_specs: Checks = None, **options: Any
) -> AssetsDefinition:
    key, checks = _own_key(function, options), by_output(check_specs)
    graph = _graph(function, identifier(key), ins, [RESULT, *checks], options)
    inputs, shared = _inputs(graph, ins), _take(options, _OF_DEFINITIONS)
    options["description"] = described(options.get("description"), function)
    spec = AssetSpec(key, deps=inputs.values(), **options)
    return AssetsDefinition.of_node(graph, inputs, {RESULT: spec}, checks, **shared)


@decorator
def graph_multi_asset(
    function: Function,
    *,
    outs: Mapping[str, AssetOut],
    name: str | None = None,
    ins: Ins = None,
    check_specs: Checks = None,
    **options: Any,
) -> AssetsDefinition:
    made, checks = _made(outs, options), by_output(check_specs)
    graph = _graph(function, name or function.__name__, ins, [*made, *checks], options)
    inputs, common = _inputs(graph, ins), _take(options, ("group_name", "partitions_def"))
    made = {output: spec.filled(**common) for output, spec in wired(made, inputs.values(), None).items()}
    return AssetsDefinition.of_node(graph, inputs, made, checks, **options)


@decorator
def asset_check(
    function: Function,
    *,
    asset: Any,
    name: str | None = None,
    additional_ins: Ins = None,
    **options: Any,
) -> AssetsDefinition:
    fields = ("additional_deps", "blocking", "metadata", "automation_condition", "partitions_def")
    description = described(options.get("description"), function)
    check = AssetCheckSpec(
        name or function.__name__, asset=asset, description=description, **_take(options, fields)
    )
    op = _op(function, check.get_python_identifier(), additional_ins, {}, [RESULT], options)
    options.pop("description", None)
    inputs = _inputs(op, additional_ins)
    own = [parameter for parameter in inputs if parameter not in (additional_ins or {})]
    if len(own) > 1:
        raise DagsterInvalidDefinitionError(
            f"Check {check.name!r} takes {' and '.join(own)}, but only one parameter can be its asset. "
            "Name other assets in additional_ins, and annotate resources."
        )
    inputs |= dict.fromkeys(own, AssetDep(check.asset_key))
    return AssetsDefinition.of_node(op, inputs, {}, {RESULT: check}, **options)


@decorator
def multi_asset_check(
    function: Function,
    *,
    specs: Sequence[AssetCheckSpec],
    name: str | None = None,
    ins: Ins = None,
    **options: Any,
) -> AssetsDefinition:
    checks = by_output(specs)
    op = _op(function, name or function.__name__, ins, {}, checks, options)
    options.pop("description", None)
    return AssetsDefinition.of_node(op, _inputs(op, ins), {}, checks, **options)


class SourceAsset(AssetSpec):
    def __init__(
        self,
        key: Any,
        metadata: Mapping[str, Any] | None = None,
        io_manager_key: str | None = None,
        io_manager_def: object = None,
        description: str | None = None,
        **options: Any,
    ) -> None:
        options |= {"io_manager_key": io_manager_key, "io_manager_def": io_manager_def}
        manager = _own_manager(key_of(key), options)
        self.resource_defs = options.pop("resource_defs", None) or {}
        entries = {**(metadata or {}), **({MANAGER_ENTRY: manager} if manager else {})}
        super().__init__(key, metadata=entries, description=description, **options)


@decorator
def observable_source_asset(
    function: Function, *, auto_observe_interval_minutes: float | None = None, **options: Any
) -> AssetsDefinition:
    key = _own_key(function, options)
    if auto_observe_interval_minutes is not None:
        options["automation_condition"] = _every(auto_observe_interval_minutes)
    _require_own_resources(options)
    op = _op(function, identifier(key), None, {RESULT: Out.of_spec(True, None)}, (), options)
    if op.ins:
        raise DagsterInvalidDefinitionError(
            f"The source asset {op.name!r} can take only a context and resources."
        )
    options["description"] = op.description
    spec = SourceAsset(key, **options)
    return AssetsDefinition.of_node(
        op, {}, {RESULT: spec}, {}, resource_defs=spec.resource_defs, observes=True
    )


@decorator
def multi_observable_source_asset(function: Function, **options: Any) -> AssetsDefinition:
    definition: AssetsDefinition = multi_asset(function, observes=True, **options)
    return definition


def _every(minutes: float) -> AutomationCondition:
    if minutes in range(1, 60) and not 60 % minutes:
        return AutomationCondition.on_cron(f"*/{minutes:g} * * * *")
    if minutes in range(60, 24 * 60 + 1, 60) and not 24 * 60 % minutes:
        return AutomationCondition.on_cron(
            "0 0 * * *" if minutes == 24 * 60 else f"0 */{minutes / 60:g} * * *"
        )
    raise DagsterInvalidDefinitionError(
        f"An interval of {minutes:g} minutes does not divide an hour or a day. "
        "Use automation_condition=AutomationCondition.on_cron(...)."
    )
