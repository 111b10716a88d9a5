"""The cookies that the server sets. No script can read them."""

from starlette.requests import Request
from starlette.responses import Response

from cauce.store.queries import digest

SESSION, FLOW = "session", "flow"


def read(request: Request, kind: str) -> str | None:
    return request.cookies.get(_name(request, kind))


def write(request: Request, response: Response, kind: str, text: str, seconds: float) -> None:
    """With no seconds, the browser drops it. Lax, so that a link from elsewhere finds its user signed in."""
    # TLS ends at a proxy. Whoever lies about it only makes their own cookie stricter.
    page = request.headers.get("origin") or request.app.state.settings.public_url or ""
    secure = page.startswith("https:") or request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(
        _name(request, kind), text, int(seconds), secure=secure, httponly=True, samesite="lax"
    )


def _name(request: Request, kind: str) -> str:
    """A host's ports share their cookies, so each store's servers have names of their own."""
    server = f"{request.app.state.database.label} {request.headers.get('host')}"
    return f"cauce_{kind}_{digest(server)[:10]}"
