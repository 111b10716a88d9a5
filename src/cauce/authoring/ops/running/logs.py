"""The loggers of ops and resources. Their records go to the root logger, which is the attempt's log."""

import logging

LEVELS = ("DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL", "CRITICAL")

log = logging.getLogger("dagster")
log.setLevel(logging.DEBUG)


def get_dagster_logger(name: str | None = None) -> logging.Logger:
    return log.getChild(f"builtin.{name}" if name else "builtin")
