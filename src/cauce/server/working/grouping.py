"""Lets workers' requests share a transaction, so that more workers mean larger commits and not more."""

import asyncio
import time
from contextlib import suppress

from cauce.model.remote import Reply, Request
from cauce.server.working.exchange import Exchange

_COMPANY = 0.1
"""The least seconds between two commits that only renew leases. Any other request ends the wait."""
_LARGEST = 500


class Groups:
    """Use it from one event loop."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._waiting: list[tuple[str, Request, asyncio.Future[Reply]]] = []
        self._urgent = asyncio.Event()
        self._renew_at = 0.0
        self._serving: asyncio.Task[None] | None = None

    async def take(self, digest: str, request: Request) -> Reply:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((digest, request, reply))
        if request != Request(request.number):
            self._urgent.set()
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await reply

    async def _serve(self) -> None:
        while self._waiting:
            if not self._urgent.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._urgent.wait(), self._renew_at - time.monotonic())
                self._renew_at = time.monotonic() + _COMPANY
            requests, replies = self._next_group()
            results = await asyncio.to_thread(self._exchange.take_all, requests)
            for digest, reply in replies.items():
                if reply.cancelled():
                    continue
                if isinstance(result := results[digest], Exception):
                    reply.set_exception(result)
                else:
                    reply.set_result(result)

    def _next_group(self) -> tuple[dict[str, Request], dict[str, asyncio.Future[Reply]]]:
        """A worker that tired of waiting may have asked twice. The second goes in a later group."""
        waiting, self._waiting = self._waiting, []
        requests, replies = dict[str, Request](), {}
        for digest, request, reply in waiting:
            if digest in requests or len(requests) == _LARGEST:
                self._waiting.append((digest, request, reply))
            else:
                requests[digest], replies[digest] = request, reply
        if not self._waiting:
            self._urgent.clear()
        return requests, replies
