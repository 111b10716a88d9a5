"""Puts the API together."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Depends, FastAPI

import cauce
from cauce.model.settings import Settings
from cauce.server import failures
from cauce.server.access import Authentication, authorize
from cauce.server.checking import ConfigChecker
from cauce.server.first_load import FirstLoad
from cauce.server.objects import Failure
from cauce.server.routes import (
    backfills,
    connections,
    files,
    history,
    pools,
    runs,
    status,
    tokens,
    variables,
    why,
    workflows,
)
from cauce.store.database import Database

_ROUTES = (status, workflows, files, runs, history, why, backfills, connections, variables, pools, tokens)
_LARGEST_BODY = 16 << 20


@contextmanager
def application(
    database: Database, settings: Settings, owner_token: str, loaded: threading.Event | None = None
) -> Iterator[FastAPI]:
    app = FastAPI(
        title="Cauce",
        version=cauce.__version__,
        # FastAPI's own pages load scripts from other hosts.
        openapi_url=None,
        redirect_slashes=False,
        dependencies=[Depends(authorize)],
        max_body_size=_LARGEST_BODY,
        responses={"default": {"model": Failure, "description": "A refusal"}},
        exception_handlers=dict.fromkeys((*failures.EXPECTED, Exception), failures.handle),
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Authentication, database=database, owner_token=owner_token)
    for module in _ROUTES:
        app.include_router(module.router)
    app.state.database, app.state.first_load = database, FirstLoad(loaded)
    with ConfigChecker(database, settings) as app.state.checker:
        yield app
