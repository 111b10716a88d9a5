"""``ScheduleDefinition`` and ``@schedule``."""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cauce.authoring.ops.config.configurable import RunConfig
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.starters.requests import RunRequest, TickResult, answers_in
from cauce.authoring.ops.starters.starter import DefaultStatus, StarterDefinition, Target, split_target
from cauce.authoring.ops.starters.tick_context import ScheduleEvaluationContext
from cauce.model.starters import Occasion, Schedule


class ScheduleDefinition(StarterDefinition[ScheduleEvaluationContext]):
    kind = "schedule"
    context_class = ScheduleEvaluationContext

    def __init__(
        self,
        name: str | None = None,
        *,
        cron_schedule: str | Sequence[str] | None = None,
        job: Target | None = None,
        target: Any = None,
        run_config: Any = None,
        run_config_fn: Callable[..., Any] | None = None,
        tags_fn: Callable[..., Mapping[str, Any]] | None = None,
        should_execute: Callable[..., object] | None = None,
        execution_fn: Callable[..., Any] | None = None,
        execution_timezone: str | None = None,
        environment_vars: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        """Dagster does not use ``environment_vars`` either."""
        target, assets = split_target(target)
        super().__init__(name, execution_fn, [job, target], assets=assets, **options)
        if len(self.job_names) != 1:
            raise DagsterInvalidDefinitionError(f"{self} needs exactly one of job, job_name and target.")
        sources = {"run_config": run_config, "run_config_fn": run_config_fn, "execution_fn": execution_fn}
        for rivals in (sources, {"tags": self.tags, "tags_fn": tags_fn}):
            if len(given := [key for key, value in rivals.items() if value]) > 1:
                raise DagsterInvalidDefinitionError(f"{self} got both {given[0]} and {given[1]}. Keep one.")
        self.cron_schedule = cron_schedule
        self._crons = self._checked(cron_schedule)
        self.execution_timezone = execution_timezone
        try:
            self._zone = ZoneInfo(execution_timezone or "UTC")
        except (TypeError, ValueError, OSError, ZoneInfoNotFoundError):
            raise DagsterInvalidDefinitionError(
                f"{self} has the execution_timezone {execution_timezone!r}. "
                "Use a name such as 'Europe/Madrid'."
            ) from None
        self.environment_vars = environment_vars or {}
        self._config_fn = run_config_fn or (lambda: run_config or {})
        self._tags_fn = tags_fn or (lambda: self.tags)
        self._should_execute = should_execute or (lambda: True)

    def _default_name(self, function: Callable[..., Any] | None) -> str:
        return "_".join([*self.job_names[:1], "schedule"])

    def _checked(self, given: object) -> tuple[str, ...]:
        crons = tuple(given) if isinstance(given, list | tuple) and given else (given,)
        for cron in crons:
            if not (isinstance(cron, str) and len(cron.split()) == (1 if cron.startswith("@") else 5)):
                raise DagsterInvalidDefinitionError(
                    f"{self} has the cron_schedule {cron!r}. Give five fields, such as '0 6 * * *', "
                    "a preset such as '@daily', or a list of them."
                )
        return tuple(map(str, crons))

    def compile(self) -> Schedule:
        return Schedule(
            "cron",
            self._crons,
            name=self.name,
            paused_at_first=self.default_status is DefaultStatus.STOPPED,
            timezone=self._zone.key,
            gap_end=True,
            intervals=False,
            look_back=0,
            evaluated=True,
        )

    def context_for(self, occasion: Occasion) -> ScheduleEvaluationContext:
        return ScheduleEvaluationContext(scheduled_execution_time=occasion.at.astimezone(self._zone))

    def evaluate_tick(self, context: ScheduleEvaluationContext) -> TickResult:
        def ask(function: Callable[..., Any]) -> Any:
            return function(context) if signature(function).parameters else function()

        if not ask(self._should_execute):
            return TickResult(skip_message=f"should_execute of {self.name} returned false.")
        answer = self._apply(context) if self.function else ask(self._config_fn) or {}
        if isinstance(answer, Mapping | RunConfig) or not self.function:
            answer = RunRequest(run_config=answer, tags=ask(self._tags_fn))
        result = TickResult.of(answers_in(answer), self)
        if len(result.run_requests) > 1 and not all(request.run_key for request in result.run_requests):
            raise DagsterInvariantViolationError(f"{self} asks for several runs, so each needs a run_key.")
        for request in result.run_requests:
            if request.job_name not in (None, self.job_name):
                raise DagsterInvariantViolationError(
                    f"{self} asked for a run of {request.job_name!r}, but its job is {self.job_name!r}."
                )
        result.run_requests = [
            request.with_replaced_attrs(tags=request.tags | {"dagster/schedule_name": self.name})
            for request in result.run_requests
        ]
        return result


def schedule(
    cron_schedule: str | Sequence[str], *, name: str | None = None, **options: Any
) -> Callable[[Callable[..., Any]], ScheduleDefinition]:
    return lambda function: ScheduleDefinition(
        name or function.__name__, cron_schedule=cron_schedule, execution_fn=function, **options
    )
