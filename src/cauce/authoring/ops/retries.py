"""How an op fails, and when it is tried again."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

from cauce.authoring.ops.errors import DagsterError, DagsterInvalidDefinitionError
from cauce.authoring.ops.metadata import as_metadata
from cauce.model import spec

NEVER = spec.RetryPolicy()


class Backoff(Enum):
    LINEAR = "LINEAR"
    EXPONENTIAL = "EXPONENTIAL"


class Jitter(Enum):
    FULL = "FULL"
    PLUS_MINUS = "PLUS_MINUS"


_BACKOFFS: dict[Backoff | None, Literal["none", "linear", "cumulative"]] = {
    None: "none",
    Backoff.LINEAR: "linear",
    Backoff.EXPONENTIAL: "cumulative",
}
_JITTERS: dict[Jitter | None, Literal["none", "full", "around"]] = {
    None: "none",
    Jitter.FULL: "full",
    Jitter.PLUS_MINUS: "around",
}


@dataclass(frozen=True)
class RetryPolicy:
    max_retries: int = 1
    delay: float | None = None
    backoff: Backoff | None = None
    jitter: Jitter | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.max_retries, int) and isinstance(self.delay, int | float | None)):
            raise DagsterInvalidDefinitionError(
                "A RetryPolicy takes a whole number for max_retries, and a number of seconds for delay."
            )
        if self.backoff not in _BACKOFFS or self.jitter not in _JITTERS:
            raise DagsterInvalidDefinitionError(
                "A RetryPolicy takes members of Backoff and Jitter, such as Backoff.LINEAR and Jitter.FULL."
            )
        if self.delay is None and (self.backoff or self.jitter):
            raise DagsterInvalidDefinitionError(
                "A RetryPolicy with backoff or jitter needs a delay. Add one."
            )

    def compile(self) -> spec.RetryPolicy:
        return spec.RetryPolicy(
            self.max_retries, float(self.delay or 0), _BACKOFFS[self.backoff], jitter=_JITTERS[self.jitter]
        )


class Failure(Exception):
    def __init__(
        self,
        description: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        allow_retries: bool | None = None,
    ) -> None:
        super().__init__(description)
        self.description = description
        self.metadata = as_metadata(metadata)
        self.allow_retries = allow_retries is not False


class RetryRequested(Exception):
    def __init__(self, max_retries: int | None = 1, seconds_to_wait: float | None = None) -> None:
        super().__init__()
        self.max_retries = 1 if max_retries is None else max_retries
        self.seconds_to_wait = seconds_to_wait

    def __str__(self) -> str:
        cause = self.__cause__ or self.__context__
        return f"up to {self.max_retries} retries" + (f", after {cause!r}" if cause else "")


def policy_after(error: BaseException) -> spec.RetryPolicy | None:
    """Return the policy that this error puts in place of the op's own, if any."""
    if isinstance(error, RetryRequested):
        return spec.RetryPolicy(error.max_retries, float(error.seconds_to_wait or 0))
    if isinstance(error, DagsterError | SystemExit) or (
        isinstance(error, Failure) and not error.allow_retries
    ):
        return NEVER
    return None
