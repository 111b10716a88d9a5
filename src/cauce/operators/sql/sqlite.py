"""The hook for SQLite."""

from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, urlencode

from cauce.operators.sql.hook import DbApiHook

if TYPE_CHECKING:
    import sqlite3

    from sqlalchemy import URL

# Parallel tasks queue up to write, often for longer than the driver's five seconds.
_PATIENCE = 60


class SqliteHook(DbApiHook):
    conn_name_attr = "sqlite_conn_id"
    default_conn_name = "sqlite_default"
    conn_type = "sqlite"
    hook_name = "SQLite"
    supports_autocommit = True
    supports_executemany = True
    _placeholder = "?"

    @property
    def _path(self) -> str:
        """A URI's host and path are one path here: ``sqlite:///a/b`` is absolute, ``sqlite://a/b`` is not."""
        host, rest = self.connection.host or "", self.connection.schema
        return f"{host}/{rest.lstrip('/')}" if rest else host

    @property
    def _file_uri(self) -> str:
        options = urlencode(self.connection_extra)
        return f"file:{quote(self._path.removeprefix('file:'), safe='/:')}{'?' if options else ''}{options}"

    def get_conn(self) -> "sqlite3.Connection":
        import sqlite3

        try:
            return sqlite3.connect(self._file_uri, uri=True, timeout=_PATIENCE)
        except sqlite3.OperationalError as error:
            raise sqlite3.OperationalError(
                f"{error}: {self._path!r}, of connection {self.get_conn_id()!r}. "
                "Check that its folder exists and may be used."
            ) from None

    def _url(self, **driver_options: str) -> "URL":
        from sqlalchemy import URL

        if not self.connection_extra:
            return URL.create("sqlite", database=self._path, query=driver_options)
        # SQLAlchemy hands options such as mode=ro to SQLite only in this form.
        file, _, options = self._file_uri.partition("?")
        return URL.create(
            "sqlite", database=file, query=dict(parse_qsl(options), uri="true", **driver_options)
        )

    @property
    def sqlalchemy_url(self) -> "URL":
        return self._url(timeout=str(_PATIENCE))

    def get_uri(self) -> str:
        return str(self._url())

    def set_autocommit(self, conn: Any, autocommit: bool) -> None:
        conn.isolation_level = None if autocommit else ""

    def get_autocommit(self, conn: Any) -> bool:
        return conn.isolation_level is None

    def _may_be_keyword(self, name: str) -> bool:
        return True

    @staticmethod
    def _serialize_cell(cell: object, conn: Any = None) -> Any:
        return cell if isinstance(cell, int | float | bytes) else DbApiHook._serialize_cell(cell)
