"""Roles."""

import re
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import select
from typing_extensions import TypedDict

from cauce.model.problems import Conflict
from cauce.server.objects.common import Page
from cauce.server.routes.common import Body, Name, Store, Window, unknown
from cauce.server.routes.users import PlainName
from cauce.server.security.access import ADMIN, CHANGES_NOTHING
from cauce.server.security.callers import expression
from cauce.store import tables
from cauce.store.access import roles, tokens, users

router = APIRouter(prefix="/api/roles", tags=["roles"])


class CustomRole(Body):
    """`workflows` holds ids, in which `*` stands for any text and `?` for one character."""

    name: PlainName
    rank: Literal["viewer", "operator"]
    workflows: Annotated[list[Name], Field(min_length=1, max_length=1000)]
    existing: Literal["fail", "overwrite"] = "overwrite"


class Patterns(Body):
    workflows: Annotated[list[Name], Field(max_length=1000)]


class Matches(TypedDict):
    """The workflows that fit a pattern, and the patterns that fit no workflow."""

    items: list[str]
    total: int
    unmatched: list[str]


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
        if wanted.existing == "fail" and roles.get(connection, role.name):
            raise Conflict(f"The role {role.name!r} exists already.")
        roles.put(connection, role)
    return _role(role)


@router.post("/matches", openapi_extra=ADMIN | CHANGES_NOTHING)
def match_workflows(database: Store, window: Window, wanted: Patterns) -> Matches:
    """What a role with these patterns would see now."""
    row = tables.workflow.c
    with database.read() as connection:
        ids = connection.scalars(select(row.id).where(row.present)).all()
    fitting = {one: list(filter(re.compile(expression([one])).fullmatch, ids)) for one in wanted.workflows}
    page = window.of(sorted({id for found in fitting.values() for id in found}))
    return {**page, "unmatched": [one for one, found in fitting.items() if not found]}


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
    if name.lower() in (*roles.BUILT_IN, *roles.OF_TOKENS):
        raise Conflict(f"The role {name!r} is built in, and cannot be changed.")


def _role(stored: roles.Role) -> Role:
    workflows = None if stored.workflows is None else list(stored.workflows)
    return {"name": stored.name, "rank": stored.rank, "workflows": workflows, "built_in": workflows is None}
