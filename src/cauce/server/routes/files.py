"""The files in the server's folder, and what is wrong with them."""

import time

from fastapi import APIRouter
from typing_extensions import TypedDict

from cauce.model.problems import Conflict, NotFound
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.common import Fault, Page, Time, iso, problem_object
from cauce.server.routes.common import Body, Store, Window
from cauce.server.security.access import FILTERED, OF_WORKFLOW, OPERATOR, VIEWER, Caller
from cauce.store.catalog import files, workflows
from cauce.store.coordination import notices, owners

router = APIRouter(prefix="/api", tags=["files"], dependencies=[AFTER_FIRST_LOAD])


class File(TypedDict):
    path: str
    loaded_at: Time


class Reload(Body):
    """`path` is a file or a folder, as the list of files spells it. Without it, all are loaded."""

    path: str | None = None


class Reloading(TypedDict):
    """A file has been loaded again once its `loaded_at` is after `asked_at`."""

    asked_at: Time
    files: list[str]


@router.get("/files", openapi_extra=VIEWER | FILTERED)
def list_files(database: Store, caller: Caller, window: Window) -> Page[File]:
    with database.read() as connection:
        loads = files.load_times(connection, caller.files(connection))
    return window.of([File(path=path, loaded_at=iso(at)) for path, at in loads.items() if _is_file(path)])


@router.get("/load-errors", openapi_extra=VIEWER | FILTERED)
def list_load_errors(database: Store, caller: Caller, window: Window) -> Page[Fault]:
    with database.read() as connection:
        return window.of(list(map(problem_object, files.problems(connection, caller.files(connection))[0])))


@router.get("/load-warnings", openapi_extra=VIEWER | FILTERED)
def list_load_warnings(database: Store, caller: Caller, window: Window) -> Page[Fault]:
    with database.read() as connection:
        return window.of(list(map(problem_object, files.problems(connection, caller.files(connection))[1])))


@router.post("/reload", status_code=202, openapi_extra=OPERATOR)
def reload_files(database: Store, reload: Reload = Reload()) -> Reloading:
    """Load files again, though nothing that they read has changed."""
    if not database.is_alive(owners.SERVER):
        raise Conflict("No server is running on this home. `cauce serve` loads every file as it starts.")
    within, now = "" if reload.path is None else f"{reload.path.rstrip('/')}/", time.time()
    with database.write() as connection:
        chosen = [
            path for path in files.paths(connection) if _is_file(path) and f"{path}/".startswith(within)
        ]
        if within and not chosen:
            raise NotFound(f"The server has loaded no file at or under {reload.path}.")
        notices.post(connection, notices.CATALOG, "reload", reload.path or "")
    return {"asked_at": iso(now), "files": chosen}


@router.post("/workflows/{id}/reload", status_code=202, openapi_extra=OPERATOR | OF_WORKFLOW)
def reload_workflow(database: Store, id: str) -> Reloading:
    with database.read() as connection:
        file = workflows.find(connection, id).file
    return reload_files(database, Reload(path=file))


def _is_file(path: str) -> bool:
    """The problems of the folder itself are stored under such a name."""
    return not path.endswith("/.")
