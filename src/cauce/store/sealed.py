"""Where the store keeps what only its key can open."""

from sqlalchemy import Connection, exists, select

from cauce.store import runs, tables

_COLUMNS = (
    tables.memo.c.sealed,
    tables.variable.c.sealed,
    tables.connection.c.sealed,
    tables.call.c.body,
    tables.backfill.c.config,
    tables.run.c.config,
)


def is_any(connection: Connection) -> bool:
    filled = (connection.scalar(select(exists().where(column.is_not(None)))) for column in _COLUMNS)
    return any(filled) or runs.has_deferrals(connection)
