"""The schema of a job's run config, and what a run's config means for each op and resource."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cauce.authoring.ops.composition import NodeDefinition
from cauce.authoring.ops.config.configurable import ConfigMapping
from cauce.authoring.ops.config.reading import ABSENT, Key, Reading
from cauce.authoring.ops.config.scalars import Anything
from cauce.authoring.ops.config.schema import UNDECLARED, Field, Shape
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.executors import CONFIG, ExecutorDefinition, multi_or_in_process_executor
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.plan import Plan, members
from cauce.authoring.ops.run_settings import LOGGERS, RunSettings, own_limit
from cauce.authoring.ops.running.provision import ResourceTable


@dataclass
class Resolved:
    """One run's config, checked and with its defaults, by where each part is in the config."""

    tree: dict[str, Any]
    settings: RunSettings
    resources: dict[str, Any] = field(default_factory=dict)
    """For each resource that the job needs, in the order to build them."""
    ops: dict[Key, Any] = field(default_factory=dict)
    """An op with no config may be absent."""
    inputs: dict[Key, Any] = field(default_factory=dict)
    outputs: dict[Key, Any] = field(default_factory=dict)


class _Owned(Field):
    """The ``config`` of an op, a resource or an executor, which its definition reads."""

    def __init__(self, owner: Any) -> None:
        vars(self).update(vars(owner.config_field))
        self.owner = owner

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        return self.owner.read_config(self.default_value if value is ABSENT else value, key, reading)


class _Mapped(Field):
    """The ``config`` of a graph that computes the config of its ops."""

    def __init__(self, graph: GraphDefinition, ops: Shape) -> None:
        vars(self).update(vars(graph.config_field))
        self.graph = graph
        self.ops = ops

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        faults = reading.faults
        mapped = self.graph.mapped_config(value, key, reading)
        return self.ops.read(mapped, key, reading) if reading.faults == faults else None


class _Ops(Shape):
    def __init__(self, fields: Mapping[str, Any] | None = None, description: str | None = None) -> None:
        super().__init__(fields, description)
        self._configurable = {
            name: entry for name, entry in self.fields.items() if entry not in (_PLAIN, _IGNORED)
        }

    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        """Pass over ops with nothing to configure. Each attempt reads the config, however large the job."""
        if isinstance(value, Mapping) and value.keys() <= self.fields.keys():
            given = {name: self.fields[name] for name in value}
            return Shape(self._configurable | given).read(value, key, reading)
        return super().read(value, key, reading)

    def json_schema(self) -> dict[str, Any]:
        """Leave out ops with nothing to configure, so that a form shows only what matters."""
        shown = Shape(self._configurable)
        others = len(shown.fields) < len(self.fields)
        return shown.json_schema() | {"additionalProperties": others, "x-only-known": True}


class _Unused(Anything):
    def read(self, value: Any, key: Key, reading: Reading) -> Any:
        super().read(value, key, reading)
        return {}


_PLAIN = Field({"config": UNDECLARED})
_IGNORED = Field(_Unused(), is_required=False)


