"""Runs one task of a past run again, in this process, and only reads the store."""

import atexit
import os
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from msgspec.structs import replace
from sqlalchemy import Connection

from cauce.authoring.tasks.services.environment import variable_secrets
from cauce.cli.local import debugging
from cauce.cli.local.replay_store import Overlay, ScratchValues
from cauce.cli.terminal.listing import note
from cauce.cli.terminal.output import parse_time, show
from cauce.engine.graph import Graph
from cauce.engine.narrowing import narrowed
from cauce.engine.run import Run
from cauce.engine.sizes import length, measure
from cauce.executors.inline import InlineExecutor
from cauce.executors.inline_output import masked_output
from cauce.model.home import Home
from cauce.model.messages import (
    Ask,
    Code,
    Ended,
    Fired,
    FromWorker,
    Prepare,
    Recorded,
    RunAttempt,
    Start,
    Unwatch,
    Watch,
)
from cauce.model.problems import ManyRefusals, NotFound, Place, Refusal, suggest
from cauce.model.runs import UNMAPPED, Attempt, Deferral, Outcome, RunRecord, TaskRecord
from cauce.model.runtime import using
from cauce.model.settings import task_environment
from cauce.model.states import State
from cauce.scheduler import launch
from cauce.scheduler.files.configs import Config
from cauce.scheduler.files.import_paths import code_for
from cauce.server.objects.common import iso
from cauce.store import tables
from cauce.store.catalog import versions, workflows
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun
from cauce.store.resources import variables
from cauce.store.settings import read_settings
from cauce.worker import finishing
from cauce.worker.children.runtime import FileServices
from cauce.worker.loading import loader
from cauce.worker.loading.loader import Compiled
from cauce.worker.loading.sources import Sources


def replay(
    workflow: str,
    node: str,
    which: str | None,
    copy: str | None,
    debug: bool,
    file: Path | None,
    configs: list[Path],
) -> int:
    settings, config = read_settings(), Config(configs)
    home, environment = Home(settings.home), task_environment(settings)
    os.environ.clear()
    os.environ.update(environment)
    # As in a worker, where the collector does not run at the end either.
    atexit.register(finishing.finish_files)
    with ExitStack() as stack:
        database = stack.enter_context(Database.of(settings))
        overlay, sources = Overlay(database), Sources({})
        with database.read() as connection:
            code = _newest_code(connection, workflow, file)
            stored, date = _choose_run(connection, workflow, which)
            tasks = runs.tasks(connection, stored.serial) if stored else []
            # A recorded input may hold a secret that the task never asks for.
            for key, text in variables.every(connection, database.sealer).items():
                for secret in variable_secrets(key, text):
                    overlay.add_secret(secret)
        stack.enter_context(using(FileServices(overlay, sources)))
        with masked_output(overlay.masker):
            compiled = _load(code, sources, workflow, overlay)
        if stored:
            record = stored.unsealed(database.sealer)
        else:
            info = launch.manual_run(compiled.spec, str(uuid4()), {}, date, time.time())
            record = RunRecord(info, State.RUNNING)
        with database.read() as connection:
            record = runs.with_history(connection, record)
        if configs:
            record = replace(record, info=replace(record.info, config=config.values))
        try:
            compiled.check(record.info.config, record.info.target)
        except Exception as error:
            problems = overlay.masker.problems(loader.problems_of(error, code.file))
            raise ManyRefusals(map(config.placed, problems)) from None

        run = Run(record, narrowed(Graph(compiled.spec), record.info.target), tasks)
        task = _choose_task(run, node, copy)
        _check_inputs(run, task)
        inputs = f"the inputs of run {run.id}" if stored else "no recorded inputs"
        note(f"Running {task.label} for {iso(record.info.logical_date)}, with {inputs}. Nothing is recorded.")
        overlay.enter(run, task, stored)
        scratch = Home(stack.enter_context(TemporaryDirectory()))
        executor = InlineExecutor(compiled, ScratchValues(home, database.files, scratch))
        debugging.lift_timeouts_at_breakpoints()
        outcome = _attempt(executor, overlay, run, task)
        if debug and (failure := executor.errors.get((task.node, task.index))):
            debugging.post_mortem(failure)
        for value in overlay.values.values():
            name = f"{value.name}[{value.part}]" if value.part else value.name
            show(overlay.masker.text(f"{name} = {value.shown or f'({value.type})'}"))
        note(f"{task.label}: {outcome.state}")
        return 1 if outcome.state is State.FAILED else 0


def _newest_code(connection: Connection, workflow: str, file: Path | None) -> Code:
    if file is not None:
        if not file.is_file():
            raise Refusal("This is not a file. Name the one that defines the workflow.", Place(str(file)))
        return code_for(file)
    for known in workflows.listed(connection, workflow) or runs.recent(connection, workflow, 1):
        code = replace(versions.code_of(connection, known.version), sources={})
        if not Path(code.file).is_file():
            raise Refusal(f"This file is gone. Say where {workflow!r} is with `-f FILE`.", Place(code.file))
        return code
    names = {*connection.scalars(tables.version.select().with_only_columns(tables.version.c.workflow))}
    raise NotFound(
        f"{workflow!r} has not been run or served.{suggest(workflow, names)} Name its file with `-f FILE`."
    )


