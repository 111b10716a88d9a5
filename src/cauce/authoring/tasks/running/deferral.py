"""A task's side of a deferral: packing what it waits on, and taking up its work again afterwards."""

import io
import pickle
import sys
import time
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, NamedTuple

from msgspec import msgpack

from cauce.authoring.tasks.exceptions import (
    AirflowFailException,
    AirflowSkipException,
    TaskDeferralError,
    TaskDeferred,
)
from cauce.authoring.tasks.operator import FAILED_WAIT, BaseOperator
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.authoring.tasks.running.triggers import (
    BaseTaskEndEvent,
    BaseTrigger,
    StartTriggerArgs,
    TaskFailedEvent,
    TaskSkippedEvent,
)
from cauce.authoring.tasks.services import environment
from cauce.authoring.tasks.task_settings import as_seconds
from cauce.model import carrying
from cauce.model.errors import TimedOut, is_users
from cauce.model.runs import Attempt, Deferral, Extent
from cauce.model.waiting import Verdict, Waiter


class _Then(NamedTuple):
    method: str
    kwargs: dict[str, Any]
    produced: dict[str, Extent]
    skipped: set[str]


def first_deferral(task: BaseOperator, start: StartTriggerArgs) -> TaskDeferred:
    """An argument that is also a template field has been rendered there."""
    kwargs = {
        name: getattr(task, name) if name in task.template_fields else value
        for name, value in (start.trigger_kwargs or {}).items()
    }
    trigger = _class_at(start.trigger_cls)(**kwargs)
    return TaskDeferred(
        trigger=trigger, method_name=start.next_method, kwargs=start.next_kwargs, timeout=start.timeout
    )


def pack(ti: TaskInstance, attempt: Attempt, deferred: TaskDeferred) -> Deferral:
    task, trigger = ti.task, deferred.trigger
    if not isinstance(trigger, BaseTrigger):
        raise TaskDeferralError(f"A task can only defer to a BaseTrigger, not to {type(trigger).__name__}.")
    if not callable(getattr(task, deferred.method_name, None)):
        raise TaskDeferralError(f"{task.task_type} has no method {deferred.method_name!r} to go on with.")
    path, kwargs = trigger.serialize()
    recipe = (_class_at(path, type(trigger)), kwargs)
    then = _Then(deferred.method_name, deferred.kwargs or {}, ti.produced, ti.skipped)
    try:
        waiter = Waiter(carrying.dumps(recipe), _names_users_code(recipe) or environment.has_changed())
        # Not the class, which a later release could not find if it had moved.
        rest = carrying.dumps(tuple(then))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise TaskDeferralError(
            f"The deferral to {type(trigger).__name__} cannot be passed to another process: {error}. "
            "Define the trigger at the top level of a module, and give it and kwargs= plain data."
        ) from deferred
    ends = [
        attempt.started_at + limit for limit in (_run_limit(task), task.wait_limit()) if limit is not None
    ]
    if deferred.timeout is not None:
        ends.append(time.time() + as_seconds("timeout", deferred.timeout))
    return Deferral(msgpack.encode(waiter), rest, min(ends, default=None))


def resume(ti: TaskInstance, attempt: Attempt, deferral: Deferral) -> Any:
    """Return what the task's method returns."""
    task, limit = ti.task, _run_limit(ti.task)
    if limit is not None and time.time() >= attempt.started_at + limit:
        task.on_kill()
        raise TimedOut(f"The task ran and waited for longer than its timeout of {limit:g} s")
    then = _Then(*carrying.loads(deferral.then))
    ti.produced |= then.produced
    ti.skipped |= then.skipped
    if deferral.event is None:
        return task.resume_execution(FAILED_WAIT, {}, ti.context)
    verdict = msgpack.decode(deferral.event, type=Verdict)
    if verdict.error:
        # Otherwise the task's own error would show where it happened.
        if verdict.error.trace and not verdict.error.place:
            print(verdict.error.trace, end="")
        return task.resume_execution(FAILED_WAIT, {"error": verdict.error}, ti.context)
    event = carrying.loads(verdict.event)
    if not isinstance(event, BaseTaskEndEvent):
        return task.resume_execution(then.method, then.kwargs | {"event": event.payload}, ti.context)
    for key, value in (event.xcoms or {}).items():
        ti.put(key, value)
    if isinstance(event, TaskFailedEvent):
        raise AirflowFailException("Its trigger ended it with a TaskFailedEvent.")
    if isinstance(event, TaskSkippedEvent):
        raise AirflowSkipException("Its trigger ended it with a TaskSkippedEvent.")
    return None


def _run_limit(task: BaseOperator) -> float | None:
    return as_seconds("execution_timeout", task.execution_timeout) if task.execution_timeout else None


def _class_at(path: str, kind: type = object) -> Any:
    """A file does not know the name that it is imported under, so a class at hand goes before the path."""
    for base in kind.__mro__:
        if base.__name__ == path.rpartition(".")[2]:
            return base
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise TaskDeferralError(f"There is no trigger class {path!r}: {error}") from error


def _names_users_code(value: object) -> bool:
    files = []

    class Noting(pickle.Pickler):
        def reducer_override(self, found: object) -> Any:
            if isinstance(found, type | FunctionType):
                files.append(getattr(sys.modules.get(found.__module__), "__file__", None))
            return NotImplemented

    Noting(io.BytesIO()).dump(value)
    return any(map(is_users, filter(None, files)))
