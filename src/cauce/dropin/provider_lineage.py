"""Takes what providers' hooks say that they have read, written and run, for the attempt's notebook."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from cauce.authoring.tasks.assets.datasets import Asset
from cauce.authoring.tasks.assets.extractors import OperatorLineage
from cauce.authoring.tasks.services import providers
from cauce.lineage import naming
from cauce.lineage.observing import notebook
from cauce.lineage.sqltext import split
from cauce.model.lineage import Session, Statement, Touch

_OBSERVED = ("postgres", "mysql", "sqlite", "duckdb")
"""The connection types whose drivers are watched, which tells more."""
_DIALECTS = {"mssql": "tsql", "awsathena": "athena"} | {
    name: name
    for name in (
        "bigquery",
        "databricks",
        "hive",
        "oracle",
        "presto",
        "redshift",
        "snowflake",
        "teradata",
        "trino",
    )
}
"""Any other system's SQL is read as standard SQL."""
_MOST_STATEMENTS = 1_000


@dataclass
class DatabaseInfo:
    scheme: str
    authority: str | None = None
    database: str | None = None
    information_schema_columns: list[str] = field(default_factory=list)
    information_schema_table_name: str = "information_schema.columns"
    use_flat_cross_db_query: bool = False
    is_information_schema_cross_db: bool = False
    is_uppercase_names: bool = False
    normalize_name_method: Any = None


class SQLParser:
    """It finds no tables, since no SQL is parsed in a task. They come from what hooks report."""

    def __init__(self, dialect: str | None = None, default_schema: str | None = None) -> None:
        self.dialect, self.default_schema = dialect, default_schema

    @staticmethod
    def create_namespace(database_info: DatabaseInfo) -> str:
        scheme, authority = database_info.scheme, database_info.authority
        return naming.of_server(scheme, authority) if authority else scheme

    @staticmethod
    def split_sql_string(sql: str | list[str]) -> list[str]:
        return [part for script in ([sql] if isinstance(sql, str) else sql) for part in split(script, "")]

    @staticmethod
    def normalize_sql(sql: str | list[str]) -> str:
        return sql if isinstance(sql, str) else ";\n".join(sql)

    def parse(self, sql: str | list[str]) -> None:
        return None

    def generate_openlineage_metadata_from_sql(self, *_: object, **__: object) -> OperatorLineage:
        return OperatorLineage()


class _Statements:
    """Each hook's SQL. Naming its database may take a query, so that waits until the task is over."""

    def __init__(self) -> None:
        self.ran: dict[Any, dict[str, Mapping[str, Any]]] = {}

    def finish(self, noted: notebook.Notebook) -> None:
        for hook, jobs in self.ran.items():
            if not (info := hook.get_openlineage_database_info(hook.get_connection(hook.get_conn_id()))):
                continue
            first = next(iter(jobs.values()))
            schema = first.get("default_schema") or hook.get_openlineage_default_schema()
            noted.session(
                Session(
                    _DIALECTS.get(info.scheme, ""),
                    SQLParser.create_namespace(info),
                    first.get("default_db") or info.database,
                    (schema,) if schema else (),
                    # A hook does not say what it commits, so only a task that succeeds has written.
                    tuple(Statement(sql, "parsed", kept=noted.succeeded) for sql in jobs),
                )
            )


class HookLineageCollector:
    # The compat provider patches a collector that lacks these two.
    _extra = collected_assets = None

    def create_asset(
        self,
        *,
        scheme: str | None = None,
        uri: str | None = None,
        name: str | None = None,
        asset_kwargs: Mapping[str, Any] | None = None,
        **ignored: object,
    ) -> Asset | None:
        if uri or name:
            return Asset(uri=uri or name)
        if scheme == "file":
            return Asset(uri="file://" + naming.of_path(str((asset_kwargs or {})["path"])).name)
        for _, entry in providers.offered("asset-uris"):
            if scheme in entry["schemes"] and entry.get("factory"):
                asset: Asset = resolve_name(entry["factory"])(**asset_kwargs or {})
                return asset
        return None

    def add_input_asset(self, context: object, **asset: Any) -> None:
        self._touch(asset, writes=False)

    def add_output_asset(self, context: object, **asset: Any) -> None:
        self._touch(asset, writes=True)

    @notebook.harmless
    def add_extra(self, context: Any, key: str, value: Any) -> None:
        noted = notebook.current()
        is_new = hasattr(context, "get_openlineage_database_info") and context.conn_type not in _OBSERVED
        if noted and key == "sql_job" and is_new:
            jobs = noted.page(_Statements).ran.setdefault(context, {})
            if noted.has_room(jobs, _MOST_STATEMENTS, "statements of a hook"):
                jobs[value["sql"]] = {name: value.get(name) for name in ("default_db", "default_schema")}

    @notebook.harmless
    def _touch(self, described: Mapping[str, Any], *, writes: bool) -> None:
        if (noted := notebook.current()) and (asset := self.create_asset(**described)):
            noted.touch(Touch(*naming.of_asset(asset.uri), writes, "observed"))


get_hook_lineage_collector = HookLineageCollector
