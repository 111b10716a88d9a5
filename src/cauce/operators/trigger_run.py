"""Starting a run of another workflow."""

import json
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast
from uuid import uuid4

from cauce.authoring.tasks import timezone
from cauce.authoring.tasks.exceptions import (
    AirflowException,
    AirflowSkipException,
    BadDefinition,
    DagRunAlreadyExists,
)
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running.dag_run import DagRun
from cauce.authoring.tasks.services.configuration import deferrable_by_default
from cauce.authoring.tasks.states import DagRunState
from cauce.authoring.tasks.task_settings import as_seconds
from cauce.model.runs import NewRun
from cauce.model.runtime import TaskRuntime, current
from cauce.operators.sensors.clock import as_datetime
from cauce.operators.sensors.external import DagStateTrigger, check_states, in_utc


class TriggerDagRunOperator(BaseOperator):
    """Pushes the run's name as ``trigger_run_id``."""

    template_fields: Sequence[str] = (
        "trigger_dag_id",
        "trigger_run_id",
        "logical_date",
        "conf",
        "wait_for_completion",
        "skip_when_already_exists",
    )

    def __init__(
        self,
        *,
        trigger_dag_id: str,
        trigger_run_id: str | None = None,
        conf: dict[str, Any] | str | None = None,
        logical_date: datetime | str | None = None,
        execution_date: datetime | str | None = None,
        reset_dag_run: bool = False,
        skip_when_already_exists: bool | str = False,
        fail_when_dag_is_paused: bool = False,
        wait_for_completion: bool | str = False,
        poke_interval: float = 60,
        allowed_states: Sequence[str] | None = None,
        failed_states: Sequence[str] | None = None,
        deferrable: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if logical_date and execution_date:
            raise BadDefinition("execution_date is another name for logical_date. Give one of them.")
        self.trigger_dag_id, self.trigger_run_id = trigger_dag_id, trigger_run_id
        self.conf, self.logical_date = conf, logical_date or execution_date
        self.reset_dag_run, self.skip_when_already_exists = reset_dag_run, skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.wait_for_completion = wait_for_completion
        self.poke_interval = as_seconds("poke_interval", poke_interval)
        self.allowed_states = list(allowed_states or [DagRunState.SUCCESS])
        self.failed_states = [DagRunState.FAILED] if failed_states is None else list(failed_states)
        for states in (self.allowed_states, self.failed_states):
            check_states([*states], of_tasks=False)
        self.deferrable = deferrable_by_default() if deferrable is None else deferrable

    def execute(self, context: Any) -> None:
        name = self._start(context["ti"])
        if not _is_set("wait_for_completion", self.wait_for_completion):
            return
        ends = [*self.allowed_states, *self.failed_states]
        trigger = DagStateTrigger(self.trigger_dag_id, ends, [name], poll_interval=self.poke_interval)
        if self.deferrable:
            self.defer(trigger=trigger, method_name="execute_complete")
        while (states := trigger.reached()) is None:
            time.sleep(self.poke_interval)
        self._judge(name, states[0])

    def execute_complete(self, context: Any, event: tuple[str, dict[str, Any]]) -> None:
        (name,) = event[1]["run_ids"]
        self._judge(name, event[1][name])

    def _start(self, ti: Any) -> str:
        runtime, workflow = cast(TaskRuntime, ti.dag_run.runtime), self.trigger_dag_id
        if self.fail_when_dag_is_paused and (outline := runtime.outline(workflow)) and outline.paused:
            raise AirflowException(f"{workflow!r} is paused, and fail_when_dag_is_paused is set.")
        asked = _new_run(workflow, self.trigger_run_id, self.conf, self.logical_date, self.reset_dag_run)
        if (run := runtime.start_run(asked)) is None:
            taken = f"{workflow!r} already has a run named {asked.name!r}."
            if _is_set("skip_when_already_exists", self.skip_when_already_exists):
                raise AirflowSkipException(taken)
            raise DagRunAlreadyExists(f"{taken} Set reset_dag_run=True to run it again.")
        name = run.record.info.name
        self.log.info("Queued run %s of %s, named %s", run.record.info.id, workflow, name)
        ti.put("trigger_logical_date_iso", run.record.info.logical_date.isoformat())
        ti.xcom_push("trigger_run_id", name)
        return name

    def _judge(self, name: str, state: str) -> None:
        if state in self.failed_states:
            raise AirflowException(f"Run {name!r} of {self.trigger_dag_id!r} reached the state {state}.")


def trigger_dag(
    dag_id: str,
    run_id: str | None = None,
    conf: dict[str, Any] | str | None = None,
    execution_date: datetime | None = None,
    replace_microseconds: bool = True,
    *,
    logical_date: datetime | None = None,
) -> DagRun:
    if not hasattr(runtime := current(), "start_run"):
        raise AirflowException("Only a task can call trigger_dag(). Elsewhere, use `cauce dags trigger`.")
    date = logical_date or execution_date or timezone.utcnow()
    asked = _new_run(dag_id, run_id, conf, date.replace(microsecond=0) if replace_microseconds else date)
    if cast(TaskRuntime, runtime).start_run(asked) is None:
        raise DagRunAlreadyExists(f"{dag_id!r} already has a run named {asked.name!r}.")
    return DagRun.find(dag_id, asked.name)[0]


class LocalClient:
    """Airflow 2's client for the installation that it runs in, which uses none of its arguments."""

    trigger_dag = staticmethod(trigger_dag)

    def __init__(self, api_base_url: object = None, auth: object = None, session: object = None) -> None:
        pass


def _new_run(
    workflow: str, name: str | None, conf: object, when: datetime | str | None, reset: bool = False
) -> NewRun:
    date = in_utc(as_datetime("logical_date", when or timezone.utcnow()))
    try:
        config = json.loads(conf if isinstance(conf, str) else json.dumps(conf))
    except (TypeError, ValueError) as error:
        raise AirflowException(f"conf must be a dict that JSON can hold: {error}") from None
    if not isinstance(config, dict | None):
        raise AirflowException(f"conf must be a dict, not {type(config).__name__}.")
    # With neither, the server finds a free name: two tasks can read the same microsecond.
    name = str(name or f"manual__{date.isoformat()}") if name or when else None
    return NewRun(str(uuid4()), workflow, config or {}, name, date, reset)


def _is_set(name: str, flag: bool | str) -> bool:
    """A template gives text, and "False" must not count as true."""
    if not isinstance(flag, str):
        return bool(flag)
    if (word := flag.strip().lower()) not in ("true", "false", "1", "0", "none", ""):
        raise AirflowException(f"{name} must be True or False, not {flag!r}.")
    return word in ("true", "1")
