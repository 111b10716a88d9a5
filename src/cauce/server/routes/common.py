"""What the routes share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Query, Request
from pydantic import BaseModel, ConfigDict, StringConstraints

from cauce.server.objects import Page, T
from cauce.store.database import Database

LARGEST = 2**31 - 1

Name = Annotated[str, StringConstraints(min_length=1, max_length=250, pattern=r"^[^\x00-\x1f]*$")]
Serial = Annotated[int, Path(ge=0, le=LARGEST)]


class Body(BaseModel):
    """A misspelt field is refused: without its `dry_run`, a request would do what it only meant to ask."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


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


Window = Annotated[_Window, Depends(_window)]
Store = Annotated[Database, Depends(_database)]
