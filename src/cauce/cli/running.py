"""``cauce run`` and ``cauce runs retry``: this process owns the run, and needs no server."""

import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from msgspec.structs import replace

from cauce.cli.locating import code_to_run
from cauce.cli.output import parse_time, printable, reader_may_leave, show_problems
from cauce.executors import Executor
from cauce.executors.local import LocalExecutor
from cauce.model.asset_graph import AssetGraph
from cauce.model.home import Home
from cauce.model.messages import Answer, Ask, Code, Expect, Load, Loaded
from cauce.model.outbox import Tracing
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal, suggest
from cauce.model.spec import WorkflowSpec
from cauce.model.states import State
from cauce.model.targets import Target
from cauce.scheduler.loading import Loader, schedule_problems
from cauce.scheduler.spool import spooling
from cauce.server.relay.configuration import checked
from cauce.store.bells import Bell
from cauce.store.owners import Owner
from cauce.store.settings import read_configuration, read_settings

if TYPE_CHECKING:
    from cauce.scheduler.launch import Launch
    from cauce.scheduler.loop import Observer, Scheduler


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
        from cauce.scheduler.config_file import Config

        config = Config(configs, conf)
        loaded, target = session.load(), None
        if select or partition is not None:
            from cauce.cli.targeting import targeted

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
    from cauce.store import runs, versions, workflows
    from cauce.store.database import Database

    with Database.of(read_settings()) as database:
        edits.settle_abandoned(database, time.time())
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


class Session:
    """A worker and a store, for one run."""

    def __init__(self, stack: ExitStack, run_id: str, code: Code, workflow: str | None) -> None:
        configuration = read_configuration()
        show_problems("warning", checked(configuration))
        settings = self._settings = configuration.settings
        self._stack = stack
        self._run_id = run_id
        home = Home(settings.home)
        self.owner = stack.enter_context(Owner(home))
        # The run counts as owned until its last task has gone, so that a retry never overlaps with it.
        holding = [self.owner.lock.fileno()]
        bell = stack.enter_context(Bell(home, self.owner.id))
        local = spooling(settings, self.owner.spool)
        self._executor = stack.enter_context(LocalExecutor(local, holding=holding, bell=bell.descriptor))
        self._executor.send([Load(run_id, code), Expect(run_id, workflow)])
        # Only now, so that the worker imports the file while this imports SQLAlchemy.
        from cauce.store.database import Database, Unwritable
        from cauce.store.prepared import compile_all

        def refuse_unwritable(_: object, error: BaseException | None, __: object) -> None:
            if isinstance(error, Unwritable):
                raise Refusal(f"The store in {self.database.label} cannot be written: {error}.") from None

        stack.push(refuse_unwritable)
        self.database = stack.enter_context(Database.of(settings))
        self._home = Home(local.home)
        self._scheduled: Executor = self._executor
        if self.database.shared:
            from cauce.cli.owning import own

            self._scheduled = own(stack, self.database, local, self.owner.id, self._executor)
        self._loader = Loader(self._executor, self._answer)
        for needed in ("cauce.cli.progress", "cauce.scheduler.loop"):
            import_module(needed)
        with self.database.write() as connection:
            compile_all(connection.dialect)

    def load(self) -> Loaded:
        loaded = self._loader.loaded()
        if loaded.output:
            print(printable(loaded.output).removesuffix("\n"), file=sys.stderr)
        show_problems("warning", loaded.warnings)
        if loaded.errors:
            raise ManyRefusals(loaded.errors)
        self.assets = AssetGraph.merged([loaded.assets])
        return loaded

    def check_config(
        self, spec: WorkflowSpec, config: dict[str, Any], target: Target | None
    ) -> list[Problem]:
        return self._loader.check_config(self._run_id, spec.id, config, target)

    def trace(self) -> Tracing | None:
        """See to lineage until the session ends. Return how the run is to be reported."""
        from cauce.server.relay.keeping import relaying

        self._stack.enter_context(relaying(self.database, self._settings, partial(show_problems, "warning")))
        return Tracing.of(self._settings)

    def run(self, launch: "Launch", slots: int | None, as_json: bool) -> int:
        from cauce.cli import progress, report
        from cauce.server.run_objects import run_object
        from cauce.store import runs
        from cauce.store.database import Unwritable
        from cauce.store.writer import LostOwnership

        stream = sys.stderr if as_json else sys.stdout
        try:
            with progress.watching(self._home, launch, stream) as view, self._interrupts() as interrupts:
                scheduler = self._scheduler(slots, view.observe)
                run = scheduler.open(launch)
                scheduler.turn([])
                handled = 0
                # The run's own callbacks outlast it in the scheduler. A second Ctrl-C does not wait for them.
                while scheduler.engine.runs if handled > 1 else scheduler.runs:
                    messages = scheduler.wait()
                    while handled < len(interrupts):
                        reason = f"It was cancelled by {interrupts[handled]}"
                        scheduler.cancel(run.id, reason, teardowns_too=handled > 0)
                        view.say(
                            "Killing what is left." if handled else "Cancelling. Press Ctrl-C again to kill."
                        )
                        handled += 1
                    scheduler.turn(messages)
        except Unwritable as error:
            show_problems(
                "error", [Problem(f"The run was stopped, as the store cannot be written: {error}.")]
            )
            return 1
        except LostOwnership:
            show_problems(
                "error", [Problem("The run was given up, as this process was silent for too long.")]
            )
            return 1
        with self.database.read() as connection, reader_may_leave():
            state = runs.find(connection, run.id).record.state
            report.show_ending(run_object(connection, runs.find(connection, run.id)), as_json)
        return 0 if state is State.SUCCESS else 1

    def _scheduler(self, slots: int | None, observer: "Observer") -> "Scheduler":
        if self.database.shared:
            from cauce.scheduler.persevering import Persevering as Kind
        else:
            from cauce.scheduler.loop import Scheduler as Kind  # type: ignore[assignment]
        slots = slots or self._settings.slots
        scheduler = Kind(self.database, self._scheduled, slots, observer, reader=self.owner.id)
        scheduler.own_assets = self.assets
        return scheduler

    @contextmanager
    def _interrupts(self) -> Iterator[list[str]]:
        received: list[str] = []

        def note(number: int, _: object) -> None:
            received.append("Ctrl-C" if number == signal.SIGINT else signal.Signals(number).name)
            self._executor.wake()

        # `nohup` asks for SIGHUP to be ignored.
        hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
        previous = {
            number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM, *hangup)
        }
        try:
            yield received
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _answer(self, ask: Ask) -> Answer:
        from cauce.scheduler.questions import answer

        with self.database.write() as connection:
            return answer(connection, self.database.sealer, {}, ask)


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
