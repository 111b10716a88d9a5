"""Operators that run SQL."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn

from cauce.authoring.tasks.exceptions import AirflowException, AirflowFailException
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.services.hook import BaseHook
from cauce.model.problems import Refusal
from cauce.operators.sql.hook import Handler, Parameters, fetch_all_handler, return_single_query_results


class BaseSQLOperator(BaseOperator):
    """Finds the hook for ``conn_id`` by the connection's type."""

    conn_id_field = "conn_id"
    template_fields: Sequence[str] = ("conn_id", "database", "hook_params")

    def __init__(
        self,
        *,
        conn_id: str | None = None,
        database: str | None = None,
        hook_params: dict[str, Any] | None = None,
        retry_on_failure: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.conn_id = conn_id
        self.database = database
        self.hook_params = hook_params or {}
        self.retry_on_failure = retry_on_failure

    @classmethod
    def get_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        """Make the hook, with the connection's extras as defaults for its arguments."""
        connection = BaseHook.get_connection(conn_id)
        return connection.get_hook(hook_params=connection.extra_dejson | (hook_params or {}))

    def get_db_hook(self) -> Any:
        return self._hook

    @cached_property
    def _hook(self) -> Any:
        if not (conn_id := getattr(self, self.conn_id_field)):
            raise Refusal(f"Task {self.task_id!r} names no connection. Give it {self.conn_id_field}=.")
        hook = self.get_hook(conn_id, self.hook_params)
        if self.database:
            if hook.conn_type == "sqlite":
                raise Refusal(
                    f"Task {self.task_id!r} has database=, but {conn_id!r} is one SQLite file. Remove it."
                )
            setattr(hook, "database" if hook.conn_type == "postgres" else "schema", self.database)
        return hook

    def _raise_exception(self, exception_string: str) -> NoReturn:
        """Fail a subclass's check, with or without retries."""
        raise (AirflowException if self.retry_on_failure else AirflowFailException)(exception_string)


class SQLExecuteQueryOperator(BaseSQLOperator):
    """Runs text, a list of statements or ``.sql`` files. Its value is that of ``DbApiHook.run``."""

    template_fields: Sequence[str] = ("sql", "parameters", *BaseSQLOperator.template_fields)
    template_ext: Sequence[str] = (".sql", ".json")

    def __init__(
        self,
        *,
        sql: str | list[str],
        autocommit: bool = False,
        parameters: Parameters = None,
        handler: Handler | None = fetch_all_handler,
        output_processor: Callable[[Any, list[Any]], Any] | None = None,
        split_statements: bool | None = None,
        return_last: bool = True,
        show_return_value_in_logs: bool = False,
        requires_result_fetch: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sql = sql
        self.autocommit = autocommit
        self.parameters = parameters
        self.handler = handler
        self.output_processor = output_processor
        self.split_statements = split_statements
        self.return_last = return_last
        self.show_return_value_in_logs = show_return_value_in_logs
        self.requires_result_fetch = requires_result_fetch

    def execute(self, context: Any) -> Any:
        hook = self.get_db_hook()
        # Left unsaid, splitting is the hook's choice.
        splitting = {} if self.split_statements is None else {"split_statements": self.split_statements}
        output = hook.run(
            sql=self.sql,
            autocommit=self.autocommit,
            parameters=self._parameters(),
            handler=self.handler if self.do_xcom_push or self.requires_result_fetch else None,
            return_last=self.return_last,
            **splitting,
        )
        if not self.do_xcom_push:
            return None
        if return_single_query_results(self.sql, self.return_last, self.split_statements):
            return self._process_output([output], hook.descriptions)[-1]
        return self._process_output(output, hook.descriptions)

    def _parameters(self) -> Any:
        """Decode parameters that came as text, from a ``.json`` file or a template."""
        if not isinstance(self.parameters, str):
            return self.parameters
        for decode in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return decode(self.parameters)
        raise Refusal(
            f"The parameters of task {self.task_id!r} are text. Give a list, a dict, or their JSON."
        )

    def _process_output(self, results: Any, descriptions: list[Any]) -> Any:
        if self.show_return_value_in_logs:
            self.log.info("Results: %s", results)
        return self.output_processor(results, descriptions) if self.output_processor else results


class PostgresOperator(SQLExecuteQueryOperator):
    def __init__(
        self,
        *,
        postgres_conn_id: str = "postgres_default",
        runtime_parameters: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        """``runtime_parameters`` are server settings for the session, such as ``statement_timeout``."""
        super().__init__(conn_id=kwargs.pop("conn_id", postgres_conn_id), **kwargs)
        self.postgres_conn_id = self.conn_id
        if runtime_parameters:
            # libpq splits the options at each space that has no backslash before it.
            settings = (
                re.sub(r"([\\\s])", r"\\\1", f"{key}={value}") for key, value in runtime_parameters.items()
            )
            options = [self.hook_params.get("options", ""), *(f"-c {setting}" for setting in settings)]
            self.hook_params = self.hook_params | {"options": " ".join(options).strip()}


class MySqlOperator(SQLExecuteQueryOperator):
    def __init__(self, *, mysql_conn_id: str = "mysql_default", **kwargs: Any) -> None:
        super().__init__(conn_id=kwargs.pop("conn_id", mysql_conn_id), **kwargs)
        self.mysql_conn_id = self.conn_id


class SqliteOperator(SQLExecuteQueryOperator):
    def __init__(self, *, sqlite_conn_id: str = "sqlite_default", **kwargs: Any) -> None:
        super().__init__(conn_id=kwargs.pop("conn_id", sqlite_conn_id), **kwargs)
        self.sqlite_conn_id = self.conn_id
