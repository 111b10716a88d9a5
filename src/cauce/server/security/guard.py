"""What holds for every request and every answer, whichever part gives it."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cauce.model.problems import Problem
from cauce.model.settings import Settings
from cauce.server.failures import answer

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'{styles}; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY.format(styles=""),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_ENCODED = Headers(_HEADERS).raw


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        public = urlsplit(settings.public_url or "").hostname
        names = ("localhost", "*.localhost", settings.host, public, *settings.allowed_hosts)
        self._names = [name.lower() for name in names if name]
        self._accepts = lru_cache(64)(self._is_ours)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = dict(headers := message.get("headers", ()))
                message["headers"] = [*headers, *(one for one in _ENCODED if one[0] not in given)]
            await send(message)

        app, host = self._app, Headers(scope=scope).get("host")
        # A browser always sends one.
        if host is not None and not self._accepts(host):
            message = f"This server does not answer to {host!r}. Add the name to the setting allowed_hosts."
            app = answer(400, [Problem(message)])
        await app(scope, receive, with_headers)

    def _is_ours(self, host: str) -> bool:
        """DNS rebinding takes a name, so every numeric address is safe, whichever of them we listen on."""
        if not (found := re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?", host.lower())):
            return False
        name = found[1] or found[2]
        with suppress(ValueError):
            return bool(ip_address(name))
        return any(fnmatchcase(name, allowed) for allowed in self._names)
