"""The base class of tasks that wait for something."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import uniform
from typing import Any, TypeVar

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    BadDefinition,
    TaskDeferralTimeout,
)
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.authoring.tasks.running.triggers import BaseTrigger
from cauce.authoring.tasks.services.configuration import conf, deferrable_by_default
from cauce.authoring.tasks.services.state_stores import TaskStateStore
from cauce.authoring.tasks.task_settings import as_seconds
from cauce.model.errors import TimedOut, describe
from cauce.model.runs import Attempt

S = TypeVar("S", bound="BaseSensorOperator")

_LAST_DOUBLING = 40


@dataclass
class PokeReturnValue:
    is_done: bool
    xcom_value: Any = None

    def __bool__(self) -> bool:
        return bool(self.is_done)


class BaseSensorOperator(BaseOperator):
    """Subclass it and write ``poke``. With ``mode="reschedule"`` it holds no process between pokes."""

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = 60,
        timeout: timedelta | float | None = None,
        soft_fail: bool = False,
        mode: str = "poke",
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        silent_fail: bool = False,
        never_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if mode not in ("poke", "reschedule"):
            raise BadDefinition(f"A sensor's mode is 'poke' or 'reschedule', not {mode!r}.")
        self.poke_interval = as_seconds("poke_interval", poke_interval)
        self.timeout = as_seconds(
            "timeout", conf.getfloat("sensors", "default_timeout") if timeout is None else timeout
        )
        self._was_given_timeout = timeout is not None
        self.max_wait = None if max_wait is None else timedelta(seconds=as_seconds("max_wait", max_wait))
        self.mode = mode
        self.exponential_backoff = exponential_backoff
        self.soft_fail, self.silent_fail, self.never_fail = soft_fail, silent_fail, never_fail

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    def poke(self, context: Any) -> bool | PokeReturnValue:
        raise NotImplementedError(f"{self.task_type} needs a poke(self, context) method.")

    def execute(self, context: Any) -> Any:
        attempt = stacks.running[-1].attempt if self.reschedule and stacks.running else None
        started, pokes = (attempt.started_at, attempt.id.round) if attempt else (time.time(), 0)
        if attempt and self.retries:
            started = self._first_start(stacks.running[-1], attempt)
        while not (answer := self._poke_once(context)):
            pokes += 1
            left = started + as_seconds("timeout", self.timeout) - time.time()
            if left <= 0:
                message = f"The sensor's condition was not met within its timeout of {self.timeout} s."
                raise (AirflowSkipException if self.soft_fail or self.never_fail else AirflowSensorTimeout)(
                    message
                )
            wait = min(self._interval(pokes), left)
            if attempt:
                raise AirflowRescheduleException(datetime.now(UTC) + timedelta(seconds=wait))
            time.sleep(wait)
        return answer.xcom_value if isinstance(answer, PokeReturnValue) else None

    def _first_start(self, ti: TaskInstance, attempt: Attempt) -> float:
        """The timeout goes on across retries, and starts anew once the task has been cleared."""
        store = TaskStateStore(ti, "sensor")
        if (started := store.get(str(attempt.spent))) is None:
            store.set(str(attempt.spent), started := attempt.started_at)
        return float(started)

    def wait_limit(self) -> float | None:
        return as_seconds("timeout", self.timeout) if self._was_given_timeout else None

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
        try:
            return super().resume_execution(next_method, next_kwargs, context)
        except AirflowRescheduleException:
            raise
        except Exception as error:
            if self.never_fail or (self.soft_fail and isinstance(error, AirflowException)):
                raise AirflowSkipException(describe(error).summary) from error
            if isinstance(error, TaskDeferralTimeout):
                raise AirflowSensorTimeout(*error.args) from None
            raise

    def _poke_once(self, context: Any) -> bool | PokeReturnValue:
        try:
            return self.poke(context)
        except (AirflowSkipException, AirflowRescheduleException):
            raise
        except (AirflowSensorTimeout, AirflowFailException, TimedOut) as error:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(describe(error).summary) from error
            raise
        except Exception as error:
            if self.silent_fail:
                self.log.error("The poke failed, and will be tried again:\n%s", describe(error).trace)
                return False
            if self.never_fail:
                raise AirflowSkipException(describe(error).summary) from error
            raise

    def _interval(self, pokes: int) -> float:
        interval = as_seconds("poke_interval", self.poke_interval)
        if not self.exponential_backoff:
            return interval
        longest = interval * 2.0 ** min(pokes - 1, _LAST_DOUBLING)
        wait = uniform(longest / 2, longest)
        return min(wait, as_seconds("max_wait", self.max_wait)) if self.max_wait else wait


class DeferrableSensor(BaseSensorOperator):
    """With ``deferrable=True`` it pokes once, and then leaves the waiting to a trigger."""

    def __init__(
        self, *, deferrable: bool | None = None, start_from_trigger: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.deferrable = start_from_trigger or (
            deferrable_by_default() if deferrable is None else deferrable
        )

    def make_trigger(self, context: Any) -> BaseTrigger:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        if not self.deferrable:
            return super().execute(context)
        if not (answer := self._poke_once(context)):
            self.defer(trigger=self.make_trigger(context), method_name="execute_complete")
        return answer.xcom_value if isinstance(answer, PokeReturnValue) else None

    def execute_complete(self, context: Any, event: Any = None) -> None:
        """The trigger fires only once the condition is met."""

    def wait_limit(self) -> float | None:
        return as_seconds("timeout", self.timeout)


def poke_mode_only(kind: type[S]) -> type[S]:
    """Decorate a sensor that keeps state between pokes, which ``reschedule`` mode would lose."""

    def set_mode(sensor: S, mode: str) -> None:
        if mode != "poke":
            raise BadDefinition(f"{kind.__name__} works only with mode='poke'.")

    kind.mode = property(lambda _: "poke", set_mode)  # type: ignore[assignment]
    return kind
