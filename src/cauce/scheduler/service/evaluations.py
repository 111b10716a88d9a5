"""Has a starter's own code run, and records what it asked for: its runs, keys and cursor, all or nothing."""

import time
from itertools import count
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection

from cauce.model.messages import Evaluate, Load, Returned, Start, ToWorker
from cauce.model.problems import Refusal
from cauce.model.runs import RunInfo
from cauce.model.starters import Evaluation, Occasion, OnAssets, Schedule, Sensor
from cauce.scheduler import launch
from cauce.scheduler.assets import defining, recording
from cauce.scheduler.service.faults import all_or_nothing
from cauce.store.catalog import handover, versions, workflows
from cauce.store.catalog.workflows import StoredStarter, StoredWorkflow
from cauce.store.coordination import notices
from cauce.store.queries import digest
from cauce.store.sealing import Sealer


class Evaluations:
    """Those under way. A starter has one at a time."""

    def __init__(self) -> None:
        self._running: dict[int, tuple[str, Occasion]] = {}
        # Apart from the stored calls' numbers, and from those of evaluations that outlive a scheduler.
        self._numbers = count(-time.time_ns(), -1)

    def begin(self, connection: Connection, workflow: StoredWorkflow, occasion: Occasion) -> list[ToWorker]:
        if any(id == workflow.id and one.starter == occasion.starter for id, one in self._running.values()):
            return []
        number, template = next(self._numbers), f"starter-{digest(workflow.id)[:16]}"
        self._running[number] = workflow.id, occasion
        return [
            Load(template, versions.code_of(connection, workflow.version), lazy=True),
            Start(template, Evaluate(workflow.id, occasion), number),
        ]

    def end(self, number: int) -> tuple[str, Occasion] | None:
        """Return the workflow and the occasion, if that call was one of these."""
        return self._running.pop(number, None)


def record(
    connection: Connection, sealer: Sealer, workflow: str, occasion: Occasion, returned: Returned, now: float
) -> str | None:
    """Return the error, if the starter has just begun to fail or a schedule has lost a tick to it."""
    starters = (one for found in workflows.listed(connection, workflow) for one in found.starters)
    starter = next((one for one in starters if one.spec.name == occasion.starter), None)
    if starter is None or starter.paused:
        return None
    is_tick = isinstance(starter.spec, Schedule)
    progress: dict[str, Any] = {"evaluated_at": occasion.at.timestamp(), "error": None, "skipped": None}
    if is_tick:
        progress["last_tick"] = occasion.at
    elif isinstance(starter.spec, Sensor):
        # Its progress is in its cursor, and this is when it is due, if it says.
        progress["last_tick"] = None
    try:
        if returned.evaluation is None:
            raise Refusal("\n".join(map(str, returned.problems)))
        with all_or_nothing(connection):
            progress |= _queue(connection, sealer, starter, occasion, returned.evaluation, now)
    except Refusal as refusal:
        progress["error"] = str(refusal)
    workflows.advance(connection, starter, **progress)
    return progress["error"] if is_tick or starter.error is None else None


def _queue(
    connection: Connection,
    sealer: Sealer,
    starter: StoredStarter,
    occasion: Occasion,
    evaluation: Evaluation,
    now: float,
) -> dict[str, Any]:
    targets = {request.workflow or starter.workflow for request in evaluation.requests}
    version_of = {target: workflows.find(connection, target).version for target in targets}
    at, is_tick = occasion.at, isinstance(starter.spec, Schedule)
    on_assets = isinstance(starter.spec, OnAssets)
    last_key, made, keys = starter.last_key, set(), set()
    for change in evaluation.partitions:
        defining.change_partitions(connection, change, now)
    recording.report_runless(connection, evaluation.reports, now)
    for request in evaluation.requests:
        if request.key is not None:
            if request.key in keys or not (is_tick or workflows.claim_key(connection, starter, request.key)):
                continue
            keys.add(last_key := request.key)
        target, (start, end) = request.workflow or starter.workflow, request.interval or (at, at)
        if request.interval and handover.has_run(connection, target, start):
            continue
        trigger: Any = "scheduled" if is_tick or request.interval else "asset" if on_assets else "sensor"
        info = RunInfo(
            str(uuid4()),
            target,
            f"{'asset_triggered' if on_assets else trigger}__{start.isoformat()}",
            *(start, start, end),
            started_at=now,
            trigger=trigger,
            config=request.config,
            tags=request.tags,
            target=request.target,
            asset_events=request.events,
        )
        launch.queue(connection, sealer, info, version_of[target])
        made.add(target)
    for target in made - {starter.workflow}:
        notices.post(connection, notices.SCHEDULER, "workflow", target)
    repeated = (
        "Each run that it asked for had a key that it has used before." if evaluation.requests else None
    )
    skipped = None if made else evaluation.skipped or repeated
    reached = {"last_event": occasion.last_event, "last_tick": evaluation.again_at, "error": evaluation.error}
    progress = {name: value for name, value in reached.items() if value is not None}
    return progress | {"cursor": evaluation.cursor, "last_key": last_key, "skipped": skipped}
