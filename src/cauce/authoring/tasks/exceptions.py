"""The exceptions that DAG files raise and catch."""

from datetime import datetime, timedelta
from typing import Any

from cauce.model.errors import ErrorInfo
from cauce.model.problems import Refusal


class AirflowException(Exception):
    """An ordinary failure. The task is tried again if it has retries left."""


class AirflowFailException(AirflowException):
    """Fails the task for good, whatever retries it has left."""


class AirflowSkipException(AirflowException):
    """Ends the task as skipped."""


class AirflowSensorTimeout(AirflowException):
    """A sensor has waited as long as it may. It is not tried again."""


class AirflowRescheduleException(AirflowException):
    """Gives up the task's process. The same attempt starts over at ``reschedule_date``."""

    def __init__(self, reschedule_date: datetime) -> None:
        super().__init__(reschedule_date)
        self.reschedule_date = reschedule_date


class AirflowBadRequest(AirflowException):
    pass


class AirflowConfigException(AirflowException):
    pass


class AirflowNotFoundException(AirflowException):
    pass


class TaskNotFound(AirflowNotFoundException):
    pass


class XComNotFound(AirflowException):
    pass


class ParamValidationError(AirflowException, ValueError):
    pass


class BadDefinition(Refusal, AirflowException):
    """A DAG or a task that cannot be built as written."""


class DuplicateTaskIdFound(BadDefinition):
    pass


class DagCycle(BadDefinition):
    pass


class DagRunAlreadyExists(AirflowBadRequest):
    pass


class TaskDeferred(BaseException):
    """Gives up the task's process until the trigger fires. ``except Exception`` lets it through."""

    def __init__(
        self,
        *,
        trigger: Any,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> None:
        super().__init__()
        self.trigger, self.method_name, self.kwargs, self.timeout = trigger, method_name, kwargs, timeout


class TaskDeferralError(AirflowException):
    """A task could not defer, or its trigger failed."""

    in_trigger: ErrorInfo | None = None


class TaskDeferralTimeout(TaskDeferralError):
    pass


class FailedElsewhere(AirflowException):
    """The user's code failed in another interpreter, which has described the error."""

    def __init__(self, info: ErrorInfo) -> None:
        super().__init__(info.summary)
        self.info = info


class AirflowClusterPolicyViolation(AirflowException):
    """A policy refuses a DAG."""


class AirflowClusterPolicySkipDag(AirflowException):
    """A policy leaves a DAG out."""


class AirflowTimetableInvalid(AirflowException):
    pass


class DagNotFound(AirflowNotFoundException):
    pass


class DagRunNotFound(AirflowNotFoundException):
    pass
