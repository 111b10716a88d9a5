"""Send a server requests that are made from its OpenAPI description. Exit with 1 if it fails at any.

It all runs in a sandbox with no network, no other program's sockets, and nothing writable that lasts.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import quote

import msgspec

from cauce import __version__
from cauce.model import remote
from tests.fuzzing.made_up import Maker
from tests.support.api import Caller
from tests.support.command import Cauce
from tests.support.lineage_graph import event, run_id, table
from tests.support.processes import Stage
from tests.support.servers import program
from tests.support.serving import Server

ROOT = Path(__file__).parents[2]

FLOWS = """
    from datetime import datetime
    from airflow.sdk import DAG, Param, task

    params = {"n": Param(1, type="integer")}
    with DAG("flow", schedule="@daily", start_date=datetime(2024, 1, 1), params=params):
        @task
        def first():
            print("hello")
            open(f"{__file__}.csv", "w").close()
            return [1, 2]

        task(task_id="each")(lambda n: 1 / (n - 1)).expand(n=first())
"""
ASSETS = """
    import dagster as dg

    @dg.asset(partitions_def=dg.DailyPartitionsDefinition("2024-01-01", end_date="2024-01-06"))
    def daily(): ...

    @dg.asset(deps=[daily])
    def total(): ...

    defs = dg.Definitions(assets=[daily, total], jobs=[dg.define_asset_job("days", [daily])])
