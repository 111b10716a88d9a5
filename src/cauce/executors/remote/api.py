"""Calls the servers' API. Every call may be repeated, so one that fails goes on to the next server."""

import json
import os
import shutil
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import IO, TypeVar
from urllib.parse import urlencode

from msgspec import DecodeError, msgpack

import cauce
from cauce.model.api_url import ApiUrl
from cauce.model.problems import Refusal
from cauce.model.remote import KEY_HEADER, RELEASE_HEADER

T = TypeVar("T")

BRIEFLY, PATIENTLY = 5.0, 120.0


class Unreachable(Exception):
    pass


class Refused(Refusal):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Api:
    """To the servers, each of these is another worker. It is safe in threads."""

    def __init__(self, urls: Sequence[ApiUrl], token: str) -> None:
        self._urls = urls
        self._first = 0
        self._was_slow = False
        self._idle: list[deque[HTTPConnection]] = [deque() for _ in urls]
        self._headers = {
            "Authorization": f"Bearer {token}",
            KEY_HEADER: os.urandom(16).hex(),
            RELEASE_HEADER: cauce.__version__,
        }

    def post(self, route: str, body: object, kind: type[T]) -> T:
        """After a slow call it waits longer: asking busy servers again only adds to their work."""
        began, seconds = time.monotonic(), BRIEFLY * (2 if self._was_slow else 1)
        try:
            return self._call("POST", route, msgpack.encode(body), seconds, lambda got: _decoded(got, kind))
        finally:
            self._was_slow = time.monotonic() - began > BRIEFLY / 2

    def get(self, route: str, kind: type[T], **query: str) -> T:
        return self._call(
            "GET", f"{route}?{urlencode(query)}", None, PATIENTLY, lambda got: _decoded(got, kind)
        )

    def download(self, route: str, target: Path, mode: int = 0o600, **query: str) -> None:
        """The file appears whole."""
        draft = target.with_name(f".{os.urandom(8).hex()}.draft")

        def save(response: HTTPResponse) -> None:
            with draft.open("wb") as file:
                shutil.copyfileobj(response, file)

        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._call("GET", f"{route}?{urlencode(query)}", None, PATIENTLY, save)
            draft.chmod(mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def upload(self, route: str, source: Path, **query: str) -> None:
        with source.open("rb") as file:
            self._call("PUT", f"{route}?{urlencode(query)}", file, PATIENTLY, HTTPResponse.read)

    def _call(
        self,
        method: str,
        target: str,
        body: bytes | IO[bytes] | None,
        seconds: float,
        read: Callable[[HTTPResponse], T],
    ) -> T:
        first, faults = self._first, []
        for place in (*range(first, len(self._urls)), *range(first)):
            url, idle = self._urls[place], self._idle[place]
            while True:
                try:
                    connection = idle.pop()
                except IndexError:
                    connection = url.connection(BRIEFLY)
                was_idle = connection.sock is not None
                try:
                    response = self._ask(connection, method, f"{url.path}/api/work/{target}", body, seconds)
                    found = read(response)
                except (OSError, HTTPException, UnicodeError, DecodeError, Refused) as error:
                    connection.close()
                    if isinstance(error, Refused) or getattr(error, "filename", None):
                        raise
                    # A server closes connections that it has not heard from.
                    if not (was_idle and isinstance(error, ConnectionError)):
                        faults.append(f"{url}: {error}")
                        break
                else:
                    idle.append(connection)
                    self._first = place
                    return found
        raise Unreachable("; ".join(faults))

    def _ask(
        self,
        connection: HTTPConnection,
        method: str,
        path: str,
        body: bytes | IO[bytes] | None,
        seconds: float,
    ) -> HTTPResponse:
        headers = dict(self._headers)
        if body is not None and not isinstance(body, bytes):
            headers["Content-Length"] = str(body.seek(0, os.SEEK_END))
            body.seek(0)
        if connection.sock is None:
            connection.connect()
        connection.sock.settimeout(seconds)
        connection.request(method, path, body, headers)
        if (response := connection.getresponse()).status < 300:
            return response
        said = f"The answer, with status {response.status}, is not Cauce's"
        with suppress(ValueError, LookupError, TypeError):
            said = " ".join(problem["message"] for problem in json.loads(response.read())["problems"])
            if response.status < 500:
                raise Refused(response.status, said)
        raise HTTPException(said)


def _decoded(response: HTTPResponse, kind: type[T]) -> T:
    return msgpack.decode(response.read(), type=kind)
