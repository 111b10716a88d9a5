"""The small functions of ``airflow.utils`` that projects use."""

import os
from collections.abc import Callable, Iterable
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks import timezone as timezone
from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.exceptions import AirflowNotFoundException
from cauce.authoring.tasks.running.calling import determine_kwargs
from cauce.authoring.tasks.running.context import Context
from cauce.authoring.tasks.services.connection import Connection
from cauce.authoring.tasks.services.environment import CONNECTION_PREFIX
from cauce.authoring.tasks.services.orm import refuse_query
from cauce.authoring.tasks.templating import macros as macros

Callback = Callable[[Context], None]

cron_presets = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
}


class RemovedInAirflow3Warning(DeprecationWarning):
    pass


class RemovedInAirflow4Warning(DeprecationWarning):
    pass


class ParsingContext(NamedTuple):
    dag_id: str | None = None
    task_id: str | None = None


def get_parsing_context() -> ParsingContext:
    """A file is never imported for one task alone, so it must make all of its DAGs."""
    return ParsingContext()


def check_cycle(dag: DAG) -> None:
    dag.topological_sort()


def is_container(obj: object) -> bool:
    return isinstance(obj, Iterable) and not isinstance(obj, str)


def as_tuple(obj: Any) -> tuple[Any, ...]:
    return tuple(obj) if is_container(obj) else (obj,)


def as_flattened_list(iterable: Iterable[Iterable[Any]]) -> list[Any]:
    return list(chain.from_iterable(iterable))


def make_kwargs_callable(func: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that takes any named arguments, and passes on those that ``func`` takes."""

    @wraps(func)
    def forgiving(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **determine_kwargs(func, args, kwargs))

    return forgiving


def mkdirs(path: str, mode: int) -> None:
    Path(path).mkdir(mode, parents=True, exist_ok=True)


def merge_conn(conn: Connection, session: object = None) -> None:
    """Each run imports the file, so its tasks find the connection without its being stored."""
    if stacks.running:
        refuse_query(conn)
    try:
        Connection.get(str(conn.conn_id))
    except AirflowNotFoundException:
        os.environ[f"{CONNECTION_PREFIX}{conn.conn_id}".upper()] = conn.as_json()
