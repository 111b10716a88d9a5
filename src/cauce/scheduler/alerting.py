"""Decides who is told of a failure or a missed deadline."""

from collections.abc import Iterable

from sqlalchemy import Connection

from cauce.engine.run import Run
from cauce.model.alerts import Alert
from cauce.model.assets import AssetSpec
from cauce.model.runs import AttemptId, Ending, TaskRecord
from cauce.model.spec import Deadline, WorkflowSpec
from cauce.model.states import State
from cauce.model.times import to_the_second
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.owed import alerts


class Alerting:
    def __init__(self, *, webhook: bool) -> None:
        self._webhook = webhook

    def attempt_ended(
        self, connection: Connection, run: Run, task: TaskRecord, ending: Ending, now: float
    ) -> None:
        node, retrying = run.node(task), ending.will_retry
        if ending.outcome.state is State.FAILED and (
            node.email_on_retry if retrying else node.email_on_failure
        ):
            summary = (
                f"{task.label} of {run.spec.id} failed{', and will be tried again' if retrying else ''}."
            )
            alert = Alert(
                "task_retrying" if retrying else "task_failed",
                *(now, run.spec.id, summary, run.id, task.label, task.attempts, ending.outcome.error),
            )
            _email(connection, alert, node.emails)

    def run_ended(self, connection: Connection, run: Run, now: float) -> None:
        if not self._webhook or run.record.state is not State.FAILED:
            return
        failed = [task for task in run.progress.tasks() if task.state is State.FAILED]
        first = min(failed, key=lambda task: task.ended_at or now, default=None)
        label, number, error = None, None, None
        if first is not None:
            label, number = first.label, first.attempts
            errors = runs.errors(connection, runs.find(connection, run.id))
            error = errors.get(AttemptId(run.id, first.node, first.index, number))
        cause = run.record.reason or (label and f"Its task {label} failed")
        summary = f"The run {run.record.info.name} of {run.spec.id} failed.{f' {cause}.' if cause else ''}"
        alerts.post(
            connection, Alert("run_failed", now, run.spec.id, summary, run.id, label, number, error), None
        )

    def run_broke(self, connection: Connection, stored: StoredRun, reason: str, now: float) -> None:
        if self._webhook:
            info = stored.record.info
            summary = f"The run {info.name} of {info.workflow} failed. {reason}"
            alerts.post(connection, Alert("run_failed", now, info.workflow, summary, info.id), None)

    def deadline_missed(
        self,
        connection: Connection,
        stored: StoredRun,
        spec: WorkflowSpec,
        deadline: Deadline,
        due_at: float,
        now: float,
    ) -> str:
        """Return what was said."""
        info, due = stored.record.info, to_the_second(due_at)
        subject = f"{deadline.node} in the run" if deadline.node else "The run"
        summary = f"{subject} {info.name} of {spec.id} had not succeeded by its deadline, {due}."
        alert = Alert("deadline_missed", now, spec.id, summary, info.id, deadline.node)
        _email(
            connection,
            alert,
            (to for node in spec.nodes if deadline.node in (None, node.id) for to in node.emails),
        )
        if self._webhook:
            alerts.post(connection, alert, None)
        return summary

    def asset_late(self, connection: Connection, asset: AssetSpec, due_at: float, now: float) -> str:
        """Return what was said."""
        due = to_the_second(due_at)
        summary = f"The asset {asset.key} had not been updated by its freshness deadline, {due}."
        if self._webhook:
            alerts.post(connection, Alert("asset_late", now, asset.workflow or "", summary), None)
        return summary

    def starter_failed(
        self, connection: Connection, workflow: str, starter: str, error: str, now: float
    ) -> None:
        if self._webhook:
            summary = f"{starter} of {workflow} could not say which runs to make: {error}"
            alerts.post(connection, Alert("starter_failed", now, workflow, summary), None)


def _email(connection: Connection, alert: Alert, addresses: Iterable[str]) -> None:
    if distinct := sorted(set(addresses)):
        alerts.post(connection, alert, distinct)
