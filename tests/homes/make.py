"""Makes the home that a release leaves in `tests/data/homes`, by running the workflows in `dags`.

    python -m tests.homes.make 0.1.0

It runs in a sandbox, as /srv/shop on the host "example", so it holds nothing of the machine that made it.
"""

import argparse
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from cauce.server.process import address
from tests.support.api import Caller
from tests.support.command import Cauce, until

ROOT = Path(__file__).parents[2]
HOMES = ROOT / "tests" / "data" / "homes"
SHOP = Path("/srv/shop")

PASSWORD = "ana's password"
SECRETS = {"connection": "connection-secret", "variable": "variable-secret", "config": "config-secret"}

_CHANGING = {"now", "changed_at", "last_used_at"}
"""Fields that depend on when they are asked for."""


def populate(cauce, api):
    """Return the token that it made."""

    def do(*arguments, status=0):
        done = cauce(*arguments)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def have_ended(workflow, count):
        listed = api.get(f"/api/runs?workflow={workflow}")["items"]
        return [run["state"] for run in listed] == ["success"] * count

    do(
        "connections",
        "add",
        "shop",
        "--conn-uri",
        f"postgres://ana:{SECRETS['connection']}@db.example.com/shop",
    )
    do("variables", "set", "api_token", SECRETS["variable"])
    do("variables", "set", "region", "north")
    do("pools", "set", "warehouse", 2, "Queries at once")
    do("roles", "set", "seller", "--rank", "operator", "sales")
    api.post("/api/users", name="ana", role="seller", password=PASSWORD)

    do("backfill", "create", "--dag-id", "sales", "--from-date", "2024-01-01", "--to-date", "2024-01-01")
    until(lambda: have_ended("sales", 1))
    do("dags", "unpause", "sales")
    until(lambda: have_ended("sales", 2))
    do("dags", "trigger", "report", "-c", json.dumps({"password": SECRETS["config"]}), "--wait", status=1)
    config = cauce.write("ops: {shelves: {config: {shelves: [top, bottom]}}}", "config.yaml")
    do("run", "dags/stock.py", "stocktaking", "-c", config)
    do("assets", "materialize", "--select", "prices", "--wait")
    do("assets", "materialize", "--select", "stock", "--partition", "bolts...hoses", "--wait")
    until(lambda: 'cauce_lineage_backlog{to="graph"} 0.0' in api.get("/metrics"))
    return api.post("/api/tokens", role="viewer", name="dashboard")["token"]


def survey(api):
    """Return the API's answers about all that is stored, by path."""
    answers = {}

    def ask(path):
        answers[path] = _steady(api.get(f"/api/{path}"))
        return answers[path]

    for kind in ("connections", "variables", "pools", "users", "roles", "tokens", "backfills"):
        ask(kind)
    for run in ask("runs")["items"]:
        path = f"runs/{run['run_id']}"
        ask(f"{path}/config")
        ask(f"{path}/events")
        for task in {task["id"] for task in ask(path)["tasks"]}:
            ask(f"{path}/values?task={task}")
        for log in ask(f"{path}/logs")["items"]:
            if log["size"]:
                ask(f"{path}/logs/{quote(log['file'])}")
        version = f"workflows/{run['workflow']}/versions/{api.get(f'/api/{path}/timeline')['version']}"
        ask(version)
        ask(f"{version}/code")
    for asset in ask("assets")["items"]:
        ask(f"assets/history?key={asset['key']}")
    ask("assets/partitions?key=stock")
    for dataset in ask("lineage/datasets")["items"]:
        ask(f"lineage/datasets/{dataset['id']}")
        ask(f"lineage/datasets/{dataset['id']}/versions")
    for event in ask("lineage/events?limit=3")["items"]:
        ask(f"lineage/events/{event['id']}")
    ask("lineage/jobs")
    return answers


def _steady(answer):
    if isinstance(answer, dict):
        return {key: _steady(value) for key, value in answer.items() if key not in _CHANGING}
    return list(map(_steady, answer)) if isinstance(answer, list) else answer


def make(target):
    shutil.copytree(Path(__file__).with_name("dags"), SHOP / "dags", ignore=shutil.ignore_patterns("__*"))
    cauce = Cauce(SHOP)
    with cauce.start("serve", "dags", "--port", 0, stdout=subprocess.DEVNULL, stderr=None) as server:
        try:
            api = Caller(*until(lambda: address.find(SHOP / "home")))
            token = populate(cauce, api)
            answers = survey(api)
        finally:
            server.terminate()
    assert cauce("db", "backup", "copy").returncode == 0
    home = SHOP / "copy"
    known = {"password": PASSWORD, "token": token, "secrets": SECRETS}
    (SHOP / "known.json").write_text(json.dumps(known, indent=2) + "\n")
    lines = (f"{json.dumps([path, answer])}\n" for path, answer in sorted(answers.items()))
    (SHOP / "answers.jsonl").write_text("".join(lines))
    check_portable([SHOP / "answers.jsonl", *(path for path in home.rglob("*") if path.is_file())])

    # As text, which can be read and compared.
    with closing(sqlite3.connect(home / "cauce.db")) as store:
        (SHOP / "cauce.sql").write_text("".join(f"{line}\n" for line in store.iterdump()))
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(home, target / "home", ignore=shutil.ignore_patterns("cauce.db*"))
    shutil.copytree(SHOP / "dags", target / "dags", ignore=shutil.ignore_patterns("__*"))
    for name in ("cauce.sql", "answers.jsonl", "known.json"):
        shutil.copy(SHOP / name, target)


def check_portable(files):
    """Nothing may name this machine's folders, or a module of ours, which a later release is free to move."""
    packages = [path.name for path in (ROOT / "src" / "cauce").iterdir() if path.is_dir()]
    folders = [re.escape(f"{folder}/") for folder in (ROOT, sys.prefix, sys.base_prefix + "/lib")]
    unwanted = re.compile("|".join([*folders, rf"cauce[./]({'|'.join(packages)})\b"]).encode())
    for file in files:
        if found := unwanted.search(data := file.read_bytes()):
            sys.exit(f"{file.name} holds {data[max(0, found.start() - 60) : found.end() + 60]!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("version", help="the release, which names the folder")
    parser.add_argument("--in-sandbox", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not re.fullmatch(r"\d+\.\d+\.\d+", options.version):
        parser.error("a version is three numbers, such as 0.1.0")
    if options.in_sandbox:
        make(HOMES / options.version)
    else:
        sandbox = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", SHOP.parent, "--die-with-parent"]
        sandbox += [
            "--unshare-net",
            "--unshare-pid",
            "--proc",
            "/proc",
            "--unshare-uts",
            "--hostname",
            "example",
        ]
        env = {"PATH": os.environ["PATH"], "HOME": SHOP, "CAUCE_HOME": SHOP / "home", "USER": "ana"}
        command = [*sandbox, sys.executable, "-m", __spec__.name, options.version, "--in-sandbox"]
        sys.exit(subprocess.call(command, env=env, cwd=ROOT))
