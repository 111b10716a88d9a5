"""A query's rows as DataFrames: in chunks of a given size, or as one."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from cauce.operators.libraries import require


def _pandas(conn: Any, sql: Any, parameters: Any, size: int | None, options: dict[str, Any]) -> Iterator[Any]:
    pandas = require("pandas", "pandas")
    with warnings.catch_warnings():
        # It is about a choice of ours, which the user cannot act on.
        warnings.filterwarnings("ignore", "pandas only supports SQLAlchemy")
        read = pandas.read_sql(sql, conn, params=parameters, chunksize=size, **options)
    yield from read if size else [read]


def _polars(conn: Any, sql: Any, parameters: Any, size: int | None, options: dict[str, Any]) -> Iterator[Any]:
    polars = require("polars", "polars")
    # polars.read_database passes parameters by keyword, and each driver has another name for them.
    with closing(conn.cursor()) as cursor:
        cursor.execute(sql, *([parameters] if parameters else []))
        names = [column[0] for column in cursor.description]
        options = {"schema": names, "orient": "row", "infer_schema_length": None} | options
        if size:
            while rows := cursor.fetchmany(size):
                yield polars.DataFrame(list(rows), **options)
        else:
            yield polars.DataFrame(list(cursor.fetchall()), **options)


READERS = {"pandas": _pandas, "polars": _polars}
