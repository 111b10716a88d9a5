"""One attempt's dealings with I/O managers, and with the store of assets' values that stands in for one."""

from collections.abc import Callable, Iterable
from inspect import isawaitable, isgenerator
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.events import AnyOutput, UserEvent
from cauce.authoring.ops.job_config import Resolved
from cauce.authoring.ops.metadata import MetadataValue
from cauce.authoring.ops.plan import Step, Tap, Upstream
from cauce.authoring.ops.ports import Out
from cauce.authoring.ops.resources import Resources
from cauce.authoring.ops.running.context import OpExecutionContext
from cauce.authoring.ops.running.provision import Provision
from cauce.authoring.ops.storage.contexts import InputContext, OutputContext
from cauce.authoring.ops.storage.files import load_partitions, only_partition
from cauce.model.runs import task_label
from cauce.model.runtime import TaskRuntime, Value

if TYPE_CHECKING:
    from cauce.authoring.ops.workflow import JobWorkflow


class Transfer:
    def __init__(
        self,
        workflow: "JobWorkflow",
        step: Step,
        context: OpExecutionContext,
        resolved: Resolved,
        provision: Provision,
        runtime: TaskRuntime,
    ) -> None:
        self._workflow = workflow
        self._step = step
        self._context = context
        self._resolved = resolved
        self._provision = provision
        self._runtime = runtime
        self._keys: dict[tuple[str, int], str | None] | None = None

    def store(self, output: AnyOutput, part: str) -> dict[str, MetadataValue]:
        """Return the metadata that the manager added."""
        step, name = self._step, output.output_name
        key = step.definition.outs[name].io_manager_key
        about = self._output(step, name, self._context.get_mapping_key(), part, key, output.metadata)
        if not self._is_managed(key):
            self._runtime.keep(
                name, output.value, about.asset_key.to_user_string(), _text(only_partition(about))
            )
            return {}
        result = _finished(self._method(key, "handle_output")(about, output.value))
        yielded: Iterable[Any] = result if isgenerator(result) else ()
        for event in yielded:
            if isinstance(event, UserEvent):
                about.log_event(event)
            else:
                about.add_output_metadata(event)
        self._report(about)
        self._runtime.put(name, output.value if self._workflow.keeps_values else None, part=part)
        return about.get_logged_metadata()

    def load_output(self, name: str, key: str, tap: Tap, value: Value) -> Any:
        """Load what another step of the run produced."""
        source = self._workflow.job.plan.steps[tap.source.node]
        copy_key = self._key_of(value) if source.scope else None
        upstream = self._output(source, tap.source.output, copy_key, value.part, tap.manager or key, None)
        asset = (
            {"asset_key": upstream.asset_key, "covered": upstream._covered} if upstream.has_asset_key else {}
        )
        return self.load(name, key, upstream_output=upstream, **asset)

    def load_asset(self, name: str, key: str, feed: Upstream) -> Any:
        assets = self._context._of_assets
        step_key, output, port = assets.origin(feed.asset)
        spec = assets.spec(feed.asset)
        asset: dict[str, Any] = {"asset_key": spec.key, "covered": assets.upstream_slice(feed.asset)}
        upstream = OutputContext(
            step_key,
            output,
            run_id=self._context.run_id,
            asset_spec=spec,
            definition_metadata={**port.metadata, **spec.metadata},
            dagster_type=port.dagster_type,
            **self._common(key),
            **asset,
        )
        return self.load(name, key, upstream_output=upstream, **asset)

    def load(self, name: str, key: str, **known: Any) -> Any:
        step = self._step
        port = step.definition.ins[name]
        about = InputContext(
            name,
            op_def=step.definition,
            dagster_type=port.dagster_type,
            definition_metadata=port.metadata,
            config=self._resolved.inputs.get((*step.key, "inputs", name)),
            **self._common(key),
            **known,
        )
        if not self._is_managed(key):
            asset = about.asset_key.to_user_string()
            return load_partitions(about, lambda partition: self._runtime.kept(asset, _text(partition)))
        value = _finished(self._method(key, "load_input")(about))
        self._report(about)
        return value

    def _output(
        self, step: Step, name: str, copy_key: str | None, part: str, key: str, metadata: Any
    ) -> OutputContext:
        port: Out = step.definition.outs[name]
        assets = self._context._assets
        known: dict[str, Any] = {"definition_metadata": port.metadata}
        if assets and (spec := assets.made_by(step.id, name)):
            known = {
                "asset_key": spec.key,
                "asset_spec": spec,
                "covered": assets.own_slice(spec),
                "definition_metadata": {**port.metadata, **spec.metadata},
            }
        return OutputContext(
            step.id if copy_key is None else task_label(step.id, 0, copy_key),
            name,
            run_id=self._context.run_id,
            mapping_key=part or None,
            op_def=step.definition,
            dagster_type=port.dagster_type,
            config=self._resolved.outputs.get((*step.key, "outputs", name)),
            output_metadata=metadata,
            **self._common(key),
            **known,
        )

    def _is_managed(self, key: str) -> bool:
        return self._provision.manages(key, in_one_process=self._workflow.keeps_values)

    def _common(self, key: str) -> dict[str, Any]:
        context, is_built = self._context, key in self._provision.built
        needs = self._workflow.table.definitions[key].required_resource_keys if is_built else ()
        resources: Resources = self._provision.only(needs)
        return {
            "job_name": context.job_name,
            "step_context": context,
            "instance": context.instance,
            "partition_key": context.partition_key if context.has_partition_key else None,
            "resource_config": self._resolved.resources.get(key),
            "resources": resources,
        }

    def _method(self, key: str, name: str) -> Callable[..., Any]:
        manager = self._provision.built[key]
        if not callable(method := getattr(manager, name, None)):
            raise DagsterInvariantViolationError(
                f"The resource {key!r} is used as an I/O manager, "
                f"but a {type(manager).__name__} has no {name}."
            )
        return method  # type: ignore[no-any-return]

    def _key_of(self, value: Value) -> str | None:
        if self._step.scope:
            return self._context.get_mapping_key()
        if self._keys is None:
            self._keys = {(task.node, task.index): task.key for task in self._runtime.tasks()}
        return self._keys[value.node, value.index]

    def _report(self, about: InputContext | OutputContext) -> None:
        for event in about.consume_events():
            self._context.log_event(event)


def _text(key: str | None) -> str | None:
    return None if key is None else str(key)


def _finished(result: Any) -> Any:
    """A manager's methods may be async."""
    if not isawaitable(result):
        return result
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def wait() -> Any:
        return await result

    # An async op's loop is running on this thread.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, wait()).result()
