"""The exceptions that Dagster files catch by name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cauce.model.problems import ManyRefusals, Place, Problem, Refusal


class DagsterError(Exception):
    """A broken rule of the framework. Trying again cannot help, so no retry policy applies."""


class DagsterInvalidDefinitionError(DagsterError, Refusal):
    """An op, a graph or a job is put together wrongly."""


class DagsterInvalidConfigDefinitionError(DagsterInvalidDefinitionError):
    """A config schema is wrong, as opposed to the config given for it."""


class DagsterInvalidSubsetError(DagsterError, Refusal):
    """A selection names what the job does not have."""


class DagsterInvalidConfigError(DagsterError, ManyRefusals):
    def __init__(self, problems: Iterable[Problem]) -> None:
        super().__init__(problems)
        self.errors = self.problems
        self.message = str(self)


class DagsterInvalidInvocationError(DagsterError):
    """A direct call does not fit what it calls."""


class DagsterInvariantViolationError(DagsterError):
    """Code did something that its own declaration rules out."""


class DagsterStepOutputNotFoundError(DagsterInvariantViolationError):
    """An op ended without a required output."""


class DagsterInvalidPropertyError(DagsterInvariantViolationError, AttributeError):
    """An object was asked for what it does not have."""


class DagsterRunNotFoundError(DagsterError):
    """A look-up names a run that the instance does not have."""


class DagsterPipesExecutionError(Exception):
    """Another program failed. It is no ``DagsterError``, since trying again may help."""


class DagsterAssetCheckFailedError(DagsterError):
    """A blocking check failed."""


class DagsterExecutionLoadInputError(DagsterError):
    """An upstream asset has no stored value."""


class DagsterUnknownResourceError(DagsterError, AttributeError):
    """Code reached for a resource that it did not declare."""


class DagsterTypeCheckDidNotPass(DagsterError):
    def __init__(self, description: str, metadata: object = None, dagster_type: object = None) -> None:
        super().__init__(description)
        self.description = description
        self.metadata = metadata or {}
        self.dagster_type = dagster_type


class DagsterMaxRetriesExceededError(DagsterError):
    """An op that could be retried failed on its last attempt."""


class DagsterUserCodeExecutionError(DagsterError):
    """User code raised. The cause is that exception."""

    @property
    def user_exception(self) -> BaseException | None:
        return self.__cause__


class DagsterExecutionStepExecutionError(DagsterUserCodeExecutionError):
    """How a result reports an exception from an op's body."""


class DagsterTypeCheckError(DagsterUserCodeExecutionError):
    """A type's check raised instead of answering."""


class DagsterResourceFunctionError(DagsterUserCodeExecutionError):
    """A resource could not be set up or torn down."""


class DagsterConfigMappingFunctionError(DagsterUserCodeExecutionError, Refusal):
    """A function that computes config raised."""


def one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


@contextmanager
def refusing_as(
    kind: type[Refusal], place: Place | None = None, prefix: str = "", *, otherwise: Place | None = None
) -> Iterator[None]:
    """Give a refusal from the plain data the class that users catch, and the place to fix it at."""
    try:
        yield
    except Refusal as refusal:
        raise kind(f"{prefix}{refusal}", place or refusal.problems[0].place or otherwise) from None
