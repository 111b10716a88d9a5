"""A workflow's file, and each version of its graph and its code."""

from fastapi import APIRouter, Response
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.model.problems import NotFound
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.common import Fault, Page, Time, iso, problem_object
from cauce.server.objects.differences import Difference, difference, shown_lines
from cauce.server.objects.graphs import VersionGraph, graph_object
from cauce.server.routes.common import Store, Window, unchecked
from cauce.server.security.access import OF_WORKFLOW, VIEWER
from cauce.store.catalog import files, versions, workflows

router = APIRouter(prefix="/api/workflows", tags=["workflows"], dependencies=[AFTER_FIRST_LOAD])


class WorkflowFile(TypedDict):
    path: str
    loaded_at: Time | None
    errors: list[Fault]
    warnings: list[Fault]


class Version(TypedDict):
    id: str
    created_at: Time


class SourceFile(TypedDict):
    path: str
    lines: list[str]


@router.get("/{id}/file", openapi_extra=VIEWER | OF_WORKFLOW)
def show_workflow_file(database: Store, id: str) -> WorkflowFile:
    """When its file was last loaded, and what is wrong with it."""
    with database.read() as connection:
        path = workflows.find(connection, id).file
        (errors, warnings), loads = files.problems(connection, {path}), files.load_times(connection, {path})
    return {
        "path": path,
        "loaded_at": iso(loads.get(path)),
        "errors": list(map(problem_object, errors)),
        "warnings": list(map(problem_object, warnings)),
    }


@router.get("/{id}/versions", openapi_extra=VIEWER | OF_WORKFLOW)
def list_versions(database: Store, id: str, window: Window) -> Page[Version]:
    """Newest first, by when each was first seen."""
    with database.read() as connection:
        workflows.find(connection, id)
        known = versions.of_workflow(connection, id)
    return window.of([Version(id=version, created_at=iso(at)) for version, at in known.items()])


@router.get("/{id}/versions/{version}", response_model=VersionGraph, openapi_extra=VIEWER | OF_WORKFLOW)
def show_graph(database: Store, id: str, version: str) -> Response:
    with database.read() as connection:
        _require(connection, id, version)
        spec = versions.spec_of(connection, version)
    return unchecked(graph_object(version, spec))


@router.get("/{id}/versions/{version}/code", openapi_extra=VIEWER | OF_WORKFLOW)
def show_code(database: Store, id: str, version: str) -> list[SourceFile]:
    """Its file first, then its local modules and templates. What looks like a secret is masked."""
    with database.read() as connection:
        _require(connection, id, version)
        code = versions.code_of(connection, version)
    paths = sorted(code.sources, key=lambda path: (path != code.file, path))
    return [{"path": path, "lines": shown_lines(code, path)} for path in paths]


@router.get("/{id}/versions/{version}/difference/{old}", openapi_extra=VIEWER | OF_WORKFLOW)
def show_difference(database: Store, id: str, version: str, old: str) -> Difference:
    """What has changed from the version `old` to this one."""
    with database.read() as connection:
        _require(connection, id, version, old)
        before, after = (
            (versions.spec_of(connection, one), versions.code_of(connection, one)) for one in (old, version)
        )
    return difference(*before, *after)


def _require(connection: Connection, id: str, *wanted: str) -> None:
    for version in wanted:
        if versions.workflow_of(connection, version) != id:
            workflows.find(connection, id)
            raise NotFound(f"{id!r} has no version {version!r}.")
