"""A task that does nothing, to gather edges."""

from typing import Any

from cauce.authoring.tasks.operator import BaseOperator


class EmptyOperator(BaseOperator):
    def execute(self, context: Any) -> None:
        return None

    def reads_dates(self) -> bool:
        return False
