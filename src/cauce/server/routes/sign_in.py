"""The ways to begin a browser session."""

import re
import time
from contextlib import suppress
from hmac import compare_digest
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from msgspec import json
from pydantic import StringConstraints
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.model.problems import Conflict, NotFound, Refusal
from cauce.model.settings import Settings
from cauce.server.objects.common import Time, iso
from cauce.server.pages import refused_sign_in
from cauce.server.routes.account import Me, show_me
from cauce.server.routes.common import Body, Store
from cauce.server.security import auditing, cookies, passwords
from cauce.server.security.access import ANYONE, OWNER
from cauce.server.security.authentication import of_session
from cauce.store.access import roles, sessions, users
from cauce.store.database import Database

router = APIRouter(prefix="/api", tags=["sign-in"])

_FLOW_SECONDS = 600
_OWN_PAGE = r"/(?![/\\])[!-~]{0,1000}"


class Oidc(TypedDict):
    """Send the browser to `url`. Add `?next=PATH` to choose the page that it comes back to."""

    label: str
    url: str


class Ways(TypedDict):
    """`passwords` is false until some user has one. A sign-in link always works."""

    passwords: bool
    oidc: Oidc | None


class Credentials(Body):
    """A `name` and a `password`, or the `code` of a sign-in link."""

    name: Annotated[str, StringConstraints(max_length=250)] | None = None
    password: str | None = None
    code: str | None = None


class LinkRequest(Body):
    """Without `name`, it signs the home's owner in, as an admin."""

    name: str | None = None


class Link(TypedDict):
    code: str
    expires_at: Time


@router.get("/sign-in", openapi_extra=ANYONE)
def list_ways(database: Store, request: Request) -> Ways:
    settings: Settings = request.app.state.settings
    oidc = Oidc(label=settings.oidc_label, url=f"{(settings.public_url or '').rstrip('/')}/api/sign-in/oidc")
    with database.read() as connection:
        return {
            "passwords": users.any_has_password(connection),
            "oidc": oidc if settings.oidc_issuer else None,
        }


@router.post("/sign-in", openapi_extra=ANYONE)
def sign_in(database: Store, request: Request, response: Response, given: Credentials) -> Me:
    """Sets the session's cookie. Like every change without a token, it needs `X-Requested-With: cauce`."""
    match given:
        case Credentials(name=None, password=None, code=str(code)):
            text = _by_link(database, request, response, code)
        case Credentials(name=str(name), password=str(password), code=None):
            text = _by_password(database, request, response, name.strip().lower(), password)
        case _:
            raise Refusal("Give a name and a password, or the code of a sign-in link.")
    if (caller := of_session(database, text)) is None:
        raise HTTPException(401, "The session has ended. Sign in again.")
    return show_me(caller)


@router.post("/sign-in-links", status_code=201, openapi_extra=OWNER)
def create_link(database: Store, wanted: LinkRequest = LinkRequest()) -> Link:
    """The link is `/sign-in#CODE`. It works once."""
    now = time.time()
    with database.write() as connection:
        user = None if wanted.name is None else users.find(connection, wanted.name.lower())
        if user and user.disabled:
            raise Conflict(f"{user.name} is disabled. `cauce users enable {user.name}` lets them in again.")
        code = sessions.new_code(connection, user, now)
    return {"code": code, "expires_at": iso(now + sessions.LINK_SECONDS)}


@router.get("/sign-in/oidc", status_code=303, response_class=RedirectResponse, openapi_extra=ANYONE)
def begin_oidc(database: Store, request: Request, next: str = "/") -> Response:
    """Sends the browser to the provider."""
    settings = _oidc_settings(request)
    from cauce.server.security import oidc

    try:
        url, flow = oidc.begin(settings)
    except Refusal as refusal:
        return refused_sign_in(request.scope, str(refusal), 502)
    kept = {"flow": flow, "next": next if re.fullmatch(_OWN_PAGE, next) else "/", "at": time.time()}
    with database.write():
        sealed = database.sealer.seal(json.encode(kept)).decode()
    response = RedirectResponse(url, 303)
    cookies.write(request, response, cookies.FLOW, sealed, _FLOW_SECONDS)
    return response


