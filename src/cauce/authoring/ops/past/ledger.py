"""The memory of an ephemeral instance. It answers as the store does."""

import time
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from cauce.model.asset_records import AssetRecord, RecordQuery
from cauce.model.events import Event
from cauce.model.runs import FoundRun, RunQuery


class Ledger:
    def __init__(self) -> None:
        self._runs: dict[str, FoundRun] = {}
        self._records: list[AssetRecord] = []

    def put_run(self, run: FoundRun) -> None:
        earlier = self._runs.get(run.record.info.id)
        self._runs[run.record.info.id] = replace(
            run, serial=earlier.serial if earlier else len(self._runs) + 1
        )

    def add(self, record: AssetRecord) -> None:
        self._records.append(replace(record, serial=len(self._records) + 1))

    def report_assets(self, events: Sequence[Event]) -> None:
        for event in events:
            self.add(AssetRecord.of(event, time.time()))

    def recorded_assets(self) -> Sequence[str]:
        return list({record.report.asset for record in self._records})

    def partitions_underway(self, asset: str) -> Sequence[str]:
        """Its runs go one at a time, so only the one that asks can be under way."""
        return ()

    def runs(self, query: RunQuery) -> Sequence[FoundRun]:
        after, before = (query.past, None) if query.oldest_first else (None, query.past)
        found = [
            run
            for run in self._runs.values()
            if _among(run.record.info.workflow, query.workflows)
            and _among(run.record.info.id, query.ids)
            and _among(run.record.state, query.states)
            and _between(run.serial, after, before)
            and all(_between(run.moment(span.of), span.after, span.before) for span in query.spans)
        ]
        found.sort(
            key=lambda run: ((query.order and run.moment(query.order)) or 0, run.serial),
            reverse=not query.oldest_first,
        )
        return found[query.offset :][: query.limit]

    def asset_records(self, query: RecordQuery) -> Sequence[AssetRecord]:
        return [
            record
            for record in (self._records if query.oldest_first else reversed(self._records))
            if record.kind in query.kinds
            and _among(record.report.asset, query.assets)
            and _among(record.report.partition, query.partitions)
            and _between(record.serial, query.after, query.before)
            and _between(record.at, query.since, query.until)
        ][: query.limit]


def _among(value: Any, allowed: Sequence[Any] | None) -> bool:
    return allowed is None or value in allowed


def _between(value: float | None, low: float | None, high: float | None) -> bool:
    return value is not None and (low is None or value > low) and (high is None or value < high)
