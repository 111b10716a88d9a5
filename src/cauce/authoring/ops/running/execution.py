"""One attempt at one op."""

from collections.abc import AsyncIterator, Awaitable, Iterator
from functools import cached_property
from inspect import isasyncgen, iscoroutine, isgenerator
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.config.reading import ABSENT
from cauce.authoring.ops.dagster_types import PASSED, Nothing
from cauce.authoring.ops.errors import DagsterError
from cauce.authoring.ops.events import AnyOutput, AssetMaterialization, DynamicOutput, Output, UserEvent
from cauce.authoring.ops.hooks import HookContext, HookDefinition
from cauce.authoring.ops.job_config import Resolved
from cauce.authoring.ops.metadata import recorded
from cauce.authoring.ops.plan import Feed, Open, Step, Tap, Upstream
from cauce.authoring.ops.ports import DEFAULT_MANAGER
from cauce.authoring.ops.retries import NEVER, Failure, policy_after
from cauce.authoring.ops.running.context import OpExecutionContext, OpInGraph
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.outputs import admit, check_type, expanded, from_return, implied, insist
from cauce.authoring.ops.running.provision import Provision
from cauce.model.errors import describe
from cauce.model.events import Event, EventKind
from cauce.model.runs import Attempt, Ending, Extent, Outcome, RunInfo, task_label
from cauce.model.runtime import TaskRuntime
from cauce.model.starters import AssetUpdate
from cauce.model.states import State
from cauce.model.values import ValueQuery

if TYPE_CHECKING:
    from cauce.authoring.ops.storage.transfer import Transfer
    from cauce.authoring.ops.workflow import JobWorkflow


