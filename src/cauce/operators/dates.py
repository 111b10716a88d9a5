"""Tasks that branch on the date."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Any

from cauce.authoring.tasks import timezone
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.scheduling.neighbours import next_due
from cauce.operators.branch import BaseBranchOperator
from cauce.operators.sensors.clock import WeekDay, as_days

Branches = str | Iterable[str]


class LatestOnlyOperator(BaseBranchOperator):
    """Skips its children once the schedule's next run is due. A triggered run skips nothing."""

    def choose_branch(self, context: Any) -> Branches:
        run, now = context["dag_run"], timezone.utcnow()
        is_judged = not run.external_trigger or (run.info.is_trial and run.dag.defaults.trials_can_be_stale)
        if is_judged and (due := next_due(run)) and not run.data_interval_end <= now <= due:
            self.log.info("This is not the latest run, so the tasks that follow are skipped.")
            return []
        return sorted(self.downstream_task_ids)


class _BranchOnDate(BaseBranchOperator):
    def __init__(
        self,
        *,
        follow_task_ids_if_true: Branches,
        follow_task_ids_if_false: Branches,
        use_task_logical_date: bool = False,
        use_task_execution_date: bool = False,
        use_task_execution_day: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false
        self.use_task_logical_date = (
            use_task_logical_date or use_task_execution_date or use_task_execution_day
        )

    def holds(self, moment: datetime) -> bool:
        """The moment is in the DAG's time zone."""
        raise NotImplementedError

    def choose_branch(self, context: Any) -> Branches:
        moment = context["logical_date"] if self.use_task_logical_date else timezone.utcnow()
        holds = self.holds(moment.astimezone(context["dag"].timezone))
        return self.follow_task_ids_if_true if holds else self.follow_task_ids_if_false


class BranchDayOfWeekOperator(_BranchOnDate):
    def __init__(self, *, week_day: str | WeekDay | Iterable[str | WeekDay], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self._days = as_days(week_day)

    def holds(self, moment: datetime) -> bool:
        return moment.isoweekday() in self._days


class BranchDateTimeOperator(_BranchOnDate):
    """Each bound is a datetime, a time of day or None. Times of day may span midnight."""

    def __init__(
        self, *, target_lower: datetime | time | None, target_upper: datetime | time | None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        bounds = [bound for bound in (target_lower, target_upper) if bound is not None]
        if not bounds or not all(isinstance(bound, datetime | time) for bound in bounds):
            raise BadDefinition("Give target_lower, target_upper or both, each a datetime or a time.")
        self.target_lower, self.target_upper = target_lower, target_upper

    def holds(self, moment: datetime) -> bool:
        lower, upper = (_on_day_of(moment, bound) for bound in (self.target_lower, self.target_upper))
        if lower and upper and upper < lower and isinstance(self.target_upper, time):
            if isinstance(self.target_lower, time):
                return not upper < moment < lower
            upper += timedelta(days=1)
        return (lower is None or lower <= moment) and (upper is None or moment <= upper)


def _on_day_of(moment: datetime, bound: datetime | time | None) -> datetime | None:
    full = datetime.combine(moment.date(), bound) if isinstance(bound, time) else bound
    return timezone.coerce_datetime(full, moment.tzinfo)
