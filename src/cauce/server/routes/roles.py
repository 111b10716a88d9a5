"""Roles."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field
from typing_extensions import TypedDict

from cauce.model.problems import Conflict
from cauce.server.access import ADMIN
from cauce.server.objects import Page
from cauce.server.routes.common import Body, Name, Store, Window, unknown
from cauce.server.routes.users import PlainName
from cauce.store import roles, tokens, users

router = APIRouter(prefix="/api/roles", tags=["roles"])


class CustomRole(Body):
    """`workflows` holds ids, in which `*` stands for any text and `?` for one character."""

    name: PlainName
    rank: Literal["viewer", "operator"]
    workflows: Annotated[list[Name], Field(min_length=1, max_length=1000)]


class Role(TypedDict):
    name: str
    rank: Literal["viewer", "operator", "admin"]
    workflows: list[str] | None
    built_in: bool


@router.get("", openapi_extra=ADMIN)
def list_roles(database: Store, window: Window) -> Page[Role]:
    with database.read() as connection:
        return window.of(list(map(_role, roles.listed(connection))))


@router.post("", openapi_extra=ADMIN)
def store_role(database: Store, wanted: CustomRole) -> Role:
    """Make or replace one. It holds from the next request of each session and token that has it."""
    _refuse_built_in(wanted.name)
    role = roles.Role(wanted.name, wanted.rank, tuple(wanted.workflows))
    with database.write() as connection:
        roles.put(connection, role)
    return _role(role)


@router.delete("/{name}", status_code=204, openapi_extra=ADMIN)
def delete_role(database: Store, name: str) -> None:
    """It is refused while a user or a token has the role."""
    _refuse_built_in(name)
    with database.write() as connection:
        if roles.get(connection, name) is None:
            raise unknown("role", name, [one.name for one in roles.listed(connection)])
        holders = [user.name for user in users.listed(connection) if user.role == name]
        holders += [f"token {token.id}" for token in tokens.listed(connection) if token.role == name]
        if holders:
            raise Conflict(f"The role {name!r} is held by {', '.join(holders)}. Change or remove them first.")
        roles.delete(connection, name)


def _refuse_built_in(name: str) -> None:
    if name.lower() in roles.BUILT_IN:
        raise Conflict(f"The role {name!r} is built in, and cannot be changed.")


def _role(stored: roles.Role) -> Role:
    workflows = None if stored.workflows is None else list(stored.workflows)
    return {"name": stored.name, "rank": stored.rank, "workflows": workflows, "built_in": workflows is None}
