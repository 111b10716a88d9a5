"""Stores Airflow's runs a few at a time, and then has each schedule go on from where Airflow's had got."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection

from cauce.cli.airflow_import.report import Report
from cauce.cli.airflow_import.source import Source
from cauce.cli.airflow_import.translation import Imported, translated
from cauce.model.changes import Changes
from cauce.model.errors import ErrorInfo
from cauce.model.messages import Code
from cauce.model.runs import Attempt, AttemptId, Outcome
from cauce.model.states import State
from cauce.scheduler import launch
from cauce.store import tables
from cauce.store.catalog import handover, versions, workflows
from cauce.store.catalog.handover import Handover
from cauce.store.coordination import notices
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.execution.writer import RunWriter
from cauce.store.upkeep.cleaning import PAUSE, ROWS

_DATED = ("scheduled", "backfill")
_ROWS_OF_A_RUN = 20
"""What storing a run costs, in rows of tasks."""
_UNDATED = "import"
"""The owner of a run with no logical date: like a trial with ``cauce run``, it is no part of the past."""
_FAILURE = ErrorInfo("It failed in Airflow, which has its log")


class History:
    def __init__(self, database: Database, report: Report) -> None:
        self._database = database
        self._report = report
        self._last_ticks: dict[str, datetime] = {}

    def import_runs(self, source: Source) -> None:
        report = self._report
        for batch in _batches(self._owed(source)):
            # Most runs of a second import need no write.
            with self._database.read() as connection:
                same = [self._is_stored(connection, one) for one in batch]
            taken = [one for one, is_same in zip(batch, same, strict=True) if is_same]
            report.runs.unchanged += len(taken)
            if changed := [one for one, is_same in zip(batch, same, strict=True) if not is_same]:
                with self._writing() as connection:
                    taken += [one for one in changed if self._take(connection, one)]
            report.unfinished += [one.label for one in taken if one.record.state is State.CANCELLED]
            report.without_conf += [one.label for one in taken if one.lost_conf]

    def hand_over(self, paused: dict[str, bool], overwrite: bool) -> None:
        for workflow in sorted(paused.keys() | self._last_ticks.keys()):
            with self._writing() as connection:
                self._hand_over(connection, workflow, paused.get(workflow, True), overwrite)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._database.read() if self._report.dry_run else self._database.write() as connection:
            yield connection
        if not self._report.dry_run:
            time.sleep(PAUSE)

    def _owed(self, source: Source) -> Iterator[Imported]:
        """Leave out the newest scheduled runs if nothing in them has begun: the schedule makes them again."""
        unbegun = []
        for row, tasks in source.runs():
            one = translated(row, tasks, source.version)
            info = one.record.info
            if info.trigger == "scheduled" and not one.begun:
                unbegun.append(one)
                continue
            if info.trigger in _DATED and one.dated and one.begun:
                last = self._last_ticks.get(info.workflow, info.interval_end)
                self._last_ticks[info.workflow] = max(last, info.interval_end)
            yield one
        for one in unbegun:
            info = one.record.info
            if info.workflow in self._last_ticks and info.interval_end <= self._last_ticks[info.workflow]:
                yield one
            else:
                self._report.left_to_schedule.append(one.label)

    def _is_stored(self, connection: Connection, one: Imported) -> bool:
        old = runs.get(connection, one.record.info.id)
        if old is None or old.unsealed(self._database.sealer) != one.record:
            return False
        return (
            sorted(runs.tasks(connection, old.serial), key=lambda task: (task.node, task.index)) == one.tasks
        )

    def _take(self, connection: Connection, one: Imported) -> bool:
        tally, old = self._report.runs, _counterpart(connection, one)
        if old and not _gives_way(old):
            tally.kept.append(one.label)
            return False
        tally.new += old is None
        tally.updated += old is not None
        if not self._report.dry_run:
            self._store(connection, one, old)
        return True

    def _store(self, connection: Connection, one: Imported, old: StoredRun | None) -> None:
        run, info = tables.run, one.record.info
        if old:
            for table in (tables.task, tables.attempt, tables.event, tables.deadline):
                connection.execute(table.delete().where(table.c.run == old.serial))
            connection.execute(run.delete().where(run.c.serial == old.serial))
            notices.post(connection, notices.SCHEDULER, "workflow", info.workflow)
        version = versions.save(connection, one.spec(), Code("", ""), one.created_at)
        owner = None if one.dated else _UNDATED
        writer = RunWriter.create(connection, self._database.sealer, one.record, version, owner)
        # Lists go by the serial, so a run that is replaced keeps its place.
        made, writer.serial = writer.serial, old.serial if old else writer.serial
        row = {"serial": writer.serial, "created_at": one.created_at}
        connection.execute(run.update().where(run.c.serial == made), row)
        begun, ended = Changes(), Changes()
        for task in one.tasks:
            begun.create(task)
            if task.started_at is not None:
                attempt = AttemptId(info.id, task.node, task.index, task.attempts)
                begun.started.append(Attempt(attempt, task.started_at))
                outcome = Outcome(task.state, error=_FAILURE if task.state is State.FAILED else None)
                ended.ended.append((attempt, outcome, task.ended_at or task.started_at))
        writer.apply(connection, begun)
        writer.apply(connection, ended)

    def _hand_over(self, connection: Connection, workflow: str, paused: bool, overwrite: bool) -> None:
        """A pause state is taken only if it is news, as someone may have chosen another here since."""
        report, before, now = self._report, handover.get(connection, workflow), time.time()
        stored = workflows.get(connection, workflow)
        here, tally = stored.paused if stored else before.paused, report.pause_states
        switches = here != paused and (overwrite or before.paused != paused)
        if here != paused and not switches:
            tally.kept.append(workflow)
        elif before.paused is None:
            tally.new += 1
        else:
            tally.updated += switches
            tally.unchanged += not switches
        report.switched_on += [workflow] * (switches and not paused)
        if report.dry_run:
            return
        last_tick = max(filter(None, (before.last_tick, self._last_ticks.get(workflow))), default=None)
        handover.put(connection, workflow, Handover(paused, last_tick))
        if stored:
            workflows.take_over(connection, stored)
            if switches:
                workflows.set_paused(connection, workflow, paused, now)


def _counterpart(connection: Connection, one: Imported) -> StoredRun | None:
    """Return the run here that has its name, or that a schedule or a backfill made for its date."""
    run, info = tables.run.c, one.record.info
    if (named := launch.named(connection, info.workflow, info.name)) or info.trigger not in _DATED:
        return named
    same = (run.workflow == info.workflow, run.logical_date == info.logical_date, run.trigger.in_(_DATED))
    return next(iter(runs.search(connection, *same, limit=1)), None)


def _gives_way(old: StoredRun) -> bool:
    """Nothing has been done with it here: it is as it was imported, or a schedule has only queued it."""
    record = old.record
    only_queued = record.state is State.QUEUED and record.info.trigger == "scheduled"
    return old.generation == 1 and (only_queued or handover.is_imported(record.info))


def _batches(every: Iterable[Imported]) -> Iterator[list[Imported]]:
    batch, rows = [], 0
    for one in every:
        batch.append(one)
        rows += _ROWS_OF_A_RUN + len(one.tasks)
        if rows >= ROWS:
            yield batch
            batch, rows = [], 0
    yield batch
