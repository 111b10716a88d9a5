"""What is wrong with a user's file or config, and where."""

from collections.abc import Iterable

from msgspec import Struct


class Place(Struct, frozen=True):
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


class Problem(Struct, frozen=True, omit_defaults=True):
    """The cause and the way forward, in a sentence or two."""

    message: str
    place: Place | None = None
    key: tuple[str | int, ...] | None = None
    """For a fault in a run's config, the path to the entry."""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class Refusal(Exception):
    """Input that cannot be run. Raised during a load without a place, it gets the user's current line."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.problems = [Problem(message, place)]


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    """It is sound in itself, but not as things stand."""


class ManyRefusals(Refusal):
    """Several faults found together, such as those of one config."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        found = list(problems)
        super().__init__("\n".join(map(str, found)))
        self.problems = found


def suggest(word: str, known: Iterable[str]) -> str:
    """Return `` Did you mean 'x'?`` for the known word nearest to a misspelt one, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
