"""Makes a crowded home: 1,000 workflows, 100,000 past runs, a graph of 5,000 tasks and a log of 100 MB.

    python -m benchmarks.crowd FOLDER
    CAUCE_HOME=FOLDER/home cauce serve FOLDER/dags

A copy of the home serves as well, with the same ``FOLDER/dags``. To serve only the API and the pages
(``server.listening.Api``), so that no file is loaded and nothing runs:

    python -m benchmarks.crowd FOLDER --api PORT

That prints a token and a link that signs in. ``FOLDER/landmarks.json`` names what is worth a look.
The workflows are loaded from real files. Their history is made up, and written straight to the store.
"""

import argparse
import json
import random
import signal
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from msgspec import msgpack
from sqlalchemy import Connection

from cauce.engine.ticks import Tick, manual_interval
from cauce.model.errors import ErrorInfo
from cauce.model.events import Event, EventKind
from cauce.model.home import Home
from cauce.model.runs import UNMAPPED, AttemptId
from cauce.model.settings import Settings
from cauce.model.spec import NodeSpec, WorkflowSpec
from cauce.model.states import State
from cauce.scheduler.catalog import Catalog
from cauce.server.process.listening import Api
from cauce.server.security.links import owner_link
from cauce.store import tables
from cauce.store.catalog import files, versions, workflows
from cauce.store.database import Database
from cauce.store.execution.writer import event_row
from cauce.store.prepared import Prepared

RUNS_EACH = 100
LOG_BYTES = 100_000_000
_WITH_EVENTS = 3
"""How many of each workflow's runs, the latest, have their events."""

_TEAMS = (
    "billing",
    "finance",
    "growth",
    "logistics",
    "marketing",
    "people",
    "risk",
    "sales",
    "search",
    "support",
)
_SUBJECTS = (
    "accounts",
    "contracts",
    "customers",
    "events",
    "invoices",
    "orders",
    "payments",
    "products",
    "refunds",
    "visits",
)
_JOBS = ("archive", "audit", "cleanup", "export", "features", "import", "mart", "report", "snapshot", "sync")
_ERRORS = (
    "ConnectionRefusedError: [Errno 111] Connection refused",
    "KeyError: 'customer_id'",
    "ValueError: 312 rows have a negative amount",
    "TimeoutError: the warehouse did not answer within 300 seconds",
)

_HEAD = """\
from datetime import datetime, timedelta

from airflow import DAG
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

"""

_SMALL = """
@task
def extract():
    return list(range(10))


@task
def transform(rows):
    return [row * 2 for row in rows]


@task
def load(rows):
    print(len(rows), "rows")


for name, schedule, tags, paused in [
{rows}
]:
    with DAG(
        name,
        schedule=schedule,
        tags=tags,
        is_paused_upon_creation=paused,
        start_date=datetime(2020, 1, 1),
        catchup=False,
        doc_md="Copies **yesterday's rows** to the warehouse.",
    ):
        load(transform(extract()))
"""

_GIANT = """
with DAG(
    "giant",
    schedule="@daily",
    start_date=datetime(2020, 1, 1),
    catchup=False,
    tags=["large"],
    doc_md="Ten layers of ten groups of fifty tasks.",
):
    above = []
    for layer in range(10):
        with TaskGroup(f"layer_{layer}"):
            for part in range(10):
                with TaskGroup(f"part_{part}"):
                    above += [EmptyOperator(task_id=f"step_{step:02}") for step in range(50)]
    for number, step in enumerate(above[500:]):
        step << above[number]
        if number % 5 == 0:
            step << above[number + 1]
"""

_CHATTY = """
with DAG("chatty", schedule=None, tags=["large"]):

    @task
    def talk():
        for number in range(1_000_000):
            print("Copied batch", number)

    talk()
"""