class OpExecution:
    def __init__(self, workflow: "JobWorkflow", run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> None:
        self._workflow = workflow
        self._run = run
        self._attempt = attempt
        self._runtime = runtime
        self._step: Step = workflow.job.plan.steps[attempt.id.node]
        self._may_retry = True
        self._loads = 0
        """How many stored values the latest input was made of."""
        self._updated: dict[str, list[str]] = {}
        """The assets that it has materialized, with their partitions."""
        self._hooks = workflow.job.hooks_of(self._step)
        self._outputs: list[AnyOutput] = []
        """Kept only for hooks."""

    def run(self) -> Outcome:
        step, attempt = self._step, self._attempt
        resolved, run, covered = self._workflow.settle(self._run)
        self._may_retry = resolved.settings.retries
        with self._workflow.resources_for(
            self._workflow.needed(step), resolved, run, self._runtime
        ) as provision:
            context = OpExecutionContext(
                run,
                provision.only(step.definition.required_resource_keys),
                resolved.ops.get(step.key),
                self._report,
                attempt.id.number - attempt.spent - 1,
                attempt.key,
            )
            context.op = self._op
            context.instance, context._covered = provision.instance, covered
            context._assets = self._workflow.job.assets_of(step, covered)
            self._setting: tuple[OpExecutionContext, Resolved, Provision] = context, resolved, provision
            self._take(context, step.definition.apply(context, self._inputs(context, resolved)))
            for output in implied(context):
                self._accept(context, output)
        if context._assets:
            context._assets.conclude()
        produced: dict[str, Extent] = {
            name: None if None in keys else tuple(map(str, keys)) for name, keys in context._produced.items()
        }
        updates = (
            AssetUpdate(key, {"partitions": keys} if keys else {}) for key, keys in self._updated.items()
        )
        return Outcome(State.SUCCESS, produced, updated=tuple(updates))

    @property
    def _op(self) -> OpInGraph:
        return OpInGraph(self._step.name, self._step.definition, self._step.tags, self._step.id)

    @cached_property
    def _transfer(self) -> "Transfer":
        from cauce.authoring.ops.storage.transfer import Transfer

        return Transfer(self._workflow, self._step, *self._setting, self._runtime)

    def _is_managed(self, key: str | None) -> bool:
        return self._setting[2].manages(key, in_one_process=self._workflow.keeps_values)

    def judge(self, error: BaseException) -> Outcome:
        failure = error if isinstance(error, Failure) else error.__cause__
        if isinstance(failure, Failure):
            details = Event(
                EventKind.FAILURE_DETAILS, None, failure.description, None, recorded(failure.metadata)
            )
            self._emit(details, failure)
        return Outcome(State.FAILED, retry=policy_after(error) if self._may_retry else NEVER)

    def kill(self) -> None:
        """Nothing to do: resources are torn down as the exception that follows unwinds."""

    def conclude(self, ending: Ending, error: BaseException | None) -> None:
        """Run its hooks. One that fails changes nothing, and does not stop the others."""
        outcome = ending.outcome
        if error is None and outcome.error:
            error = DagsterError(outcome.error.summary)
        for hook in () if ending.will_retry else self._hooks:
            fault = None
            try:
                if hook.after is outcome.state:
                    self._call(hook, error)
            except Exception as raised:
                log.error("Hook %r failed:\n%s", hook.name, describe(fault := raised).trace)
            self._workflow.note_hook(self._attempt.id, hook.name, hook.after is outcome.state, fault)

    def _call(self, hook: HookDefinition, error: BaseException | None) -> None:
        workflow, step, attempt = self._workflow, self._step, self._attempt
        resolved, run, _ = workflow.settle(self._run)
        with workflow.resources_for(workflow.needed(step, hook), resolved, run, self._runtime) as provision:
            context = HookContext(
                run,
                provision.only(hook.required_resource_keys),
                provision.instance,
                self._op,
                task_label(step.id, attempt.id.index, attempt.key),
                resolved.ops.get(step.key),
                error,
                self._by_output("value"),
                self._by_output("metadata"),
                hook,
            )
            hook.function(context)

    def _by_output(self, attribute: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for output in self._outputs:
            if isinstance(output, DynamicOutput):
                found.setdefault(output.output_name, {})[output.mapping_key] = getattr(output, attribute)
            else:
                found[output.output_name] = getattr(output, attribute)
        return found

    def _emit(self, event: Event, original: object) -> None:
        self._runtime.emit(event)
        self._workflow.note(original)

    def _report(self, event: UserEvent, *, at_once: bool = True) -> None:
        self._emit(event.as_event(), event)
        if isinstance(event, AssetMaterialization):
            partitions = self._updated.setdefault(event.asset_key.to_user_string(), [])
            partitions += [] if event.partition is None else [str(event.partition)]
        if at_once:
            self._runtime.flush()

    def _inputs(self, context: OpExecutionContext, resolved: Resolved) -> dict[str, Any]:
        inputs = {}
        for name, port in self._step.definition.ins.items():
            kind, label = port.dagster_type, f"input {name!r}"
            if kind is Nothing:
                continue
            self._loads = 0
            value = self._load(name, self._step.feeds[name], resolved)
            inputs[name] = value = port.default_value if value is ABSENT else value
            verdict = check_type(context, kind, value, label)
            event = Event(
                EventKind.INPUT, name, verdict.description, verdict.success, recorded(verdict.metadata)
            )
            self._emit(event, (verdict, self._loads))
            insist(context, kind, verdict, label)
        return inputs

    def _load(self, name: str, feed: Feed, resolved: Resolved) -> Any:
        if isinstance(feed, list):
            values = (self._load(name, member, resolved) for member in feed)
            return [value for value in values if value is not ABSENT]
        manager = self._step.manager_of(name, feed)
        if isinstance(feed, Upstream):
            self._loads += 1
            return self._transfer.load_asset(name, manager or feed.manager, feed)
        if isinstance(feed, Open):
            if manager:
                self._loads += 1
                return self._transfer.load(name, manager)
            return resolved.inputs.get(feed.key, feed.port.default_value)
        found = self._runtime.pull(self._query(feed))
        self._loads += len(found)
        if manager and self._is_managed(manager):
            values = (self._transfer.load_output(name, manager, feed, value) for value in found)
        else:
            values = (value.load() for value in found)
        return list(values) if feed.collected else next(values, ABSENT)

    def _query(self, tap: Tap) -> ValueQuery:
        nodes, name = (tap.source.node,), tap.source.output
        if tap.collected or tap.scope is None:
            return ValueQuery(nodes, name)
        if tap.scope == tap.source:
            return ValueQuery(nodes, name, part=self._attempt.key)
        return ValueQuery(nodes, name, index=self._attempt.id.index)

    def _take(self, context: OpExecutionContext, result: Any) -> None:
        if iscoroutine(result) or isasyncgen(result):
            import asyncio

            asyncio.run(self._take_async(context, result))
            return
        events: Iterator[Any] = result if isgenerator(result) else from_return(context, result)
        try:
            for event in events:
                self._accept(context, event, goes_on=isgenerator(result))
        finally:
            # Its `finally` blocks may use resources, which are about to be torn down.
            if isgenerator(result):
                result.close()

    async def _take_async(
        self, context: OpExecutionContext, result: Awaitable[Any] | AsyncIterator[Any]
    ) -> None:
        if isinstance(result, Awaitable):
            self._take(context, await result)
        else:
            async for event in result:
                self._accept(context, event, goes_on=True)

    def _accept(self, context: OpExecutionContext, given: object, *, goes_on: bool = False) -> None:
        for event in expanded(context, given):
            if isinstance(event, UserEvent):
                self._report(event)
            else:
                self._store(context, admit(context, event))
                # A generator may work on for hours, and what it has made so far should show.
                if goes_on and context._assets:
                    self._runtime.flush()

    def _store(self, context: OpExecutionContext, output: AnyOutput) -> None:
        name, assets = output.output_name, context._assets
        part = output.mapping_key if isinstance(output, DynamicOutput) else ""
        port, label = self._step.definition.outs[name], f"output {name!r}"
        kind, has_value = port.dagster_type, self._has_value(context, output)
        verdict = PASSED if output.is_empty else check_type(context, kind, output.value, label)
        metadata = recorded(verdict.metadata | output.metadata)
        title = f"{name}[{part}]" if part else name
        event = Event(EventKind.OUTPUT, title, verdict.description, verdict.success, metadata)
        self._emit(event, (output, verdict, verdict.success and has_value))
        insist(context, kind, verdict, label)
        if self._hooks:
            self._outputs.append(output)
        added = {}
        if has_value and (
            self._is_managed(port.io_manager_key) or (assets and assets.made_by(self._step.id, name))
        ):
            added = self._transfer.store(output, part)
        else:
            self._runtime.put(name, output.value if has_value else None, part=part)
        if assets and isinstance(output, Output):
            for report in assets.events_of(output, output.metadata | added):
                self._report(report, at_once=False)

    def _has_value(self, context: OpExecutionContext, output: AnyOutput) -> bool:
        name, assets = output.output_name, context._assets
        port = self._step.definition.outs[name]
        if output.is_empty or port.is_check or port.dagster_type is Nothing:
            return False
        if assets and not assets.is_selected(name) and assets.definition.node_def is self._step.definition:
            return False
        return not (port.is_bare and output.value is None and port.io_manager_key == DEFAULT_MANAGER)