@router.get("/sign-in/oidc/callback", status_code=303, response_class=RedirectResponse, openapi_extra=ANYONE)
def finish_oidc(
    database: Store, request: Request, state: str = "", code: str = "", error: str = ""
) -> Response:
    """Where the provider sends the browser back to. A refusal is the sign-in page, or plain text."""
    settings, kept = _oidc_settings(request), _kept(database, request)
    if kept is None or not compare_digest(state.encode(), kept["flow"]["state"].encode()):
        return refused_sign_in(
            request.scope, "This sign-in did not begin in this browser, or took too long. Try again.", 400
        )
    response: Response = RedirectResponse(kept["next"], 303)
    try:
        if not code:
            raise Refusal(f"The provider did not sign you in: {error[:100]}")
        _by_oidc(database, request, response, settings, kept["flow"], code)
    except Refusal as refusal:
        response = refused_sign_in(request.scope, str(refusal), 403)
    cookies.write(request, response, cookies.FLOW, "", 0)
    return response


def _by_link(database: Database, request: Request, response: Response, code: str) -> str:
    """A good code is never throttled, so the home's owner can always get in."""
    with database.write() as connection:
        good, user = sessions.spend_code(connection, code, time.time())
        if good:
            return _begin(connection, request, response, user, "link")
    request.app.state.throttle.admit(None, auditing.address_of(request.scope))
    auditing.note(request.scope, None, way="link")
    raise HTTPException(401, "This link has been used, or has expired. `cauce users link` makes another.")


def _by_password(database: Database, request: Request, response: Response, name: str, password: str) -> str:
    with passwords.checked(database, request, name, password) as (connection, known, user):
        auditing.note(request.scope, known, way="password")
        if user is None:
            raise HTTPException(401, passwords.WRONG)
        return _begin(connection, request, response, user, "password")


def _by_oidc(
    database: Database,
    request: Request,
    response: Response,
    settings: Settings,
    flow: dict[str, str],
    code: str,
) -> None:
    from cauce.server.security import oidc

    person = oidc.finish(settings, flow, code)
    # Someone called ".." could not be disabled from a browser, which takes that out of a URL.
    name = re.sub(r"^\W|[^\w.@+-]", "_", person.name.lower())[:100]
    with database.write() as connection:
        user = users.get(connection, subject=person.subject)
        if user is None and (name == users.OWNER or users.get(connection, name=name)):
            # A name proves nothing: many providers let people choose theirs.
            name = f"{name}-{person.subject[:8]}"
        auditing.note(request.scope, user.name if user else name, way="oidc")
        if person.role is None or roles.get(connection, person.role) is None:
            cause = "None of your groups has a role here."
            if user:
                users.sign_out(connection, users.update(connection, user, role="viewer"))
        elif user and user.disabled:
            cause = f"The user {user.name} is disabled."
        else:
            user = user or users.add(connection, name, person.role, time.time(), subject=person.subject)
            _begin(connection, request, response, users.update(connection, user, role=person.role), "oidc")
            return
    raise Refusal(f"{cause} Ask an admin of this server.")


def _begin(
    connection: Connection, request: Request, response: Response, user: users.User | None, way: str
) -> str:
    now, seconds = time.time(), request.app.state.settings.session_hours * 3600
    if former := sessions.valid(connection, cookies.read(request, cookies.SESSION) or "", now):
        sessions.end(connection, former.id)
    address, browser = auditing.address_of(request.scope), request.headers.get("user-agent")
    text = sessions.begin(connection, user, way, address, browser, now, seconds)
    cookies.write(request, response, cookies.SESSION, text, seconds)
    auditing.note(request.scope, user.name if user else users.OWNER, way=way)
    return text


def _oidc_settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    if not settings.oidc_issuer:
        raise NotFound("This server has no OIDC provider. The setting oidc_issuer names one.")
    return settings


def _kept(database: Database, request: Request) -> dict[str, Any] | None:
    with suppress(Refusal, ValueError):
        sealed = cookies.read(request, cookies.FLOW) or ""
        kept = json.decode(database.sealer.unseal(sealed.encode()), type=dict[str, Any])
        if kept.get("at", 0) > time.time() - _FLOW_SECONDS:
            return kept
    return None
