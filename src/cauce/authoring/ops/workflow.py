"""A job, as the worker and the engine see it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.arguments import number_in_tag
from cauce.authoring.ops.events import RESULT
from cauce.authoring.ops.execution import OpExecution
from cauce.authoring.ops.job_config import JobConfig, Resolved
from cauce.authoring.ops.logs import log
from cauce.authoring.ops.plan import Step, Tap, members
from cauce.authoring.ops.provision import Provision, ResourceTable
from cauce.authoring.ops.retries import NEVER
from cauce.authoring.ops.run_settings import CONFIG_LIMITS, own_limit
from cauce.authoring.ops.runs import DagsterRun
from cauce.lineage.source_code import function_place
from cauce.model.problems import Place, Refusal
from cauce.model.runs import Attempt, RunInfo, RunRecord
from cauce.model.runtime import RunRuntime, TaskRuntime
from cauce.model.spec import Deadline, InputSpec, ItemsOf, NodeSpec, OutputSpec, Source, WorkflowSpec
from cauce.model.starters import Evaluation, Occasion
from cauce.model.states import Rule

if TYPE_CHECKING:
    from cauce.authoring.ops.evaluation import BoundStarter
    from cauce.authoring.ops.job import JobDefinition


def _scope_name(scope: Source) -> str:
    return f"{scope.node}:{scope.output}"


class JobWorkflow:
    def __init__(self, job: "JobDefinition") -> None:
        self.job = job
        self.starters: dict[str, BoundStarter] = {}

    @cached_property
    def table(self) -> ResourceTable:
        return ResourceTable(self.job.resource_defs)

    def _needed(self, step: Step) -> list[str]:
        return self.table.needed(step.definition.required_resource_keys, f"Op {step.id!r}", step.place)

    @cached_property
    def config(self) -> JobConfig:
        job = self.job
        needed = dict.fromkeys(key for step in job.plan.steps.values() for key in self._needed(step))
        return JobConfig(job.graph, job.plan, self.table, list(needed), job.config, job.input_values)

    def _config_schema(self) -> dict[str, Any] | None:
        try:
            return self.config.json_schema()
        except Refusal:
            # Another file may yet bind its resources or inputs. Until then, only a run is refused.
            return None

    def compile(self) -> WorkflowSpec:
        job = self.job
        steps = job.plan.steps.values()
        return WorkflowSpec(
            id=job.name,
            place=job.place or Place("<unknown>"),
            nodes=tuple(map(self._node, steps)),
            scopes={_scope_name(step.scope): ItemsOf(step.scope) for step in steps if step.scope},
            groups=tuple(job.plan.groups),
            starters=tuple(starter.definition.compile() for starter in self.starters.values()),
            timeout=number_in_tag(job.run_tags, "dagster/max_runtime", job.place) or None,
            max_active_tasks=own_limit(job.config),
            config_limits=CONFIG_LIMITS,
            config_schema=self._config_schema(),
            style="dagster",
            description=job.description,
            tags=tuple(f"{key}={value}" if value else key for key, value in job.tags.items()),
            owners=tuple(job.owners),
        )

    def _node(self, step: Step) -> NodeSpec:
        op = step.definition
        policy = step.retry_policy or self.job.op_retry_policy
        inputs = []
        for name, feed in step.feeds.items():
            sources = [member.source for member in members(feed) if isinstance(member, Tap)]
            required = 0 < len(sources) == len(members(feed))
            inputs.append(
                InputSpec(name, tuple(dict.fromkeys(sources)), str(op.ins[name].dagster_type), required)
            )
        return NodeSpec(
            id=step.id,
            upstream=tuple(dict.fromkeys(source.node for port in inputs for source in port.sources)),
            inputs=tuple(inputs),
            outputs=tuple(
                OutputSpec(name, str(port.dagster_type), port.is_dynamic) for name, port in op.outs.items()
            ),
            default_output=next(iter(op.outs))
            if len(op.outs) == 1
            else RESULT
            if RESULT in op.outs
            else None,
            rule=Rule.NONE_FAILED,
            retry=policy.compile() if policy else NEVER,
            scope=_scope_name(step.scope) if step.scope else None,
            priority=number_in_tag(step.tags, "dagster/priority", step.place) or 0,
            pool=op.pool,
            pool_optional=op.pool is not None,
            kind="op",
            group=step.id.rpartition(".")[0] or None,
            doc=op.description,
            place=step.place,
            function=function_place(op.function),
        )

    def check_config(self, config: dict[str, Any]) -> None:
        self.config.resolve(config)

    def warm(self) -> None:
        if any(step.definition.is_async for step in self.job.plan.steps.values()):
            import_module("asyncio")

    def stand_in(self) -> "JobWorkflow":
        from cauce.authoring.ops.job import job
        from cauce.authoring.ops.op import op

        def first() -> int:
            return 1

        def second(number: int) -> int:
            return number

        def chain() -> None:
            op(second)(op(first)())

        return JobWorkflow(job(chain))

    def settle(self, run: RunInfo) -> tuple[Resolved, DagsterRun]:
        """Read the run's config, in the attempt's own process: mappings are the user's code."""
        resolved = self.config.resolve(run.config)
        log.setLevel(resolved.settings.log_level)
        return resolved, self.job.run_of(run.id, run.config, run.tags)

    @contextmanager
    def resources_for(self, step: Step, resolved: Resolved, run: DagsterRun) -> Iterator[Provision]:
        with Provision() as provision:
            if step.definition.required_resource_keys:
                provision.build(self.table, {key: resolved.resources[key] for key in self._needed(step)}, run)
            yield provision

    def note(self, original: object) -> None:
        """Take the object behind an event that an attempt has just emitted."""

    def open(self, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> OpExecution:
        return OpExecution(self, run, attempt, runtime)

    def conclude(self, run: RunRecord, runtime: RunRuntime) -> None:
        """Jobs have no callbacks."""

    def miss(self, run: RunRecord, deadline: Deadline, runtime: RunRuntime) -> None:
        """Jobs have no deadlines."""

    def evaluate(self, occasion: Occasion) -> Evaluation:
        if occasion.starter not in self.starters:
            raise Refusal(f"{self.job.name!r} has no schedule or sensor {occasion.starter!r}.")
        return self.starters[occasion.starter].evaluate(occasion)
