"""``@job``: a graph bound to its resources and config."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NoReturn, Self
from uuid import uuid4

from cauce.authoring.ops.arguments import as_tags, checked_name, refuse_others
from cauce.authoring.ops.config.configurable import ConfigMapping, as_plain
from cauce.authoring.ops.errors import (
    DagsterInvalidDefinitionError,
    DagsterInvalidSubsetError,
    DagsterInvariantViolationError,
    refusing_as,
)
from cauce.authoring.ops.executors import ExecutorDefinition, checked_executor, multi_or_in_process_executor
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.hooks import HookDefinition, as_hooks
from cauce.authoring.ops.metadata import AssetKey, AssetLike
from cauce.authoring.ops.partitions.config import PartitionedConfig
from cauce.authoring.ops.partitions.definitions import PartitionsDefinition, expect_partitions, present
from cauce.authoring.ops.partitions.slices import Slice, choice_of, tags_of
from cauce.authoring.ops.past.ledger import Ledger
from cauce.authoring.ops.plan import Plan, Step
from cauce.authoring.ops.retries import RetryPolicy
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.runs import DagsterRun
from cauce.authoring.ops.selection import select
from cauce.authoring.ops.starters.requests import RunRequest
from cauce.model.assets import AssetSpec
from cauce.model.partition_keys import Present, UnknownPartition
from cauce.model.partitions import KeyRange
from cauce.model.problems import Place, suggest
from cauce.model.spec import InputSpec
from cauce.model.targets import Target

if TYPE_CHECKING:
    from cauce.authoring.ops.assets.catalog import Catalog
    from cauce.authoring.ops.assets.step import StepAssets
    from cauce.authoring.ops.in_process.result import ExecuteInProcessResult


class Requestable:
    name: str
    place: Place | None
    partitions_def: PartitionsDefinition | None

    def run_request_for_partition(
        self, partition_key: str, run_key: str | None = None, **options: Any
    ) -> RunRequest:
        options.pop("current_time", None)
        return RunRequest(run_key, job_name=self.name, partition_key=partition_key, **options)


class UnresolvedJob(Requestable):
    """It becomes a job once it is known which assets there are."""

    assets: Sequence[AssetLike] = ()
    """Those that it brings with it."""

    def resolve(self, catalog: "Catalog") -> "JobDefinition":
        raise NotImplementedError

    def finds_assets(self, catalog: "Catalog") -> bool:
        raise NotImplementedError


class JobDefinition(Requestable):
    """The methods about assets are those of a job that has none."""

    has_assets = is_implicit = begins_automated = False

    def __init__(
        self,
        *,
        graph_def: GraphDefinition,
        name: str | None = None,
        description: str | None = None,
        resource_defs: Mapping[str, object] | None = None,
        tags: Mapping[str, Any] | None = None,
        op_selection: Sequence[str] | None = None,
        input_values: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.graph = graph_def
        self.place = graph_def.place
        about = description or graph_def.description
        self._describe(name or graph_def.name, about, tags=graph_def.tags | as_tags(tags), **options)
        self.plan = Plan(graph_def)
        self._bind(resource_defs, input_values, op_selection)

    def _describe(
        self,
        name: str,
        description: str | None = None,
        *,
        config: Any = None,
        tags: Mapping[str, Any] | None = None,
        run_tags: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        op_retry_policy: RetryPolicy | None = None,
        owners: Sequence[str] | None = None,
        partitions_def: PartitionsDefinition | None = None,
        hooks: Iterable[HookDefinition] | None = None,
        executor_def: ExecutorDefinition | None = None,
        **others: object,
    ) -> None:
        refuse_others("A job", others)
        self.name = self.__name__ = checked_name(name, "a job")
        self.description = self.__doc__ = description
        expect_partitions(partitions_def, f"job {name!r}")
        self.partitions_def = partitions_def
        self.partitioned_config = config if isinstance(config, PartitionedConfig) else None
        self._adopt_partitions(self.partitioned_config.partitions_def if self.partitioned_config else None)
        self.config = None if self.partitioned_config else as_plain(config)
        if not isinstance(self.config, ConfigMapping | Mapping | None):
            raise DagsterInvalidDefinitionError(
                f"The config of job {self.name!r} is a {type(config).__name__}. "
                "Give a dict, a RunConfig, a ConfigMapping or a partitioned config."
            )
        self.tags = as_tags(tags)
        self.run_tags = self.tags if run_tags is None else as_tags(run_tags)
        self.metadata = metadata or {}
        self.op_retry_policy = op_retry_policy
        self.owners = owners or ()
        self.hook_defs = as_hooks(hooks)
        self.own_executor = checked_executor(executor_def)
        self.resource_defs: dict[str, object] = {}
        self.input_values: dict[str, Any] = {}

    def _adopt_partitions(self, found: PartitionsDefinition | None) -> None:
        if found and self.partitions_def not in (None, found):
            raise DagsterInvalidDefinitionError(
                f"The partitions of job {self.name!r} differ from those of its config or its assets. "
                "Use the same.",
                self.place,
            )
        self.partitions_def = self.partitions_def or found

    def _bind(
        self,
        resources: Mapping[str, object] | None,
        input_values: Mapping[str, Any] | None,
        op_selection: Sequence[str] | None,
    ) -> Self:
        self.resource_defs = {**self.resource_defs, **(resources or {})}
        self.input_values = {**self.input_values, **(input_values or {})}
        for name in self.input_values.keys() - self.graph.ins.keys():
            raise DagsterInvalidDefinitionError(
                f"input_values has {name!r}, but job {self.name!r} has no such "
                f"input.{suggest(name, self.graph.ins)}"
            )
        if op_selection is not None:
            self._select_ops(op_selection)
        return self

    def _select_ops(self, op_selection: Sequence[str]) -> None:
        self.plan = select(self.plan, op_selection)

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise DagsterInvariantViolationError(
            f"Job {self.name!r} cannot be called. Use {self.name}.execute_in_process(), or make it a @graph."
        )

    def with_top_level_resources(self, resource_defs: Mapping[str, object]) -> Self:
        """Return a copy that also has these resources. Its own come first."""
        return copy(self)._bind({**resource_defs, **self.resource_defs}, None, None)

    def with_hooks(self, hook_defs: Iterable[HookDefinition]) -> Self:
        twin = copy(self)
        twin.hook_defs = self.hook_defs | as_hooks(hook_defs)
        return twin

    def hooks_of(self, step: Step) -> list[HookDefinition]:
        return sorted(self.hook_defs | step.hooks, key=lambda hook: hook.name)

    def with_executor_def(self, executor_def: ExecutorDefinition | None) -> Self:
        twin = copy(self)
        twin.own_executor = checked_executor(executor_def)
        return twin

    @property
    def executor_def(self) -> ExecutorDefinition:
        return self.own_executor or multi_or_in_process_executor

    def choice_of(self, partition_key: str | None, tags: Mapping[str, str]) -> str | KeyRange | None:
        return choice_of(partition_key, tags if self.partitions_def or self.is_implicit else {})

    def check_target(self, target: Target, now: Present) -> None:
        if not target.is_whole:
            raise DagsterInvalidSubsetError(
                f"Job {self.name!r} is made of ops, and has no assets to select.", self.place
            )
        if self.partitioned_config and isinstance(target.partition, KeyRange):
            message = (
                f"Job {self.name!r} has a config for each partition, so it cannot run a range. Give one key."
            )
            raise DagsterInvalidSubsetError(message, self.place)
        self.covered(target.partition, now)

    def covered(self, choice: str | KeyRange | None, now: Present | None = None) -> Slice | None:
        if choice is None:
            return None
        if self.partitions_def is None:
            raise DagsterInvalidSubsetError(
                f"Job {self.name!r} has no partitions. Leave the partition out.", self.place
            )
        with refusing_as(UnknownPartition, self.place):
            return Slice(
                self.partitions_def,
                (now or present()).chosen(self.partitions_def.spec, choice, repr(self.name)),
            )

    def config_for(self, choice: str | KeyRange | None, config: dict[str, Any]) -> dict[str, Any]:
        """A run's own config takes the place of its partition's."""
        if config or self.partitioned_config is None or not isinstance(choice, str):
            return config
        return self.partitioned_config.get_run_config_for_partition_key(choice)

    def run_of(
        self, run_id: str, config: Mapping[str, Any], tags: Mapping[str, str], choice: str | KeyRange | None
    ) -> DagsterRun:
        shown = config or (self.config if isinstance(self.config, Mapping) else {})
        own = tags_of(choice, self.partitions_def)
        if self.partitioned_config and isinstance(choice, str):
            own |= self.partitioned_config.get_tags_for_partition_key(choice)
        return DagsterRun(self.name, run_id, shown, {**self.run_tags, **own, **tags})

    def narrowed(self, target: Target | None, node: str | None = None) -> Self:
        """Return as much of it as a run needs, or an attempt at one node."""
        return self

    def is_elsewhere(self, name: str) -> bool:
        return False

    def assets_of(self, step: Step, covered: Slice | None) -> "StepAssets | None":
        return None

    def declared_assets(self) -> Sequence[AssetSpec]:
        return ()

    def node_fields(self, step: Step, ports: list[InputSpec]) -> dict[str, Any]:
        """Return the fields of a step's ``NodeSpec`` that assets bear on."""
        return {"inputs": tuple(ports), "kind": "op"}

    def output_of(self, asset: str) -> tuple[str, str]:
        raise DagsterInvariantViolationError(f"Job {self.name!r} does not make the asset {asset!r}.")

    def execute_in_process(
        self,
        run_config: Any = None,
        *,
        instance: DagsterInstance | None = None,
        partition_key: str | None = None,
        raise_on_error: bool = True,
        op_selection: Sequence[str] | None = None,
        asset_selection: Sequence[AssetKey] | None = None,
        run_id: str | None = None,
        input_values: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        resources: Mapping[str, object] | None = None,
        **others: object,
    ) -> "ExecuteInProcessResult":
        from cauce.authoring.ops.in_process.executing import execute

        refuse_others("execute_in_process", others)
        request = RunRequest(tags=tags, asset_selection=asset_selection, partition_key=partition_key)
        target, instance = self.target_of(request), instance or DagsterInstance(past=Ledger())
        self.check_target(target, present(instance=instance))
        bound = copy(self.narrowed(target))._bind(resources, input_values, op_selection)
        config = bound.config_for(target.partition, as_plain(run_config) or {})
        run = bound.run_of(run_id or str(uuid4()), config, request.tags, target.partition)
        covered = bound.covered(target.partition, present(instance=instance))
        return execute(bound, config, run, target, covered, instance, raise_on_error)

    def target_of(self, request: RunRequest) -> Target:
        assets, checks = request.asset_selection, request.asset_check_keys
        return Target(
            None
            if assets is None and checks is None
            else tuple(key.to_user_string() for key in assets or ()),
            None if checks is None else tuple(key.plain for key in checks),
            self.choice_of(request.partition_key, request.tags),
        )


def validate_run_config(job_def: JobDefinition, run_config: Any = None) -> dict[str, Any]:
    """Return the config with its defaults, or raise ``DagsterInvalidConfigError``."""
    from cauce.authoring.ops.workflow import JobWorkflow

    config: dict[str, Any] = as_plain(run_config) or {}
    return JobWorkflow(job_def).config.resolve(config).tree


def job(compose_fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    def define(function: Callable[..., Any]) -> JobDefinition:
        return GraphDefinition(function, name=options.get("name")).to_job(**options)

    return define(compose_fn) if compose_fn else define
