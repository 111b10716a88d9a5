"""Health, the version, and Airflow 3's way of signing in."""

import time
from typing import Annotated

from fastapi import HTTPException, Request
from pydantic import StringConstraints

import cauce
from cauce.dropin.airflow_names import VERSION
from cauce.server.airflow_api.dialects import TOKEN_PATH
from cauce.server.airflow_api.routing import Json, Spoken, route, router
from cauce.server.objects.common import iso
from cauce.server.routes import status
from cauce.server.routes.common import Body, Store
from cauce.server.security import auditing, passwords
from cauce.server.security.access import ANYONE
from cauce.store.access import sessions


class AirflowLogin(Body):
    username: Annotated[str, StringConstraints(max_length=250)]
    password: str


@route("GET", {2: "/health", 3: "/monitor/health"}, ANYONE)
async def health(database: Store, request: Request) -> Json:
    """One process does the work of all three."""
    alive = (await status.health(database, request))["scheduler_alive"]
    state, beat = ("healthy", iso(time.time())) if alive else ("unhealthy", None)
    parts = ("scheduler", "triggerer", "dag_processor")
    return {"metadatabase": {"status": "healthy"}} | {
        part: {"status": state, f"latest_{part}_heartbeat": beat} for part in parts
    }


@route("GET", "/version", ANYONE)
async def show_version(version: Spoken) -> Json:
    """`version` is the release of Airflow whose API this follows."""
    return {"version": "2.10.4" if version == 2 else VERSION, "git_version": f"cauce {cauce.__version__}"}


@router.post(TOKEN_PATH, name="airflow3_sign_in", status_code=201, tags=["airflow-3"], openapi_extra=ANYONE)
def sign_in(database: Store, request: Request, login: AirflowLogin) -> Json:
    """The token is a session of the user's, and ends as one does. It is good on Airflow's routes only."""
    name, seconds = login.username.strip().lower(), request.app.state.settings.session_hours * 3600
    address, client = auditing.address_of(request.scope), request.headers.get("user-agent")
    with passwords.checked(database, request, name, login.password) as (connection, known, user):
        auditing.note(request.scope, known, way="api")
        if user is None:
            raise HTTPException(401, passwords.WRONG)
        return {
            "access_token": sessions.begin(connection, user, "api", address, client, time.time(), seconds)
        }
