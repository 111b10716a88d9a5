"""Reads the events that others post, and commits those that arrive together in one transaction."""

import asyncio
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from fastapi import HTTPException
from msgspec import DecodeError, Raw, json
from starlette.concurrency import run_in_threadpool

from cauce.lineage.naming import canonical
from cauce.model.problems import Refusal
from cauce.store.database import Database
from cauce.store.lineage import intake, reports
from cauce.store.lineage.reports import Report

T = TypeVar("T")

LARGEST_EVENT, LARGEST_BATCH = 4 << 20, 16 << 20
"""In bytes, once unzipped."""
MOST_IN_BATCH = 10_000
MOST_LINKS = 50_000
"""Datasets and column edges in one event. It is written in one transaction, which tasks wait for."""
DEEPEST = 200
_PER_COMMIT = 500

_spell = lru_cache(4096)(canonical)


def unzipped(body: bytes, encoding: str, most: int) -> bytes:
    if encoding not in ("", "identity", "gzip"):
        raise HTTPException(415, f"The Content-Encoding {encoding!r} cannot be read. Send gzip, or none.")
    if encoding == "gzip":
        unzipper = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            body = unzipper.decompress(body, most + 1)
            if len(body) <= most and (not unzipper.eof or unzipper.unused_data):
                raise zlib.error("it is not one whole stream")
        except zlib.error as error:
            raise Refusal(f"The body is not gzip, as its Content-Encoding says: {error}.") from None
    if len(body) > most:
        raise HTTPException(413, f"The body is too large. This takes {most:,} bytes at most, once unzipped.")
    return body


def read_event(text: bytes) -> Report:
    if len(text) > LARGEST_EVENT:
        raise HTTPException(413, f"The event is too large. One may have {LARGEST_EVENT:,} bytes at most.")
    event = _decoded(text, object)
    # What can only just be parsed here could not be shown later, from deeper in the stack.
    if text.count(b"[") + text.count(b"{") > DEEPEST and _is_too_deep(event):
        raise Refusal(f"The event is nested too deeply. It may have {DEEPEST} levels at most.")
    report = reports.read(event, ours=False, spell=_spell)
    if _links(report) > MOST_LINKS:
        raise HTTPException(413, f"An event may have {MOST_LINKS:,} datasets and column edges at most.")
    return report


def read_batch(text: bytes) -> list[Report]:
    events = _decoded(text, list[Raw])
    if len(events) > MOST_IN_BATCH:
        raise HTTPException(413, f"A batch may have {MOST_IN_BATCH:,} events at most.")
    read = []
    for index, event in enumerate(events):
        try:
            read.append(read_event(bytes(event)))
        except (Refusal, HTTPException) as error:
            status, cause = (
                (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, error)
            )
            raise HTTPException(
                status, f"Nothing was taken, for the event at index {index}. {cause}"
            ) from None
    return read


def _decoded(text: bytes, kind: type[T]) -> T:
    try:
        return json.decode(text, type=kind)
    except (DecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"The body is not the JSON that this takes: {error}.") from None
    except RecursionError:
        raise Refusal(f"The event is nested too deeply. It may have {DEEPEST} levels at most.") from None


def _is_too_deep(event: object) -> bool:
    level = [event]
    for _ in range(DEEPEST):
        parts = (
            one.values() if isinstance(one, dict) else one if isinstance(one, list) else () for one in level
        )
        if not (level := [one for part in parts for one in part if isinstance(one, dict | list)]):
            return False
    return True


def _links(report: Report) -> int:
    return sum(1 + len(mention.flows) for mention in report.datasets)


class Receiver:
    """Whatever arrives during one commit shares the next. Use it from one event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[tuple[Sequence[Report], asyncio.Future[None]]] = deque()
        self._writing: asyncio.Task[None] | None = None

    async def take(self, read: Sequence[Report]) -> None:
        """Return once they are durable."""
        for part in _parts(read):
            done = asyncio.get_running_loop().create_future()
            self._waiting.append((part, done))
            if self._writing is None or self._writing.done():
                self._writing = asyncio.create_task(self._write_all())
            await done

    async def _write_all(self) -> None:
        while self._waiting:
            group, size, failure = [], 0, None
            while self._waiting and size < _PER_COMMIT:
                group.append(self._waiting.popleft())
                size += sum(map(_weight, group[-1][0]))
            try:
                await run_in_threadpool(self._commit, [report for part, _ in group for report in part])
            except Exception as error:
                failure = error
            # A request is cancelled when the server stops.
            for done in (done for _, done in group if not done.cancelled()):
                if failure:
                    done.set_exception(failure)
                else:
                    done.set_result(None)

    def _commit(self, read: Sequence[Report]) -> None:
        with self._database.write() as connection:
            intake.take_reports(connection, read)


def _weight(report: Report) -> int:
    return 1 + _links(report) // 4


def _parts(read: Sequence[Report]) -> Iterator[Sequence[Report]]:
    """Cut a batch so that the scheduler can write in between."""
    start = size = 0
    for end, report in enumerate(read, 1):
        size += _weight(report)
        if size >= _PER_COMMIT or end == len(read):
            yield read[start:end]
            start, size = end, 0
