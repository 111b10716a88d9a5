"""Bearer tokens."""

import time
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field
from typing_extensions import TypedDict

from cauce.model.problems import NotFound
from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import Body, Name, Serial, Store, Window
from cauce.server.security.access import ADMIN, Caller
from cauce.store.access import roles, tokens

router = APIRouter(prefix="/api/tokens", tags=["tokens"])


class TokenRequest(Body):
    role: Name
    name: Name | None = None
    days: Annotated[float, Field(gt=0, le=36_500)] | None = None


class Token(TypedDict):
    id: int
    name: str
    role: str
    created_at: Time
    expires_at: Time | None


class NewToken(Token):
    token: str


@router.get("", openapi_extra=ADMIN)
def list_tokens(database: Store, window: Window) -> Page[Token]:
    with database.read() as connection:
        return window.of(list(map(_token, tokens.listed(connection))))


@router.post("", status_code=201, openapi_extra=ADMIN)
def create_token(database: Store, caller: Caller, wanted: TokenRequest) -> NewToken:
    """The token itself is shown only here. Without `days`, it lasts until it is revoked."""
    text, now = tokens.new_text(), time.time()
    expires_at = wanted.days and now + wanted.days * 86_400
    with database.write() as connection:
        if wanted.role not in roles.OF_TOKENS:
            roles.require(connection, wanted.role)
        stored = tokens.add(connection, text, wanted.name or "", wanted.role, now, expires_at, caller.user)
    return {**_token(stored), "token": text}


@router.delete("/{id}", status_code=204, openapi_extra=ADMIN)
def revoke_token(database: Store, id: Serial) -> None:
    with database.write() as connection:
        if not tokens.revoke(connection, id):
            raise NotFound(f"There is no token {id}. `cauce tokens list` shows them.")


def _token(stored: tokens.Token) -> Token:
    return {
        "id": stored.id,
        "name": stored.name,
        "role": stored.role,
        "created_at": iso(stored.created_at),
        "expires_at": iso(stored.expires_at),
    }
