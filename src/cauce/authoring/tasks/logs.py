"""``self.log`` for operators, hooks and whatever else asks for it."""

import logging


class LoggingMixin:
    @property
    def log(self) -> logging.Logger:
        return logging.getLogger(f"airflow.task.{type(self).__name__}")
