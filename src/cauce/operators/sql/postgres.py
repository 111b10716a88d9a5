"""The hook for PostgreSQL, on psycopg2 or psycopg 3."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

from cauce.model.problems import Refusal
from cauce.operators.libraries import require
from cauce.operators.sql.hook import DbApiHook, Parameters

if TYPE_CHECKING:
    from sqlalchemy import URL

# Each value of the `cursor` extra, with its name in psycopg2.extras and in psycopg.rows.
_CURSORS = {
    "dictcursor": ("DictCursor", "dict_row"),
    "realdictcursor": ("RealDictCursor", "dict_row"),
    "namedtuplecursor": ("NamedTupleCursor", "namedtuple_row"),
}
# Every other extra is a parameter of libpq.
_HOOKS_EXTRAS = {
    "cursor",
    "sqlalchemy_scheme",
    "sqlalchemy_query",
    "placeholder",
    "iam",
    "redshift",
    "aws_conn_id",
}

_PRIMARY_KEY = """
    SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
    WHERE indisprimary AND indrelid = %s::regclass ORDER BY array_position(indkey::smallint[], attnum)
"""


@cache
def _uses_psycopg2() -> bool:
    """Existing code expects psycopg2's connections and cursors, so it comes first."""
    return find_spec("psycopg2") is not None


def _driver() -> Any:
    return require("psycopg2" if _uses_psycopg2() else "psycopg", "the extra cauce[postgres]")


