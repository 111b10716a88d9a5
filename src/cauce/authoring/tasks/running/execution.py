"""One attempt at one task."""

import logging
import os
from collections.abc import Mapping
from copy import copy
from datetime import UTC, datetime
from typing import Any

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.assets.declarations import declaring
from cauce.authoring.tasks.assets.events import drained
from cauce.authoring.tasks.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    FailedElsewhere,
    TaskDeferralError,
    TaskDeferred,
)
from cauce.authoring.tasks.mapped import MappedOperator
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running import deferral
from cauce.authoring.tasks.running.dag_run import DagRun, from_clock
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.authoring.tasks.scheduling.timetables import as_moment, is_after_first_start
from cauce.authoring.tasks.services.environment import about_the_task
from cauce.authoring.tasks.states import TaskInstanceState, task_state
from cauce.authoring.tasks.task_settings import Callbacks, as_seconds
from cauce.authoring.tasks.xcom_arg import RETURN_KEY
from cauce.model.errors import describe
from cauce.model.events import Event, EventKind, Metadata
from cauce.model.runs import Attempt, Ending, Outcome
from cauce.model.runtime import TaskRuntime
from cauce.model.secrets import is_sensitive
from cauce.model.spec import RetryPolicy
from cauce.model.states import State

_log = logging.getLogger("airflow.task")
_SHOWN_LIMIT = 50_000

CALLBACKS = {
    TaskInstanceState.SUCCESS: "on_success_callback",
    TaskInstanceState.SKIPPED: "on_skipped_callback",
    TaskInstanceState.UP_FOR_RETRY: "on_retry_callback",
    TaskInstanceState.FAILED: "on_failure_callback",
}


def call_back(callbacks: Callbacks, *arguments: Any) -> None:
    """A callback that fails changes no state, and does not keep the others from running."""
    for callback in [callbacks] if callable(callbacks) else callbacks or ():
        try:
            callback(*arguments)
        except Exception as error:
            _log.error(
                "The callback %s failed:\n%s", getattr(callback, "__name__", callback), describe(error).trace
            )


