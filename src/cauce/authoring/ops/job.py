"""``@job``: a graph bound to its resources and config."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NoReturn, Self

from cauce.authoring.ops.arguments import as_tags, checked_name, refuse_others
from cauce.authoring.ops.config.configurable import ConfigMapping, as_plain
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.graph import GraphDefinition
from cauce.authoring.ops.plan import Plan
from cauce.authoring.ops.retries import RetryPolicy
from cauce.authoring.ops.runs import DagsterRun
from cauce.authoring.ops.selection import select
from cauce.model.problems import suggest

if TYPE_CHECKING:
    from cauce.authoring.ops.result import ExecuteInProcessResult


class JobDefinition:
    def __init__(
        self,
        *,
        graph_def: GraphDefinition,
        name: str | None = None,
        description: str | None = None,
        resource_defs: Mapping[str, object] | None = None,
        config: Any = None,
        tags: Mapping[str, Any] | None = None,
        run_tags: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        op_retry_policy: RetryPolicy | None = None,
        op_selection: Sequence[str] | None = None,
        input_values: Mapping[str, Any] | None = None,
        owners: Sequence[str] | None = None,
        **others: object,
    ) -> None:
        refuse_others("A job", others)
        self.graph = graph_def
        self.name = self.__name__ = checked_name(name or graph_def.name, "a job")
        self.description = self.__doc__ = description or graph_def.description
        self.place = graph_def.place
        self.config = as_plain(config)
        if not isinstance(self.config, ConfigMapping | Mapping | None):
            raise DagsterInvalidDefinitionError(
                f"The config of job {self.name!r} is a {type(config).__name__}. "
                "Give a dict, a RunConfig or a ConfigMapping."
            )
        self.tags = graph_def.tags | as_tags(tags)
        self.run_tags = self.tags if run_tags is None else as_tags(run_tags)
        self.metadata = metadata or {}
        self.op_retry_policy = op_retry_policy
        self.owners = owners or ()
        self.plan = Plan(graph_def)
        self.resource_defs: dict[str, object] = {}
        self.input_values: dict[str, Any] = {}
        self._bind(resource_defs, input_values, op_selection)

    def _bind(
        self,
        resources: Mapping[str, object] | None,
        input_values: Mapping[str, Any] | None,
        op_selection: Sequence[str] | None,
    ) -> Self:
        self.resource_defs = {**self.resource_defs, **(resources or {})}
        if "io_manager" in self.resource_defs:
            raise DagsterInvalidDefinitionError(
                f"Job {self.name!r} has the resource 'io_manager', but Cauce does not support I/O managers. "
                "Remove it: Cauce stores the values between ops itself."
            )
        self.input_values = {**self.input_values, **(input_values or {})}
        for name in self.input_values.keys() - self.graph.ins.keys():
            raise DagsterInvalidDefinitionError(
                f"input_values has {name!r}, but job {self.name!r} has no such "
                f"input.{suggest(name, self.graph.ins)}"
            )
        if op_selection is not None:
            self.plan = select(self.plan, op_selection)
        return self

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise DagsterInvariantViolationError(
            f"Job {self.name!r} cannot be called. Use {self.name}.execute_in_process(), or make it a @graph."
        )

    def with_top_level_resources(self, resource_defs: Mapping[str, object]) -> Self:
        """Return a copy that also has these resources. Its own come first."""
        return copy(self)._bind({**resource_defs, **self.resource_defs}, None, None)

    def run_of(self, run_id: str, config: Mapping[str, Any], tags: Mapping[str, str]) -> DagsterRun:
        shown = config or (self.config if isinstance(self.config, Mapping) else {})
        return DagsterRun(self.name, run_id, shown, {**self.run_tags, **tags})

    def execute_in_process(
        self,
        run_config: Any = None,
        *,
        raise_on_error: bool = True,
        op_selection: Sequence[str] | None = None,
        run_id: str | None = None,
        input_values: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        resources: Mapping[str, object] | None = None,
        **others: object,
    ) -> "ExecuteInProcessResult":
        from cauce.authoring.ops.here import execute

        refuse_others("execute_in_process", others)
        bound = copy(self)._bind(resources, input_values, op_selection)
        return execute(bound, as_plain(run_config) or {}, run_id, as_tags(tags), raise_on_error)


def validate_run_config(job_def: JobDefinition, run_config: Any = None) -> dict[str, Any]:
    """Return the config with its defaults, or raise ``DagsterInvalidConfigError``."""
    from cauce.authoring.ops.workflow import JobWorkflow

    config: dict[str, Any] = as_plain(run_config) or {}
    return JobWorkflow(job_def).config.resolve(config).tree


def job(compose_fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    def define(function: Callable[..., Any]) -> JobDefinition:
        return GraphDefinition(function, name=options.get("name")).to_job(**options)

    return define(compose_fn) if compose_fn else define
