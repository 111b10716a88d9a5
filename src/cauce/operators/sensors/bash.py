"""Waiting for a shell command to succeed."""

from typing import Any

from cauce.authoring.tasks.exceptions import AirflowFailException
from cauce.authoring.tasks.sensor import BaseSensorOperator
from cauce.operators.bash import RunsCommand


class BashSensor(RunsCommand, BaseSensorOperator):
    """Any exit code but 0 means not yet. Given ``retry_exit_code``, only that does, and others fail it."""

    def __init__(self, *, retry_exit_code: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.retry_exit_code = retry_exit_code

    def poke(self, context: Any) -> bool:
        code, _ = self.run_command(context)
        if code and self.retry_exit_code not in (None, code):
            raise AirflowFailException(f"The command exited with code {code}.")
        return not code
