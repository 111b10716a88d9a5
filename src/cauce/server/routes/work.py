"""What `cauce worker` calls. The bodies are MessagePack, for a worker of the same release only."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TypeVar

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from msgspec import DecodeError, msgpack
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

import cauce
from cauce.model import remote
from cauce.model.messages import Code
from cauce.model.problems import Conflict, NotFound, Refusal
from cauce.server.security.access import WORKER
from cauce.server.working import rights
from cauce.server.working.exchange import Exchange
from cauce.server.working.folders import Folders
from cauce.server.working.grouping import Groups
from cauce.store import queries
from cauce.store.catalog import versions
from cauce.store.coordination.workers import Job

T = TypeVar("T")

router = APIRouter(prefix="/api/work", tags=["work"])

_PIECE = 1 << 20


@router.post("/join", openapi_extra=WORKER)
async def join_as_worker(request: Request) -> Response:
    joining = await _body(request, remote.Join)
    return _packed(await run_in_threadpool(_exchange(request).join, _worker(request), joining))


@router.post("/exchange", openapi_extra=WORKER)
async def exchange_with_worker(request: Request) -> Response:
    """Renews the lease, grants claims, takes logs and reports, and answers tasks' questions."""
    exchange, worker, asked = _exchange(request), _worker(request), await _body(request, remote.Request)
    if asked.logs:
        await run_in_threadpool(exchange.log, worker, asked.logs)
    return _packed(await request.app.state.groups.take(worker, asked))


@router.get("/code", openapi_extra=WORKER)
def send_code(request: Request, version: str) -> Response:
    return _packed(_code(request, version))


@router.get("/folder", openapi_extra=WORKER)
def list_folder(request: Request, version: str) -> Response:
    return _packed(_folders(request).listing(_code(request, version)))


@router.get("/folder/file", openapi_extra=WORKER)
def send_folder_file(request: Request, version: str, path: str) -> Response:
    if not _folders(request).has(_code(request, version), path):
        raise NotFound(f"The workflow folder has no file {path}.")
    return _streamed(Path(path).open("rb"))


@router.get("/value", openapi_extra=WORKER)
def send_value(request: Request, run: str, path: str) -> Response:
    _require(request, run, path, rights.may_read)
    try:
        return _streamed(request.app.state.database.files.open(path))
    except FileNotFoundError:
        raise NotFound(f"There is no value {path}.") from None


@router.put("/value", status_code=204, openapi_extra=WORKER)
async def take_value(request: Request, run: str, path: str) -> None:
    await run_in_threadpool(_require, request, run, path, rights.may_write)
    try:
        with TemporaryFile(dir=request.app.state.settings.home) as file:
            async for piece in request.stream():
                await run_in_threadpool(file.write, piece)
            file.seek(0)
            # Again, or a slow upload could replace what a retry has stored for an asset since.
            await run_in_threadpool(_require, request, run, path, rights.may_write)
            await run_in_threadpool(request.app.state.database.files.put, path, file)
    except OSError as error:
        raise Refusal(f"The server cannot store the value: {error.strerror}.") from None


def _exchange(request: Request) -> Exchange:
    state = request.app.state
    if not hasattr(state, "exchange"):
        made = Exchange(state.database, state.settings)
        state.folders, state.groups, state.exchange = Folders(state.settings), Groups(made), made
    exchange: Exchange = state.exchange
    return exchange


def _folders(request: Request) -> Folders:
    _exchange(request)
    folders: Folders = request.app.state.folders
    return folders


def _worker(request: Request) -> str:
    """Return the digest by which the store knows the caller. Its key is no use with another token."""
    release, key = (request.headers.get(name) for name in (remote.RELEASE_HEADER, remote.KEY_HEADER))
    if not (release and key):
        raise Refusal("Only `cauce worker` calls this.")
    if release != cauce.__version__:
        raise Conflict(f"The server is Cauce {cauce.__version__}, and the worker {release}. They must match.")
    return queries.digest(f"{request.auth.name} {key}")


def _code(request: Request, version: str) -> Code:
    if all(job.version != version for job in _exchange(request).held(_worker(request)).values()):
        raise HTTPException(403, "A worker gets only the code of the attempts that it holds.")
    with request.app.state.database.read() as connection:
        return versions.code_of(connection, version)


def _require(request: Request, run: str, path: str, may: Callable[[Connection, Job, str], bool]) -> None:
    held = _exchange(request).held(_worker(request)).values()
    if not (jobs := [job for job in held if job.attempt.run == run]):
        raise HTTPException(403, "The attempt has ended.")
    with request.app.state.database.read() as connection:
        if not any(may(connection, job, path) for job in jobs):
            raise HTTPException(403, f"{path} is not a value that this attempt may use.")


async def _body(request: Request, kind: type[T]) -> T:
    _worker(request)
    try:
        return msgpack.decode(await request.body(), type=kind)
    except DecodeError as error:
        raise Refusal(f"The worker's request cannot be read: {error}.") from None


def _packed(body: object) -> Response:
    return Response(msgpack.encode(body), media_type="application/vnd.msgpack")


def _streamed(file: IO[bytes]) -> Response:
    def pieces() -> Iterator[bytes]:
        with file:
            while piece := file.read(_PIECE):
                yield piece

    return StreamingResponse(pieces(), media_type="application/octet-stream")
