"""Reads what others post to OpenLineage's routes, within limits."""

import zlib
from functools import lru_cache
from typing import TypeVar

from msgspec import DecodeError, Raw, json

from cauce.lineage.naming import canonical
from cauce.model.problems import Refusal
from cauce.server.lineage.receiving import Post
from cauce.store.lineage import reports
from cauce.store.lineage.reports import Report

T = TypeVar("T")

LARGEST_EVENT, LARGEST_BATCH = 4 << 20, 16 << 20
"""In bytes, once unzipped."""
MOST_IN_BATCH = 2000
MOST_LINKS = 50_000
"""Datasets and column edges in one event. It is written in one transaction, which tasks wait for."""
DEEPEST = 200

_TOO_DEEP = f"The event is nested too deeply. It may have {DEEPEST} levels at most."

_spell = lru_cache(4096)(canonical)


class TooLarge(Refusal):
    pass


def read(post: Post) -> list[Report]:
    most = LARGEST_BATCH if post.is_batch else LARGEST_EVENT
    text = _unzipped(post.body, most) if post.is_zipped else post.body
    if len(text) > most:
        raise TooLarge(f"The body is too large. This takes {most:,} bytes at most, once unzipped.")
    return _read_batch(text) if post.is_batch else [read_event(text)]


def read_event(text: bytes) -> Report:
    if len(text) > LARGEST_EVENT:
        raise TooLarge(f"The event is too large. One may have {LARGEST_EVENT:,} bytes at most.")
    event = _decoded(text, object)
    # What can only just be parsed here could not be shown later, from deeper in the stack.
    if text.count(b"[") + text.count(b"{") > DEEPEST and _is_too_deep(event):
        raise Refusal(_TOO_DEEP)
    report = reports.read(event, ours=False, spell=_spell)
    if links(report) > MOST_LINKS:
        raise TooLarge(f"An event may have {MOST_LINKS:,} datasets and column edges at most.")
    return report


def links(report: Report) -> int:
    return sum(1 + len(mention.flows) for mention in report.datasets)


def _unzipped(body: bytes, most: int) -> bytes:
    """Stop just past the limit."""
    unzipper = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        text = unzipper.decompress(body, most + 1)
        if len(text) <= most and (not unzipper.eof or unzipper.unused_data):
            raise zlib.error("it is not one whole stream")
    except zlib.error as error:
        raise Refusal(f"The body is not gzip, as its Content-Encoding says: {error}.") from None
    return text


def _read_batch(text: bytes) -> list[Report]:
    events = _decoded(text, list[Raw])
    if len(events) > MOST_IN_BATCH:
        raise TooLarge(f"A batch may have {MOST_IN_BATCH:,} events at most.")
    found = []
    for index, event in enumerate(events):
        try:
            found.append(read_event(bytes(event)))
        except Refusal as error:
            raise type(error)(f"Nothing was taken, for the event at index {index}. {error}") from None
    return found


def _decoded(text: bytes, kind: type[T]) -> T:
    try:
        return json.decode(text, type=kind)
    except (DecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"The body is not the JSON that this takes: {error}.") from None
    except RecursionError:
        raise Refusal(_TOO_DEEP) from None


def _is_too_deep(event: object) -> bool:
    level = [event] if isinstance(event, dict | list) else []
    for _ in range(DEEPEST):
        parts = (part for one in level for part in (one.values() if isinstance(one, dict) else one))
        level = [part for part in parts if isinstance(part, dict | list)]
    return bool(level)
