"""Tells an instance of a run in the caller's process, as the scheduler tells the store of any other."""

import dataclasses
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from cauce.authoring.in_process import InProcessRun
from cauce.authoring.ops.events import AssetCheckEvaluation, AssetMaterialization, AssetObservation
from cauce.authoring.ops.in_process.history import errors_of
from cauce.authoring.ops.partitions.slices import Slice
from cauce.authoring.ops.past.ledger import Ledger
from cauce.authoring.ops.past.runs import STATUSES
from cauce.authoring.ops.running.runs import DagsterRun
from cauce.model.asset_records import AssetRecord
from cauce.model.events import AssetReport
from cauce.model.runs import FoundRun, RunInfo, RunRecord
from cauce.model.runtime import Past
from cauce.model.spec import NodeSpec
from cauce.model.states import State
from cauce.model.targets import Target


class Entry:
    """A home takes only what happened to assets, since it has no run that it did not schedule."""

    nodes: Sequence[NodeSpec] = ()

    def __init__(self, past: Past, run: DagsterRun, target: Target, covered: Slice | None) -> None:
        self._past, self._run = past, run
        self._partitions: list[str | None] = list(map(str, covered.keys)) if covered else [None]
        self._made: set[tuple[str, str | None]] = set()
        now, date = time.time(), datetime.now(UTC)
        info = RunInfo(
            *(run.run_id, run.job_name, run.run_id, date, date, date, now),
            config=dict(run.run_config),
            tags=dict(run.tags),
            target=target,
        )
        self._found = FoundRun(RunRecord(info, State.RUNNING), created_at=now)
        if isinstance(past, Ledger):
            past.put_run(self._found)

    def note(self, original: object, node: str) -> None:
        if not isinstance(original, AssetMaterialization | AssetObservation | AssetCheckEvaluation):
            return
        if not isinstance(self._past, Ledger):
            self._past.report_assets([original.as_event()])
            return
        record = AssetRecord.of(original.as_event(), time.time(), self._run.job_name, self._run.run_id, node)
        self._past.add(record)
        if record.kind == "materialization":
            self._made.add((record.report.asset, record.report.partition))

    def close(self, done: InProcessRun | None, *, is_spoilt: bool) -> DagsterRun:
        """Return the run as it has ended."""
        state, now = State.FAILED if done is None or is_spoilt else done.run.state, time.time()
        if isinstance(ledger := self._past, Ledger):
            record = replace(self._found.record, state=state, ended_at=now)
            tasks, errors = (done.tasks, errors_of(done)) if done else ([], {})
            ledger.put_run(replace(self._found, record=record, tasks=tasks, errors=errors))
            failed = {task.node for task in tasks if task.state is State.FAILED}
            for node in (node for node in self.nodes if node.id in failed):
                lost = {
                    (one.asset, key) for one in node.products if not one.check for key in self._partitions
                }
                origin = now, self._run.job_name, self._run.run_id, node.id, now
                for asset, partition in lost - self._made:
                    ledger.add(AssetRecord("failure", AssetReport(asset, partition), *origin))
        return dataclasses.replace(self._run, status=STATUSES[state])
