"""What is inside a deferral's waiter and its event, as far as a worker looks. It unpickles neither."""

from cauce.model.data import Data
from cauce.model.errors import ErrorInfo


class Waiter(Data, frozen=True):
    trigger: bytes
    needs_file: bool = False
    """It can only be rebuilt where its workflow's file has been imported."""


class Verdict(Data, frozen=True):
    """How a wait ended: with the trigger's first event, or with an error."""

    event: bytes = b""
    error: ErrorInfo | None = None
