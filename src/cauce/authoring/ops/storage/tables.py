"""The I/O manager that database packages, such as dagster-duckdb, are built on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.partitions.definitions import (
    MultiPartitionsDefinition,
    PartitionsDefinition,
    TimeWindow,
)
from cauce.authoring.ops.partitions.timed import TimeWindowPartitionsDefinition
from cauce.authoring.ops.storage.contexts import InputContext, OutputContext
from cauce.authoring.ops.storage.managers import IOManager

T = TypeVar("T")


class TablePartitionDimension(NamedTuple):
    partition_expr: str
    partitions: TimeWindow | Sequence[str]


class TableSlice(NamedTuple):
    table: str
    schema: str
    database: str | None = None
    columns: Sequence[str] | None = None
    partition_dimensions: Sequence[TablePartitionDimension] | None = None


def table_metadata(**entries: Any) -> dict[str, Any]:
    return {f"dagster/{name}": value for name, value in entries.items() if value is not None}


def static_where_clause(
    table_partition: TablePartitionDimension,
    *,
    escape_literal: Callable[[str], str] = lambda text: text.replace("'", "''"),
) -> str:
    keys = ", ".join(f"'{escape_literal(str(key))}'" for key in table_partition.partitions)
    return f"{table_partition.partition_expr} in ({keys})"


class DbTypeHandler(ABC, Generic[T]):
    @abstractmethod
    def handle_output(
        self, context: OutputContext, table_slice: TableSlice, obj: T, connection: Any
    ) -> Mapping[str, Any] | None: ...

    @abstractmethod
    def load_input(self, context: InputContext, table_slice: TableSlice, connection: Any) -> T: ...

    @property
    @abstractmethod
    def supported_types(self) -> Sequence[type]: ...


class DbClient(Generic[T]):
    connect: Callable[[OutputContext | InputContext, TableSlice], AbstractContextManager[T]]
    ensure_schema_exists: Callable[[OutputContext, TableSlice, T], None]
    delete_table_slice: Callable[[OutputContext, TableSlice, T], None]
    get_select_statement: Callable[[TableSlice], str]

    @staticmethod
    def get_table_name(table_slice: TableSlice) -> str:
        return ".".join(filter(None, (table_slice.database, table_slice.schema, table_slice.table)))


class DbIOManager(IOManager):
    def __init__(
        self,
        *,
        type_handlers: Sequence[DbTypeHandler[Any]],
        db_client: DbClient[Any],
        database: str,
        schema: str | None = None,
        io_manager_name: str | None = None,
        default_load_type: type | None = None,
    ) -> None:
        self._name = io_manager_name or type(self).__name__
        self._handlers: dict[type, DbTypeHandler[Any]] = {}
        for handler, kind in ((one, kind) for one in type_handlers for kind in one.supported_types):
            if self._handlers.setdefault(kind, handler) is not handler:
                raise DagsterInvariantViolationError(
                    f"{self._name} has two handlers of {kind.__name__}. Keep one."
                )
        self._client, self._database, self._schema = db_client, database, schema
        self._default = default_load_type or (
            next(iter(self._handlers)) if len(self._handlers) == 1 else None
        )

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        if obj is None:
            raise DagsterInvariantViolationError(
                f"{self._name} got None to store. To store nothing, annotate the function `-> None`."
            )
        client, handler, table = self._client, self._handler(type(obj)), self._slice(context, context)
        with client.connect(context, table) as connection, _all_or_nothing(connection, table):
            client.ensure_schema_exists(context, table, connection)
            client.delete_table_slice(context, table, connection)
            metadata = handler.handle_output(context, table, obj, connection)
        own = table_metadata(table_name=client.get_table_name(table))
        context.add_output_metadata({**own, **(metadata or {}), "Query": client.get_select_statement(table)})

    def load_input(self, context: InputContext) -> Any:
        kind = context.dagster_type.typing_type
        handler = self._handler(self._default or kind if kind is Any else kind)
        table = self._slice(context, context.upstream_output or context)
        with self._client.connect(context, table) as connection:
            return handler.load_input(context, table, connection)

    def _handler(self, kind: Any) -> DbTypeHandler[Any]:
        for known, handler in self._handlers.items():
            if isinstance(kind, type) and issubclass(kind, known):
                return handler
        known_types = " or ".join(
            f"{one.__module__.partition('.')[0]}.{one.__name__}" for one in self._handlers
        )
        fix = "Annotate the parameter." if kind is Any else "Convert it, or add a type handler."
        raise DagsterInvariantViolationError(
            f"{self._name} handles {known_types}, and not {getattr(kind, '__name__', kind)}. {fix}"
        )

    def _slice(
        self, context: OutputContext | InputContext, output: OutputContext | InputContext
    ) -> TableSlice:
        metadata = output.definition_metadata
        *prefix, table = (
            context.asset_key.path if context.has_asset_key else [metadata.get("table", output.name)]
        )
        schema = metadata.get("schema") or self._schema or (prefix[-1] if prefix else "public")
        is_partitioned = context.has_asset_key and context.has_asset_partitions
        dimensions = list(_dimensions(context, metadata.get("partition_expr"))) if is_partitioned else []
        return TableSlice(
            table, schema, self._database, context.definition_metadata.get("columns"), dimensions
        )


def _dimensions(context: OutputContext | InputContext, column: Any) -> Iterator[TablePartitionDimension]:
    definition, keys = context.asset_partitions_def, context.asset_partition_keys
    parts: list[tuple[Any, PartitionsDefinition, list[str]]] = [(column, definition, keys)]
    example = '"day"'
    if isinstance(definition, MultiPartitionsDefinition):
        columns = column if isinstance(column, Mapping) else {}
        example = str({name: name for name in definition.partition_dimension_names})
        by_name = [definition.key(key).keys_by_dimension for key in keys]
        parts = [
            (columns.get(name), part, list(dict.fromkeys(key[name] for key in by_name)))
            for name, part in definition.partitions_defs
        ]
    for expression, part, chosen in parts:
        if not isinstance(expression, str):
            raise DagsterInvariantViolationError(
                f"{context.asset_key.to_user_string()!r} has partitions, but names no column for them. "
                f'Give the asset metadata={{"partition_expr": {example}}}.'
            )
        if chosen and isinstance(part, TimeWindowPartitionsDefinition):
            windows = list(map(part.time_window_for_partition_key, chosen))
            whole = TimeWindow(min(one.start for one in windows), max(one.end for one in windows))
            yield TablePartitionDimension(expression, whole)
        else:
            yield TablePartitionDimension(expression, chosen)


@contextmanager
def _all_or_nothing(connection: Any, table: TableSlice) -> Iterator[None]:
    """DuckDB commits each statement, so an insert that failed would leave the old rows deleted."""
    exists = "from duckdb_tables() where lower(schema_name) = lower(?) and lower(table_name) = lower(?)"
    is_duckdb = hasattr(connection, "fetchdf")
    # Its client also deletes from a table that is not there yet, which would end a transaction.
    if not (is_duckdb and connection.execute(exists, [table.schema, table.table]).fetchall()):
        yield
        return
    connection.begin()
    try:
        yield
        connection.commit()
    except BaseException:
        # Its client leaves it open after an error. Closing rolls back, and frees the file.
        connection.close()
        raise
