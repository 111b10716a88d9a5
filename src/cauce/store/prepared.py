"""Statements that run for every task, compiled once and handed straight to the driver.

SQLAlchemy's own work per execution is several times SQLite's, and would come between a task and the next.
Beside a round trip to a server it is little, and there SQLAlchemy must see when a connection is lost.
"""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Dialect
from sqlalchemy.sql import ClauseElement
from sqlalchemy.sql.compiler import SQLCompiler

Row = Mapping[str, Any]

_every: list["Prepared"] = []


def compile_all(dialect: Dialect) -> None:
    """Do ahead what the first tasks would otherwise wait for."""
    for statement in _every:
        statement.compiled(dialect)


class Prepared:
    """Only for columns whose values need no conversion: numbers, text and bytes."""

    def __init__(self, statement: ClauseElement, columns: Sequence[str] | None = None) -> None:
        """``columns`` are those that an insert or an update sets, if not all."""
        _every.append(self)
        self._statement = statement
        self._columns = None if columns is None else list(columns)
        self._compiled: dict[str, tuple[str, Callable[[Row], Any]]] = {}

    def each(self, connection: Connection, rows: Sequence[Row]) -> None:
        """Run it once for each row."""
        if rows:
            text, arrange = self.compiled(connection.dialect)
            if connection.dialect.name == "sqlite":
                connection.connection.cursor().executemany(text, list(map(arrange, rows)))
            else:
                connection.exec_driver_sql(text, list(map(arrange, rows)))

    def all(self, connection: Connection, row: Row) -> Sequence[Any]:
        text, arrange = self.compiled(connection.dialect)
        if connection.dialect.name != "sqlite":
            return list(map(tuple, connection.exec_driver_sql(text, arrange(row)).all()))
        cursor = connection.connection.cursor()
        cursor.execute(text, arrange(row))
        return cursor.fetchall()

    def compiled(self, dialect: Dialect) -> tuple[str, Callable[[Row], Any]]:
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect, column_keys=self._columns)
            assert isinstance(compiled, SQLCompiler)
            self._compiled[dialect.name] = compiled.string, _arranging(compiled)
        return self._compiled[dialect.name]


def _arranging(compiled: SQLCompiler) -> Callable[[Row], Any]:
    if (names := compiled.positiontup) is None:
        keys = list(compiled.bind_names.values())
        return lambda row: {key: row[key] for key in keys}
    return itemgetter(*names) if len(names) > 1 else lambda row: tuple([row[name] for name in names])
