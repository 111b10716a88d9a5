"""The classes of Airflow's core that only providers raise, subclass or call."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowException, AirflowNotFoundException
from cauce.authoring.tasks.operator import BaseOperator


class AirflowOptionalProviderFeatureException(AirflowException):
    """A provider lacks one of its extras."""


class AirflowProviderDeprecationWarning(DeprecationWarning):
    pass


class AirflowContextDeprecationWarning(DeprecationWarning):
    pass


class DuplicateStateError(AirflowException):
    pass


class TaskInstanceNotFound(AirflowNotFoundException):
    pass


class BaseOperatorLink:
    """A link from a task to a page elsewhere. Providers keep what it needs among the task's values."""

    operators: list[type[BaseOperator]] = []

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        raise NotImplementedError(f"{type(self).__name__} must define get_link().")


class BaseAsyncOperator(BaseOperator):
    """Subclass it and write ``aexecute``."""

    @property
    def is_async(self) -> bool:
        return True

    async def aexecute(self, context: Any) -> Any:
        raise NotImplementedError(f"{self.task_type} needs an `async def aexecute(self, context)`.")

    def execute(self, context: Any) -> Any:
        import asyncio

        return asyncio.run(self.aexecute(context))


class Stats:
    """Sends nothing, as in an Airflow that has no StatsD server."""

    @staticmethod
    def incr(stat: str, *values: object, **options: object) -> None:
        pass

    decr = gauge = timing = incr

    @staticmethod
    @contextmanager
    def timer(stat: str | None = None, **options: object) -> Iterator[None]:
        yield
