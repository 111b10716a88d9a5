"""``SensorDefinition`` and ``@sensor``."""

from collections.abc import Callable, Sequence
from typing import Any

from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.starters.requests import RunRequest, SensorResult, TickResult, answers_in
from cauce.authoring.ops.starters.starter import DefaultStatus, StarterDefinition, Target, split_target
from cauce.authoring.ops.starters.tick_context import SensorEvaluationContext
from cauce.model.starters import Occasion, Sensor

_LONGEST_INTERVAL = 1e9


class SensorDefinition(StarterDefinition[SensorEvaluationContext]):
    kind = "sensor"
    context_class: type[SensorEvaluationContext] = SensorEvaluationContext

    def __init__(
        self,
        name: str | None = None,
        *,
        evaluation_fn: Callable[..., Any] | None = None,
        job: Target | None = None,
        jobs: Sequence[Target] | None = None,
        target: Any = None,
        asset_selection: Any = None,
        minimum_interval_seconds: float | None = None,
        **options: Any,
    ) -> None:
        if not callable(evaluation_fn):
            raise DagsterInvalidDefinitionError("A sensor needs a function as its evaluation_fn.")
        if sum(map(bool, (job, jobs, target, asset_selection))) > 1:
            raise DagsterInvalidDefinitionError(
                "A sensor takes only one of job, jobs, target and asset_selection."
            )
        target, assets = split_target(target)
        super().__init__(
            name, evaluation_fn, jobs or [job, target], assets=assets or asset_selection, **options
        )
        seconds = 30 if minimum_interval_seconds is None else minimum_interval_seconds
        if not (isinstance(seconds, int | float) and 0 <= seconds < _LONGEST_INTERVAL):
            raise DagsterInvalidDefinitionError(
                f"{self} has the minimum_interval_seconds {seconds!r}. Give a number of seconds."
            )
        self.minimum_interval_seconds = seconds

    def _default_name(self, function: Callable[..., Any] | None) -> str:
        return getattr(function, "__name__", "sensor")

    def compile(self) -> Sensor:
        paused = self.default_status is DefaultStatus.STOPPED
        return Sensor(float(self.minimum_interval_seconds), name=self.name, paused_at_first=paused)

    def context_for(self, occasion: Occasion) -> SensorEvaluationContext:
        return self.context_class(
            cursor=occasion.cursor,
            sensor_name=self.name,
            last_run_key=occasion.last_key,
            last_tick_completion_time=occasion.last_evaluated_at,
            last_sensor_start_time=occasion.switched_on_at,
        )

    def evaluate_tick(self, context: SensorEvaluationContext) -> TickResult:
        return self._result(context, answers_in(self._apply(context)))

    def _result(self, context: SensorEvaluationContext, answers: Sequence[object]) -> TickResult:
        cursor, changes, events = context.cursor, [], []
        if len(answers) == 1 and isinstance(whole := answers[0], SensorResult):
            if whole.cursor and context.cursor_updated:
                raise DagsterInvariantViolationError(
                    f"{self} set its cursor both with update_cursor and in its SensorResult. Keep one."
                )
            answers, cursor = list(whole.run_requests) or [whole.skip_reason], whole.cursor or cursor
            changes, events = whole.dynamic_partitions_requests, whole.asset_events
        result = TickResult.of(answers, self)
        return TickResult(
            list(map(self._addressed, result.run_requests)), result.skip_message, cursor, changes, events
        )

    def _addressed(self, request: RunRequest) -> RunRequest:
        if not self.job_names:
            fault = "a run, but has no job. Give it a job"
        elif request.job_name is None and len(self.job_names) > 1:
            fault = f"a run without a job_name. Give one of {self.job_names}"
        elif request.job_name not in (None, *self.job_names):
            fault = f"a run of {request.job_name!r}, but its jobs are {self.job_names}"
        else:
            return request.with_replaced_attrs(tags=request.tags | {"dagster/sensor_name": self.name})
        raise DagsterInvariantViolationError(f"{self} asked for {fault}.")


def sensor(job_name: str | Callable[..., Any] | None = None, **options: Any) -> Any:
    if callable(job_name) and not isinstance(job_name, Target):
        return SensorDefinition(evaluation_fn=job_name, **options)
    if not isinstance(job_name, str | None):
        raise DagsterInvalidDefinitionError("@sensor takes its job by keyword: @sensor(job=...).")
    return lambda function: SensorDefinition(evaluation_fn=function, job_name=job_name, **options)