def make(folder: Path) -> dict[str, str]:
    """Return the landmarks."""
    chance = random.Random(0)
    _write_files(folder / "dags", chance)
    home = Home(str(folder / "home"))
    with Database(home) as database:
        _load(database, Settings(home=str(home.path)), folder / "dags")
        with database.write() as connection:
            if errors := files.problems(connection)[0]:
                raise RuntimeError(errors[0])
            last = _write_history(connection, chance)
            small = next(one.id for one in workflows.listed(connection) if one.starters and not one.paused)
    _write_log(home.log(AttemptId(last["chatty"], "talk", UNMAPPED, 1)))
    landmarks = {"small": small, "small_run": last[small], "giant": "giant", "giant_run": last["giant"]}
    landmarks |= {"log_run": last["chatty"], "log_task": "talk"}
    (folder / "landmarks.json").write_text(json.dumps(landmarks, indent=2))
    return landmarks


def _write_files(dags: Path, chance: random.Random) -> None:
    dags.mkdir(parents=True)
    for team in _TEAMS:
        rows = [
            f'    ("{team}_{subject}_{job}", {_schedule(chance)}, {[team, job]}, {chance.random() < 0.2}),'
            for subject in _SUBJECTS
            for job in _JOBS
        ]
        (dags / f"{team}.py").write_text(_HEAD + _SMALL.format(rows="\n".join(rows)))
    (dags / "giant.py").write_text(_HEAD + _GIANT)
    (dags / "chatty.py").write_text(_HEAD + _CHATTY)


def _schedule(chance: random.Random) -> str:
    minute, hour = chance.randrange(60), chance.randrange(24)
    weights = {
        f'"{minute} {hour} * * *"': 50,
        f'"{minute} {hour} * * 1-5"': 12,
        f'"{minute} {hour} * * {chance.randrange(7)}"': 12,
        f'"{minute} */6 * * *"': 5,
        f'"{minute} * * * *"': 2,
        '"@daily"': 4,
        "timedelta(days=2)": 3,
        "None": 12,
    }
    return chance.choices(list(weights), list(weights.values()))[0]


def _load(database: Database, settings: Settings, dags: Path) -> None:
    catalog = Catalog(database, settings, dags)
    thread = threading.Thread(target=catalog.run)
    thread.start()
    try:
        # ``loaded`` does not wait for a slow file.
        while thread.is_alive():
            with database.read() as connection:
                if {str(file) for file in dags.glob("*.py")} <= set(files.paths(connection)):
                    return
            time.sleep(0.2)
    finally:
        catalog.stop()
        thread.join()


def _write_history(connection: Connection, chance: random.Random) -> dict[str, str]:
    """Return the id of each workflow's last run."""
    now, planned = datetime.now(UTC) - timedelta(minutes=5), []
    for stored in workflows.listed(connection):
        spec = versions.spec_of(connection, stored.version)
        nodes = spec.in_order()
        if spec.schedules:
            last = manual_interval(spec.schedules[0], now)
            workflows.advance(connection, stored.starters[0], last_tick=last.end)
        else:
            end = now - timedelta(hours=chance.uniform(1, 24))
            last = Tick(end - timedelta(days=1), end)
        length, failing = last.end - last.start, chance.choice([0, 0, 0.01, 0.02, 0.15])
        for age in range({"giant": 5, "chatty": 1}.get(spec.id, RUNS_EACH)):
            tick = Tick(last.start - age * length, last.end - age * length)
            fails = age % 3 == 0 if spec.id == "giant" else spec.id != "chatty" and chance.random() < failing
            planned.append(
                (tick, spec, nodes, stored.version, fails, age < _WITH_EVENTS or spec.id == "giant")
            )
    history = _History(chance)
    last_runs = {plan[1].id: history.add(*plan) for plan in sorted(planned, key=lambda plan: plan[0].end)}
    history.write(connection)
    return last_runs


