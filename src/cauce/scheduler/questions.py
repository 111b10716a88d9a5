"""Answers what user code asks of the store."""

from collections.abc import Mapping

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.engine.run import Run
from cauce.model.messages import Answer, Ask, GetConnection, GetTasks, GetValues, GetVariable, SetVariable
from cauce.model.problems import Refusal
from cauce.model.spec import Source
from cauce.model.values import StoredValue, ValueQuery
from cauce.store import connections, values, variables
from cauce.store.sealing import Sealer


def answer(connection: Connection, sealer: Sealer, runs: Mapping[str, Run], ask: Ask) -> Answer:
    try:
        match ask.question:
            case GetVariable(key):
                return Answer(ask.asker, text=variables.get(connection, sealer, key))
            case SetVariable(key, value):
                variables.put(connection, sealer, key, value)
                return Answer(ask.asker)
            case GetConnection(id):
                return Answer(ask.asker, text=connections.get(connection, sealer, id))
            case GetValues(run, query) if run in runs:
                return Answer(ask.asker, values=_values(connection, runs[run], query))
            case GetTasks(run) if run in runs:
                return Answer(ask.asker, tasks=runs[run].progress.tasks())
        raise Refusal("The run has ended.")
    except Refusal as refusal:
        return Answer(ask.asker, refusal=str(refusal))


def _values(connection: Connection, run: Run, query: ValueQuery) -> list[StoredValue]:
    if query.nth is not None and query.nodes and query.name:
        indexes = run.progress.producers(Source(query.nodes[0], query.name))
        if not -len(indexes) <= query.nth < len(indexes):
            return []
        query = replace(query, index=indexes[query.nth])
    return values.matching(connection, run.record.info, query)
