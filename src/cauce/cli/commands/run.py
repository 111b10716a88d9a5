"""``cauce run`` and ``cauce runs retry``: this process owns the run, and needs no server."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from cauce.cli.local.locating import code_to_run
from cauce.cli.local.session import Session
from cauce.cli.terminal.output import parse_time
from cauce.model.messages import Code, Loaded
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal, suggest
from cauce.model.spec import WorkflowSpec
from cauce.scheduler.files.loading import schedule_problems
from cauce.store.settings import read_settings


def run_file(
    source: Path | Code,
    workflow: str | None,
    configs: list[Path],
    logical_date: str | None,
    slots: int | None,
    as_json: bool,
    conf: dict[str, Any] | None = None,
    *,
    select: Sequence[str] = (),
    partition: str | None = None,
) -> int:
    code = code_to_run(source, workflow, bool(select))
    moment, run_id = parse_time(logical_date, "--logical-date"), str(uuid4())
    with ExitStack() as stack:
        session = Session(stack, run_id, code, workflow)
        from cauce.scheduler import launch
        from cauce.scheduler.files.configs import Config

        config = Config(configs, conf)
        loaded, target = session.load(), None
        if select or partition is not None:
            from cauce.cli.local.targeting import targeted

            workflow, target = targeted(loaded.assets, workflow, select, partition)
        spec = _choose(loaded, workflow)
        if problems := session.check_config(spec, config.values, target):
            about_config = any(one.key is not None for one in problems) or not (loaded.assets or target)
            hint = (
                []
                if configs or conf is not None or not about_config
                else [Problem("Give a config file with `-c FILE`.")]
            )
            raise ManyRefusals([*map(config.placed, problems), *hint])
        info = replace(launch.manual_run(spec, run_id, config.values, moment, time.time()), target=target)
        created = launch.create(
            session.database, info, spec, loaded.code, session.owner.id, tracing=session.trace()
        )
        return session.run(created, slots, as_json)


def retry_run(prefix: str, slots: int | None, as_json: bool) -> int:
    from cauce.scheduler import edits
    from cauce.scheduler.abandoned import settle_abandoned
    from cauce.store.catalog import versions, workflows
    from cauce.store.database import Database
    from cauce.store.execution import runs

    with Database.of(read_settings()) as database:
        settle_abandoned(database, time.time())
        with database.read() as connection:
            stored = runs.find(connection, prefix)
            old = versions.code_of(connection, stored.version)
            if not old.file:
                # An imported run has no code of its own.
                old = versions.code_of(
                    connection, workflows.find(connection, stored.record.info.workflow).version
                )
    info = stored.record.info
    edits.refuse_retry(stored.record)
    if not Path(old.file).is_file():
        raise Refusal("The run's file is gone. Put it back, or make a new run.", Place(old.file))
    with ExitStack() as stack:
        session = Session(stack, info.id, replace(old, sources={}), info.workflow)
        loaded = session.load()
        spec = _choose(loaded, info.workflow)
        if problems := session.check_config(
            spec, stored.unsealed(session.database.sealer).info.config, info.target
        ):
            raise ManyRefusals(
                [*problems, Problem("The run's config no longer fits its code. Make a new run.")]
            )
        reopened = edits.retry_here(
            session.database, stored, spec, loaded.code, session.owner.id, time.time(), session.trace()
        )
        return session.run(reopened, slots, as_json)


def _choose(loaded: Loaded, wanted: str | None) -> WorkflowSpec:
    known = {spec.id: spec for spec in loaded.workflows}
    place, listed = Place(loaded.code.file), ", ".join(sorted(known))
    if not known:
        raise Refusal(
            "This file defines no DAG and no job, nor any asset. "
            "A function decorated with @dag must also be called.",
            place,
        )
    # A sensor of no job is a workflow without tasks.
    runnable = [spec for spec in loaded.workflows if spec.nodes] or loaded.workflows
    runnable = [spec for spec in runnable if not spec.implicit] or runnable
    or_assets = ". Or choose assets with --select." if loaded.assets else ""
    if wanted is None and len(runnable) > 1:
        raise Refusal(f"This file has several workflows. Name one of them: {listed}{or_assets}", place)
    if wanted is not None and wanted not in known:
        is_config = wanted.endswith((".yaml", ".yml", ".json"))
        hint = " Put `-c` before a config file." if is_config else suggest(wanted, known)
        raise Refusal(f"There is no workflow {wanted!r}.{hint} This file has: {listed}", place)
    spec = known[wanted] if wanted else runnable[0]
    if problems := schedule_problems(spec):
        raise ManyRefusals(problems)
    return spec
