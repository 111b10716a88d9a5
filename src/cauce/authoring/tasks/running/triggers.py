"""What a deferred task waits on, and what that tells it."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar, TypeVar

from cauce.authoring.tasks.logs import LoggingMixin
from cauce.authoring.tasks.states import TaskInstanceState

T = TypeVar("T")


class BaseTrigger(LoggingMixin):
    """Subclass it and write ``serialize`` and ``run``. It may be started more than once for one wait."""

    # Airflow's triggers process fills these in, and providers allow for their absence.
    task_instance = trigger_id = None

    def __init__(self, **kwargs: Any) -> None:
        pass

    def serialize(self) -> tuple[str, dict[str, Any]]:
        """Return the dotted path of its class, and the arguments that make it again."""
        raise NotImplementedError(f"{type(self).__name__} needs a serialize(self) method.")

    def run(self) -> AsyncIterator["TriggerEvent"]:
        """Yield an event when the wait is over. Only the first counts."""
        raise NotImplementedError(f"{type(self).__name__} needs an `async def run(self)` that yields.")

    async def on_kill(self) -> None:
        """Stop whatever the task started elsewhere. It was cancelled, cleared or marked while it waited."""

    async def cleanup(self) -> None:
        """Release what ``run`` held, however it ended."""


class OwnTrigger(BaseTrigger):
    """One of ours, whose attributes are its arguments."""

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{type(self).__module__}.{type(self).__qualname__}", dict(vars(self))


@dataclass
class TriggerEvent:
    payload: Any


class BaseTaskEndEvent(TriggerEvent):
    """Ends the task without calling its method."""

    task_instance_state: ClassVar[TaskInstanceState]

    def __init__(self, *, xcoms: dict[str, Any] | None = None) -> None:
        super().__init__(self.task_instance_state)
        self.xcoms = xcoms


class TaskSuccessEvent(BaseTaskEndEvent):
    task_instance_state = TaskInstanceState.SUCCESS


class TaskFailedEvent(BaseTaskEndEvent):
    task_instance_state = TaskInstanceState.FAILED


class TaskSkippedEvent(BaseTaskEndEvent):
    task_instance_state = TaskInstanceState.SKIPPED


@dataclass
class StartTriggerArgs:
    """What a task with ``start_from_trigger`` defers to, in place of calling ``execute``."""

    trigger_cls: str
    next_method: str
    trigger_kwargs: dict[str, Any] | None = None
    next_kwargs: dict[str, Any] | None = None
    timeout: timedelta | None = None


# Every file with a sensor imports its trigger, and asyncio would slow each of its forks.


async def pause(seconds: float) -> None:
    import asyncio

    await asyncio.sleep(seconds)


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    import asyncio

    return await asyncio.to_thread(function, *arguments)