class _History:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._rows: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def add(
        self, tick: Tick, spec: WorkflowSpec, nodes: list[NodeSpec], version: str, fails: bool, told: bool
    ) -> str:
        chance, serial, began = self._chance, len(self._rows["run"]) + 1, tick.end.timestamp()
        broken = chance.choice(nodes) if fails else None
        events: list[tuple[float, str | None, Event]] = [(began, None, Event(EventKind.RUN_STARTED))]
        ends: dict[str, float] = {}
        stopped: set[str] = set()
        for node in nodes:
            start = max((ends[above] for above in node.upstream), default=began) + 0.01
            if stopped.intersection(node.upstream):
                state, error, ends[node.id] = State.UPSTREAM_FAILED, None, start
                events.append((start, node.id, Event(EventKind.TASK_NOT_RUN, state)))
            else:
                error = self._error(node) if node is broken else None
                state, ends[node.id] = State.FAILED if error else State.SUCCESS, start + chance.uniform(1, 40)
                ending = Event(EventKind.ATTEMPT_ENDED, state, error.summary if error else None)
                events += [
                    (start, node.id, Event(EventKind.ATTEMPT_STARTED)),
                    (ends[node.id], node.id, ending),
                ]
            if state is not State.SUCCESS:
                stopped.add(node.id)
            self._add_task(serial, node.id, state, start, ends[node.id], error)
        state, ended = State.FAILED if fails else State.SUCCESS, max(ends.values()) + 0.01
        if told:
            self._add_events(serial, [*events, (ended, None, Event(EventKind.RUN_ENDED, state))])
        id, trigger = (
            str(UUID(int=chance.getrandbits(128), version=4)),
            "scheduled" if spec.schedules else "manual",
        )
        self._rows["run"].append(
            {"serial": serial, "id": id, "workflow": spec.id, "name": f"{trigger}__{tick.start.isoformat()}"}
            | {
                "version": version,
                "generation": 1,
                "state": state,
                "trigger": trigger,
                "tags": msgpack.encode({}),
            }
            | {"logical_date": tick.start, "interval_start": tick.start, "interval_end": tick.end}
            | {"created_at": began, "started_at": began, "ended_at": ended}
        )
        return id

    def write(self, connection: Connection) -> None:
        connection.execute(tables.run.insert(), self._rows["run"])
        for table in (tables.task, tables.attempt, tables.event):
            rows = self._rows[table.name]
            Prepared(table.insert().inline(), list(rows[0])).each(connection, rows)

    def _error(self, node: NodeSpec) -> ErrorInfo:
        summary, code = self._chance.choice(_ERRORS), "rows = warehouse.fetch(query)"
        trace = f"Traceback (most recent call last):\n  {node.place}\n    {code}\n{summary}\n"
        return ErrorInfo(summary, node.place, code, trace)

    def _add_task(
        self, serial: int, node: str, state: State, start: float, end: float, error: ErrorInfo | None
    ) -> None:
        ran = state is not State.UPSTREAM_FAILED
        row = {"run": serial, "node": node, "idx": UNMAPPED, "state": state.value}
        row |= {"started_at": start if ran else None, "ended_at": end}
        self._rows["task"].append(row | {"attempts": int(ran), "round": 0, "spent": 0})
        if ran:
            self._rows["attempt"].append(row | {"number": 1, "error": error and msgpack.encode(error)})

    def _add_events(self, serial: int, events: list[tuple[float, str | None, Event]]) -> None:
        for position, (at, node, event) in enumerate(sorted(events, key=lambda one: one[0]), 1):
            attempt = int(event.kind is not EventKind.TASK_NOT_RUN) if node else None
            self._rows["event"].append(
                {"run": serial, "position": position, "at": at, "node": node, "idx": UNMAPPED}
                | {"attempt": attempt, **event_row(event)}
            )


def _write_log(path: Path) -> None:
    path.parent.mkdir(parents=True)
    line = (
        "INFO Copied batch {:07} of the table orders from the shop's database to the warehouse: 500 rows.\n"
    )
    with path.open("w") as log:
        log.writelines(map(line.format, range(LOG_BYTES // len(line.format(0)) + 1)))


def _serve_api(home: Home, port: int) -> None:
    with Database(home) as database, Api(database, Settings(home=str(home.path)), "127.0.0.1", port) as api:
        print(f"Token: {api.token}\nSign in: {owner_link(database, api.url)}", flush=True)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pause()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--api", type=int, metavar="PORT", help="serve only the API, on a crowd made earlier")
    arguments = parser.parse_args()
    if arguments.api is None:
        print(json.dumps(make(arguments.folder), indent=2))
    else:
        _serve_api(Home(str(arguments.folder / "home")), arguments.api)
