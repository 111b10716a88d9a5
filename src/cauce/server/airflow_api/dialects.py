"""Which paths are Airflow's, and how each of its versions words a refusal."""

import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Literal

from starlette.responses import JSONResponse

from cauce.model.problems import Problem

Version = Literal[2, 3]

PREFIXES: dict[Version, str] = {2: "/api/v1", 3: "/api/v2"}
TOKEN_PATH = "/auth/token"
OPEN_PATHS = {"/api/v1/health", "/api/v1/version", "/api/v2/monitor/health", "/api/v2/version", TOKEN_PATH}
SECTIONS = (
    *(f"v1/{word}" for word in ("dags", "variables", "health", "version")),
    *(f"v2/{word}" for word in ("dags", "variables", "monitor", "version")),
    "auth",
)
"""How the paths of its routes begin, as ``sections`` spells that."""
HARMLESS_FIELDS = ("dag_run_id", "execution_date", "is_paused")
"""The audit log may keep their values."""

# The rest of /api/v1 is Marquez's.
_OF_2 = re.compile(r"/api/v1/(dags|variables|health|version|connections|pools|datasets|config|users)(/|$)")


def version_at(path: str) -> Version | None:
    if path.startswith("/api/v2/") or path == TOKEN_PATH:
        return 3
    return 2 if _OF_2.match(path) else None


def refusal(
    version: Version,
    status: int,
    problems: Sequence[Problem],
    headers: Mapping[str, str] | None,
    *,
    invalid: bool,
) -> JSONResponse:
    """``invalid`` says that the request does not have the form that its route takes."""
    said = " ".join(problem.message for problem in problems)
    if version == 2:
        body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": said}
        return JSONResponse(body, status, headers, "application/problem+json")
    if invalid:
        faults = [{"type": "value_error", "loc": one.key or ["body"], "msg": one.message} for one in problems]
        return JSONResponse({"detail": faults}, 422, headers)
    return JSONResponse({"detail": said}, status, headers)
