"""DAGs whose runs are each for one partition."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks.assets.datasets import Asset, AssetAll, Condition, partitions_of
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.scheduling.neighbours import step
from cauce.authoring.tasks.scheduling.partition_mappers import IdentityMapper, PartitionMapper
from cauce.authoring.tasks.scheduling.timetables import CronTriggerTimetable, NullTimetable, Timetable
from cauce.authoring.tasks.timezone import convert_to_utc
from cauce.model import starters
from cauce.model.starters import AssetEvent, Evaluation, Occasion, OnAssets, RunRequest

if TYPE_CHECKING:
    from cauce.model.runs import RunInfo

_MOST_KEYS = 1000


class PartitionedAtRuntime(NullTimetable):
    """Its tasks name the partitions, with ``outlet_events[asset].add_partitions``."""


class CronPartitionTimetable(CronTriggerTimetable):
    def __init__(
        self,
        cron: str,
        *,
        timezone: str | tzinfo,
        run_offset: int | None = None,
        key_format: str = "%Y-%m-%dT%H:%M:%S",
        run_immediately: Any = False,
    ) -> None:
        super().__init__(cron, timezone, run_immediately=run_immediately)
        if not isinstance(run_offset, int | None):
            raise BadDefinition(f"run_offset is a number of ticks, not {run_offset!r}.")
        self.run_offset, self.key_format = run_offset or 0, key_format

    def partition_of(self, run: RunInfo) -> tuple[str | None, datetime | None]:
        if run.trigger == "manual" or self.schedule is None:
            return None, None
        date = convert_to_utc(run.logical_date)
        for _ in range(abs(self.run_offset)):
            date = step(self.schedule, date, 1 if self.run_offset > 0 else -1) or date
        return date.in_timezone(self._timezone).strftime(self.key_format), date


class PartitionedAssetTimetable(Timetable):
    """A partition gets a run once the assets' partitions that map to it meet the condition."""

    def __init__(
        self,
        *,
        assets: Condition,
        partition_mapper_config: Mapping[Asset, PartitionMapper] | None = None,
        default_partition_mapper: PartitionMapper | None = None,
    ) -> None:
        self.assets = AssetAll(assets)
        self._condition = self.assets.compile()
        own, usual = partition_mapper_config or {}, default_partition_mapper or IdentityMapper()
        self._mappers = {asset.uri: own.get(asset, usual) for asset in self.assets.assets()}
        if not self._mappers:
            raise BadDefinition("A PartitionedAssetTimetable needs assets, and not only aliases.")

    def on_assets(self) -> OnAssets:
        return OnAssets(starters.Condition("any", tuple(map(partitions_of, self._mappers))), evaluated=True)

    def partition_of(self, run: RunInfo) -> tuple[str | None, datetime | None]:
        if (key := run.tags.get("partition")) is None:
            return None, None
        dates = {mapper.to_partition_date(key) for mapper in self._mappers.values()} - {None}
        return key, dates.pop() if len(dates) == 1 else None

    def evaluate(self, occasion: Occasion) -> Evaluation:
        """The cursor has, for each partition that is not complete, the keys that came from each asset."""
        waiting: dict[str, dict[str, list[str]]] = json.loads(occasion.cursor or "{}")
        causes: dict[str, list[AssetEvent]] = {}
        passed_over: list[str] = []
        for event in occasion.events:
            for uri, key in self._targets(event, passed_over):
                arrived = waiting.setdefault(key, {})
                arrived[uri] = sorted({*arrived.get(uri, ()), str(event.update.partition)})
                causes.setdefault(key, []).append(event)
        requests = []
        for key, events in causes.items():
            arrived = {uri: keys for uri, keys in waiting[key].items() if uri in self._mappers}
            whole = {uri for uri, keys in arrived.items() if self._mappers[uri].is_complete(key, set(keys))}
            if _holds(self._condition, whole):
                requests.append(RunRequest(tags={"partition": key}, events=tuple(events)))
                del waiting[key]
        why = (
            passed_over[-1] if passed_over else f"{len(waiting)} of its partitions wait for further updates."
        )
        return Evaluation(tuple(requests), json.dumps(waiting), why)

    def _targets(self, event: AssetEvent, passed_over: list[str]) -> Iterator[tuple[str, str]]:
        for uri, mapper in self._mappers.items():
            if partitions_of(uri) not in event.update.found_as:
                continue
            try:
                mapped = mapper.to_downstream(str(event.update.partition))
                keys = [mapped] if isinstance(mapped, str) else list(mapped)
                if len(keys) > (most := mapper.max_downstream_keys or _MOST_KEYS):
                    raise ValueError(f"it maps to more than {most} partitions")
            except ValueError as error:
                passed_over.append(
                    f"The partition {event.update.partition!r} of {uri} starts no run: {error}."
                )
            else:
                yield from ((uri, key) for key in keys)


def _holds(condition: starters.Condition | str, whole: set[str]) -> bool:
    if isinstance(condition, str):
        return condition in whole
    return (all if condition.how == "all" else any)(_holds(part, whole) for part in condition.parts)