"""

EVENT = event(
    "job",
    1,
    reads=[table("a", "x:int")],
    writes=[table("b", "y", made_from={"y": "a.x", "*": "a.x"}, documentation={"description": "B"})],
    run_facets={
        "parent": {"run": {"runId": run_id("parent")}, "job": {"namespace": "etl", "name": "parent"}},
        "nominalTime": {"nominalStartTime": "2024-01-01T00:00:00Z"},
        "errorMessage": {"message": "No", "programmingLanguage": "python"},
    },
    sql={"query": "INSERT INTO b SELECT x FROM a"},
    jobType={"jobType": "TASK", "integration": "SPARK", "processingType": "BATCH"},
)
# The description leaves these bodies open.
SAMPLES = {"/api/v1/lineage": EVENT, "/api/v1/lineage/batch": [EVENT]}
PACKED = {"/api/work/join": remote.Join, "/api/work/exchange": remote.Request}


def sandbox():
    hidden = [word for folder in ("/tmp", "/run") for word in ("--tmpfs", folder)]
    kept = [word for folder in (ROOT, sys.prefix, sys.base_prefix) for word in ("--ro-bind", folder, folder)]
    apart = ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--chdir", ROOT]
    system = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    return [program("bwrap"), *system, *hidden, *kept, *apart]


def populate(server, api):
    """Make one of everything, and return what exists by the name of the fields that take it."""
    run = server.trigger("flow", name="named")
    server.loaded("days")
    api.post("/api/connections", connections={"db": {"conn_type": "sqlite", "host": "/tmp/a.db"}})
    api.post("/api/variables", variables={"db": {"value": "{}"}})
    api.post("/api/users", name="ana", role="viewer")
    api.post("/api/backfills", workflow="flow", start="2024-01-01", end="2024-01-02")
    api.ok("POST", "/api/v1/lineage", EVENT)
    server.until(lambda: api.get(f"/api/runs/{run}")["ended_at"])
    version = api.get("/api/workflows/flow/versions")["items"][0]["id"]
    dataset = api.get("/api/lineage/datasets")["items"][0]
    job = api.get("/api/lineage/jobs?search=job")["items"][0]
    workflows, tasks, assets = ["flow", "days"], ["first", "each"], ["daily", "total"]
    days = ["2024-01-02", "2024-01-04"]
    return {
        "/api/workflows/{id}": workflows,
        "/dags/{id}": [*workflows, "~"],
        "/api/runs/{id}": [run],
        "/api/v1/jobs/runs/{id}": [run_id("job 1")],
        "/api/connections/{id}": ["db"],
        "/api/lineage/datasets/{id}": [dataset["id"]],
        "/api/lineage/jobs/{id}": [job["id"]],
        "id": [1, 2, "1"],
        "workflow": workflows,
        "run": [run],
        "name": ["named", "ana", "other"],
        "key": ["db", *assets],
        "file": [one["file"] for one in api.get(f"/api/runs/{run}/logs")["items"]],
        "role": ["viewer", "operator"],
        "namespace": [dataset["namespace"], job["namespace"]],
        "job": [job["name"], job["id"]],
        "nodeId": [f"dataset:{dataset['namespace']}:{dataset['name']}", f"job:{job['namespace']}:job"],
        "selection": ["*total", "key:daily+ and not group:default"],
        "partition": days,
        "partitions": [*days, "...".join(days)],
        "yaml": ["n: 2"],
        "index": [0],
        **dict.fromkeys(("node", "dataset"), (dataset["id"], dataset["name"])),
        **dict.fromkeys(("version", "old"), (version,)),
        **dict.fromkeys(("task", "tasks", "task_id"), tasks),
        **dict.fromkeys(("assets", "only"), assets),
        **dict.fromkeys(("start", "end", "logical_date", "since", "until", "before", "after"), days),
    }


def escaped(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return quote(text, safe="", errors="surrogatepass")


def request_for(path, operation, maker):
    """Return a target and a body. Two requests in three are damaged."""
    chance, parts = maker.chance, {"path": {}, "query": {}}
    for one in operation.get("parameters", ()):
        if one.get("required") or chance.random() < 0.35:
            ids = (start for start in maker.known if "/" in start and start in path and one["name"] == "id")
            parts[one["in"]][one["name"]] = maker.valid(one["schema"], next(ids, one["name"]))
    if path in SAMPLES:
        parts["body"] = SAMPLES[path] if chance.random() < 0.3 else maker.damaged(SAMPLES[path])
    elif path in PACKED:
        parts["body"] = maker.valid({"$ref": f"/worker.{PACKED[path].__name__}"})
    elif "requestBody" in operation:
        parts["body"] = maker.valid(operation["requestBody"]["content"]["application/json"]["schema"])
    places = [(parts[where], name) for where in ("path", "query") for name in parts[where]]
    places += [(parts, "body")] * 4 * ("body" in parts)
    if places and chance.random() < 2 / 3:
        holder, name = chance.choice(places)
        holder[name] = maker.damaged(holder[name])
    query = [
        f"{name}={escaped(one)}"
        for name, value in parts["query"].items()
        for one in (value if isinstance(value, list) else [value])
        if one is not None
    ]
    target = path.format_map({name: escaped(value) for name, value in parts["path"].items()})
    return f"{target}?{'&'.join(query)}", encoded(parts["body"], path in PACKED) if "body" in parts else None


def encoded(body, packed):
    if packed:
        with suppress(OverflowError, UnicodeError):
            return msgspec.msgpack.encode(body)
    return json.dumps(body).encode()


def status_of(caller, method, target, body):
    headers = caller.sends | {remote.RELEASE_HEADER: __version__, remote.KEY_HEADER: "key"}
    headers |= {"Authorization": f"Bearer {caller.token}"} if caller.token else {}
    with closing(HTTPConnection(caller.url.removeprefix("http://"), timeout=120)) as connection:
        try:
            connection.request(method, target, body, headers)
            with connection.getresponse() as answer:
                answer.read()
                return answer.status
        except (OSError, HTTPException) as error:
            return type(error).__name__


def fuzz(options):
    cauce = Cauce(Path("/tmp"))
    server = Server(cauce, Stage(cauce))
    server.write(FLOWS)
    server.write(ASSETS, "assets.py")
    server.start()
    owner = Caller(server.url, server.token)
    known, described = populate(server, owner), owner.get("/openapi.json")
    callers = {"worker": owner.as_role("worker"), "viewer": owner.as_user("vera", "viewer")}
    _, packed = msgspec.json.schema_components(PACKED.values(), ref_template="/worker.{name}")
    schemas = described["components"]["schemas"] | {f"worker.{name}": one for name, one in packed.items()}
    maker = Maker(schemas, known, random.Random(options.seed))
    routes = [
        (method.upper(), path, operation)
        for path, methods in described["paths"].items()
        for method, operation in methods.items()
        if options.only in f"{method.upper()} {path}"
    ]
    # What reads comes again, to meet what was written. What takes things away comes last.
    reading = [route for route in routes if route[0] == "GET"]
    removing = [route for route in routes if route[0] == "DELETE" or route[1].endswith("sign-out")]
    writing = [route for route in routes if route not in reading + removing]
    statuses, failures = Counter(), {}
    for method, path, operation in reading + writing * 2 + reading + removing:
        for _ in range(
            options.requests if operation.keys() & {"parameters", "requestBody"} or path in PACKED else 1
        ):
            request = method, *request_for(path, operation, maker)
            caller = callers.get(operation["x-role"], owner) if maker.chance.random() < 0.8 else owner
            statuses[status := status_of(caller, *request)] += 1
            if not isinstance(status, int) or status >= 500:
                failures.setdefault(f"{method} {path}", f"{status}: {request[1][:500]} {request[2]!r:.2000}")
    # The scheduler has had to act on all that was taken.
    if "Traceback" in server.log or server.process.poll() is not None:
        failures["The server's output"] = server.log[-1_000_000:]
    for label, failure in failures.items():
        print(f"{label}\n  {failure}")
    print(f"{statuses.total()} requests: {json.dumps(dict(statuses.most_common()))}")
    return bool(failures)


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzzing.api", description=__doc__)
    parser.add_argument("--requests", type=int, default=100, help="to a route in each pass (%(default)s)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--only", default="", metavar="TEXT", help="routes that have this in 'METHOD /path'")
    options = parser.parse_args()
    if os.environ.get("SANDBOXED"):
        return fuzz(options)
    print(f"Seed {options.seed}.", flush=True)
    env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": "/tmp", "CAUCE_HOME": "/tmp/home"}
    env |= {"SANDBOXED": "1", "PYTHONHASHSEED": "0"}
    command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--seed", str(options.seed)]
    return subprocess.call([*sandbox(), *command], env=env)


if __name__ == "__main__":
    sys.exit(main())
