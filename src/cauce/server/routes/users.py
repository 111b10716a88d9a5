"""Users."""

import re
import time
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import AfterValidator
from typing_extensions import TypedDict

from cauce.model.problems import Conflict
from cauce.server.objects.common import Page, Time, iso
from cauce.server.routes.common import Body, Name, Store, Window
from cauce.server.security import passwords
from cauce.server.security.access import ADMIN, Caller
from cauce.store.access import roles, users

router = APIRouter(prefix="/api/users", tags=["users"])


def _plain(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@+-]{0,99}", name):
        raise ValueError("Use up to 100 letters, digits and . @ + - _, and begin with a letter or a digit")
    if name.lower() == users.OWNER:
        raise ValueError(f"{users.OWNER!r} stands for the home's owner. Choose another")
    return name


PlainName = Annotated[str, AfterValidator(_plain)]


class NewUser(Body):
    """Names are kept in lower case. Without a `password`, the user signs in only by link."""

    name: PlainName
    role: Name
    password: passwords.NewPassword | None = None


class UserChange(Body):
    """What is left out stays."""

    role: Name | None = None
    password: passwords.NewPassword | None = None
    disabled: bool | None = None


class User(TypedDict):
    """With `oidc`, the provider's groups set the role at each sign-in."""

    name: str
    role: str
    disabled: bool
    has_password: bool
    oidc: bool
    created_at: Time
    signed_in_at: Time | None


@router.get("", openapi_extra=ADMIN)
def list_users(database: Store, window: Window, search: str = "") -> Page[User]:
    """`search` is text to find in the name."""
    with database.read() as connection:
        return window.of([_user(one) for one in users.listed(connection) if search.lower() in one.name])


@router.post("", status_code=201, openapi_extra=ADMIN)
def create_user(database: Store, wanted: NewUser) -> User:
    name, hashed = wanted.name.lower(), wanted.password and passwords.hashed(wanted.password)
    with database.write() as connection:
        roles.require(connection, wanted.role)
        if users.get(connection, name=name):
            raise Conflict(f"The user {name!r} exists already.")
        return _user(users.add(connection, name, wanted.role, time.time(), password=hashed))


@router.patch("/{name}", openapi_extra=ADMIN)
def change_user(database: Store, caller: Caller, name: str, change: UserChange) -> User:
    """A new password, or being disabled, ends their sessions. A former admin's tokens are revoked."""
    fields: dict[str, Any] = change.model_dump(exclude_none=True)
    if change.password:
        fields["password"] = passwords.hashed(change.password)
    with database.write() as connection:
        user = users.find(connection, name.lower())
        if user.subject and (change.password or change.role not in (None, user.role)):
            raise Conflict(
                f"{user.name} signs in through OIDC, so has no password, and the role of their group."
            )
        if user.id == caller.user and (change.disabled or change.role not in (None, user.role)):
            raise Conflict("That would lock you out. Another admin can do it.")
        if change.role:
            roles.require(connection, change.role)
        if change.password:
            users.sign_out(connection, user, but=caller.session)
        return _user(users.update(connection, user, **fields))


@router.delete("/{name}", status_code=204, openapi_extra=ADMIN)
def delete_user(database: Store, caller: Caller, name: str) -> None:
    """Their sessions and tokens go too. To keep out someone whom the OIDC provider lets in, disable them."""
    with database.write() as connection:
        if (user := users.find(connection, name.lower())).id == caller.user:
            raise Conflict("That would lock you out. Another admin can do it.")
        users.delete(connection, user)


def _user(stored: users.User) -> User:
    return {
        "name": stored.name,
        "role": stored.role,
        "disabled": stored.disabled,
        "has_password": stored.password is not None,
        "oidc": stored.subject is not None,
        "created_at": iso(stored.created_at),
        "signed_in_at": iso(stored.signed_in_at),
    }
