"""Runs a workflow in the caller's process, on the same engine, with a store in memory."""

import time
from datetime import datetime
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from cauce.authoring.in_process import InProcessRun
from cauce.executors.inline import InlineExecutor
from cauce.model.messages import Code
from cauce.model.states import State
from cauce.model.values import ValueQuery
from cauce.model.workflow import Workflow
from cauce.scheduler import launch
from cauce.scheduler.files import finding
from cauce.scheduler.loop import Scheduler
from cauce.store.database import Database
from cauce.store.execution import runs, values
from cauce.store.settings import read_settings
from cauce.worker.loading.loader import compile_workflow


def run_inline(
    workflow: Workflow,
    config: dict[str, Any],
    *,
    logical_date: datetime | None,
    run_id: str | None,
    tags: dict[str, str],
) -> InProcessRun:
    compiled = compile_workflow(workflow)
    workflow.check_config(config)
    info = replace(
        launch.manual_run(compiled.spec, run_id or str(uuid4()), {}, logical_date, time.time()), tags=tags
    )
    with Database(None) as database:
        stored = launch.create(database, info, compiled.spec, Code(compiled.spec.place.file, "."), None)
        # The config joins only now, since here it may hold any object.
        stored.record = replace(stored.record, info=replace(stored.record.info, config=config))
        executor = InlineExecutor(compiled)
        scheduler = Scheduler(database, executor, slots=1)
        executor.deliver = scheduler.turn
        run = scheduler.open(stored)
        scheduler.turn([])
        while scheduler.runs:
            scheduler.turn(scheduler.wait())
        with database.read() as connection:
            events = runs.events(connection, stored.writer.serial)
            references = values.matching(connection, info, ValueQuery())
    tasks = run.progress.tasks()
    failed = {(task.node, task.index) for task in tasks if task.state is State.FAILED}
    return InProcessRun(
        run.record,
        tasks,
        events,
        {(one.node, one.index, one.name, one.part): executor.values.load(one) for one in references},
        {key: error for key, error in executor.errors.items() if key in failed},
    )


def files_at(path: str, every: bool) -> list[str]:
    files = [path] if path.endswith(".py") else finding.survey(path, read_settings()).files
    return [file for file in files if every or finding.may_define_workflows(file)]
