"""``retry_policy=``: whether and when to retry, by the exception."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from typing import Any, Self


class RetryAction(Enum):
    RETRY = "retry"
    FAIL = "fail"
    DEFAULT = "default"


@dataclass(frozen=True)
class RetryDecision:
    action: RetryAction = RetryAction.DEFAULT
    retry_delay: timedelta | None = None
    reason: str | None = None

    @classmethod
    def fail(cls, reason: str | None = None) -> Self:
        return cls(RetryAction.FAIL, None, reason)

    @classmethod
    def retry(cls, delay: timedelta | None = None, reason: str | None = None) -> Self:
        return cls(RetryAction.RETRY, delay, reason)

    @classmethod
    def default(cls) -> Self:
        return cls()


class RetryPolicy:
    """Subclass it and write ``evaluate``. It cannot give a task more tries than ``retries`` does."""

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Any = None
    ) -> RetryDecision:
        raise NotImplementedError(f"{type(self).__name__} needs an evaluate method.")


@dataclass
class RetryRule:
    exception: Any
    """A class or its dotted path, or a list of those."""
    action: RetryAction = RetryAction.RETRY
    retry_delay: timedelta | None = None
    reason: str | None = None
    match_subclasses: bool = True

    def matches(self, error: BaseException) -> bool:
        from pkgutil import resolve_name

        for named in self.exception if isinstance(self.exception, list | tuple) else [self.exception]:
            # What cannot be imported cannot have been raised.
            with suppress(ImportError, AttributeError):
                kind = resolve_name(named) if isinstance(named, str) else named
                if type(error) is kind or (self.match_subclasses and isinstance(error, kind)):
                    return True
        return False


@dataclass
class ExceptionRetryPolicy(RetryPolicy):
    rules: list[RetryRule]
    default: RetryAction = RetryAction.DEFAULT

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Any = None
    ) -> RetryDecision:
        rule = next((rule for rule in self.rules if rule.matches(exception)), None)
        return (
            RetryDecision(rule.action, rule.retry_delay, rule.reason) if rule else RetryDecision(self.default)
        )
