"""A worker and a store, for the runs that a command owns."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cauce.cli.terminal.output import printable, reader_may_leave, show_problems
from cauce.executors import Executor
from cauce.executors.local import LocalExecutor
from cauce.model.asset_graph import AssetGraph
from cauce.model.home import Home
from cauce.model.messages import Answer, Ask, Code, Expect, Load, Loaded
from cauce.model.outbox import Tracing
from cauce.model.problems import ManyRefusals, Problem, Refusal
from cauce.model.spec import WorkflowSpec
from cauce.model.states import State
from cauce.model.targets import Target
from cauce.scheduler.cluster.spool import spooling
from cauce.scheduler.files.loading import Loader
from cauce.server.relay.configuration import checked
from cauce.store.coordination.bells import Bell
from cauce.store.coordination.owners import Owner
from cauce.store.settings import read_configuration

if TYPE_CHECKING:
    from cauce.scheduler.launch import Launch
    from cauce.scheduler.loop import Observer, Scheduler


class Session:
    def __init__(self, stack: ExitStack, run_id: str, code: Code, workflow: str | None) -> None:
        configuration = read_configuration()
        show_problems("warning", checked(configuration))
        settings = self._settings = configuration.settings
        self._stack = stack
        self._run_id = run_id
        home = Home(settings.home)
        self.owner = stack.enter_context(Owner(home))
        # The run counts as owned until its last task has gone, so that a retry never overlaps with it.
        holding = self.owner.lock.fileno()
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
            from cauce.cli.local.owning import own

            self._scheduled = own(stack, self.database, local, self.owner.id, self._executor)
        self._loader = Loader(self._executor, self._answer)
        for needed in ("cauce.cli.terminal.progress", "cauce.scheduler.loop"):
            import_module(needed)
        if sys.stdout.isatty() or sys.stderr.isatty():
            import_module("cauce.cli.terminal.live")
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
        from cauce.cli.terminal import progress
        from cauce.store.database import Unwritable
        from cauce.store.execution import runs
        from cauce.store.execution.writer import LostOwnership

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
        # Only now, or the first task would wait for them.
        from cauce.cli.terminal import report
        from cauce.server.objects.runs import run_object

        with self.database.read() as connection, reader_may_leave():
            ended = runs.find(connection, run.id)
            report.show_ending(run_object(connection, ended), as_json)
        return 0 if ended.record.state is State.SUCCESS else 1

    def _scheduler(self, slots: int | None, observer: "Observer") -> "Scheduler":
        if self.database.shared:
            from cauce.scheduler.cluster.command_scheduler import CommandScheduler as Kind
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
