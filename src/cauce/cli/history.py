"""Reads past runs for ``cauce runs``."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import to_builtins
from sqlalchemy import Connection

from cauce.cli import report
from cauce.cli.output import duration, iso, printable, show, show_json, show_table, stamp
from cauce.model.home import Home
from cauce.model.problems import Refusal, suggest
from cauce.model.runs import TaskRecord
from cauce.scheduler.edits import settle_abandoned
from cauce.store import runs
from cauce.store.database import Database
from cauce.store.settings import read_settings


@contextmanager
def reading() -> Iterator[tuple[Home, Connection]]:
    home = Home(read_settings().home)
    with Database(home) as database:
        settle_abandoned(database, time.time())
        with database.read() as connection:
            yield home, connection


def list_runs(workflow: str | None, limit: int, as_json: bool) -> None:
    with reading() as (_, connection):
        records = [stored.record for stored in runs.recent(connection, workflow, limit)]
    if as_json:
        show_json(list(map(report.summary_json, records)))
    elif not records:
        show(f"There are no runs{f' of {workflow!r}' if workflow else ''} yet. `cauce run FILE` makes one.")
    else:
        rows = (
            [
                run.info.id,
                run.info.workflow,
                run.state,
                stamp(run.info.started_at),
                duration(run.info.started_at, run.ended_at),
            ]
            for run in records
        )
        show_table(["RUN", "WORKFLOW", "STATE", "STARTED", "TOOK"], rows)


def show_run(run_id: str, as_json: bool) -> None:
    with reading() as (_, connection):
        report.show_run(connection, run_id, as_json)


def show_logs(run_id: str, wanted: str | None, number: int | None, as_json: bool) -> None:
    with reading() as (home, connection):
        stored = runs.find(connection, run_id)
        tasks = {(task.node, task.index): task for task in runs.tasks(connection, stored.serial)}
        attempts = runs.attempts(connection, stored)
    names = {name for task in tasks.values() for name in (task.node, task.label)}
    if wanted is not None and wanted not in names:
        raise Refusal(
            f"The run has no task {wanted!r}.{suggest(wanted, names)} `cauce runs show` lists them."
        )
    chosen = [
        (task, attempt)
        for attempt in attempts
        for task in [
            tasks.get((attempt.id.node, attempt.id.index)) or TaskRecord(attempt.id.node, attempt.id.index)
        ]
        if wanted in (None, task.node, task.label) and number in (None, attempt.id.number)
    ]
    if as_json:
        show_json(
            [
                {"task": task.node, "index": report.index_json(task), "attempt": attempt.id.number}
                | {"state": attempt.state, "log": "".join(_text(home.log(attempt.id)))}
                for task, attempt in chosen
            ]
        )
        return
    if not chosen:
        show("No such attempt has been made.")
    sections = [
        (f"{task.label}, attempt {attempt.id.number}: {attempt.state}", home.log(attempt.id))
        for task, attempt in chosen
    ]
    if wanted is None and (run_log := home.run_log(stored.record.info.id)).exists():
        sections.append(("the run's callbacks", run_log))
    for title, path in sections:
        show(f"==> {title}")
        last = "\n"
        for last in _text(path):
            print(printable(last), end="")
        print(end="" if last.endswith("\n") else "\n")


def show_events(run_id: str, as_json: bool) -> None:
    with reading() as (_, connection):
        stored = runs.find(connection, run_id)
        tasks = {(task.node, task.index): task for task in runs.tasks(connection, stored.serial)}
        events = runs.events(connection, stored.serial)
    rows, objects = [], []
    for logged in events:
        event = logged.event
        task = logged.node and (
            tasks.get((logged.node, logged.index)) or TaskRecord(logged.node, logged.index)
        )
        details = [
            event.name,
            event.message,
            *(f"{key}={entry.value}" for key, entry in event.metadata.items()),
        ]
        rows.append([stamp(logged.at), task and task.label, event.kind, " ".join(filter(None, details))])
        objects.append(
            {"at": iso(logged.at), "task": logged.node, "index": report.index_json(task) if task else None}
            | {"attempt": logged.attempt, "name": None, "message": None, "passed": None, "metadata": {}}
            | to_builtins(event)
        )
    if as_json:
        show_json(objects)
    else:
        show_table(["AT", "TASK", "EVENT", "DETAILS"], rows)


def _text(path: Path) -> Iterator[str]:
    """Yield a log in pieces. An attempt that wrote nothing has no file."""
    if path.exists():
        with path.open(encoding="utf-8", errors="replace") as file:
            yield from iter(lambda: file.read(1 << 20), "")
