"""The base class of tasks that wait for something."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import uniform
from typing import Any

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.exceptions import (
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    BadDefinition,
)
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.task_settings import as_seconds
from cauce.model.errors import TimedOut, describe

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
        self.timeout = as_seconds("timeout", timedelta(days=7) if timeout is None else timeout)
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
