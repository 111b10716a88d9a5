"""Puts the API together."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from fastapi import Depends, FastAPI
from starlette.types import ASGIApp

import cauce
from cauce.model.settings import Settings
from cauce.server import failures
from cauce.server.checking import ConfigChecker
from cauce.server.fast_path import FastPath
from cauce.server.first_load import FirstLoad
from cauce.server.lineage.receiving import Receiver
from cauce.server.objects.common import Failure
from cauce.server.pages import Pages
from cauce.server.sections import Sections
from cauce.server.security.access import authorize
from cauce.server.security.auditing import Auditing
from cauce.server.security.authentication import Authentication
from cauce.server.security.guard import Guard
from cauce.server.security.throttle import Throttle
from cauce.store.database import Database
from cauce.store.settings import explain


class _Guarded(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        """Outside all other middleware, so that it also covers the answer to a crash."""
        return Guard(super().build_middleware_stack(), self.state.settings)


@contextmanager
def application(
    database: Database, settings: Settings, owner_token: str, loaded: threading.Event | None = None
) -> Iterator[FastAPI]:
    app = _Guarded(
        title="Cauce",
        version=cauce.__version__,
        # FastAPI's own pages load scripts from other hosts.
        openapi_url=None,
        redirect_slashes=False,
        dependencies=[Depends(authorize)],
        responses={"default": {"model": Failure, "description": "A refusal"}},
        exception_handlers=dict.fromkeys((*failures.EXPECTED, Exception), failures.handle),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings, app.state.throttle = settings, Throttle()
    app.state.configuration = explain(settings)
    app.state.sections = Sections(app)
    app.add_middleware(app.state.sections.middleware)
    app.add_middleware(Auditing, database=database)
    app.add_middleware(FastPath)
    app.add_middleware(Authentication, database=database, owner_token=owner_token)
    app.add_middleware(Pages)
    app.state.database, app.state.first_load = database, FirstLoad(loaded)
    with (
        ConfigChecker(database, settings) as app.state.checker,
        closing(Receiver(settings)) as app.state.receiver,
    ):
        yield app
