"""The updates to assets that started a run, and those that a task makes."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from types import GeneratorType, SimpleNamespace
from typing import Any

from msgspec import msgpack

from cauce.authoring.tasks.assets.datasets import Asset, AssetAlias, as_asset, partitions_of
from cauce.authoring.tasks.exceptions import AirflowFailException
from cauce.authoring.tasks.timezone import convert_to_utc
from cauce.model.runtime import RunRuntime
from cauce.model.starters import AssetEvent, AssetUpdate

_log = logging.getLogger("airflow.task")


class TriggeringEvent:
    def __init__(self, event: AssetEvent, known: Iterable[Asset]) -> None:
        update = event.update
        self.found_as = update.found_as
        asset = next((one for one in known if one.uri in (update.name, *update.found_as)), None)
        name = asset.name if asset else update.name
        self.asset = self.dataset = asset if asset and asset.uri == update.name else Asset(name, update.name)
        self.uri, self.extra, self.partition_key = update.name, update.extra, update.partition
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

    def __getitem__(self, key: Asset | AssetAlias | str) -> list[TriggeringEvent]:
        if isinstance(key, AssetAlias):
            return [
                one for events in self._events.values() for one in events if key.compile() in one.found_as
            ]
        return next((events for asset, events in self._events.items() if asset.is_meant_by(key)), [])

    def __contains__(self, key: object) -> bool:
        return isinstance(key, Asset | AssetAlias | str) and bool(self[key])

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] or default

    def __iter__(self) -> Iterator[Asset | str]:
        return (asset.uri if self._by_uri else asset for asset in self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return repr(dict(self))


class PastEvents(Sequence[TriggeringEvent]):
    """All the updates of one inlet, oldest first. The last few are fetched without the rest."""

    def __init__(self, inlet: Asset | AssetAlias, runtime: RunRuntime) -> None:
        self._inlet, self._runtime = inlet, runtime

    def _fetch(self, last: int | None) -> list[TriggeringEvent]:
        name = self._inlet.compile()
        found = self._runtime.asset_events((name, partitions_of(name)), last)
        return [TriggeringEvent(event, self._inlet.assets()) for event in found]

    @cached_property
    def _events(self) -> list[TriggeringEvent]:
        return self._fetch(None)

    def __len__(self) -> int:
        return len(self._events)

    def __getitem__(self, position: Any) -> Any:
        is_recent = isinstance(position, int) and position < 0 and "_events" not in vars(self)
        return (self._fetch(-position) if is_recent else self._events)[position]

    def _of(self, events: Iterable[TriggeringEvent]) -> PastEvents:
        chosen = PastEvents(self._inlet, self._runtime)
        chosen._events = list(events)
        return chosen

    def after(self, after: datetime | str) -> PastEvents:
        return self._of(one for one in self if one.timestamp >= _as_time(after))

    def before(self, before: datetime | str) -> PastEvents:
        return self._of(one for one in self if one.timestamp <= _as_time(before))

    def ascending(self, ascending: bool = True) -> PastEvents:
        return self._of(sorted(self, key=lambda one: one.timestamp, reverse=not ascending))

    def limit(self, limit: int) -> PastEvents:
        return self._of(self[:limit])


def _as_time(given: datetime | str) -> datetime:
    return convert_to_utc(datetime.fromisoformat(given) if isinstance(given, str) else given)


class _ByAsset:
    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError

    def for_asset(self, *, name: str | None = None, uri: str | None = None) -> Any:
        return self[uri or name]

    def for_asset_alias(self, *, name: str) -> Any:
        return self[AssetAlias(name)]


class InletEvents(_ByAsset):
    """``inlet_events`` in a task's context."""

    def __init__(self, inlets: Sequence[object], runtime: RunRuntime) -> None:
        self._inlets = [one for one in inlets if isinstance(one, Asset | AssetAlias)]
        self._runtime = runtime

    def __getitem__(self, key: Asset | AssetAlias | str | int) -> PastEvents:
        for position, inlet in enumerate(self._inlets):
            if key == position or inlet.is_meant_by(key):
                return PastEvents(inlet, self._runtime)
        raise KeyError(f"{key!r} is not among this task's inlets.")

    def __iter__(self) -> Iterator[Asset | AssetAlias]:
        return iter(self._inlets)

    def __len__(self) -> int:
        return len(self._inlets)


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
    partition_keys: list[str] = field(default_factory=list)

    def add_partitions(self, keys: str | Iterable[str]) -> None:
        self.partition_keys += [keys] if isinstance(keys, str) else map(str, keys)

    def add(self, asset: Asset | str, extra: dict[str, Any] | None = None) -> None:
        """Say which asset an alias stands for in this attempt."""
        if not isinstance(self.outlet, AssetAlias):
            raise AirflowFailException(f"{self.outlet!r} is not an alias, so nothing can be added to it.")
        self.added.append((as_asset(asset), extra or {}))


class OutletEvents(_ByAsset):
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

    def updates(self, partition: str | None = None) -> Iterator[AssetUpdate]:
        """The partition is the run's, which is that of each update unless the task has named others."""
        for event in self._events:
            own = [(event.outlet, event.extra)] if isinstance(event.outlet, Asset) else []
            for asset, extra in (*own, *event.added):
                names = list(dict.fromkeys([asset.uri, asset.name, event.outlet.compile()]))
                keys: Sequence[str | None] = event.partition_keys
                for key in dict.fromkeys(keys or [partition]):
                    found_as = tuple(names if key is None else map(partitions_of, names))
                    yield AssetUpdate(
                        *(asset.uri, _as_json(asset, extra), key),
                        found_as=() if found_as == (asset.uri,) else found_as,
                        materializes=tuple(dict.fromkeys([asset.uri, asset.name])),
                    )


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
