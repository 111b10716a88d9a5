"""The hook for MySQL and MariaDB."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from cauce.model.problems import Refusal
from cauce.operators.libraries import require
from cauce.operators.sql.hook import DbApiHook

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine

_CONNECTOR = "mysql-connector-python"
# Each value of the `client` extra, with its module, SQLAlchemy's name for it, and what installs it.
_CLIENTS = {
    "mysqlclient": ("MySQLdb", "mysqldb", "mysqlclient"),
    "pymysql": ("pymysql", "pymysql", "the extra cauce[mysql]"),
    _CONNECTOR: ("mysql.connector", "mysqlconnector", "the extra cauce[mysql]"),
}
_CURSORS = {"dictcursor": "DictCursor", "sscursor": "SSCursor", "ssdictcursor": "SSDictCursor"}
_MULTI_STATEMENTS = 1 << 16


def _switch(value: Any) -> Any:
    """A URI can only say "false", which a driver would take for true."""
    return {"true": True, "false": False, "1": True, "0": False}.get(str(value).lower(), value)


class MySqlHook(DbApiHook):
    conn_name_attr = "mysql_conn_id"
    default_conn_name = "mysql_default"
    conn_type = "mysql"
    hook_name = "MySQL"
    supports_autocommit = True
    supports_executemany = True
    escape_word_format = "`{}`"

    def __init__(
        self,
        *args: Any,
        schema: str | None = None,
        local_infile: bool = False,
        init_command: str | None = None,
        **kwargs: Any,
    ) -> None:
        """``schema`` is the database to use in place of the connection's."""
        super().__init__(*args, **kwargs)
        self.schema = schema
        self.local_infile = _switch(local_infile) is True
        self.init_command = init_command

    @property
    def _client(self) -> str:
        # Existing code expects mysqlclient, which needs a compiler. PyMySQL has its interface.
        client: str = self.connection_extra.get("client") or (
            "mysqlclient" if find_spec("MySQLdb") else "pymysql"
        )
        return self._chosen("client", client, _CLIENTS)

    def _driver(self) -> Any:
        module, _, package = _CLIENTS[self._client]
        return require(module, package)

    def _options(self) -> dict[str, Any]:
        """Return the driver's arguments, apart from the address and the login."""
        extras = self.connection.get_extra_dejson(nested=True)
        if _switch(extras.get("iam")):
            raise Refusal(
                f"Connection {self.get_conn_id()!r} asks for IAM sign-in, which Cauce lacks. Give a password."
            )
        options = {
            name: value
            for name, value in extras.items()
            if name.startswith("ssl") or name in ("charset", "unix_socket", "connect_timeout")
        }
        options |= {
            name: _switch(options[name]) for name in options if name.startswith(("ssl_verify", "ssl_dis"))
        }
        if "ssl_mode" in options and self._client != "mysqlclient":
            raise Refusal(
                f"Connection {self.get_conn_id()!r} has ssl_mode, which only mysqlclient understands. "
                "Install that, or use ssl_ca, ssl_verify_cert, ssl_verify_identity and ssl_disabled."
            )
        if self.init_command:
            options["init_command"] = self.init_command
        if self.local_infile:
            options["allow_local_infile" if self._client == _CONNECTOR else "local_infile"] = True
        return options

    def get_conn(self) -> Any:
        driver, to, options = self._driver(), self.connection, self._options()
        kind = self.connection_extra.get("cursor")
        if self._client == _CONNECTOR:
            if kind:
                raise Refusal(
                    f"Connection {to.conn_id!r} has a cursor, which {_CONNECTOR} lacks. Remove either."
                )
            # Otherwise a statement whose rows were not all fetched blocks the next.
            options["buffered"] = True
        else:
            options["client_flag"] = _MULTI_STATEMENTS
            if kind:
                options["cursorclass"] = self._cursor_class(_CURSORS[self._chosen("cursor", kind, _CURSORS)])
        address = {
            "host": to.host or "localhost",
            "port": int(to.port or 3306),
            "database": self.schema or to.schema,
        }
        given = address | {"user": to.login, "password": to.password}
        return driver.connect(**{name: value for name, value in given.items() if value}, **options)

    def _cursor_class(self, name: str) -> Any:
        module, _, package = _CLIENTS[self._client]
        return getattr(require(f"{module}.cursors", package), name)

    def _get_conn_of_tuples(self) -> Any:
        conn = self.get_conn()
        if self._client != _CONNECTOR and (kind := self.connection_extra.get("cursor")):
            conn.cursorclass = self._cursor_class(_CURSORS[kind.lower()].replace("Dict", ""))
        return conn

    @property
    def sqlalchemy_url(self) -> "URL":
        from sqlalchemy import URL

        to, options = self.connection, self._options()
        options |= {f"ssl_{name}": value for name, value in dict(options.pop("ssl", None) or {}).items()}
        query = {name: str(value) for name, value in options.items() if value is not False}
        scheme = f"mysql+{_CLIENTS[self._client][1]}"
        database = self.schema or to.schema or None
        return URL.create(scheme, to.login, to.password, to.host or "localhost", to.port, database, query)

    def get_uri(self) -> str:
        return self.sqlalchemy_url.render_as_string(hide_password=False)

    def get_sqlalchemy_engine(self, engine_kwargs: dict[str, Any] | None = None) -> "Engine":
        self._driver()
        # As arguments, the options keep their types, so that TLS is checked exactly as in get_conn.
        settings = dict(engine_kwargs or {})
        settings["connect_args"] = self._options() | settings.get("connect_args", {})
        from sqlalchemy import create_engine

        return create_engine(self.sqlalchemy_url.set(query={}), **settings)

    def set_autocommit(self, conn: Any, autocommit: bool) -> None:
        if self._client == _CONNECTOR:
            conn.autocommit = autocommit
        else:
            conn.autocommit(autocommit)

    def get_autocommit(self, conn: Any) -> bool:
        return bool(conn.autocommit if self._client == _CONNECTOR else conn.get_autocommit())

    def _finish_statement(self, cursor: Any) -> None:
        # An error in a script's later statement is only raised when its result is read.
        while cursor.nextset():
            pass

    def bulk_load(self, table: str, tmp_file: str) -> None:
        self.bulk_load_custom(table, tmp_file, duplicate_key_handling="")

    def bulk_load_custom(
        self, table: str, tmp_file: str, duplicate_key_handling: str = "IGNORE", extra_options: str = ""
    ) -> None:
        """Run ``LOAD DATA LOCAL``, with SQL for duplicates (IGNORE, REPLACE) and for the file's format."""
        if not self.local_infile:
            raise Refusal(
                "This lets the server read local files. Allow it with MySqlHook(local_infile=True)."
            )
        clauses = (
            f"{duplicate_key_handling} INTO TABLE {self._table(table)} {extra_options.replace('%', '%%')}"
        )
        self.run(f"LOAD DATA LOCAL INFILE %s {clauses}", parameters=[str(tmp_file)])

    def bulk_dump(self, table: str, tmp_file: str) -> None:
        """Have the server write a table to a new file on its own disk."""
        self.run(f"SELECT * INTO OUTFILE %s FROM {self._table(table)}", parameters=[str(tmp_file)])

    def _table(self, name: str) -> str:
        return ".".join(map(self._column, name.split(".")))

    def _may_be_keyword(self, name: str) -> bool:
        return True

    @staticmethod
    def _serialize_cell(cell: object, conn: Any = None) -> Any:
        return cell
