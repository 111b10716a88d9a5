"""What every hook for a DB-API driver can do."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import copy
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks.services.connection import Connection
from cauce.authoring.tasks.services.hook import BaseHook
from cauce.model.problems import Refusal
from cauce.model.runtime import current
from cauce.operators.sql.frames import READERS

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine, Inspector

Parameters = Iterable[Any] | Mapping[str, Any] | None
Handler = Callable[[Any], Any]


def fetch_all_handler(cursor: Any) -> Any:
    """Return a statement's rows, or None if it is of a kind that has none."""
    return None if cursor.description is None else cursor.fetchall()


def fetch_one_handler(cursor: Any) -> Any:
    return None if cursor.description is None else cursor.fetchone()


def return_single_query_results(
    sql: str | Iterable[str], return_last: bool, split_statements: bool | None
) -> bool:
    """Say whether a run gives one statement's result, rather than a list of every statement's."""
    return isinstance(sql, str) and (return_last or split_statements is False)


class DbApiHook(BaseHook):
    """Each method opens a connection of its own with ``get_conn``, and closes it."""

    conn_name_attr = "conn_id"
    """The argument, and the attribute, that holds the connection's id."""
    default_conn_name = "default_conn_id"
    conn_type: str
    connector: Any = None
    """A driver for the default ``get_conn``."""
    supports_autocommit = False
    supports_executemany = False
    strip_semicolon = False
    escape_word_format = '"{}"'
    escape_column_names = False
    _placeholder = "%s"
    _test_connection_sql = "SELECT 1"

    def __init__(
        self,
        *args: Any,
        schema: str | None = None,
        log_sql: bool = True,
        connection: Connection | None = None,
        escape_column_names: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        named = kwargs.pop(self.conn_name_attr, self.default_conn_name)
        setattr(self, self.conn_name_attr, args[0] if args else named)
        self.__schema = schema
        self._connection = connection
        self.log_sql = log_sql
        self.escape_column_names = escape_column_names
        self.descriptions: list[Any] = []
        """The cursor's description for each result of the latest ``run``."""
        # Other packages' hooks pass their own arguments up as well, so only ours can tell a stray one.
        self._unused = list(kwargs) if type(self).__module__.startswith("cauce.") else []

    def get_conn_id(self) -> str:
        conn_id: str = getattr(self, self.conn_name_attr)
        return conn_id

    @property
    def connection(self) -> Connection:
        unused, self._unused = self._unused, []
        for name in unused:
            if self._connection is None or name not in self._connection.extra_dejson:
                current().warn(f"{type(self).__name__} ignores the argument {name!r}. Correct or remove it.")
        if self._connection is None:
            self._connection = self.get_connection(self.get_conn_id())
        return self._connection

    @property
    def connection_extra(self) -> dict[str, Any]:
        return self.connection.extra_dejson

    @property
    def placeholder(self) -> str:
        chosen = self.connection_extra.get("placeholder")
        return chosen if chosen in ("%s", "?") else self._placeholder

    @property
    def last_description(self) -> Any:
        return self.descriptions[-1] if self.descriptions else None

    def _chosen(self, extra: str, value: str, known: dict[str, Any]) -> str:
        if value.lower() not in known:
            raise Refusal(
                f"Connection {self.get_conn_id()!r} has the {extra} {value!r}. Use one of {', '.join(known)}."
            )
        return value.lower()

    def get_conn(self) -> Any:
        if self.connector is None:
            return super().get_conn()
        to = self.connection
        return self.connector.connect(host=to.host, port=to.port, username=to.login, schema=to.schema)

    def get_cursor(self) -> Any:
        return self.get_conn().cursor()

    def set_autocommit(self, conn: Any, autocommit: bool) -> None:
        conn.autocommit = autocommit

    def get_autocommit(self, conn: Any) -> bool:
        return self.supports_autocommit and bool(getattr(conn, "autocommit", False))

    @contextmanager
    def _create_autocommit_connection(self, autocommit: bool = False) -> Iterator[Any]:
        with closing(self.get_conn()) as conn:
            if self.supports_autocommit:
                self.set_autocommit(conn, autocommit)
            yield conn

    def test_connection(self) -> tuple[bool, str]:
        try:
            self.get_first(self._test_connection_sql)
        except Exception as error:
            return False, str(error)
        return True, "The connection works."

    def get_uri(self) -> str:
        connection = copy(self.connection)
        connection.schema = self.__schema or connection.schema
        return connection.get_uri()

    @property
    def sqlalchemy_url(self) -> "URL":
        from sqlalchemy import make_url

        return make_url(self.get_uri())

    def get_sqlalchemy_engine(self, engine_kwargs: dict[str, Any] | None = None) -> "Engine":
        from sqlalchemy import create_engine

        return create_engine(self.sqlalchemy_url, **(engine_kwargs or {}))

    @property
    def inspector(self) -> "Inspector":
        from sqlalchemy import NullPool, inspect

        return inspect(self.get_sqlalchemy_engine({"poolclass": NullPool}))

    @staticmethod
    def strip_sql_string(sql: str) -> str:
        return sql.strip().rstrip(";")

    @staticmethod
    def split_sql_string(sql: str, strip_semicolon: bool = False) -> list[str]:
        import sqlparse

        bare = sqlparse.format(sql, strip_comments=True)
        return list(filter(None, sqlparse.split(bare, strip_semicolon=strip_semicolon)))

    def run(
        self,
        sql: str | Iterable[str],
        autocommit: bool = False,
        parameters: Parameters = None,
        handler: Handler | None = None,
        split_statements: bool = False,
        return_last: bool = True,
    ) -> Any:
        """Run statements in one transaction, and return what ``handler`` makes of the cursor after each.

        A list of statements gives a list of results. Text gives the last result alone, unless it is
        split and ``return_last`` is off.
        """
        if not isinstance(sql, str):
            statements = list(sql)
        elif split_statements:
            statements = self.split_sql_string(sql, self.strip_semicolon)
        else:
            statements = [sql] if sql.strip() else []
        if not statements:
            raise ValueError("There is no SQL to run. Check that the text, file or template is not empty.")
        results = []
        self.descriptions = []
        with self._create_autocommit_connection(autocommit) as conn:
            with closing(conn.cursor()) as cursor:
                for statement in statements:
                    self._run_command(cursor, statement, parameters)
                    if handler is not None:
                        results.append(self._make_common_data_structure(handler(cursor)))
                        self.descriptions.append(cursor.description)
                    self._finish_statement(cursor)
            if not self.get_autocommit(conn):
                conn.commit()
        if handler is None:
            return None
        if return_single_query_results(sql, return_last, bool(split_statements)):
            del self.descriptions[:-1]
            return results[-1]
        return results

    def _run_command(self, cur: Any, sql_statement: str, parameters: Parameters) -> None:
        if self.log_sql:
            self.log.info("Running %s%s", sql_statement, f" with {parameters}" if parameters else "")
        # Given any parameters, even none, a driver reads each % in the text as a placeholder.
        cur.execute(sql_statement, *([parameters] if parameters else []))
        if (count := getattr(cur, "rowcount", None)) is not None and count >= 0:
            self.log.info("Rows: %s", count)

    def _make_common_data_structure(self, result: Any) -> Any:
        """For a subclass whose driver has rows of its own type."""
        return result

    def _finish_statement(self, cursor: Any) -> None:
        """For a subclass whose driver has more to report after a statement."""

    def get_records(self, sql: str | Iterable[str], parameters: Parameters = None) -> Any:
        return self.run(sql, parameters=parameters, handler=fetch_all_handler)

    def get_first(self, sql: str | Iterable[str], parameters: Parameters = None) -> Any:
        return self.run(sql, parameters=parameters, handler=fetch_one_handler)

    def get_df(
        self, sql: Any, parameters: Parameters = None, *, df_type: str = "pandas", **kwargs: Any
    ) -> Any:
        """Return a query's rows as a pandas or a Polars DataFrame. Other arguments go to that library."""
        if "chunksize" in kwargs:
            return self.get_df_by_chunks(sql, parameters, df_type=df_type, **kwargs)
        (frame,) = self.get_df_by_chunks(sql, parameters, chunksize=None, df_type=df_type, **kwargs)
        return frame

    def get_df_by_chunks(
        self,
        sql: Any,
        parameters: Parameters = None,
        *,
        chunksize: int | None,
        df_type: str = "pandas",
        **kwargs: Any,
    ) -> Iterator[Any]:
        if df_type not in READERS:
            raise Refusal(f"df_type is {df_type!r}. Choose 'pandas' or 'polars'.")
        # Text does not go through SQLAlchemy, where a lone % would be taken for a placeholder.
        built = df_type == "pandas" and not isinstance(sql, str)
        conn = self.inspector.engine.connect() if built else self._get_conn_of_tuples()
        with closing(conn):
            yield from READERS[df_type](conn, sql, parameters, chunksize, kwargs)

    get_pandas_df = get_df
    get_pandas_df_by_chunks = get_df_by_chunks

    def _get_conn_of_tuples(self) -> Any:
        """Connect with plain rows. From rows that are dicts, pandas would take the keys for the values."""
        return self.get_conn()

    def insert_rows(
        self,
        table: str,
        rows: Iterable[Iterable[Any]],
        target_fields: Iterable[str] | None = None,
        commit_every: int = 1000,
        replace: bool = False,
        *,
        executemany: bool = False,
        fast_executemany: bool = False,
        autocommit: bool = False,
        **kwargs: Any,
    ) -> None:
        """Insert rows, committing after every ``commit_every`` of them, or only at the end if that is 0."""
        fields = [] if target_fields is None else list(target_fields)
        remaining, sql, count = iter(rows), None, 0
        with self._create_autocommit_connection(autocommit) as conn, closing(conn.cursor()) as cursor:
            while batch := [
                self._serialize_cells(row, conn) for row in islice(remaining, commit_every or 1000)
            ]:
                sql = sql or self._generate_insert_sql(table, batch[0], fields, replace, **kwargs)
                if executemany or fast_executemany or self.supports_executemany:
                    self._execute_many(cursor, sql, batch)
                else:
                    for row in batch:
                        cursor.execute(sql, row)
                count += len(batch)
                if commit_every:
                    conn.commit()
            conn.commit()
        self.log.info("Rows written to %s: %s", table, count)

    def _execute_many(self, cursor: Any, sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
        cursor.executemany(sql, rows)

    def _generate_insert_sql(
        self,
        table: str,
        values: Sequence[Any],
        target_fields: Sequence[str] | None = None,
        replace: bool = False,
        **kwargs: Any,
    ) -> str:
        columns = f" ({', '.join(map(self._column, target_fields))})" if target_fields else ""
        marks = ", ".join([self.placeholder] * len(values))
        return f"{'REPLACE' if replace else 'INSERT'} INTO {table}{columns} VALUES ({marks})"

    def _column(self, name: str) -> str:
        """Spell a column's name for a statement with placeholders. Names often come from a file's header."""
        left, right = self.escape_word_format.split("{}")
        inner = name.removeprefix(left).removesuffix(right)
        quoted = name == f"{left}{inner}{right}" and right not in inner
        plain = re.fullmatch(r"[^\W\d]\w*", name) and not self.escape_column_names
        if not quoted and (not plain or self._may_be_keyword(name)):
            name = f"{left}{name.replace(right, right * 2)}{right}"
        return name.replace("%", "%%") if self.placeholder == "%s" else name

    def _may_be_keyword(self, name: str) -> bool:
        """Say whether to quote a plain word. In some databases, quotes change which column is meant."""
        return False

    @classmethod
    def _serialize_cells(cls, row: Iterable[Any], conn: Any = None) -> tuple[Any, ...]:
        if isinstance(row, str | Mapping):
            raise Refusal(f"Each row must be a tuple or a list of values, not a {type(row).__name__}.")
        return tuple(cls._serialize_cell(cell, conn) for cell in row)

    @staticmethod
    def _serialize_cell(cell: object, conn: Any = None) -> Any:
        if cell is None:
            return None
        return cell.isoformat() if isinstance(cell, datetime) else str(cell)

    def bulk_load(self, table: str, tmp_file: str) -> None:
        """Load a file of tab-separated lines into a table."""
        raise NotImplementedError(f"{type(self).__name__} has no bulk_load(). Use insert_rows().")

    def bulk_dump(self, table: str, tmp_file: str) -> None:
        """Write a table to a file of tab-separated lines."""
        raise NotImplementedError(f"{type(self).__name__} has no bulk_dump(). Use get_records().")