class TaskExecution:
    def __init__(
        self,
        run: DagRun,
        task: BaseOperator,
        attempt: Attempt,
        runtime: TaskRuntime,
        mapped_keys: frozenset[str],
    ) -> None:
        self._runtime = runtime
        self._attempt = attempt
        ti = self._ti = TaskInstance.of(run, task, attempt.id.index, attempt.id.number, attempt.spent)
        ti.attempt, ti.mapped_keys, ti.start_date = attempt, mapped_keys, from_clock(attempt.started_at)
        self._executing = False

    def run(self) -> Outcome:
        ti = self._ti
        stacks.running.append(ti)
        try:
            self._check_dates()
            self._prepare()
            with declaring(ti, self._attempt.started_at):
                self._execute()
        except TaskDeferred as deferred:
            return Outcome(State.WAITING, deferral=deferral.pack(ti, self._attempt, deferred))
        finally:
            stacks.running.pop()
        if missing := ti.mapped_keys - ti.produced.keys():
            raise AirflowException(
                f"Another task is mapped over this one's {min(missing)}, but there is none. "
                "Return a list or a dict."
            )
        updated = (
            tuple(ti.context["outlet_events"].updates(ti.dag_run.partition_key)) if ti.task.outlets else ()
        )
        return Outcome(State.SUCCESS, ti.produced, tuple(sorted(ti.skipped)), updated=updated)

    def _check_dates(self) -> None:
        """A task may have a narrower life than its DAG. A run that is asked for by hand ignores that."""
        task, run = self._ti.task, self._ti.dag_run
        if run.external_trigger:
            return
        start, end, date = as_moment(task.start_date), as_moment(task.end_date), run.info.logical_date
        own_start = start if task.start_date is not run.dag.default_args.get("start_date") else None
        if (own_start and date < own_start and is_after_first_start(own_start, run.dag)) or (
            end and date > end
        ):
            raise AirflowSkipException("The run is outside this task's start_date and end_date.")

    def _prepare(self) -> None:
        ti = self._ti
        task = ti.task = ti.task.unmap(ti) if isinstance(ti.task, MappedOperator) else copy(ti.task)
        if task.params or ti.dag_run.info.config or ti.dag_run.dag.params:
            task.params = ti.context["params"]
            for value in ti.dag_run.conf.values():
                ti.as_data(value)
        try:
            task.prepare_template()
            task.render_template_fields(ti.context)
            if task.inlets or task.outlets:
                task.inlets, task.outlets = task.render_template((task.inlets, task.outlets), ti.context)
        finally:
            self._report_rendered()

    def _report_rendered(self) -> None:
        # A sensor may have thousands of rounds.
        if not self._attempt.id.round and (rendered := self._ti.rendered):
            shown = {name: Metadata("text", _show(name, value)) for name, value in rendered.items()}
            self._runtime.emit(Event(EventKind.RENDERED, metadata=shown))
            rendered.clear()

    def _execute(self) -> None:
        ti = self._ti
        task, context = ti.task, ti.context
        os.environ.update(about_the_task())
        task.pre_execute(context)
        call_back(task.on_execute_callback, context)
        self._executing = True
        try:
            if self._attempt.deferral:
                result = deferral.resume(ti, self._attempt, self._attempt.deferral)
            elif task.start_from_trigger and task.start_trigger_args:
                raise deferral.first_deferral(task, task.start_trigger_args)
            else:
                result = task.execute(context)
            result = drained(result, context)
        except SystemExit as leaving:
            if leaving.code:
                raise
            result = None
        finally:
            self._executing = False
            self._report_rendered()
        if task.do_xcom_push and result is not None:
            if task.multiple_outputs:
                if not isinstance(result, Mapping):
                    raise AirflowException(
                        f"With multiple_outputs, the task must return a dict, not {type(result).__name__}."
                    )
                for key, value in result.items():
                    ti.put(key, value)
            ti.put(RETURN_KEY, result)
        task.post_execute(context, result)

    def judge(self, error: BaseException) -> Outcome:
        if isinstance(error, AirflowSkipException):
            return Outcome(State.SKIPPED)
        if isinstance(error, AirflowRescheduleException) and (moment := as_moment(error.reschedule_date)):
            return Outcome(State.WAITING, resume_at=moment.timestamp())
        if isinstance(error, AirflowFailException | AirflowSensorTimeout):
            return Outcome(State.FAILED, retry=RetryPolicy())
        if isinstance(error, TaskDeferralError) and error.in_trigger and error.in_trigger.place:
            return Outcome(State.FAILED, error=error.in_trigger)
        told = error.info if isinstance(error, FailedElsewhere) else None
        return Outcome(State.FAILED, retry=self._retry_by_policy(error), error=told)

    def _retry_by_policy(self, error: BaseException) -> RetryPolicy | None:
        ti = self._ti
        if ti.task.retry_policy is None:
            return None
        try:
            decision = ti.task.retry_policy.evaluate(error, ti.try_number, ti.max_tries, ti.context)
            action, delay = decision.action.value, decision.retry_delay
            seconds = None if delay is None else as_seconds("retry_delay", delay)
        except Exception as fault:
            _log.error("The retry_policy failed, so the usual retries apply:\n%s", describe(fault).trace)
            return None
        if decision.reason:
            _log.info("The retry_policy says %s: %s", action, decision.reason)
        if action == "fail":
            return RetryPolicy()
        return (
            RetryPolicy(int(ti.task.retries or 0), seconds)
            if action == "retry" and seconds is not None
            else None
        )

    def kill(self) -> None:
        if self._executing:
            self._ti.task.on_kill()

    def conclude(self, ending: Ending, error: BaseException | None) -> None:
        ti, outcome = self._ti, ending.outcome
        if outcome.state in (State.WAITING, State.REMOVED):
            return
        state = TaskInstanceState.UP_FOR_RETRY if ending.will_retry else task_state(outcome.state, tried=True)
        ti.state, ti.end_date = state, datetime.now(UTC)
        if outcome.state not in (State.SUCCESS, State.SKIPPED):
            ti.context["exception"] = error or AirflowException(
                outcome.error.summary if outcome.error else state
            )
        stacks.running.append(ti)
        try:
            call_back(getattr(ti.task, CALLBACKS[state or TaskInstanceState.FAILED]), ti.context)
        finally:
            stacks.running.pop()


def _show(name: str, value: object) -> str:
    if is_sensitive(name):
        return "***"
    text = str(value)
    # Not cut short: half of a secret would not be recognised and masked.
    return text if len(text) <= _SHOWN_LIMIT else f"({len(text)} characters)"
