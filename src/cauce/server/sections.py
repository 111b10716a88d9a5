"""Adds routes to the API as they are first asked for. Building them all would be a quarter of its start."""

from importlib import import_module
from itertools import chain

from fastapi import APIRouter, FastAPI
from starlette.routing import Match
from starlette.types import ASGIApp, Receive, Scope, Send

from cauce.server.airflow_api import dialects

MODULES = {
    "health": ("status",),
    "metrics": ("status",),
    "openapi.json": ("status",),
    "workflows": (
        "workflows",
        "launching",
        "versions",
        "grid",
        "files",
        "why",
        "workflow_datasets",
        "assets",
        "materializing",
    ),
    "assets": ("assets", "materializing"),
    "files": ("files",),
    "load-errors": ("files",),
    "load-warnings": ("files",),
    "reload": ("files",),
    "runs": ("runs", "history", "run_config", "timeline", "why", "workflow_datasets"),
    "backfills": ("backfills",),
    "connections": ("connections",),
    "variables": ("variables",),
    "secrets": ("connections", "variables"),
    "pools": ("pools",),
    "workers": ("workers",),
    "work": ("work",),
    "tokens": ("tokens",),
    "sign-in": ("sign_in",),
    "sign-in-links": ("sign_in",),
    "sign-out": ("account",),
    "me": ("account",),
    "sessions": ("account",),
    "users": ("users",),
    "roles": ("roles",),
    "audit": ("audit",),
    "settings": ("audit",),
    "search": ("search",),
    "overview": ("overview",),
    "lineage": ("lineage_graphs", "lineage_catalogue", "lineage_events"),
    "v1/lineage": ("lineage_intake", "marquez_graphs"),
    "v1/column-lineage": ("marquez_graphs",),
    **{f"v1/{word}": ("marquez_catalogue",) for word in ("namespaces", "jobs", "events", "search", "tags")},
    **dict.fromkeys(dialects.SECTIONS, ("airflow",)),
}
"""By the first word of a path, the modules of ``routes`` that serve it.

Other products' APIs share ``/api/v1`` and ``/api/v2``. There the next word counts too, as in ``v1/lineage``.
"""

QUOTED = {"v1/namespaces", "v1/events"}
"""The parts of these paths may hold slashes, so they are matched while they are still percent-encoded."""


def section_of(path: str) -> str:
    words = path.removeprefix("/api/").removeprefix("/").split("/", 2)
    return "/".join(words[: 2 if words[0] in ("v1", "v2") else 1])


def position_of(path: str) -> tuple[int, str]:
    """Order routes in a way that does not depend on which were asked for first."""
    return list(MODULES).index(section_of(path)), path


class Sections:
    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._added: dict[str, APIRouter] = {}

    def add_all(self) -> None:
        for name in chain(*MODULES.values()):
            self._router(name)

    def middleware(self, inner: ASGIApp) -> ASGIApp:
        async def adding(scope: Scope, receive: Receive, send: Send) -> None:
            if (section := section_of(scope["path"])) in QUOTED:
                scope["path"] = scope["raw_path"].decode()
            for name in MODULES.get(section, ()):
                if any(route.matches(scope)[0] is Match.FULL for route in self._router(name).routes):
                    break
            await inner(scope, receive, send)

        return adding

    def _router(self, name: str) -> APIRouter:
        if name not in self._added:
            self._added[name] = import_module(f"cauce.server.routes.{name}").router
            self._app.include_router(self._added[name])
        return self._added[name]
