"""A job, as the worker and the engine see it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from cauce.authoring.ops.arguments import number_in_tag
from cauce.authoring.ops.config.forms import asks_of_job, asks_of_step
from cauce.authoring.ops.events import RESULT
from cauce.authoring.ops.hooks import HookDefinition
from cauce.authoring.ops.job_config import JobConfig, Resolved
from cauce.authoring.ops.partitions.definitions import present
from cauce.authoring.ops.partitions.slices import Slice
from cauce.authoring.ops.plan import Step, Tap, Upstream, members
from cauce.authoring.ops.retries import NEVER
from cauce.authoring.ops.run_settings import own_limit
from cauce.authoring.ops.running.execution import OpExecution
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.provision import Provision, ResourceTable
from cauce.authoring.ops.running.runs import DagsterRun
from cauce.lineage.source_code import function_place
from cauce.model.assets import AssetSpec
from cauce.model.partition_keys import Present
from cauce.model.problems import Place, Refusal
from cauce.model.runs import Attempt, AttemptId, RunInfo, RunRecord
from cauce.model.runtime import RunRuntime, TaskRuntime
from cauce.model.spec import Deadline, InputSpec, ItemsOf, NodeSpec, OutputSpec, Source, WorkflowSpec
from cauce.model.starters import Automated, Evaluation, Occasion
from cauce.model.states import Rule
from cauce.model.targets import Target

if TYPE_CHECKING:
    from cauce.authoring.ops.job import JobDefinition
    from cauce.authoring.ops.starters.evaluation import BoundStarter


def _scope_name(scope: Source) -> str:
    return f"{scope.node}:{scope.output}"


class JobWorkflow:
    keeps_values = False
    """The run has each output's value even if an I/O manager stores it."""

    def __init__(self, job: "JobDefinition", id: str | None = None, *, is_complete: bool = False) -> None:
        """A job that is not complete may yet get its resources from another file."""
        self.job = job
        self.id = id or job.name
        self._is_complete = is_complete
        self.starters: dict[str, BoundStarter] = {}

    @cached_property
    def table(self) -> ResourceTable:
        return ResourceTable(self.job.resource_defs)

    def needed(self, step: Step, hook: HookDefinition | None = None) -> list[str]:
        """Return the resources of a step, or of one of its hooks, in the order to build them."""
        keys = hook.required_resource_keys if hook else step.resource_keys(self.table.definitions)
        user = f"Hook {hook.name!r}" if hook else f"Op {step.id!r}"
        return self.table.needed(keys, user, step.place) if keys else []

    def narrowed(self, target: Target | None, node: str | None = None) -> "JobWorkflow":
        if (job := self.job.narrowed(target, node)) is self.job:
            return self
        part = JobWorkflow(job, self.id)
        part.table = self.table
        return part

    @cached_property
    def config(self) -> JobConfig:
        job = self.job
        users = ((step, hook) for step in job.plan.steps.values() for hook in (None, *job.hooks_of(step)))
        needed = list(dict.fromkeys(key for step, hook in users for key in self.needed(step, hook)))
        executor = None if self.keeps_values else job.executor_def
        return JobConfig(
            job.graph, job.plan, self.table, needed, job.config, job.input_values, job.is_elsewhere, executor
        )

    def _config_schema(self) -> dict[str, Any] | None:
        try:
            return self.config.json_schema()
        except Refusal:
            if self._is_complete:
                raise
            # Another file may yet bind its resources or inputs. Until then, only a run is refused.
            return None

    def compile(self) -> WorkflowSpec:
        job = self.job
        steps, schema = job.plan.steps.values(), self._config_schema()
        return WorkflowSpec(
            id=self.id,
            place=job.place or Place("<unknown>"),
            nodes=tuple(self._node(step, schema or {}) for step in steps),
            scopes={_scope_name(step.scope): ItemsOf(step.scope) for step in steps if step.scope},
            groups=tuple(job.plan.groups),
            starters=(
                *(starter.definition.compile() for starter in self.starters.values()),
                *([Automated(name="automation", paused_at_first=False)] if job.begins_automated else []),
            ),
            timeout=number_in_tag(job.run_tags, "dagster/max_runtime", job.place) or None,
            max_active_tasks=own_limit(job.executor_def, job.config),
            config_limits=job.executor_def.config_limits,
            config_schema=schema,
            takes_config=asks_of_job(schema or {}),
            partitions=job.partitions_def.spec if job.partitions_def else None,
            private_values=True,
            implicit=job.is_implicit,
            style="dagster",
            description=job.description,
            tags=tuple(f"{key}={value}" if value else key for key, value in job.tags.items()),
            run_tags=job.run_tags,
            owners=tuple(job.owners),
        )

    def _node(self, step: Step, schema: dict[str, Any]) -> NodeSpec:
        op = step.definition
        policy = step.retry_policy or self.job.op_retry_policy
        inputs = []
        for name, feed in step.feeds.items():
            sources = [member.source for member in members(feed) if isinstance(member, Tap)]
            required = 0 < len(sources) == len(members(feed))
            inputs.append(
                InputSpec(name, tuple(dict.fromkeys(sources)), str(op.ins[name].dagster_type), required)
            )
        fields = self.job.node_fields(step, inputs)
        fed = (member for feed in step.feeds.values() for member in members(feed))
        return NodeSpec(
            id=step.id,
            upstream=tuple(
                dict.fromkeys(source.node for port in fields["inputs"] for source in port.sources)
            ),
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
            queue=step.tags.get("dagster-celery/queue"),
            has_callbacks=bool(self.job.hooks_of(step)),
            pool=op.pool,
            pool_optional=op.pool is not None,
            group=step.id.rpartition(".")[0] or None,
            doc=op.description,
            place=step.place,
            function=function_place(op.function),
            takes_config=asks_of_step(schema, step.id),
            loads=tuple(member.asset for member in fed if isinstance(member, Upstream)),
            **fields,
        )

    def check_config(self, config: dict[str, Any]) -> None:
        self.check_target(Target(), config)

    def check_target(self, target: Target, config: dict[str, Any], now: Present | None = None) -> None:
        self.job.check_target(target, now or present())
        self.narrowed(target).config.resolve(self.job.config_for(target.partition, config))

    def assets(self) -> Sequence[AssetSpec]:
        return [replace(asset, workflow=self.id) for asset in self.job.declared_assets()]

    def warm(self) -> None:
        if self.job.has_assets or any(
            one.resource_keys(self.table.definitions) for one in self.job.plan.steps.values()
        ):
            import_module("cauce.authoring.ops.storage.transfer")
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

    def settle(self, run: RunInfo) -> tuple[Resolved, DagsterRun, Slice | None]:
        """Read the run's config, in the attempt's own process: mappings are the user's code."""
        job, choice = self.job, run.target.partition if run.target else None
        covered, config = job.covered(choice), job.config_for(choice, run.config)
        resolved = self.config.resolve(config)
        log.setLevel(resolved.settings.log_level)
        return resolved, job.run_of(run.id, config, run.tags, choice), covered

    @contextmanager
    def resources_for(
        self, keys: list[str], resolved: Resolved, run: DagsterRun, runtime: TaskRuntime
    ) -> Iterator[Provision]:
        with Provision(DagsterInstance(runtime.storage(), runtime)) as provision:
            provision.build(self.table, {key: resolved.resources[key] for key in keys}, run)
            yield provision

    def note(self, original: object) -> None:
        """Take the object behind an event that an attempt has just emitted."""

    def note_hook(self, attempt: AttemptId, name: str, was_due: bool, fault: Exception | None) -> None:
        """Take what became of a hook."""

    def open(self, run: RunInfo, attempt: Attempt, runtime: TaskRuntime) -> OpExecution:
        return OpExecution(self.narrowed(run.target, attempt.id.node), run, attempt, runtime)

    def conclude(self, run: RunRecord, runtime: RunRuntime) -> None:
        """Jobs have no callbacks."""

    def miss(self, run: RunRecord, deadline: Deadline, runtime: RunRuntime) -> None:
        """Jobs have no deadlines."""

    def evaluate(self, occasion: Occasion) -> Evaluation:
        if occasion.starter not in self.starters:
            raise Refusal(f"{self.job.name!r} has no schedule or sensor {occasion.starter!r}.")
        return self.starters[occasion.starter].evaluate(occasion)
