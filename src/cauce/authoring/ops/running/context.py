"""The ``context`` that an op receives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.events import UserEvent
from cauce.authoring.ops.resources import Resources
from cauce.authoring.ops.running.asset_context import AssetProperties
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.runs import DagsterRun, InRun

if TYPE_CHECKING:
    from cauce.authoring.ops.op import OpDefinition


@dataclass(frozen=True, slots=True)
class OpInGraph:
    """``context.op`` and ``context.op_handle``: one use of an op, under its alias."""

    name: str
    definition: "OpDefinition"
    tags: Mapping[str, str]
    id: str
    """With the graphs that it is in, joined by dots."""

    def __str__(self) -> str:
        return self.id

    @property
    def path(self) -> list[str]:
        return self.id.split(".")


class OpExecutionContext(InRun, AssetProperties):
    log = log
    instance: DagsterInstance
    op: OpInGraph

    def __init__(
        self,
        run: DagsterRun,
        resources: Resources,
        op_config: Any,
        report: Callable[[UserEvent], None],
        retry_number: int = 0,
        mapping_key: str | None = None,
    ) -> None:
        self.run = run
        self.resources = resources
        self.op_config = op_config
        self.retry_number = retry_number
        self._report = report
        self._mapping_key = mapping_key
        self._metadata: dict[tuple[str, str | None], dict[str, Any]] = {}
        self._produced: dict[str, dict[str | None, None]] = {}
        """The keys of each output's parts so far, in order. A whole output has the key None."""

    @property
    def op_execution_context(self) -> "OpExecutionContext":
        return self

    def get_op_execution_context(self) -> "OpExecutionContext":
        return self

    @property
    def op_handle(self) -> OpInGraph:
        return self.op

    node_handle = op_handle

    @property
    def op_def(self) -> "OpDefinition":
        return self.op.definition

    @property
    def job_name(self) -> str:
        return self.run.job_name

    @property
    def run_config(self) -> Mapping[str, Any]:
        return self.run.run_config

    @property
    def run_tags(self) -> Mapping[str, str]:
        return self.run.tags

    @property
    def selected_output_names(self) -> set[str]:
        return {name for name in self.op_def.outs if not self._assets or self._assets.is_selected(name)}

    def describe_op(self) -> str:
        return f'op "{self.op}"'

    def has_tag(self, key: str) -> bool:
        return key in self.run.tags

    def get_tag(self, key: str) -> str | None:
        return self.run.tags.get(key)

    def get_mapping_key(self) -> str | None:
        return self._mapping_key

    def log_event(self, event: UserEvent) -> None:
        if not isinstance(event, UserEvent):
            raise DagsterInvariantViolationError(
                "log_event takes an AssetMaterialization, an AssetObservation or an ExpectationResult, "
                f"not {type(event).__name__}. For text, use context.log."
            )
        self._report(event)

    def add_output_metadata(
        self, metadata: Mapping[str, Any], output_name: str | None = None, mapping_key: str | None = None
    ) -> None:
        outputs = self.op_def.outs
        values = [name for name, port in outputs.items() if not port.is_check] or list(outputs)
        name = values[0] if output_name is None and len(values) == 1 else output_name
        if name is None or name not in outputs:
            fault = f"needs an output_name, one of {', '.join(outputs)}"
        elif outputs[name].is_dynamic != (mapping_key is not None):
            fault = "takes a mapping_key for a dynamic output, and for no other"
        elif mapping_key in self._produced.get(name, ()):
            fault = f"comes after {name!r} was yielded. Call it first"
        else:
            self._metadata.setdefault((name, mapping_key), {}).update(metadata)
            return
        raise DagsterInvariantViolationError(f"In op {self.op.name!r}, add_output_metadata {fault}.")

    def get_output_metadata(
        self, output_name: str, mapping_key: str | None = None
    ) -> Mapping[str, Any] | None:
        return self._metadata.get((output_name, mapping_key))
