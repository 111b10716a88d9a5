"""Runs one trigger until its first event, in whichever process this is."""

import asyncio
import inspect
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import Any
from weakref import WeakSet

from cauce.authoring.tasks.running.triggers import BaseTrigger, TriggerEvent
from cauce.model import carrying
from cauce.model.errors import ErrorInfo, describe, is_users
from cauce.model.problems import Place
from cauce.model.waiting import Verdict

_log = logging.getLogger("airflow.task")
_CLEANUP_LIMIT = 30.0
_THREADS = 256

_killed: WeakSet[asyncio.Task[Any]] = WeakSet()


def widen(loop: asyncio.AbstractEventLoop) -> None:
    """With asyncio's own few threads, a handful of slow ``to_thread`` calls would hold up all the others."""
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))


def abandon(task: asyncio.Task[Any], killed: bool) -> None:
    """Cancel a task that is in ``wait_on``. If its attempt is over, the trigger's ``on_kill`` is called."""
    if killed:
        _killed.add(task)
    task.cancel()


async def wait_on(recipe: bytes) -> Verdict:
    """Raises only if it is cancelled."""
    trigger = None
    try:
        kind, kwargs = carrying.loads(recipe)
        trigger = kind(**kwargs)
        return Verdict(carrying.dumps(await _first_event(trigger)))
    except BaseException as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from error
        info = describe(error)
        return Verdict(error=info if info.place else _at_its_run(info, trigger))
    finally:
        if trigger is not None:
            if asyncio.current_task() in _killed:
                await _finish(trigger, "on_kill")
            await _finish(trigger, "cleanup")


async def _first_event(trigger: BaseTrigger) -> TriggerEvent:
    name, events = type(trigger).__name__, trigger.run()
    if inspect.iscoroutine(events) or inspect.isgenerator(events):
        events.close()
    if not inspect.isasyncgen(events):
        raise TypeError(f"{name}.run() must be an `async def` that yields a TriggerEvent.")
    async with aclosing(events):
        async for event in events:
            if not isinstance(event, TriggerEvent):
                raise TypeError(f"{name}.run() must yield a TriggerEvent, not {type(event).__name__}.")
            return event
    raise RuntimeError(f"{name}.run() ended without yielding an event.")


async def _finish(trigger: BaseTrigger, method: str) -> None:
    try:
        async with asyncio.timeout(_CLEANUP_LIMIT):
            await getattr(trigger, method)()
    except (Exception, SystemExit) as error:
        _log.error("%s.%s() failed:\n%s", type(trigger).__name__, method, describe(error).trace)


def _at_its_run(info: ErrorInfo, trigger: Any) -> ErrorInfo:
    code = getattr(getattr(trigger, "run", None), "__code__", None)
    if code is None or not is_users(code.co_filename):
        return info
    return info.at(Place(code.co_filename, code.co_firstlineno))
