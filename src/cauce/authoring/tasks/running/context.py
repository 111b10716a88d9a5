"""The context of a task: every entry of Airflow 2 and of Airflow 3, each computed when it is first read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, MutableMapping
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks.assets.events import InletEvents, OutletEvents, TriggeringEvents
from cauce.authoring.tasks.exceptions import AirflowNotFoundException
from cauce.authoring.tasks.params import ParamsDict
from cauce.authoring.tasks.scheduling.neighbours import neighbour
from cauce.authoring.tasks.services.configuration import conf
from cauce.authoring.tasks.services.connection import Connection
from cauce.authoring.tasks.services.state_stores import AssetStateStore, TaskStateStore
from cauce.authoring.tasks.services.variable import Variable
from cauce.authoring.tasks.templating import macros
from cauce.authoring.tasks.templating.fields import NOTSET
from cauce.authoring.tasks.timezone import convert_to_utc, from_timestamp

if TYPE_CHECKING:
    from cauce.authoring.tasks.running.instance import TaskInstance


class _Lookup:
    """``var.value.name``, ``var.json.get("name", fallback)`` and ``conn.name`` in a template."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._find(name)

    def get(self, name: str, default: Any = NOTSET) -> Any:
        try:
            return self._find(name)
        except (KeyError, AirflowNotFoundException):
            if default is NOTSET:
                raise
            return default


def _params(ti: TaskInstance) -> dict[str, Any]:
    return ParamsDict(ti.dag_run.dag.params, ti.task.params).dump() | ti.dag_run.conf


def _next_date(ti: TaskInstance) -> datetime | None:
    return neighbour(ti.dag_run, 1)


def _previous_date(ti: TaskInstance) -> datetime | None:
    return neighbour(ti.dag_run, -1)


def _triggering(ti: TaskInstance, *, by_uri: bool) -> TriggeringEvents:
    return TriggeringEvents(ti.dag_run.consumed_asset_events, by_uri=by_uri)


def _of_last_success(field: str, ti: TaskInstance) -> datetime | None:
    if (past := ti.dag_run.info.previous_success) is None:
        return None
    moment = getattr(past, field)
    return convert_to_utc(moment) if isinstance(moment, datetime) else from_timestamp(moment)


def _written(form: str, date: Callable[[TaskInstance], datetime | None], ti: TaskInstance) -> str | None:
    return None if (moment := date(ti)) is None else macros.DATE_FORMATS[form](moment)


def _logical(ti: TaskInstance, days: int = 0) -> datetime:
    return ti.dag_run.info.logical_date.astimezone(UTC) + timedelta(days)


def _copies(ti: TaskInstance) -> int | None:
    scope = ti.task.map_scope
    return ti.count(ti.dag_run.dag.expansions[scope].size()) if scope and ti.attempt else None


_NEARBY_DATES: dict[str, Callable[[TaskInstance], datetime | None]] = {
    "yesterday": partial(_logical, days=-1),
    "tomorrow": partial(_logical, days=1),
    "prev": _previous_date,
    "next": _next_date,
}

KEYS: dict[str, Callable[[TaskInstance], Any]] = {
    "ti": lambda ti: ti,
    "task_instance": lambda ti: ti,
    "task": lambda ti: ti.task,
    "dag": lambda ti: ti.dag_run.dag,
    "dag_run": lambda ti: ti.dag_run,
    "run_id": lambda ti: ti.run_id,
    "params": _params,
    "macros": lambda _: macros,
    "var": lambda _: {
        "value": _Lookup(Variable.get),
        "json": _Lookup(partial(Variable.get, deserialize_json=True)),
    },
    "conf": lambda _: conf,
    "conn": lambda _: _Lookup(Connection.get),
    "inlets": lambda ti: ti.task.inlets,
    "outlets": lambda ti: ti.task.outlets,
    "test_mode": lambda _: False,
    "partition_key": lambda ti: ti.dag_run.partition_key,
    "partition_date": lambda ti: ti.dag_run.partition_date,
    "task_state_store": TaskStateStore,
    "asset_state_store": AssetStateStore,
    "inlet_events": lambda ti: InletEvents(ti.task.inlets, ti.dag_run.runtime),
    "expanded_ti_count": _copies,
    "map_index_template": lambda ti: ti.task.map_index_template,
    "task_reschedule_count": lambda ti: ti.attempt.id.round if ti.attempt else 0,
    "task_instance_key_str": lambda ti: f"{ti.dag_id}__{ti.task_id}__{_logical(ti):%Y%m%d}",
    "triggering_asset_events": partial(_triggering, by_uri=False),
    "triggering_dataset_events": partial(_triggering, by_uri=True),
    "outlet_events": lambda ti: OutletEvents(ti.task.outlets),
    "logical_date": lambda ti: ti.dag_run.logical_date,
    "execution_date": lambda ti: ti.dag_run.logical_date,
    "data_interval_start": lambda ti: ti.dag_run.data_interval_start,
    "data_interval_end": lambda ti: ti.dag_run.data_interval_end,
    "next_execution_date": _next_date,
    "prev_execution_date": _previous_date,
    "prev_execution_date_success": partial(_of_last_success, "logical_date"),
    "prev_data_interval_start_success": partial(_of_last_success, "interval_start"),
    "prev_data_interval_end_success": partial(_of_last_success, "interval_end"),
    "prev_start_date_success": partial(_of_last_success, "started_at"),
    "prev_end_date_success": partial(_of_last_success, "ended_at"),
    **{form: partial(_written, form, _logical) for form in macros.DATE_FORMATS},
    **{
        f"{name}_{form}": partial(_written, form, date)
        for name, date in _NEARBY_DATES.items()
        for form in ("ds", "ds_nodash")
    },
}

DATELESS = frozenset(
    {"ti", "task_instance", "task", "dag", "run_id", "params", "macros", "var", "conn", *macros.DATE_FORMATS}
)
"""The common entries that need no pendulum."""


class Context(MutableMapping[str, Any]):
    def __init__(self, ti: TaskInstance | None = None, /, **entries: Any) -> None:
        self._ti = ti
        self._lazy = KEYS if ti else {}
        self._entries = entries

    def __getitem__(self, key: str) -> Any:
        if key not in self._entries:
            self._entries[key] = self._lazy[key](self._ti)  # type: ignore[arg-type]
        return self._entries[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._entries[key] = value

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self._entries.pop(key, None)
        self._lazy = {name: compute for name, compute in self._lazy.items() if name != key}

    def __contains__(self, key: object) -> bool:
        return key in self._entries or key in self._lazy

    def __iter__(self) -> Iterator[str]:
        return iter(self._lazy | self._entries)

    def __len__(self) -> int:
        return len(self._lazy | self._entries)

    def __or__(self, other: dict[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __repr__(self) -> str:
        return repr(self.copy())

    def __copy__(self) -> Context:
        twin = Context(self._ti, **self._entries)
        twin._lazy = self._lazy
        return twin

    def copy(self) -> dict[str, Any]:
        return dict(self)
