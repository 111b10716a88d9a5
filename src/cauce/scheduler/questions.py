"""Answers what user code asks of the store."""

import re
import time
from collections.abc import Mapping

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine.run import Run
from cauce.model.messages import (
    Answer,
    Ask,
    ChangeMemo,
    ChangePartitions,
    GetAssetEvents,
    GetAssetRecords,
    GetConnection,
    GetOutline,
    GetPartitions,
    GetPartitionsUnderway,
    GetRecordedAssets,
    GetRuns,
    GetTasks,
    GetValues,
    GetVariable,
    ReportAssets,
    SetVariable,
    StartRun,
)
from cauce.model.problems import Refusal
from cauce.model.runs import FoundRun, NewRun, Outline
from cauce.model.spec import Source
from cauce.model.targets import Product
from cauce.model.values import StoredValue, ValueQuery
from cauce.scheduler import edits, launch, run_search
from cauce.scheduler.assets import defining, recording
from cauce.scheduler.assets.ledger import StoredLedger
from cauce.scheduler.graphs import graph_of
from cauce.scheduler.service.faults import all_or_nothing, refusing_faults
from cauce.store.assets import partitions, updates
from cauce.store.assets import records as asset_records
from cauce.store.catalog import workflows
from cauce.store.coordination import owners
from cauce.store.database import Database
from cauce.store.execution import memos, values
from cauce.store.execution import runs as stored_runs
from cauce.store.resources import connections, variables
from cauce.store.sealing import Sealer


def answer(connection: Connection, sealer: Sealer, runs: Mapping[str, Run], ask: Ask) -> Answer:
    try:
        # On PostgreSQL, a statement that fails would spoil the whole turn's transaction.
        undoable = (
            isinstance(ask.question, StartRun | ReportAssets) or connection.dialect.name == "postgresql"
        )
        with all_or_nothing(connection) if undoable else refusing_faults():
            return _answer(connection, sealer, runs, ask)
    except Refusal as refusal:
        return Answer(ask.asker, refusal=str(refusal))


def _answer(connection: Connection, sealer: Sealer, runs: Mapping[str, Run], ask: Ask) -> Answer:
    match ask.question:
        case GetVariable(key):
            return Answer(ask.asker, text=variables.get(connection, sealer, key))
        case SetVariable(key, value):
            variables.put(connection, sealer, key, value)
            return Answer(ask.asker)
        case GetConnection(id):
            return Answer(ask.asker, text=connections.get(connection, sealer, id))
        case GetPartitions(name):
            return Answer(ask.asker, keys=partitions.keys(connection, name))
        case ChangePartitions(change):
            defining.change_partitions(connection, change, time.time())
            return Answer(ask.asker)
        case GetRuns(query):
            return Answer(ask.asker, runs=run_search.search(connection, sealer, query))
        case GetAssetRecords(query):
            return Answer(ask.asker, records=asset_records.search(connection, query))
        case GetRecordedAssets():
            return Answer(ask.asker, keys=list(asset_records.summaries(connection)))
        case GetPartitionsUnderway(asset):
            underway = StoredLedger(connection, time.time()).in_runs.get(Product(asset), ())
            return Answer(ask.asker, keys=[key for key in underway if key is not None])
        case ReportAssets(events):
            recording.report_runless(connection, events, time.time())
            return Answer(ask.asker)
        case GetOutline(workflow):
            return Answer(ask.asker, outline=_outline(connection, workflow))
        case StartRun(new):
            return Answer(ask.asker, runs=_start(connection, sealer, new))
        case GetAssetEvents(names, last):
            return Answer(ask.asker, events=updates.latest(connection, names, last))
        case ChangeMemo(run, subject, changes) if run is None or run in runs:
            serial = stored_runs.find(connection, run).serial if run else memos.NO_RUN
            return Answer(ask.asker, text=memos.change(connection, sealer, serial, subject, changes))
        case GetValues(run, query) if run in runs:
            return Answer(ask.asker, values=_values(connection, runs[run], query))
        case GetTasks(run) if run in runs:
            return Answer(ask.asker, tasks=runs[run].progress.tasks())
    raise Refusal("The run has ended.")


def _outline(connection: Connection, workflow: str) -> Outline | None:
    """One that no server has is as it last ran."""
    served = workflows.listed(connection, workflow)
    if not (known := served or stored_runs.recent(connection, workflow, 1)):
        return None
    spec = graph_of(connection, known[0].version).spec
    return Outline(tuple(node.id for node in spec.nodes), spec.members(), bool(served and served[0].paused))


def _start(connection: Connection, sealer: Sealer, new: NewRun) -> list[FoundRun]:
    # It names folders that cleaning empties, and may come from another machine.
    if not re.fullmatch("[0-9a-f-]{36}", new.id):
        raise Refusal("A run's id must be a UUID.")
    if (stored := stored_runs.get(connection, new.id)) is not None:
        return [FoundRun(stored.record)]
    if not Database.behind(connection).is_alive(owners.SERVER, connection):
        raise Refusal(f"Only a server can start a run of {new.workflow!r}. Start `cauce serve` on this home.")
    if new.name is None or (stored := launch.named(connection, new.workflow, new.name)) is None:
        return [FoundRun(launch.queue_manual(connection, sealer, new, time.time()).record)]
    if not new.reset:
        return []
    edits.rerun(connection, sealer, stored, new.config, time.time())
    return [FoundRun(stored_runs.find(connection, stored.record.info.id).record)]


def _values(connection: Connection, run: Run, query: ValueQuery) -> list[StoredValue]:
    if query.nth is not None and query.nodes and query.name:
        indexes = run.progress.producers(Source(query.nodes[0], query.name))
        if not -len(indexes) <= query.nth < len(indexes):
            return []
        query = replace(query, index=indexes[query.nth])
    return values.matching(connection, run.record.info, query)