class JobConfig:
    def __init__(
        self,
        graph: GraphDefinition,
        plan: Plan,
        table: ResourceTable,
        needed: list[str],
        given: ConfigMapping | Mapping[str, Any] | None,
        input_values: Mapping[str, Any],
        is_elsewhere: Callable[[str], bool],
        executor: ExecutorDefinition | None,
    ) -> None:
        """``is_elsewhere`` tells the ops that are not in this graph, and whose config is passed over.

        A run in the caller's process has no executor, and passes over the config of one.
        """
        self._executor, self._given = executor or multi_or_in_process_executor, given
        self._is_elsewhere = is_elsewhere
        self._graph = graph
        self._table = table
        self._needed = needed
        self._input_values: dict[Key, Any] = {("inputs", name): value for name, value in input_values.items()}
        self._mapping = given if isinstance(given, ConfigMapping) else None
        self._selected = {
            step.key[:n] for step in plan.steps.values() for n in range(2, len(step.key) + 1, 2)
        }
        self._inputs = self._open_inputs(plan)
        self._outputs: dict[Key, dict[str, Field]] = {}
        if any(one.input_field or one.output_field for one in table.definitions.values()):
            self._add_managed(plan)

        ops = self._ops_of(graph, ())
        sections: dict[str, Shape] = {
            "ops": Shape({"config": _Mapped(graph, ops)}) if graph.mappings else ops,
            "resources": Shape({key: self._resource(key) for key in table.keys}),
            "inputs": Shape(self._inputs.get((), {})),
            "execution": Shape({"config": _Owned(executor) if executor else _IGNORED}),
            "loggers": LOGGERS,
        }
        self._defaults = {} if given is None or isinstance(given, ConfigMapping) else self._own(dict(given))
        for name, default in self._defaults.items():
            if name in sections and isinstance(default, Mapping):
                sections[name] = sections[name].with_defaults(default)
        self._shape = Shape(sections).with_defaults(self._defaults)

    def _open_inputs(self, plan: Plan) -> dict[Key, dict[str, Field]]:
        fields: dict[Key, dict[str, Field]] = {}
        for step in plan.steps.values():
            for unfed, required in step.open_inputs():
                owner, name, kind = unfed.key[:-2], str(unfed.key[-1]), unfed.port.dagster_type
                if kind.loader is not None:
                    siblings = fields.setdefault(owner, {})
                    required = required or (name in siblings and siblings[name].is_required)
                    siblings[name] = Field(
                        kind.loader, is_required=required and unfed.key not in self._input_values
                    )
                elif required and unfed.key not in self._input_values:
                    path = ".".join(map(str, owner[1::2])) or self._graph.name
                    raise DagsterInvalidDefinitionError(
                        f"Nothing feeds the input {name!r} of {path!r}, and config cannot give a {kind}. "
                        "Pass it the output of an op, or give it a default.",
                        step.place,
                    )
        return fields

    def _add_managed(self, plan: Plan) -> None:
        """An I/O manager may take config for each input and output."""
        managers = self._table.definitions
        for step in plan.steps.values():
            for name, feed in step.feeds.items():
                for key in filter(None, (step.manager_of(name, member) for member in members(feed))):
                    if key in managers and (wanted := managers[key].input_field):
                        self._inputs.setdefault(step.key, {})[name] = wanted
            for name, port in step.definition.outs.items():
                manager = None if port.is_check else managers.get(port.io_manager_key)
                if manager and manager.output_field:
                    self._outputs.setdefault(step.key, {})[name] = manager.output_field

    def _own(self, config: dict[str, Any]) -> dict[str, Any]:
        if not (isinstance(config, Mapping) and isinstance(ops := config.get("ops"), Mapping)):
            return config
        return {**config, "ops": {name: entry for name, entry in ops.items() if not self._is_elsewhere(name)}}

    def _ops_of(self, graph: GraphDefinition, key: Key) -> Shape:
        nodes = graph.node_dict.items()
        return _Ops({name: self._entry(node.definition, (*key, "ops", name)) for name, node in nodes})

    def _entry(self, definition: NodeDefinition, key: Key) -> Field:
        if key not in self._selected:
            return _IGNORED
        fields: dict[str, Any] = {}
        if not isinstance(definition, GraphDefinition):
            has_ports = key in self._inputs or key in self._outputs
            if definition.config_field is UNDECLARED and not definition.mappings and not has_ports:
                return _PLAIN
            fields["config"] = _Owned(definition)
        elif definition.mappings:
            fields["config"] = _Mapped(definition, self._ops_of(definition, key))
        else:
            fields["ops"] = self._ops_of(definition, key)
        if key in self._inputs:
            fields["inputs"] = self._inputs[key]
        if key in self._outputs:
            fields["outputs"] = self._outputs[key]
        return Field(fields)

    def _resource(self, key: str) -> Field:
        return Field({"config": _Owned(self._table.definitions[key])}) if key in self._needed else _IGNORED

    def json_schema(self) -> dict[str, Any]:
        return self._mapping.field.json_schema() if self._mapping else self._shape.json_schema()

    def resolve(self, config: dict[str, Any]) -> Resolved:
        """Raise ``DagsterInvalidConfigError`` with every fault, if there are any."""
        reading = Reading()
        if self._mapping:
            config = self._mapping.apply(config or ABSENT, (), reading)
            reading.conclude()
        elif stray := {
            name: value for name, value in self._defaults.items() if name not in self._shape.fields
        }:
            config = stray | config
        tree = self._shape.read(self._own(config), (), reading)
        held = self._table.read_configs(
            (key for key in self._needed if key not in self._table.keys), {}, reading
        )
        reading.conclude()
        resolved = Resolved(tree, RunSettings(self._executor, tree, reading))
        limit = resolved.settings.max_active_tasks
        if self._executor.mappings and limit != own_limit(self._executor, self._given):
            reading.fault(
                CONFIG, "changes max_concurrent through a function. Use multiprocess_executor itself."
            )
        reading.conclude()
        for key in self._needed:
            resolved.resources[key] = held[key] if key in held else tree["resources"][key]["config"]
        resolved.inputs.update(self._input_values)
        self._spread(self._graph, tree | tree["ops"] if self._graph.mappings else tree, (), resolved)
        return resolved

    def _spread(
        self, definition: NodeDefinition, entry: dict[str, Any], key: Key, resolved: Resolved
    ) -> None:
        for name, value in entry.get("inputs", {}).items():
            resolved.inputs.setdefault((*key, "inputs", name), value)
        for name, value in entry.get("outputs", {}).items():
            resolved.outputs[(*key, "outputs", name)] = value
        if not isinstance(definition, GraphDefinition):
            resolved.ops[key] = entry.get("config")
            return
        for name, inner_entry in entry["config" if definition.mappings else "ops"].items():
            if (inner := (*key, "ops", name)) in self._selected:
                self._spread(definition.node_dict[name].definition, inner_entry, inner, resolved)