def _choose_run(
    connection: Connection, workflow: str, which: str | None
) -> tuple[StoredRun | None, datetime | None]:
    run = tables.run
    same = run.c.workflow == workflow
    if which is None:
        return next(iter(runs.search(connection, same, limit=1)), None), None
    if named := runs.search(connection, same, run.c.name == which):
        return named[0], None
    try:
        stored = runs.find(connection, which)
    except NotFound:
        try:
            date = parse_time(which, "The date")
        except Refusal:
            raise NotFound(
                f"{which!r} is neither a run of {workflow!r} nor a date such as 2024-03-05. "
                "`cauce runs list` shows the runs."
            ) from None
        return next(iter(runs.search(connection, same, run.c.logical_date == date, limit=1)), None), date
    if stored.record.info.workflow != workflow:
        raise Refusal(f"Run {which} belongs to {stored.record.info.workflow!r}, not to {workflow!r}.")
    return stored, None


def _load(code: Code, sources: Sources, workflow: str, overlay: Overlay) -> Compiled:
    loader.prefer_dropin()
    loaded = loader.load(code, sources)
    if workflow in loaded.workflows:
        return loaded.workflows[workflow]
    if loaded.errors:
        raise ManyRefusals(overlay.masker.problems(loaded.errors))
    hint = suggest(workflow, loaded.workflows)
    raise NotFound(f"This file does not define {workflow!r}.{hint}", Place(code.file))


def _choose_task(run: Run, name: str, copy: str | None) -> TaskRecord:
    nodes = run.progress.nodes
    if name not in nodes:
        raise NotFound(f"{run.spec.id!r} has no task {name!r}.{suggest(name, nodes)}", run.spec.place)
    index, key = UNMAPPED, None
    if (scope := nodes[name].links.spec.scope) is not None:
        extent = measure(run.spec.scopes[scope], run.progress.extent)
        if not extent:
            raise Refusal(f"{name!r} is mapped, and there is nothing recorded to map it over. Choose a run.")
        keys = extent if isinstance(extent, tuple) else ()
        if copy in keys:
            index = keys.index(copy)
        elif copy and copy.isdecimal() and int(copy) < length(extent):
            index = int(copy)
        else:
            raise Refusal(
                f"{name!r} is mapped. Choose a copy with --map-index, from 0 to {length(extent) - 1}."
            )
        key = keys[index] if keys else None
    elif copy not in (None, str(UNMAPPED)):
        raise Refusal(f"{name!r} is not mapped. Leave out --map-index.")
    past = nodes[name].tasks.get(index) or TaskRecord(name, index)
    # It takes the number of the last attempt, which is the one that it repeats.
    number = max(past.attempts, past.spent + 1)
    return TaskRecord(name, index, key, State.RUNNING, number, spent=past.spent, started_at=time.time())


def _check_inputs(run: Run, task: TaskRecord) -> None:
    """A DAG's task takes None for a missing value. An op cannot be called without its inputs."""
    for wanted in run.node(task).inputs:
        if (
            wanted.required
            and wanted.type != "Nothing"
            and not run.progress.is_fed(wanted, task.node, task.index)
        ):
            raise Refusal(
                f"{task.label} needs its input {wanted.name!r} from {wanted.sources[0].node}, "
                "and none is recorded. Choose a run that has it."
            )


def _attempt(executor: InlineExecutor, overlay: Overlay, run: Run, task: TaskRecord) -> Outcome:
    def deliver(messages: list[FromWorker]) -> None:
        for message in messages:
            match message:
                case Ask():
                    executor.send([overlay.answer(message)])
                case Recorded():
                    overlay.record(message)

    executor.deliver = deliver
    for secret in overlay.secrets.copy():
        executor.add_secret(secret)
    executor.send([Prepare(run.record.info)])
    attempt: Attempt = run.attempt(task)
    while True:
        executor.send([Start(run.id, RunAttempt(attempt))])
        (ended,) = executor.receive(None)
        assert isinstance(ended, Ended)
        overlay.record(ended.recorded)
        outcome = ended.outcome
        attempt = replace(attempt, id=replace(attempt.id, round=attempt.id.round + 1), deferral=None)
        if outcome.deferral:
            note(f"{task.label} waits for its trigger.")
            attempt = replace(attempt, deferral=_fired(executor, attempt, outcome.deferral))
        elif outcome.resume_at is not None:
            note(f"{task.label} waits until {iso(outcome.resume_at)}.")
            time.sleep(max(outcome.resume_at - time.time(), 0))
        else:
            return outcome


def _fired(executor: InlineExecutor, attempt: Attempt, deferral: Deferral) -> Deferral:
    executor.send([Watch(attempt.id, deferral.waiter)])
    reports = executor.receive(deferral.timeout_at and deferral.timeout_at - time.time())
    executor.send([Unwatch(attempt.id)])
    event = next((report.event for report in reports if isinstance(report, Fired)), None)
    return replace(deferral, fired=True, event=event)
