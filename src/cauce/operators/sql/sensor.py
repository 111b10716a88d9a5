"""Waiting for a query's result."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowException, BadDefinition
from cauce.authoring.tasks.sensor import BaseSensorOperator
from cauce.authoring.tasks.services.hook import BaseHook
from cauce.operators.sql.hook import Parameters


class SqlSensor(BaseSensorOperator):
    """Looks at the first cell of the first row, or at what ``selector`` takes from that row."""

    template_fields: Sequence[str] = ("sql", "hook_params", "parameters")
    template_ext: Sequence[str] = (".hql", ".sql")

    def __init__(
        self,
        *,
        conn_id: str,
        sql: str,
        parameters: Parameters | None = None,
        success: Callable[[Any], bool] | None = None,
        failure: Callable[[Any], bool] | None = None,
        selector: Callable[[Any], Any] | None = None,
        fail_on_empty: bool = False,
        hook_params: dict[str, Any] | None = None,
        deferrable: bool = False,
        **kwargs: Any,
    ) -> None:
        for name, given in {"success": success, "failure": failure, "selector": selector}.items():
            if given is not None and not callable(given):
                raise BadDefinition(f"{name} must be a function of one argument, not {given!r}.")
        super().__init__(**kwargs)
        # Its functions are the file's, which no trigger has. This holds no process either.
        if deferrable:
            self.mode = "reschedule"
        self.conn_id, self.hook_params = conn_id, hook_params
        self.sql, self.parameters = sql, parameters
        self.success, self.failure, self.selector = success, failure, selector or itemgetter(0)
        self.fail_on_empty = fail_on_empty

    def reads_dates(self) -> bool:
        return False

    def poke(self, context: Any) -> bool:
        rows = BaseHook.get_hook(self.conn_id, self.hook_params).get_records(self.sql, self.parameters)
        if not rows:
            if self.fail_on_empty:
                raise AirflowException("The query returned no rows, and fail_on_empty is set.")
            return False
        cell = self.selector(rows[0])
        if self.failure and self.failure(cell):
            raise AirflowException(f"The query returned {cell!r}, which counts as a failure.")
        return bool(self.success(cell) if self.success else cell)
