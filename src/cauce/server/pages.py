"""Serves the web UI's own files. They hold no data, and are all that can be had before signing in."""

import gzip
import re
import secrets
from functools import cache
from html import escape
from mimetypes import guess_type
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cauce.server.security.guard import POLICY

BUNDLE = Path(__file__).with_name("ui")

_INDEX = BUNDLE / "index.html"
_NAME = re.compile(r"[\w.-]{1,100}", re.ASCII)
_SECTIONS = {"", "workflows", "runs", "backfills", "lineage", "admin", "account", "reference", "sign-in"}


class Pages:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = _response(scope) if scope.get("method") in ("GET", "HEAD") else None
        await (response or self._app)(scope, receive, send)


def _response(scope: Scope) -> Response | None:
    section, _, rest = scope["path"].removeprefix("/").partition("/")
    if section == "static":
        return _static(rest, "gzip" in Headers(scope=scope).get("accept-encoding", ""))
    if section not in _SECTIONS or not _is_browser(scope):
        return None
    if not _INDEX.exists():
        return PlainTextResponse("The web UI has not been built. Run `make ui`, which needs Node.js.", 503)
    return _page()


def _static(name: str, compress: bool) -> Response:
    if not (_NAME.fullmatch(name) and (file := BUNDLE / "static" / name).is_file()):
        return PlainTextResponse("There is no such file.", 404)
    # Its name changes with its content.
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if compress:
        return Response(_compressed(file), 200, headers | {"Content-Encoding": "gzip"}, guess_type(name)[0])
    return FileResponse(file, headers=headers)


@cache
def _compressed(file: Path) -> bytes:
    return gzip.compress(file.read_bytes(), 6)


def refused_sign_in(scope: Scope, message: str, status: int) -> Response:
    """The sign-in page, saying why. Were the message in a URL, anyone could have the page say anything."""
    if _is_browser(scope) and _INDEX.exists():
        return _page(status, f'<meta name="refusal" content="{escape(message)}">')
    return PlainTextResponse(message, status)


def _is_browser(scope: Scope) -> bool:
    return "text/html" in Headers(scope=scope).get("accept", "")


def _page(status: int = 200, head: str = "") -> Response:
    # The editor adds styles of its own.
    nonce = secrets.token_urlsafe()
    policy = POLICY.format(styles=f" 'nonce-{nonce}'")
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store"}
    text = _INDEX.read_text().replace("STYLE_NONCE", nonce).replace("</head>", f"{head}</head>")
    return HTMLResponse(text, status, headers)
