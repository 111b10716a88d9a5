"""Every refusal is answered in one shape, except on Airflow's routes."""

from collections.abc import Iterable, Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from cauce.model import bounds
from cauce.model.problems import Conflict, NotFound, Problem, Refusal
from cauce.server.airflow_api import dialects
from cauce.server.objects.common import Failure, problem_object
from cauce.store.database import Unconfirmed, Unwritable

EXPECTED = (Refusal, Unwritable, RequestValidationError, HTTPException, UnicodeEncodeError, ClientDisconnect)


def answer(
    status: int, problems: Iterable[Problem], headers: Mapping[str, str] | None = None
) -> JSONResponse:
    return JSONResponse(Failure(problems=list(map(problem_object, problems))), status, headers)


async def handle(request: Request, error: Exception) -> JSONResponse:
    status, problems = _explained(request, error)
    headers = error.headers if isinstance(error, HTTPException) else None
    if version := dialects.version_at(request.scope["path"]):
        invalid = isinstance(error, RequestValidationError)
        return dialects.refusal(version, status, problems, headers, invalid=invalid)
    return answer(status, problems, headers)


def _explained(request: Request, error: Exception) -> tuple[int, list[Problem]]:
    match error:
        case Refusal():
            status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 400
            return status, error.problems
        case Unconfirmed():
            return 503, [
                Problem(f"This may have been done or not, as the store was lost just then: {error}.")
            ]
        case Unwritable():
            need = "reached" if request.method == "GET" else "written"
            return 503, [Problem(f"Nothing was changed, as the store cannot be {need}: {error}.")]
        case RequestValidationError():
            # FastAPI's own answer repeats the input, which may be a secret.
            return 400, [_fault(**fault) for fault in error.errors()]
        case HTTPException(status_code=404 | 405):
            message = f"There is no route {request.method} {request.scope['path']}. /openapi.json lists them."
            return error.status_code, [Problem(message)]
        case HTTPException(__cause__=RecursionError()):
            return 400, [Problem(f"The body {bounds.TOO_DEEP}.")]
        case HTTPException():
            return error.status_code, [Problem(error.detail)]
        case ClientDisconnect():
            return 400, [Problem("The request broke off.")]
        case UnicodeEncodeError():
            return 400, [Problem("The request holds text that is not valid Unicode.")]
    return 500, [Problem("The server failed at this request. Its output says why.")]


def _fault(type: str, loc: tuple[str | int, ...], msg: str, **_: object) -> Problem:
    if type == "value_error" and len(loc) == 1:
        return Problem(f"{msg.removeprefix('Value error, ')}.")
    if type == "json_invalid" or loc == ("body",):
        return Problem("The body must be a JSON object, sent with `Content-Type: application/json`.")
    return Problem(f"{'.'.join(map(str, loc[1:]))}: {msg.removeprefix('Value error, ')}.", key=loc[1:])
