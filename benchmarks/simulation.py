"""Workers that use the real broker and API, and report success for each attempt at once.

They share one event loop and speak the two protocols directly, so that they take little of the machine.
"""

import asyncio
import json
import os
import re
import resource
import sys
from contextlib import suppress
from itertools import count
from urllib.parse import urlsplit

from msgspec import msgpack
from redis.asyncio import Connection
from redis.asyncio.connection import parse_url

import cauce
from cauce.executors.remote.membership import IDLE_SILENCE
from cauce.model.messages import Ended, Recorded
from cauce.model.remote import KEY_HEADER, RELEASE_HEADER, Join, Offer, Reply, Request
from cauce.model.runs import Outcome
from cauce.model.states import State

SLOTS = 32
_JOINING_AT_ONCE = 4


class Simulated:
    def __init__(self, name: str) -> None:
        self._name = name
        self._url = urlsplit(os.environ["CAUCE_API_URL"])
        self._headers = (
            f"Host: {self._url.netloc}\r\nAuthorization: Bearer {os.environ['CAUCE_TOKEN']}\r\n"
            f"{KEY_HEADER}: {os.urandom(16).hex()}\r\n{RELEASE_HEADER}: {cauce.__version__}\r\n"
        )
        self._room = asyncio.Semaphore(SLOTS)
        self._ids: list[str] = []
        self._arrived = asyncio.Event()

    async def work(self, joining: asyncio.Semaphore) -> None:
        broker = Connection(**parse_url(os.environ["CAUCE_BROKER_URL"]), socket_timeout=None)
        async with joining:
            await broker.connect()
            self._reader, self._writer = await asyncio.open_connection(self._url.hostname, self._url.port)
            await self._post("join", Join(self._name, ("default",), SLOTS))
        await asyncio.gather(self._consume(broker), self._exchange())

    async def _consume(self, broker: Connection) -> None:
        while await self._room.acquire():
            await broker.send_command("BRPOP", "cauce.default", 0)
            _, message = await broker.read_response()
            self._ids.append(json.loads(message)["headers"]["id"])
            self._arrived.set()

    async def _exchange(self) -> None:
        reports: list[tuple[str, Recorded | Ended]] = []
        for number in count(1):
            if not reports:
                with suppress(TimeoutError):
                    async with asyncio.timeout(IDLE_SILENCE):
                        await self._arrived.wait()
            claims, self._ids = self._ids, []
            self._arrived.clear()
            answer = await self._post("exchange", Request(number, claims, reports=reports))
            grants = msgpack.decode(answer, type=Reply).grants
            attempts = {one.job: msgpack.decode(one.offer, type=Offer).job.attempt.id for one in grants}
            reports = [(id, Ended(Recorded(one), Outcome(State.SUCCESS))) for id, one in attempts.items()]
            for _ in claims:
                self._room.release()

    async def _post(self, route: str, sent: object) -> bytes:
        body = msgpack.encode(sent)
        head = f"POST /api/work/{route} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}\r\n\r\n"
        self._writer.write(head.encode() + body)
        answer = await self._reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", answer)
        assert length, answer
        body = await self._reader.readexactly(int(length[1]))
        if not answer.startswith(b"HTTP/1.1 200"):
            raise ConnectionError(body)
        return body


async def main(first: int, last: int) -> None:
    """One that fails drops out, and is missed when its lease ends."""
    joining = asyncio.Semaphore(_JOINING_AT_ONCE)
    crowd = [Simulated(f"simulated{number}").work(joining) for number in range(first, last)]
    for worker in asyncio.as_completed(crowd):
        try:
            await worker
        except (ConnectionError, EOFError) as error:
            print(repr(error), flush=True)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    asyncio.run(main(*map(int, sys.argv[1:])))
