"""Airflow's own database. A file may name its session and tables, and a query says what to use instead."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, Self

from cauce.authoring.tasks.exceptions import AirflowFailException
from cauce.authoring.tasks.signatures import parameters

NEW_SESSION = None

_INSTEAD = {
    "DagRun": "DagRun.find(dag_id=..., state=...) or dag.get_last_dagrun()",
    "TaskInstance": "dag_run.get_task_instances(), on the context's run or on one from DagRun.find()",
    "XCom": "ti.xcom_pull() or XCom.get_one()",
    "Variable": "Variable.get() and Variable.set()",
    "Connection": "BaseHook.get_connection(), and `cauce connections add` to store one",
    "DagModel": "DagModel.get_dagmodel(dag_id), and `cauce dags pause` to change one",
    "Pool": "`cauce pools`",
}


def refuse_query(*subjects: object) -> NoReturn:
    kinds = (one if isinstance(one, type) else getattr(one, "table", type(one)) for one in subjects)
    usual = "DagRun.find(), dag_run.get_task_instances(), ti.xcom_pull(), Variable.get() or Cauce's API"
    instead = next((_INSTEAD[kind.__name__] for kind in kinds if kind.__name__ in _INSTEAD), usual)
    raise AirflowFailException(
        f"Cauce does not have Airflow's tables, so they cannot be queried or changed. Use {instead}. "
        "To delete old runs, use `cauce db clean`."
    )


class Column:
    """A column, or a condition made from one. Files build these at their top level."""

    def __init__(self, table: type) -> None:
        self.table = table

    def _derived(self, *_: object, **__: object) -> Self:
        return self

    in_ = notin_ = not_in = is_ = isnot = is_not = like = ilike = between = desc = asc = label = _derived
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __and__ = __or__ = _derived  # type: ignore[assignment]
    __invert__ = _derived
    __hash__ = object.__hash__

    def __clause_element__(self) -> NoReturn:
        """SQLAlchemy calls this on whatever is put in a statement."""
        refuse_query(self)


_NAMES = (
    "id dag_id task_id run_id map_index state key conn_id conn_type run_type external_trigger try_number "
    "is_paused is_active fileloc filename event owner pool slots execution_date logical_date run_after "
    "start_date end_date data_interval_start data_interval_end duration timestamp dttm latest_heartbeat "
    "last_parsed_time last_scheduler_run"
)
_COLUMNS = frozenset(_NAMES.split())


class Table(type):
    """The metaclass of those that are tables in Airflow. It changes nothing for their instances."""

    def __getattribute__(cls, name: str) -> Any:
        return Column(cls) if name in _COLUMNS else super().__getattribute__(name)

    def __clause_element__(cls) -> NoReturn:
        refuse_query(cls)


class _OnlyTable(metaclass=Table):
    def __init__(self, *_: object, **__: object) -> None:
        refuse_query(self)


class Log(_OnlyTable): ...


class Job(_OnlyTable): ...


class Pool(_OnlyTable):
    DEFAULT_POOL_NAME = "default_pool"


class ParseImportError(_OnlyTable): ...


class RenderedTaskInstanceFields(_OnlyTable): ...


class TaskFail(_OnlyTable): ...


class TaskReschedule(_OnlyTable): ...


class DagTag(_OnlyTable): ...


class SerializedDagModel(_OnlyTable): ...


class DatasetEvent(_OnlyTable): ...


class DatasetModel(_OnlyTable): ...


class Session:
    """It can be opened, passed to look-ups such as ``DagRun.find`` and closed."""

    def query(self, *subjects: object, **_: object) -> NoReturn:
        refuse_query(*subjects)

    execute = scalar = scalars = get = add = add_all = merge = delete = get_bind = connection = query

    def close(self) -> None:
        """Nothing can have been added, so there is nothing to end."""

    commit = rollback = flush = expunge_all = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    positional = parameters(function).positional

    @wraps(function)
    def with_session(*args: Any, **kwargs: Any) -> Any:
        if "session" not in positional[: len(args)] and kwargs.get("session") is None:
            kwargs["session"] = Session()
        return function(*args, **kwargs)

    return with_session
