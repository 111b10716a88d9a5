"""Where the store keeps what only its key can open."""

from collections.abc import Callable

from sqlalchemy import Connection, exists, select

from cauce.model.data import Data
from cauce.model.problems import Refusal
from cauce.store import tables
from cauce.store.coordination import facts
from cauce.store.execution import runs

_COLUMNS = (
    tables.memo.c.sealed,
    tables.variable.c.sealed,
    tables.connection.c.sealed,
    tables.call.c.body,
    tables.job.c.body,
    tables.report.c.body,
    tables.backfill.c.config,
    tables.run.c.config,
)


class KeyInUse(Data, frozen=True):
    digest: bytes


def is_any(connection: Connection) -> bool:
    filled = (connection.scalar(select(exists().where(column.is_not(None)))) for column in _COLUMNS)
    return any(filled) or runs.has_deferrals(connection) or facts.get(connection, KeyInUse) is not None


def agree(connection: Connection, digest: bytes, unseal: Callable[[bytes], bytes]) -> bool:
    """Say whether a key is the store's. The first that opens what is there already becomes so."""
    # Once for each write, which may seal thousands of offers and reports.
    if connection.info.get("agreed") == (connection.get_transaction(), digest):
        return True
    if known := facts.get(connection, KeyInUse):
        if known.digest == digest:
            connection.info["agreed"] = connection.get_transaction(), digest
        return known.digest == digest
    try:
        for column in _COLUMNS:
            for sample in connection.scalars(select(column).where(column.is_not(None)).limit(1)).all():
                unseal(sample)
    except Refusal:
        return False
    facts.put(connection, KeyInUse(digest))
    return True
