"""What the routes share."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import Depends, Path, Query, Request, Response
from msgspec import msgpack
from msgspec.json import encode
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, JsonValue, StringConstraints
from typing_extensions import TypedDict

from cauce.model import bounds
from cauce.model.problems import Conflict, NotFound, suggest
from cauce.model.times import aware
from cauce.server.checking import ConfigChecker
from cauce.server.objects.common import Page, T
from cauce.store.database import Database

LARGEST = 2**31 - 1

Name = Annotated[str, StringConstraints(min_length=1, max_length=250, pattern=r"^[^\x00-\x1f]*$")]
Serial = Annotated[int, Path(ge=0, le=LARGEST)]


def _moment(given: object) -> datetime:
    """pydantic would read ``2024`` as seconds since 1970."""
    with suppress(TypeError, ValueError, OverflowError):
        moment = datetime.fromisoformat(given)  # type: ignore[arg-type]
        if 1000 < moment.year < 9000:
            return aware(moment).astimezone(UTC)
    raise ValueError("Write a time as 2024-03-05 or 2024-03-05T06:00+01:00")


def _bounded(config: object) -> object:
    if fault := bounds.excess(config):
        raise ValueError(f"It {fault}")
    return config


def _storable(config: dict[str, JsonValue]) -> dict[str, JsonValue]:
    try:
        msgpack.encode(config)
    except OverflowError:
        raise ValueError("A whole number must fit in 64 bits. Give it as text") from None
    try:
        json.dumps(config, allow_nan=False)
    except ValueError:
        raise ValueError("A number must be finite") from None
    return config


Moment = Annotated[datetime, BeforeValidator(_moment)]
Config = Annotated[dict[str, JsonValue], BeforeValidator(_bounded), AfterValidator(_storable)]


class Body(BaseModel):
    """A misspelt field is refused: without its `dry_run`, a request would do what it only meant to ask."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Stored(TypedDict):
    created: list[str]
    updated: list[str]
    skipped: list[str]


class Batch(Body):
    """All of it is stored, or none. `existing` says what becomes of a name that is taken."""

    existing: Literal["fail", "skip", "overwrite"] = "fail"

    def sort_out(self, noun: str, wanted: Collection[str], known: Collection[str]) -> Stored:
        known = set(known)
        taken = [name for name in wanted if name in known]
        if taken and self.existing == "fail":
            names = ", ".join(map(repr, taken))
            subject = f"The {noun} {names} exists" if len(taken) == 1 else f"The {noun}s {names} exist"
            raise Conflict(f"{subject} already, so nothing was changed.")
        return {
            "created": [name for name in wanted if name not in known],
            "updated": taken if self.existing == "overwrite" else [],
            "skipped": taken if self.existing == "skip" else [],
        }


def unchecked(body: object) -> Response:
    """Answer with a large body, over which pydantic would take longer than the store does."""
    return Response(encode(body), media_type="application/json")


def unknown(noun: str, name: str, known: Collection[str]) -> NotFound:
    return NotFound(f"There is no {noun} {name!r}.{suggest(name, known)} `cauce {noun}s list` shows them.")


@dataclass(frozen=True)
class _Window:
    limit: int
    offset: int

    def of(self, items: Sequence[T]) -> Page[T]:
        return {"items": list(items[self.offset : self.offset + self.limit]), "total": len(items)}


# A dependency that is not `async` costs a trip to another thread.


async def _window(
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100, offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0
) -> _Window:
    return _Window(limit, offset)


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _checker(request: Request) -> ConfigChecker:
    checker: ConfigChecker = request.app.state.checker
    return checker


Checker = Annotated[ConfigChecker, Depends(_checker)]
Window = Annotated[_Window, Depends(_window)]
Store = Annotated[Database, Depends(_database)]
