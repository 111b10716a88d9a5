"""A task that runs another DAG of its file."""

from enum import Enum
from typing import Any
from uuid import uuid4

from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.exceptions import AirflowException, BadDefinition
from cauce.authoring.tasks.loading.finder import finder
from cauce.authoring.tasks.sensor import BaseSensorOperator
from cauce.authoring.tasks.states import DagRunState, State
from cauce.model.runs import NewRun
from cauce.operators.branch import SkipMixin
from cauce.operators.sensors.external import DagStateTrigger


class SkippedStatePropagationOptions(Enum):
    ALL_LEAVES = "all_leaves"
    ANY_LEAF = "any_leaf"


class SubDagOperator(BaseSensorOperator, SkipMixin):
    """The sub-DAG is a workflow without a schedule. Its run has the name and the dates of this one."""

    def __init__(
        self,
        *,
        subdag: DAG,
        conf: dict[str, Any] | None = None,
        propagate_skipped_state: SkippedStatePropagationOptions | None = None,
        session: object = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(subdag, DAG):
            raise BadDefinition(f"subdag must be a DAG, not {type(subdag).__name__}.")
        self.subdag, self.conf, self.propagate_skipped_state = subdag, conf, propagate_skipped_state
        subdag.parent_dag, subdag.schedule, subdag.catchup = self.get_dag(), None, False
        finder.register(subdag)

    def execute(self, context: Any) -> None:
        run = context["dag_run"]
        info = run.info
        found = self.subdag.get_dagrun(run_id=info.name)
        # A retry runs a failed sub-DAG again, and goes on waiting for any other.
        if found is None or found.state == DagRunState.FAILED:
            given = (str(uuid4()), self.subdag.dag_id, self.conf or {}, info.name, info.logical_date)
            run.runtime.start_run(
                NewRun(*given, reset=True, interval=(info.interval_start, info.interval_end))
            )
        ends = [DagRunState.SUCCESS, DagRunState.FAILED]
        trigger = DagStateTrigger(self.subdag.dag_id, ends, [info.name], poll_interval=1.0)
        self.defer(trigger=trigger, method_name="execute_complete", timeout=self.timeout)

    def execute_complete(self, context: Any, event: Any = None) -> None:
        run = self.subdag.get_dagrun(run_id=context["run_id"])
        if run is None or run.state != DagRunState.SUCCESS:
            raise AirflowException(f"The run of the sub-DAG {self.subdag.dag_id!r} failed.")
        if self.propagate_skipped_state:
            leaves = [ti for ti in run.get_task_instances() if not ti.task.downstream_task_ids]
            how = any if self.propagate_skipped_state is SkippedStatePropagationOptions.ANY_LEAF else all
            if how(ti.state == State.SKIPPED for ti in leaves):
                self.skip(tasks=self.downstream_list)
