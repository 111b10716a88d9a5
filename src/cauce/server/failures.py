"""Every refusal is answered in one shape."""

from collections.abc import Iterable, Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from cauce.model.problems import Conflict, NotFound, Problem, Refusal
from cauce.server.objects import Failure, problem_object
from cauce.store.database import Unwritable

EXPECTED = (Refusal, Unwritable, RequestValidationError, HTTPException, UnicodeEncodeError)


def answer(
    status: int, problems: Iterable[Problem], headers: Mapping[str, str] | None = None
) -> JSONResponse:
    return JSONResponse(Failure(problems=list(map(problem_object, problems))), status, headers)


async def handle(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Refusal():
            status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Conflict) else 400
            return answer(status, error.problems)
        case Unwritable():
            return answer(503, [Problem(f"Nothing was changed, as the store cannot be written: {error}.")])
        case RequestValidationError():
            # FastAPI's own answer repeats the input, which may be a secret.
            return answer(400, (_fault(**fault) for fault in error.errors()))
        case HTTPException(status_code=404 | 405):
            message = f"There is no route {request.method} {request.scope['path']}. /openapi.json lists them."
            return answer(error.status_code, [Problem(message)], error.headers)
        case HTTPException():
            return answer(error.status_code, [Problem(error.detail)], error.headers)
        case UnicodeEncodeError():
            return answer(400, [Problem("The request holds text that is not valid Unicode.")])
    return answer(500, [Problem("The server failed at this request. Its output says why.")])


def _fault(type: str, loc: tuple[str | int, ...], msg: str, **_: object) -> Problem:
    if type == "json_invalid" or loc == ("body",):
        return Problem("The body must be a JSON object, sent with `Content-Type: application/json`.")
    return Problem(f"{'.'.join(map(str, loc[1:]))}: {msg.removeprefix('Value error, ')}.", key=loc[1:])
