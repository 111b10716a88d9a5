"""What people are told when something goes wrong."""

from typing import Literal

from cauce.model.data import Data
from cauce.model.errors import ErrorInfo


class Alert(Data, frozen=True):
    kind: Literal[
        "task_failed", "task_retrying", "run_failed", "deadline_missed", "starter_failed", "asset_late"
    ]
    at: float
    workflow: str
    summary: str
    """One sentence, with secrets masked."""
    run: str | None = None
    task: str | None = None
    attempt: int | None = None
    error: ErrorInfo | None = None
