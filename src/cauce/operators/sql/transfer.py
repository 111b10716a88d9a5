"""Tasks that put rows into a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running import calling
from cauce.operators.sql.operators import BaseSQLOperator

Statements = str | list[str] | None


def _processed(rows: Any, processor: Callable[..., Any] | None, context: Any) -> Any:
    return calling.call(processor, [rows], {}, context) if processor else rows


class GenericTransfer(BaseOperator):
    """Copies the result of a query on one connection into a table on another."""

    template_fields: Sequence[str] = (
        "source_conn_id",
        "destination_conn_id",
        "sql",
        "destination_table",
        "preoperator",
        "insert_args",
        "page_size",
    )
    template_ext: Sequence[str] = (".sql", ".hql")

    def __init__(
        self,
        *,
        sql: str | list[str],
        destination_table: str,
        source_conn_id: str,
        destination_conn_id: str,
        source_hook_params: dict[str, Any] | None = None,
        destination_hook_params: dict[str, Any] | None = None,
        rows_processor: Callable[..., Any] | None = None,
        preoperator: Statements = None,
        insert_args: dict[str, Any] | None = None,
        page_size: int | str | None = None,
        paginated_sql_statement_clause: str | None = None,
        deferrable: bool = False,
        **kwargs: Any,
    ) -> None:
        """The rows pass through the task's own process, deferrable or not."""
        super().__init__(**kwargs)
        self.sql, self.destination_table, self.preoperator = sql, destination_table, preoperator
        self.source_conn_id, self.source_hook_params = source_conn_id, source_hook_params
        self.destination_conn_id, self.destination_hook_params = destination_conn_id, destination_hook_params
        self.rows_processor, self.insert_args = rows_processor, insert_args or {}
        self.page_size = page_size
        self.paginated_sql_statement_clause = paginated_sql_statement_clause or "{} LIMIT {} OFFSET {}"

    def execute(self, context: Any) -> None:
        destination = BaseSQLOperator.get_hook(self.destination_conn_id, self.destination_hook_params)
        for number, rows in enumerate(self._pages()):
            # Only now, so that a query that fails leaves the table as it was.
            if self.preoperator and not number:
                destination.run(self.preoperator)
            rows = _processed(rows, self.rows_processor, context)
            destination.insert_rows(table=self.destination_table, rows=rows, **self.insert_args)

    def _pages(self) -> Iterator[list[Any]]:
        source = BaseSQLOperator.get_hook(self.source_conn_id, self.source_hook_params)
        for sql in [self.sql] if isinstance(self.sql, str) else self.sql:
            if not (size := int(self.page_size or 0)):
                yield source.get_records(sql) or []
                continue
            for offset in count(0, size):
                page = self.paginated_sql_statement_clause.format(sql.rstrip("; \n"), size, offset)
                yield (rows := source.get_records(page) or [])
                if len(rows) < size:
                    break


class SQLInsertRowsOperator(BaseSQLOperator):
    template_fields: Sequence[str] = (
        "table_name",
        "schema",
        "columns",
        "rows",
        "preoperator",
        "postoperator",
        "insert_args",
        *BaseSQLOperator.template_fields,
    )
    template_ext: Sequence[str] = (".sql",)

    def __init__(
        self,
        *,
        table_name: str,
        schema: str | None = None,
        columns: Iterable[str] | None = None,
        ignored_columns: Iterable[str] | None = None,
        rows: Any = None,
        rows_processor: Callable[..., Any] | None = None,
        preoperator: Statements = None,
        postoperator: Statements = None,
        insert_args: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.table_name, self.schema, self.insert_args = table_name, schema, insert_args or {}
        self.columns, self.ignored_columns = columns, set(ignored_columns or ())
        self.rows, self.rows_processor = rows, rows_processor
        self.preoperator, self.postoperator = preoperator, postoperator

    def render_template_fields(self, context: Any, jinja_env: Any = None) -> None:
        # Rows are data: text in them is neither a template nor the name of one.
        if isinstance(self.rows, list | tuple) and "ti" in context:
            context["ti"].as_data(self.rows)
        super().render_template_fields(context, jinja_env)

    def execute(self, context: Any) -> None:
        if not (rows := list(_processed(self.rows or [], self.rows_processor, context))):
            self.log.warning("There are no rows to insert into %s.", self.table_name)
            return
        hook = self.get_db_hook()
        known = self.columns or [
            one["name"] for one in hook.inspector.get_columns(self.table_name, self.schema)
        ]
        columns = [name for name in known if name not in self.ignored_columns]
        rows = [[row[name] for name in columns] if isinstance(row, Mapping) else row for row in rows]
        if self.preoperator:
            hook.run(self.preoperator)
        table = f"{self.schema}.{self.table_name}" if self.schema else self.table_name
        hook.insert_rows(table=table, rows=rows, target_fields=columns, **self.insert_args)
        if self.postoperator:
            hook.run(self.postoperator)
