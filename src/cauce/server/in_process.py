"""The same API without a port, for when no server is up."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote

from starlette.types import ASGIApp, Message

from cauce.model.settings import Settings
from cauce.scheduler.abandoned import settle_abandoned
from cauce.server.app import application
from cauce.store.access import tokens
from cauce.store.database import Database, Unwritable


@contextmanager
def without_server(
    settings: Settings,
) -> Iterator[tuple[Callable[[str, str, dict[str, str], bytes], tuple[int, bytes]], str]]:
    """Yield a function that makes a request, and the owner's token."""
    token = tokens.new_text()
    with (
        Database.of(settings) as database,
        application(database, settings, token) as app,
        asyncio.Runner() as runner,
    ):
        # History can still be read on a full disk.
        with suppress(Unwritable):
            settle_abandoned(database, time.time())

        def request(method: str, target: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
            if "lineage" in target.partition("?")[0]:
                from cauce.server.relay.keeping import catch_up

                catch_up(database, settings)
            return runner.run(_request(app, method, target, headers, body))

        yield request, token


async def _request(
    app: ASGIApp, method: str, target: str, headers: dict[str, str], body: bytes
) -> tuple[int, bytes]:
    path, _, query = target.partition("?")
    scope = {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": method,
        "path": unquote(path),
        "raw_path": path.encode(),
        "query_string": query.encode(),
        "headers": [(name.lower().encode(), value.encode()) for name, value in headers.items()],
    }
    incoming: asyncio.Queue[Message] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": body})
    outgoing: list[Message] = []

    async def send(message: Message) -> None:
        outgoing.append(message)

    await app(scope, incoming.get, send)
    return outgoing[0]["status"], b"".join(message.get("body", b"") for message in outgoing[1:])
