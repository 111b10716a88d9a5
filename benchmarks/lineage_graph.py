"""The lineage graph: how fast others' events are taken in, and how soon a deep graph is answered."""

import asyncio
import json
import random
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from benchmarks.measuring import Figure
from benchmarks.serving import OURS, folder, served

INTAKE = "lineage events taken in singly, from 32 clients"
GRAPH = "depth 20 among 100,000 datasets: "

_CLIENTS, _EVENTS = 32, 4000
_LAYERS, _WIDTH = 50, 2000
_NAMESPACE = "postgres://warehouse:5432"
_FACET = {"_producer": "https://example.com/benchmark", "_schemaURL": "https://example.com/facet.json"}
_COLUMNS = ("id", "customer", "placed_at", "total", "status")


def _table(name: str, *sources: str) -> dict[str, Any]:
    facets = {"schema": _FACET | {"fields": [{"name": column, "type": "text"} for column in _COLUMNS]}}
    if sources:
        inputs = [{"namespace": _NAMESPACE, "name": source, "field": "total"} for source in sources]
        facets["columnLineage"] = _FACET | {"fields": {"total": {"inputFields": inputs}}}
    return {"namespace": _NAMESPACE, "name": name, "facets": facets}


def _event(type: str, run: str, target: str, sources: Sequence[str]) -> dict[str, Any]:
    """A SQL task's, with schemas and column lineage."""
    sql = _FACET | {"query": f"INSERT INTO {target} SELECT * FROM {' NATURAL JOIN '.join(sources)}"}
    return {
        "eventType": type,
        "eventTime": datetime.now(UTC).isoformat(),
        "producer": _FACET["_producer"],
        "run": {"runId": run},
        "job": {"namespace": "etl", "name": f"load {target}", "facets": {"sql": sql}},
        "inputs": list(map(_table, sources)),
        "outputs": [_table(target, *sources)],
    }


def _runs(count: int) -> list[bytes]:
    """The starts and ends of runs of 500 jobs."""
    events = []
    for number in range(count // 2):
        run, job = str(uuid4()), number % 500
        sources = f"shop.raw.t{job}", f"shop.raw.t{job + 1}"
        events += (_event(type, run, f"shop.mart.t{job}", sources) for type in ("START", "COMPLETE"))
    return [json.dumps(event).encode() for event in events]


async def _post_singly(url: str, token: str, bodies: list[bytes]) -> None:
    """With bare sockets, as the clients share the processors with the server."""
    address, waiting = urlsplit(url), iter(bodies)
    head = f"POST /api/v1/lineage HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {token}\r\n"
    start = f"{head}Content-Type: application/json\r\n".encode()

    async def client() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for body in waiting:
            writer.write(b"%bContent-Length: %d\r\n\r\n%b" % (start, len(body), body))
            if not (answer := await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 201"):
                raise RuntimeError(f"An event was answered with {answer!r}")
        writer.close()

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))


def intake(programs: Path, runs: int) -> Iterator[Figure]:
    with served(programs, folder()) as server:
        token, rates = server.call("tokens", {"role": "lineage"})["token"], []
        for _ in range(runs):
            bodies, start = _runs(_EVENTS), time.perf_counter()
            asyncio.run(_post_singly(server.url, token, bodies))
            rates.append(_EVENTS / (time.perf_counter() - start))
        if (kept := server.call("lineage/events?limit=1")["total"]) != runs * _EVENTS:
            raise RuntimeError(f"{kept} events were kept, not {runs * _EVENTS}")
    yield Figure(OURS, INTAKE, None, median(rates[1:]), unit="a second")


def layer_events(layer: int) -> list[dict[str, Any]]:
    """Each table is made from two that lie near it in the layer before, so a graph widens with its depth."""
    chance = random.Random(layer)
    return [
        _event(
            "COMPLETE",
            str(uuid4()),
            f"layer{layer}.t{number}",
            [f"layer{layer - 1}.t{(number + step) % _WIDTH}" for step in (0, chance.choice((-2, -1, 1, 2)))],
        )
        for number in range(_WIDTH)
    ]


def graph(programs: Path, runs: int) -> Iterator[Figure]:
    with served(programs, folder()) as server:
        for layer in range(1, _LAYERS):
            server.call("v1/lineage/batch", layer_events(layer))
        if (total := server.call("lineage/datasets?limit=1")["total"]) != _LAYERS * _WIDTH:
            raise RuntimeError(f"The graph has {total} datasets")
        seconds: dict[str, list[float]] = {}
        for run in range(runs):
            name = f"layer{_LAYERS // 2}.t{run * 97 % _WIDTH}"
            id = server.call(f"lineage/candidates?name={name}")["items"][0]["dataset"]["id"]
            for what, path in {
                "jobs and datasets": f"lineage/graph?node={id}&depth=20&limit=10000",
                "columns": f"lineage/columns?dataset={id}&column=total&depth=20&limit=10000",
                "Marquez's, to 1,000 nodes": f"v1/lineage?nodeId=dataset:{_NAMESPACE}:{name}&depth=20",
            }.items():
                start = time.perf_counter()
                found = server.call(path)
                seconds.setdefault(what, []).append(time.perf_counter() - start)
                if "graph" in found:
                    whole = len(found["graph"]) == 1000
                else:
                    depths = {node["depth"] for node in found.get("nodes") or found["columns"]}
                    whole = not found["cut"] and min(depths) == -20 and max(depths) == 20
                if not whole:
                    raise RuntimeError(f"{path} gave less than it should")
    for what, times in seconds.items():
        yield Figure(OURS, GRAPH + what, None, 1000 * median(times[1:]), unit="ms")