class PostgresHook(DbApiHook):
    conn_name_attr = "postgres_conn_id"
    default_conn_name = "postgres_default"
    conn_type = "postgres"
    hook_name = "PostgreSQL"
    supports_autocommit = True
    supports_executemany = True

    def __init__(
        self,
        *args: Any,
        database: str | None = None,
        schema: str | None = None,
        options: str | None = None,
        sqlalchemy_scheme: str | None = None,
        enable_log_db_messages: bool = False,
        **kwargs: Any,
    ) -> None:
        """``schema`` is the older name of ``database``."""
        super().__init__(*args, **kwargs)
        self.database = database or schema
        self.options = options
        self.sqlalchemy_scheme = sqlalchemy_scheme
        self.enable_log_db_messages = enable_log_db_messages
        self.conn: Any = None

    def _settings(self) -> dict[str, Any]:
        to, extras = self.connection, self.connection_extra
        if str(extras.get("iam", False)).lower() != "false":
            raise Refusal(
                f"Connection {to.conn_id!r} asks for IAM sign-in, which Cauce lacks. Give a password."
            )
        settings = {"host": to.host, "port": to.port, "user": to.login, "password": to.password}
        settings |= {"dbname": to.schema} | {key: extras[key] for key in extras if key not in _HOOKS_EXTRAS}
        settings["dbname"] = self.database or settings["dbname"]
        settings["options"] = self.options or settings.get("options")
        return {key: value for key, value in settings.items() if value not in (None, "")}

    def get_conn(self) -> Any:
        driver, settings = _driver(), self._settings()
        if not _uses_psycopg2():
            # Binding on the client, as psycopg2 does, allows parameters in DDL and in scripts.
            settings["cursor_factory"] = driver.ClientCursor
        if kind := self.connection_extra.get("cursor"):
            cursor, rows = _CURSORS[self._chosen("cursor", kind, _CURSORS)]
            if _uses_psycopg2():
                from psycopg2 import extras

                settings["cursor_factory"] = getattr(extras, cursor)
            else:
                settings["row_factory"] = getattr(driver.rows, rows)
        self.conn = driver.connect(**settings)
        if self.enable_log_db_messages and not _uses_psycopg2():
            self.conn.add_notice_handler(lambda notice: self.log.info("%s", notice.message_primary))
        return self.conn

    def _get_conn_of_tuples(self) -> Any:
        conn = self.get_conn()
        if _uses_psycopg2():
            conn.cursor_factory = None
        else:
            conn.row_factory = _driver().rows.tuple_row
        return conn

    def _url(self, scheme: str) -> "URL":
        from sqlalchemy import URL

        query = {key: str(value) for key, value in self._settings().items()}
        host = None if query.get("host", "").startswith("/") else query.pop("host", None)
        port = int(query.pop("port")) if host and "port" in query else None
        user, password, database = (query.pop(key, None) for key in ("user", "password", "dbname"))
        extras = self.connection_extra
        scheme = self.sqlalchemy_scheme or extras.get("sqlalchemy_scheme") or scheme
        return URL.create(
            scheme, user, password, host, port, database, query | extras.get("sqlalchemy_query", {})
        )

    @property
    def sqlalchemy_url(self) -> "URL":
        return self._url(f"postgresql+{_driver().__name__}")

    def get_uri(self) -> str:
        """Return a URI without a driver's name, which libpq reads as well as SQLAlchemy."""
        address, mark, query = self._url("postgresql").render_as_string(hide_password=False).partition("?")
        return (address + mark + query.replace("+", " ")).replace(" ", "%20")

    def _run_command(self, cur: Any, sql_statement: str, parameters: Parameters) -> None:
        try:
            super()._run_command(cur, sql_statement, parameters)
        finally:
            while self.enable_log_db_messages and _uses_psycopg2() and cur.connection.notices:
                self.log.info("%s", cur.connection.notices.pop(0).strip())
        # A script's result is that of its last statement, as with psycopg2.
        while not _uses_psycopg2() and cur.nextset():
            pass

    def copy_expert(self, sql: str, filename: str) -> None:
        """Run ``COPY ... FROM STDIN`` with a file's contents, or ``COPY ... TO STDOUT`` into a file."""
        self.log.info("Running %s with %s", sql, filename)
        with closing(self.get_conn()) as conn:
            if _is_load(sql):
                with Path(filename).open("rb") as file:
                    if file.peek(3).startswith(BOM_UTF8):
                        file.read(3)
                    _copy_in(conn.cursor(), sql, file)
            else:
                # A dump that fails must not destroy the one before it.
                with TemporaryFile(dir=Path(filename).parent) as dump:
                    _copy_out(conn.cursor(), sql, dump)
                    dump.seek(0)
                    with Path(filename).open("wb") as target:
                        copyfileobj(dump, target)
            conn.commit()

    def bulk_load(self, table: str, tmp_file: str) -> None:
        self.copy_expert(f"COPY {table} FROM STDIN", tmp_file)

    def bulk_dump(self, table: str, tmp_file: str) -> None:
        self.copy_expert(f"COPY {table} TO STDOUT", tmp_file)

    def get_table_primary_key(self, table: str, schema: str | None = None) -> list[str] | None:
        with closing(self._get_conn_of_tuples()) as conn:
            cursor = conn.cursor()
            cursor.execute(_PRIMARY_KEY, [f"{schema}.{table}" if schema else table])
            return [name for (name,) in cursor.fetchall()] or None

    def upsert_rows(
        self,
        table: str,
        rows: Iterable[Iterable[Any]],
        target_fields: Sequence[str],
        conflict_fields: Sequence[str],
        update_fields: Sequence[str] | None = None,
        commit_every: int = 1000,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"replace_index": conflict_fields, "replace_target": update_fields}
        self.insert_rows(table, rows, target_fields, commit_every, replace=True, **kwargs)

    def _generate_insert_sql(
        self,
        table: str,
        values: Sequence[Any],
        target_fields: Sequence[str] | None = None,
        replace: bool = False,
        **kwargs: Any,
    ) -> str:
        """To replace, ``replace_index`` names the unique columns, and ``replace_target`` those to update."""
        insert = super()._generate_insert_sql(table, values, target_fields)
        if not replace:
            return insert
        if not target_fields:
            raise Refusal(f"To replace rows of {table}, name their columns in target_fields.")
        if key := kwargs.get("replace_index"):
            key = [self._column(name) for name in ([key] if isinstance(key, str) else key)]
        elif key := self.get_table_primary_key(table):
            key = [self._column(f'"{name}"') for name in key]
        else:
            raise Refusal(f"{table} has no primary key. Name its unique columns in replace_index.")
        if (updated := kwargs.get("replace_target")) is None:
            updated = [name for name in target_fields if self._column(name) not in key]
        changes = ", ".join(f"{column} = excluded.{column}" for column in map(self._column, updated))
        return (
            f"{insert} ON CONFLICT ({', '.join(key)}) DO {f'UPDATE SET {changes}' if changes else 'NOTHING'}"
        )

    def _execute_many(self, cursor: Any, sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if _uses_psycopg2():
            # Its executemany waits for the server after each row.
            from psycopg2.extras import execute_batch

            execute_batch(cursor, sql, rows)
        else:
            cursor.executemany(sql, rows)

    def _may_be_keyword(self, name: str) -> bool:
        # Quotes change nothing for a word in lower case. Any other must stay bare to be folded.
        if name.islower():
            return True
        from sqlalchemy.dialects.postgresql.base import RESERVED_WORDS

        return name.lower() in RESERVED_WORDS

    @staticmethod
    def _serialize_cell(cell: object, conn: Any = None) -> Any:
        return json.dumps(cell) if isinstance(cell, dict) else cell


def _is_load(copy: str) -> bool:
    """Find the direction of a COPY, whatever its comments and quoted text say."""
    bare = re.sub(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", " ", copy, flags=re.DOTALL)
    return re.search(r"\bTO\s+STDOUT\b", bare, re.IGNORECASE) is None


def _copy_in(cursor: Any, sql: str, file: IO[bytes]) -> None:
    if _uses_psycopg2():
        cursor.copy_expert(sql, file)
    else:
        with cursor.copy(sql) as copy:
            copyfileobj(file, copy)


def _copy_out(cursor: Any, sql: str, file: IO[bytes]) -> None:
    if _uses_psycopg2():
        cursor.copy_expert(sql, file)
    else:
        with cursor.copy(sql) as copy:
            file.writelines(copy)
