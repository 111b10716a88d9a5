"""Times by which a task or a run should have succeeded: Airflow 2's SLAs and Airflow 3's deadline alerts."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from inspect import isawaitable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NoReturn

from msgspec.structs import replace

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.scheduling.timetables import as_moment
from cauce.authoring.tasks.services.orm import Table
from cauce.authoring.tasks.signatures import parameters
from cauce.authoring.tasks.task_settings import as_callbacks, as_seconds
from cauce.model.runtime import current
from cauce.model.spec import Deadline

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG
    from cauce.authoring.tasks.running.dag_run import DagRun


class DeadlineReference:
    DAGRUN_LOGICAL_DATE = Deadline(0.0, "logical_date")
    DAGRUN_QUEUED_AT = Deadline(0.0, "created")

    @staticmethod
    def FIXED_DATETIME(dt: datetime) -> Deadline:
        if (moment := as_moment(dt)) is None:
            raise BadDefinition("FIXED_DATETIME needs a datetime.")
        return Deadline(moment.timestamp(), "epoch")

    @staticmethod
    def AVERAGE_RUNTIME(*_: object, **__: object) -> NoReturn:
        raise BadDefinition(
            "Cauce has no deadlines from the average runtime. Use DAGRUN_QUEUED_AT with a fixed interval."
        )


class Callback:
    """A function, or the dotted path of one. It may be async or not."""

    def __init__(
        self,
        callback_callable: Callable[..., Any] | str,
        kwargs: Mapping[str, Any] | None = None,
        executor: str | None = None,
    ) -> None:
        if not (callable(callback_callable) or isinstance(callback_callable, str)):
            raise BadDefinition(f"A callback must be a function or its path, not {callback_callable!r}.")
        if executor:
            current().warn("executor has no effect: every callback runs in a process on a Cauce worker.")
        self.callback_callable = callback_callable
        self.kwargs = dict(kwargs or {})

    def __call__(self, context: Mapping[str, Any]) -> None:
        given = self.callback_callable
        function = resolve_name(given.strip()) if isinstance(given, str) else given
        wanted = parameters(function)
        offered = {"context": context} if wanted.takes_any or "context" in wanted.names else {}
        if isawaitable(result := function(**offered | self.kwargs)):
            import asyncio

            asyncio.run(_awaited(result))


async def _awaited(result: Awaitable[object]) -> None:
    await result


@dataclass
class DeadlineAlert:
    reference: Deadline
    interval: timedelta
    callback: Callback
    name: str | None = None

    def __post_init__(self) -> None:
        for name, kind, advice in (
            ("reference", Deadline, "one of DeadlineReference's"),
            ("interval", timedelta, "a timedelta"),
            ("callback", Callback, "an AsyncCallback or a SyncCallback"),
        ):
            if not isinstance(value := getattr(self, name), kind):
                raise BadDefinition(f"A DeadlineAlert's {name} must be {advice}, not {value!r}.")


@dataclass
class SlaMiss(metaclass=Table):
    dag_id: str
    task_id: str
    execution_date: datetime
    timestamp: datetime
    description: str | None = None
    email_sent: bool = False
    notification_sent: bool = False


def deadlines_of(dag: DAG) -> Iterator[Deadline]:
    calls_back = bool(as_callbacks("sla_miss_callback", dag.sla_miss_callback))
    for task in (task for task in dag.tasks if task.sla):
        seconds = as_seconds(f"The sla of {task.task_id!r}", task.sla)
        yield Deadline(seconds, "interval_end", task.task_id, calls_back, scheduled_only=True)
    for number, alert in enumerate(_alerts(dag)):
        seconds = alert.reference.seconds + alert.interval.total_seconds()
        yield replace(alert.reference, seconds=seconds, has_callback=True, number=number)


def _alerts(dag: DAG) -> list[DeadlineAlert]:
    given = dag.deadline or []
    alerts = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(alert, DeadlineAlert) for alert in alerts):
        raise BadDefinition(f"deadline must be a DeadlineAlert or a list of them, not {given!r}.")
    return alerts


def callbacks_for(run: DagRun, deadline: Deadline) -> tuple[list[Any], tuple[Any, ...]]:
    """Return what to call for a missed deadline, and the arguments."""
    if deadline.node is None:
        return [_alerts(run.dag)[deadline.number].callback], (_alert_context(run, deadline),)
    instances = run.get_task_instances()
    known = {ti.task_id for ti in instances}
    # A run that is still queued has no tasks yet.
    instances += [run.unstarted(name) for name in run.dag.task_dict if name not in known]
    blocking = [ti for ti in instances if ti.state != "success"]
    date = run.logical_date
    miss = SlaMiss(run.dag_id, deadline.node, date, datetime.now(UTC))
    missed, blockers = (
        "\n".join(f"{one.task_id} on {date.isoformat()}" for one in listed) for listed in ([miss], blocking)
    )
    callbacks = list(as_callbacks("sla_miss_callback", run.dag.sla_miss_callback))
    return callbacks, (run.dag, missed, blockers, [miss], blocking)


def _alert_context(run: DagRun, deadline: Deadline) -> dict[str, Any]:
    dates = "logical_date", "data_interval_start", "data_interval_end", "run_after", "start_date", "end_date"
    return {
        "dag_run": {
            "dag_id": run.dag_id,
            "dag_run_id": run.run_id,
            "run_type": str(run.run_type),
            "state": str(run.state),
            "conf": run.conf,
            **{name: (date := getattr(run, name)) and date.isoformat() for name in dates},
        },
        "deadline": {
            "id": f"{run.info.id}/{deadline.number}",
            "deadline_time": datetime.fromtimestamp(deadline.due_at or 0, UTC),
        },
    }
