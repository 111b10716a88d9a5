"""What ``execute_in_process`` returns."""

from typing import Any

from cauce.authoring.in_process import InProcessRun
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.events import (
    RESULT,
    AssetCheckEvaluation,
    AssetMaterialization,
    AssetObservation,
    ExpectationResult,
)
from cauce.authoring.ops.in_process.history import DagsterEvent, Type
from cauce.authoring.ops.job import JobDefinition
from cauce.authoring.ops.metadata import AssetKey
from cauce.authoring.ops.running.runs import DagsterRun, InRun
from cauce.model.problems import suggest


class ExecuteInProcessResult(InRun):
    def __init__(
        self, job: JobDefinition, run: DagsterRun, done: InProcessRun | None, events: list[DagsterEvent]
    ) -> None:
        self.job_def = job
        self.run = run
        self.all_events = events
        self.success = events[-1].is_run_success
        self._values: dict[tuple[str, str], dict[str, Any]] = {}
        if done is not None:
            keys = {(task.node, task.index): task.key for task in done.tasks}
            for (node, index, name, part), value in done.values.items():
                self._values.setdefault((node, name), {})[part or keys[node, index] or ""] = value

    def output_for_node(self, node_str: str, output_name: str = RESULT) -> Any:
        """Return an output of an op or a nested graph. A dynamic or mapped one is a dict by mapping key."""
        outputs = self.job_def.plan.outputs
        what = f"{node_str or self.job_def.name!r}"
        if (tap := outputs.get((node_str, output_name))) is None:
            names = [name for node, name in outputs if node == node_str]
            hint = f" It has {names}." if names else suggest(node_str, {node for node, _ in outputs})
            raise DagsterInvariantViolationError(f"There is no output {output_name!r} of {what}.{hint}")
        if (values := self._values.get((tap.source.node, tap.source.output))) is None:
            raise DagsterInvariantViolationError(
                f"{what} did not produce its output {output_name!r} in this run."
            )
        return values if tap.scope else values[""]

    def output_value(self, output_name: str = RESULT) -> Any:
        return self.output_for_node("", output_name)

    def asset_value(self, asset_key: Any) -> Any:
        return self.output_for_node(
            *self.job_def.output_of(AssetKey.from_coercible(asset_key).to_user_string())
        )

    @property
    def all_node_events(self) -> list[DagsterEvent]:
        return [event for event in self.all_events if event.is_step_event]

    def events_for_node(self, node_name: str) -> list[DagsterEvent]:
        return [
            event for event in self.all_node_events if f"{event.node_handle}.".startswith(f"{node_name}.")
        ]

    def filter_events(self, event_filter: Any) -> list[DagsterEvent]:
        return list(filter(event_filter, self.all_events))

    def _of(self, event_type: Type, node: str | None = None) -> list[DagsterEvent]:
        events = self.all_events if node is None else self.events_for_node(node)
        return [event for event in events if event.event_type is event_type]

    def get_step_success_events(self) -> list[DagsterEvent]:
        return self._of(Type.STEP_SUCCESS)

    def get_step_failure_events(self) -> list[DagsterEvent]:
        return self._of(Type.STEP_FAILURE)

    def get_step_skipped_events(self) -> list[DagsterEvent]:
        return self._of(Type.STEP_SKIPPED)

    def get_asset_materialization_events(self) -> list[DagsterEvent]:
        return self._of(Type.ASSET_MATERIALIZATION)

    def get_asset_observation_events(self) -> list[DagsterEvent]:
        return self._of(Type.ASSET_OBSERVATION)

    def get_asset_check_evaluations(self) -> list[AssetCheckEvaluation]:
        return [event.event_specific_data for event in self._of(Type.ASSET_CHECK_EVALUATION)]

    def get_run_success_event(self) -> DagsterEvent:
        return self._end(Type.RUN_SUCCESS)

    def get_run_failure_event(self) -> DagsterEvent:
        return self._end(Type.RUN_FAILURE)

    def _end(self, event_type: Type) -> DagsterEvent:
        if self.all_events[-1].event_type is not event_type:
            raise DagsterInvariantViolationError(f"The run did not end in {event_type.name}.")
        return self.all_events[-1]

    def get_failed_step_keys(self) -> set[str | None]:
        return {event.step_key for event in self.get_step_failure_events()}

    def asset_materializations_for_node(self, node_name: str) -> list[AssetMaterialization]:
        return [
            e.event_specific_data.materialization for e in self._of(Type.ASSET_MATERIALIZATION, node_name)
        ]

    def asset_observations_for_node(self, node_name: str) -> list[AssetObservation]:
        return [e.event_specific_data.asset_observation for e in self._of(Type.ASSET_OBSERVATION, node_name)]

    def expectation_results_for_node(self, node_name: str) -> list[ExpectationResult]:
        events = self._of(Type.STEP_EXPECTATION_RESULT, node_name)
        return [event.event_specific_data.expectation_result for event in events]

    def failure_data_for_node(self, node_str: str) -> Any:
        return next((event.event_specific_data for event in self._of(Type.STEP_FAILURE, node_str)), None)

    def retry_attempts_for_node(self, node_str: str) -> int:
        return len(self._of(Type.STEP_RESTARTED, node_str))

    def is_node_success(self, node_str: str) -> bool:
        return bool(self._of(Type.STEP_SUCCESS, node_str))

    def is_node_failed(self, node_str: str) -> bool:
        return bool(self._of(Type.STEP_FAILURE, node_str))

    def is_node_skipped(self, node_str: str) -> bool:
        return bool(self._of(Type.STEP_SKIPPED, node_str))

    def is_node_untouched(self, node_str: str) -> bool:
        return not self.events_for_node(node_str)
