"""Names the run that an unforeseen error arose in, so that the others can go on without it."""

from types import TracebackType

FAULTS = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What odd data raises. A full disk or a lost key is nobody's fault, and is not among them."""


class RunFault(Exception):
    def __init__(self, run: str, error: BaseException) -> None:
        super().__init__(f"{type(error).__name__}: {error}")
        self.run = run


class Blaming:
    def __init__(self, run: str) -> None:
        self._run = run

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, FAULTS):
            raise RunFault(self._run, error) from error
