"""What the routes share."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from cauce.model.problems import Refusal
from cauce.server.airflow_api.dialects import PREFIXES, Version, version_at
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.routes.common import LARGEST, Body

T = TypeVar("T")
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Json = dict[str, Any]

router = APIRouter()


def route(
    method: str, path: str | Mapping[Version, str], access: Json, status: Mapping[Version, int] = {}
) -> Callable[[Endpoint], Endpoint]:
    """Serve a function under both prefixes."""

    def add(endpoint: Endpoint) -> Endpoint:
        for version, prefix in PREFIXES.items():
            own = path if isinstance(path, str) else path[version]
            router.add_api_route(
                prefix + own,
                endpoint,
                methods=[method],
                name=f"airflow{version}_{endpoint.__name__}",
                status_code=status.get(version, 200),
                tags=[f"airflow-{version}"],
                dependencies=[AFTER_FIRST_LOAD] if own.startswith("/dags") else [],
                responses={"default": {"model": Json, "description": "A refusal, in Airflow's form"}},
                openapi_extra=access,
            )
        return endpoint

    return add


async def _version(request: Request) -> Version | None:
    return version_at(request.scope["path"])


Spoken = Annotated[Version, Depends(_version)]
Mask = Annotated[list[str] | None, Query()]


class Paging(Body):
    """A filter that is not declared is refused: ignored, it would give a wrong answer."""

    limit: Annotated[int, Field(ge=0, le=LARGEST)] = 100
    offset: Annotated[int, Field(ge=0, le=LARGEST)] = 0
    order_by: list[str] = []

    @property
    def most(self) -> int:
        return min(self.limit or 100, 10_000)

    def order(self, keys: Mapping[str, T]) -> list[tuple[T, bool]]:
        """Return each key to sort by, and whether downwards."""
        for name in self.order_by:
            if name.removeprefix("-") not in keys:
                raise Refusal(f"This cannot be ordered by {name!r}. Choose from {', '.join(keys)}.")
        return [(keys[name.removeprefix("-")], name.startswith("-")) for name in self.order_by]

    def of(self, items: list[T], keys: Mapping[str, Callable[[T], Any]]) -> list[T]:
        for key, downwards in reversed(self.order(keys)):
            items = sorted(items, key=key, reverse=downwards)
        return items[self.offset : self.offset + self.most]


def like(pattern: str | None, text: str) -> bool:
    """Find SQL's ``%`` and ``_`` anywhere in a text. ``|`` parts alternatives, and ``~`` is anything."""
    return pattern in (None, "~") or any(_fits(one.strip(), text) for one in (pattern or "").split("|"))


def _fits(pattern: str, text: str) -> bool:
    # Piece by piece: one expression with many wildcards can take for ever.
    at = 0
    for piece in pattern.split("%"):
        if not (found := re.compile(re.escape(piece).replace("_", "."), re.IGNORECASE).search(text, at)):
            return False
        at = found.end()
    return True


def listed(given: list[str] | None) -> list[str]:
    """Airflow 2's client joins some lists with commas."""
    return [part for one in given or () for part in one.split(",")]
