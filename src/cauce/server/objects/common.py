"""What the API's answers are made of: plain dictionaries, so that ``cauce run`` needs no pydantic."""

from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar, overload

from typing_extensions import TypedDict

from cauce.model.problems import Problem

T = TypeVar("T")


class _DateTime:
    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | {"format": "date-time"}


Time = Annotated[str, _DateTime()]


class Page(TypedDict, Generic[T]):
    """Part of a list, and the length of the whole."""

    items: list[T]
    total: int


class Fault(TypedDict):
    """Something that is wrong. `key` is the path to an entry of the request or of a run's config."""

    message: str
    file: str | None
    line: int | None
    key: list[str | int] | None


class Failure(TypedDict):
    problems: list[Fault]


def problem_object(problem: Problem) -> Fault:
    place = problem.place
    return {
        "message": problem.message,
        "file": None if place is None else place.file,
        "line": None if place is None else place.line,
        "key": None if problem.key is None else list(problem.key),
    }


@overload
def iso(moment: float | datetime) -> str: ...
@overload
def iso(moment: None) -> None: ...
def iso(moment: float | datetime | None) -> str | None:
    if moment is None:
        return None
    return (
        moment.astimezone(UTC) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    ).isoformat()
