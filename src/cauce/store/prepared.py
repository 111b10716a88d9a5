"""Statements that run for every task, compiled once and handed straight to the driver.

SQLAlchemy's own work per execution is several times SQLite's, and would come between a task and the next.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.sql import ClauseElement
from sqlalchemy.sql.compiler import SQLCompiler

Row = Mapping[str, Any]


class Prepared:
    """Only for columns whose values need no conversion: numbers, text and bytes."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, Callable[[Row], Any]]] = {}

    def each(self, connection: Connection, rows: Sequence[Row]) -> None:
        """Run it once for each row. An insert or an update sets the columns that the rows name."""
        if rows:
            text, arrange = self._for(connection, rows[0])
            connection.connection.cursor().executemany(text, list(map(arrange, rows)))

    def all(self, connection: Connection, row: Row) -> Sequence[Any]:
        text, arrange = self._for(connection, row)
        cursor = connection.connection.cursor()
        cursor.execute(text, arrange(row))
        return cursor.fetchall()

    def _for(self, connection: Connection, row: Row) -> tuple[str, Callable[[Row], Any]]:
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect, column_keys=list(row))
            assert isinstance(compiled, SQLCompiler)
            names = compiled.positiontup
            arrange = dict if names is None else lambda row: [row[name] for name in names]
            self._compiled[dialect.name] = compiled.string, arrange
        return self._compiled[dialect.name]
