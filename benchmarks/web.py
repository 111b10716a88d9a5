"""The web UI on a crowded home: how soon each page is usable, what it loads, and what its calls cost."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from benchmarks.lineage_graph import layer_events
from benchmarks.measuring import Figure, timed
from benchmarks.serving import OURS, served

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Request

PAGE, CALL, SCRIPTS = "page usable: ", "call at p95: ", "the first page's JavaScript, compressed"

_CALLS_PER_RUN = 10
_QUIET_MILLISECONDS = 700
_LINEAGE_LAYERS = 10

_ASSETS = """
from dagster import DailyPartitionsDefinition, asset

days = DailyPartitionsDefinition("2021-01-01", end_date="2023-09-28")
assets = [
    asset(name=f"a{n}", group_name=f"g{n // 50}", partitions_def=days, deps=[f"a{n // 2}"] if n else [])(
        lambda: None
    )
    for n in range(1000)
]
"""

# Each path, with what must all be on the page before it counts as usable.
_OF_WORKFLOW = {
    "": [".piece"],
    "/grid": [".task-grid tbody tr[aria-rowindex]"],
    "/runs": ["table.runs tbody tr"],
    "/durations": [".trend svg"],
    "/schedule": [".workflow-schedule tbody tr"],
    "/docs": [".fill.padded p"],
    "/code": [".code-line"],
    "/launch": [".launch-options", ".config-pane"],
    "/backfill": [".launch-options", ".backfill-preview"],
}
_ADMIN = ("connections", "variables", "pools", "users", "sessions", "roles", "tokens", "settings", "audit")
_PAGES = {
    "/": ["[aria-label=Failed] li", "[aria-label=Next] li"],
    "/workflows": ["table.workflows tbody tr"],
    "/workflows?text=mart&state=success": ["table.workflows tbody tr"],
    "/runs": ["table.runs tbody tr"],
    "/runs?state=failed&text=s&page=20": ["table.runs tbody tr"],
    **{
        f"/workflows/{id}{tab}": parts for id in ("{small}", "{giant}") for tab, parts in _OF_WORKFLOW.items()
    },
    "/backfills/{backfill}": [".backfill-runs tbody tr"],
    "/runs/{small_run}": [".run-row"],
    "/runs/{giant_run}": [".run-row"],
    "/runs/{giant_run}?task=&tab=events": [".run-row", ".run-events tbody tr"],
    "/runs/{log_run}?task={log_task}": [".run-row", ".fill pre"],
    **{f"/lineage{tab}": [".lineage-list tbody tr"] for tab in ("", "?text=t19", "/jobs", "/events")},
    "/lineage/datasets/{dataset}?depth=5": [".piece"],
    "/lineage/datasets/{dataset}/columns": [".column-table"],
    "/lineage/datasets/{dataset}/details": [".lineage-card td", ".uses li"],
    "/lineage/datasets/{dataset}/versions": [".lineage-list tbody tr"],
    "/lineage/jobs/{job}": [".piece"],
    "/lineage/jobs/{job}/details": [".code-line", ".uses li"],
    "/lineage/jobs/{job}/runs": [".lineage-list tbody tr"],
    "/lineage?namespace=asset": [".lineage-list tbody tr"],
    "/lineage?namespace=asset&view=graph": [".piece"],
    "/lineage/assets/a1": [".lineage-card", ".uses li"],
    "/lineage/assets/a1/partitions": [".heat-map"],
    "/workflows/{small}?datasets=on": [".piece"],
    **{f"/admin/{tab}": ["main tbody tr, main .empty"] for tab in _ADMIN},
    "/account": [".account-facts"],
    "/reference": [".route-list a"],
    "/sign-in": [".sign-in form"],
}

# The page keeps its own time, from the start of its navigation to the frame after its parts are there.
_STOPWATCH = """
window.usable = new Promise((resolve) => {
  function look() {
    const missing = %s.filter((part) => !document.querySelector(part));
    if (missing.length === 0) requestAnimationFrame(() => resolve(performance.now()));
    else if (performance.now() > 30000) resolve(missing.join(" and "));
    else requestAnimationFrame(look);
  }
  look();
});
"""


class _Call(NamedTuple):
    method: str
    path: str
    body: str | None


class _Visit(NamedTuple):
    seconds: float
    script_bytes: int
    calls: dict[_Call, dict[str, str]]
    """Each with the headers that it was sent with."""


def measure(programs: Path, runs: int) -> Iterator[Figure]:
    from benchmarks import crowd
    from tests.support.browser import chromium, visiting

    folder = Path("crowd").absolute()
    names = crowd.make(folder)
    (folder / "dags" / "assets.py").write_text(_ASSETS)
    with served(programs, folder / "dags") as server, chromium() as browser:
        server.slowly_until(lambda: not server.call("/health")["loading"])
        days = {"workflow": names["small"], "start": "2021-01-01", "end": "2021-01-10"}
        names["backfill"] = str(server.call("backfills", days)["backfill"]["id"])
        server.slowly_until(lambda: server.call(f"backfills/{names['backfill']}")["ended_at"])
        for layer in range(1, _LINEAGE_LAYERS):
            server.call("v1/lineage/batch", layer_events(layer))
        for kind in ("dataset", "job"):
            names[kind] = server.call(f"lineage/{kind}s?search=layer5.t1000")["items"][0]["id"]
        with visiting(browser, server.url) as page:
            page.goto(timed(programs / "cauce", "users", "link", CAUCE_HOME=folder / "home")[0].strip())
            page.get_by_role("navigation", name="Main").wait_for()
            session = page.context.storage_state()

        calls: dict[_Call, dict[str, str]] = {}
        for path, parts in _PAGES.items():
            profile = None if path == "/sign-in" else session
            visits = [_visit(browser, server.url, profile, path.format(**names), parts) for _ in range(runs)]
            yield Figure(OURS, PAGE + path, None, median(visit.seconds for visit in visits[1:]))
            if path == "/":
                yield Figure(OURS, SCRIPTS, None, visits[0].script_bytes / 1000, unit="KB")
            for visit in visits:
                calls |= visit.calls

        slowest: dict[str, float] = {}
        for call, headers in calls.items():
            name, p95 = _name(call, names), _p95(server.url, call, headers, runs * _CALLS_PER_RUN)
            slowest[name] = max(p95, slowest.get(name, 0))
        for name, seconds in slowest.items():
            yield Figure(OURS, CALL + name, None, 1000 * seconds, unit="ms")


def _visit(browser: "Browser", url: str, session: Any, path: str, parts: list[str]) -> _Visit:
    """Open a page in a new profile, so with nothing cached."""
    from tests.support.browser import visiting

    with visiting(browser, url, storage_state=session) as page:
        requests: list[Request] = []
        page.on("request", lambda request: requests.append(request))
        page.add_init_script(_STOPWATCH % json.dumps(parts))
        page.goto(path, wait_until="commit")
        if isinstance(usable := page.evaluate("window.usable"), str):
            raise RuntimeError(
                f"{path} never showed {usable}. It says:\n{page.inner_text('main, .sign-in')[:1000]}"
            )
        # Some calls follow from the answers to others.
        page.wait_for_timeout(_QUIET_MILLISECONDS)
        calls, script_bytes = {}, 0
        for request in list(requests):
            # A page gives up a call that it no longer needs.
            if (response := request.response()) is None:
                continue
            target = request.url.removeprefix(url)
            if response.status >= 400 and session:
                raise RuntimeError(f"{path} asked for {target}, and got {response.status}")
            if request.resource_type == "script":
                script_bytes += request.sizes()["responseBodySize"]
            elif request.resource_type == "fetch" and response.ok:
                calls[_Call(request.method, target, request.post_data)] = request.all_headers()
    return _Visit(usable / 1000, script_bytes, calls)


def _p95(url: str, call: _Call, headers: dict[str, str], times: int) -> float:
    seconds = []
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        for _ in range(times):
            start = time.perf_counter()
            connection.request(call.method, call.path, call.body and call.body.encode(), headers)
            response = connection.getresponse()
            body = response.read()
            seconds.append(time.perf_counter() - start)
            if response.status >= 400:
                raise RuntimeError(f"{call} got {response.status}: {body[:1000]!r}")
    return quantiles(seconds, n=20, method="inclusive")[-1]


def _name(call: _Call, names: dict[str, str]) -> str:
    """Calls that differ only in their query share a name, and the slowest counts."""
    known = {value: f"{{{name}}}" for name, value in names.items()}
    return f"{call.method} {'/'.join(known.get(part, part) for part in urlsplit(call.path).path.split('/'))}"
