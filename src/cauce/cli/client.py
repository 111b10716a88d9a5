"""Calls the API: that of CAUCE_API_URL, or of the server on this home, or else one in this process."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from cauce.model.api_url import ApiUrl
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal
from cauce.model.settings import Settings
from cauce.server.process import address
from cauce.store.settings import read_settings

Send = Callable[[str, str, dict[str, str], bytes], tuple[int, bytes]]
"""From a method, a path with its query, headers and a body, to a status and a body."""

_NAMED_FREELY = ("connections", "variables", "pools")
_PAGE = 5000
_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 900


class Refused(ManyRefusals):
    def __init__(self, status: int, problems: Iterable[Problem]) -> None:
        self.status = status
        super().__init__(problems)


def _problem(fault: dict[str, Any]) -> Problem:
    place = Place(fault["file"], fault["line"]) if fault["file"] else None
    return Problem(fault["message"], place, None if fault["key"] is None else tuple(fault["key"]))


class Client:
    """Each positional argument is one part of a path under ``/api``. Keywords that are None are left out."""

    def __init__(self, send: Send, token: str, *, served: bool) -> None:
        self._send = send
        self._token = token
        self.served = served
        """A server is up, so what is queued will run."""

    def get(self, *path: object, **query: Any) -> Any:
        return self._call("GET", path, query, None)

    def every(self, *path: object, most: int | None = None, **query: Any) -> list[Any]:
        """Return a list's items, page after page."""
        items: list[Any] = []
        while True:
            limit = _PAGE if most is None else min(_PAGE, most - len(items))
            page = self.get(*path, **query, limit=limit, offset=len(items))["items"]
            items += page
            if len(page) < limit or len(items) == most:
                return items

    def post(self, *path: object, **body: Any) -> Any:
        return self._call("POST", path, {}, body)

    def patch(self, *path: object, **body: Any) -> Any:
        return self._call("PATCH", path, {}, body)

    def delete(self, *path: object) -> None:
        self._call("DELETE", path, {}, None)

    def _call(
        self, method: str, path: tuple[object, ...], query: dict[str, Any], body: dict[str, Any] | None
    ) -> Any:
        for part in map(str, path):
            # It would lead to another route.
            if not part or ("/" in part and path[0] not in _NAMED_FREELY):
                raise Refused(404, [Problem(f"None of the {path[0]} has the id {part!r}.")])
        target = "/".join(["/api", *(quote(str(part), safe="", errors="replace") for part in path)])
        if asked := urlencode(_given(query), doseq=True, errors="replace"):
            target += f"?{asked}"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        sent = b"" if body is None else json.dumps(_given(body)).encode()
        status, received = self._send(method, target, headers, sent)
        try:
            answer = json.loads(received or b"null")
            if status < 300:
                return answer
            refused = Refused(status, map(_problem, answer["problems"]))
        except (ValueError, LookupError, TypeError):
            raise Refusal(f"The answer, with status {status}, is not Cauce's. Check CAUCE_API_URL.") from None
        raise refused


def given_token() -> str:
    token = os.environ.get("CAUCE_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise Refusal("CAUCE_TOKEN is not a token. Give only what `cauce tokens create` printed.")
    return token


@contextmanager
def connect() -> Iterator[Client]:
    # A worker's environment may name several.
    url, token = os.environ.get("CAUCE_API_URL", "").partition(",")[0].strip(), given_token()
    if url:
        if not token:
            raise Refusal("CAUCE_API_URL is set, so set CAUCE_TOKEN too. `cauce tokens create` makes one.")
        yield Client(_over_http(url, lambda: True), token, served=True)
        return
    settings = read_settings()
    home = Path(settings.home)
    if found := address.find(home):
        send = _over_http(found.url, lambda: address.find(home) == found)
        yield Client(send, token or found.token, served=True)
        return
    from cauce.server.in_process import without_server

    with without_server(settings) as (send, owner_token):
        yield Client(send, token or owner_token, served=_is_led_elsewhere(settings))


def server_is_up() -> bool:
    if os.environ.get("CAUCE_API_URL"):
        return True
    settings = read_settings()
    return bool(address.find(Path(settings.home))) or _is_led_elsewhere(settings)


def _is_led_elsewhere(settings: Settings) -> bool:
    if settings.database_url is None:
        return False
    from cauce.store.coordination.owners import SERVER
    from cauce.store.database import Database

    with Database.of(settings) as database:
        return database.is_alive(SERVER)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
        if value is not None
    }


def _over_http(url: str, still_there: Callable[[], bool]) -> Send:
    api = ApiUrl(url)

    def send(method: str, target: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
        try:
            with closing(api.connection(_CONNECT_SECONDS)) as connection:
                connection.connect()
                # A server that is alive after the connection was made is the one that took it.
                if not still_there():
                    raise Refusal("The server has just stopped. Try again.")
                connection.sock.settimeout(_ANSWER_SECONDS)
                connection.request(method, api.path + target, body or None, headers)
                response = connection.getresponse()
                return response.status, response.read()
        except (OSError, HTTPException, UnicodeError) as error:
            raise Refusal(f"The server at {url} does not answer: {error}.") from None

    return send
