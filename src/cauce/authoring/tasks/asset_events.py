"""The updates to assets that started a run, and those that a task makes."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from types import GeneratorType, SimpleNamespace
from typing import Any

from msgspec import msgpack

from cauce.authoring.tasks.datasets import Asset, AssetAlias, as_asset
from cauce.authoring.tasks.exceptions import AirflowFailException
from cauce.authoring.tasks.timezone import convert_to_utc
from cauce.model.starters import AssetEvent, AssetUpdate

_log = logging.getLogger("airflow.task")


class TriggeringEvent:
    def __init__(self, event: AssetEvent, asset: Asset) -> None:
        self.asset = self.dataset = asset
        self.uri = asset.uri
        self.extra = event.update.extra
        self.timestamp = datetime.fromtimestamp(event.at, UTC)
        self.source_dag_id, self.source_run_id = event.workflow, event.run_name
        self.source_task_id, self.source_map_index = event.node, event.index
        self.source_dag_run = SimpleNamespace(
            dag_id=event.workflow,
            run_id=event.run_name,
            logical_date=convert_to_utc(event.logical_date),
            execution_date=convert_to_utc(event.logical_date),
            data_interval_start=convert_to_utc(event.interval_start),
            data_interval_end=convert_to_utc(event.interval_end),
        )

    def __repr__(self) -> str:
        return f"<Update of {self.uri} by {self.source_dag_id}.{self.source_task_id}: {self.extra}>"


class TriggeringEvents(Mapping[Asset | str, list[TriggeringEvent]]):
    """Airflow 2 lists them by URI and Airflow 3 by asset. Either finds them, and so does a name."""

    def __init__(self, events: Iterable[TriggeringEvent], *, by_uri: bool) -> None:
        self._by_uri = by_uri
        self._events: dict[Asset, list[TriggeringEvent]] = {}
        for event in events:
            self._events.setdefault(event.asset, []).append(event)

    def __getitem__(self, key: Asset | str) -> list[TriggeringEvent]:
        return next((events for asset, events in self._events.items() if asset.is_meant_by(key)), [])

    def __contains__(self, key: object) -> bool:
        return any(asset.is_meant_by(key) for asset in self._events)

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] or default

    def __iter__(self) -> Iterator[Asset | str]:
        return (asset.uri if self._by_uri else asset for asset in self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass
class Metadata:
    """What a task yields to say more about an update."""

    asset: Asset | str
    extra: dict[str, Any] = field(default_factory=dict)
    alias: AssetAlias | str | None = None


@dataclass
class OutletEvent:
    outlet: Asset | AssetAlias
    extra: dict[str, Any] = field(default_factory=dict)
    added: list[tuple[Asset, dict[str, Any]]] = field(default_factory=list)

    def add(self, asset: Asset | str, extra: dict[str, Any] | None = None) -> None:
        """Say which asset an alias stands for in this attempt."""
        if not isinstance(self.outlet, AssetAlias):
            raise AirflowFailException(f"{self.outlet!r} is not an alias, so nothing can be added to it.")
        self.added.append((as_asset(asset), extra or {}))


class OutletEvents:
    """``outlet_events`` in a task's context."""

    def __init__(self, outlets: Iterable[object]) -> None:
        declared = dict.fromkeys(one for one in outlets if isinstance(one, Asset | AssetAlias))
        self._events = [OutletEvent(outlet) for outlet in declared]

    def __getitem__(self, key: Asset | AssetAlias | str) -> OutletEvent:
        for event in self._events:
            if event.outlet.is_meant_by(key):
                return event
        _log.warning("%r is not among this task's outlets, so no update of it is recorded.", key)
        return OutletEvent(key if isinstance(key, AssetAlias) else as_asset(key))

    def __iter__(self) -> Iterator[Asset | AssetAlias]:
        return (event.outlet for event in self._events)

    def __len__(self) -> int:
        return len(self._events)

    def updates(self) -> Iterator[AssetUpdate]:
        for event in self._events:
            own = [(event.outlet, event.extra)] if isinstance(event.outlet, Asset) else []
            for asset, extra in (*own, *event.added):
                yield AssetUpdate(asset.uri, _as_json(asset, extra))


def _as_json(asset: Asset, extra: object) -> dict[str, Any]:
    try:
        if not isinstance(extra, Mapping):
            raise TypeError(f"it is of type {type(extra).__name__}")
        # Also as a message, which cannot carry huge numbers or broken text.
        return msgpack.decode(msgpack.encode(json.loads(json.dumps(dict(extra)))), type=dict[str, Any])
    except (TypeError, ValueError, OverflowError) as error:
        raise AirflowFailException(
            f"The extra of the update to {asset.uri!r} must be a dict that JSON can hold: {error}."
        ) from None


def drained(result: Any, context: Mapping[str, Any]) -> Any:
    """If a task's code is a generator function, take the ``Metadata`` that it yields and return its value."""
    if not isinstance(result, GeneratorType) or result.__name__ == "<genexpr>":
        return result
    events: OutletEvents = context["outlet_events"]
    while True:
        try:
            item = next(result)
        except StopIteration as stop:
            return stop.value
        if not isinstance(item, Metadata):
            _log.warning("A task can yield only Metadata. This %s is dropped.", type(item).__name__)
        elif item.alias is None:
            events[item.asset].extra.update(item.extra)
        else:
            alias = item.alias if isinstance(item.alias, AssetAlias) else AssetAlias(item.alias)
            events[alias].add(item.asset, item.extra)
