"""``cauce assets`` for a file: this process owns the runs, and needs no server."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO
from uuid import uuid4

from cauce.cli.local.locating import code_to_run
from cauce.cli.local.session import Session
from cauce.cli.terminal.listing import counted
from cauce.cli.terminal.output import printable, reader_may_leave, show_json, show_problems
from cauce.model.asset_plans import AssetPlan
from cauce.model.changes import Changes
from cauce.model.messages import Code, Load
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal
from cauce.model.states import ACTIVE, State

if TYPE_CHECKING:
    from cauce.engine.assets.course import Course
    from cauce.scheduler.launch import Launch
    from cauce.scheduler.loop import Observer, Scheduler
    from cauce.server.objects.assets import Asset, Preview

_FAILURES_SHOWN = 3


class Materializing(Session):
    """What is heavy is imported only once the worker has begun to load the file."""

    @classmethod
    @contextmanager
    def of(cls, source: Path | Code) -> Iterator[Self]:
        if isinstance(source, Path) and not source.exists():
            fix = "Check the path, or choose assets with --select."
            raise Refusal(f"This is not a file. {fix}", Place(str(source)))
        with ExitStack() as stack:
            yield cls(stack, code_to_run(source, None, select=True))

    def __init__(self, stack: ExitStack, code: Code) -> None:
        super().__init__(stack, str(uuid4()), code, None)
        self._loaded = self.load()
        self._specs = {spec.id: spec for spec in self._loaded.workflows}
        self._made: dict[str, int] = {}
        """Its runs, each with its place in the plan."""

    def listed(self, selection: str | None) -> "list[Asset]":
        from cauce.model.asset_selections import resolve
        from cauce.model.selection_text import parse_selection
        from cauce.scheduler.assets.ledger import StoredLedger
        from cauce.server.objects.assets import asset_object

        graph = self.assets
        keys = graph.assets if selection is None else resolve(parse_selection(selection), graph).assets
        with self.database.read() as connection:
            ledger = StoredLedger(connection, time.time(), graph)
            return [asset_object(ledger, graph[key]) for key in sorted(keys)]

    def plan(self, selection: str, *, only_checks: bool, **wish: Any) -> AssetPlan:
        from cauce.engine.assets.wishes import Wish
        from cauce.scheduler.assets.ledger import StoredLedger
        from cauce.scheduler.assets.materializing import planned, selected

        with self.database.read() as connection:
            ledger = StoredLedger(connection, time.time(), self.assets)
            keys = selected(self.assets, (), selection)
            return planned(Wish(keys, **wish), ledger, self.assets, only_checks=only_checks)

    def preview(self, plan: AssetPlan) -> "Preview":
        from cauce.scheduler.assets.ledger import StoredLedger
        from cauce.server.objects.assets import preview_object

        with self.database.read() as connection:
            return preview_object(StoredLedger(connection, time.time(), self.assets), plan)

    def carry_out(
        self, plan: AssetPlan, configs: list[Path], most: int, slots: int | None, as_json: bool
    ) -> int:
        from cauce.cli.terminal import progress
        from cauce.engine.assets.course import Course
        from cauce.scheduler.files.configs import Config
        from cauce.store.database import Unwritable

        config = Config(configs, None)
        for workflow, target in plan.samples():
            if problems := self.check_config(self._specs[workflow], config.values, target):
                raise ManyRefusals(map(config.placed, problems))
        course, stream = Course(plan, time.time()), sys.stderr if as_json else sys.stdout
        self._config, self._tracing, self._versions = config.values, self.trace(), dict[str, str]()
        try:
            with ExitStack() as stack:
                interrupts, first = stack.enter_context(self._interrupts()), self._next(course, most)
                observer: Observer = lambda run, changes: self._show(course, changes, stream)  # noqa: E731
                if len(plan.batches) == 1:
                    observer = stack.enter_context(progress.watching(self._home, first[0], stream)).observe
                self._drive(self._scheduler(slots, observer), course, first, most, interrupts)
        except Unwritable as error:
            show_problems(
                "error", [Problem(f"The runs were stopped, as the store cannot be written: {error}.")]
            )
            return 1
        state = State.SUCCESS if course.is_complete else State.CANCELLED if interrupts else State.FAILED
        with reader_may_leave():
            self._sum_up(course, state, stream, as_json)
        return 0 if course.is_complete else 1

    def _drive(
        self,
        scheduler: "Scheduler",
        course: "Course",
        new: "list[Launch]",
        most: int,
        interrupts: Sequence[str],
    ) -> None:
        """The first Ctrl-C cancels the runs that have begun, and the second kills their tasks."""
        active, handled = list[str](), 0
        while new or active or (scheduler.runs and handled < 2):
            active += (scheduler.open(one).id for one in new)
            messages = [] if new else scheduler.wait()
            while handled < len(interrupts):
                for run in active:
                    scheduler.cancel(
                        run, f"It was cancelled by {interrupts[handled]}", teardowns_too=handled > 0
                    )
                handled += 1
            scheduler.turn(messages)
            ended = [run for run in active if run not in scheduler.engine.runs]
            active = [run for run in active if run not in ended]
            new = self._next(course, 0 if interrupts else most - len(active), ended) if ended else []

    def _next(self, course: "Course", room: int, ended: Sequence[str] = ()) -> "list[Launch]":
        from cauce.scheduler import launch
        from cauce.scheduler.assets.ledger import StoredLedger
        from cauce.scheduler.assets.materializing import PlannedRun
        from cauce.scheduler.graphs import graph_of
        from cauce.store.catalog import versions
        from cauce.store.execution import runs

        launches: list[Launch] = []
        code, is_one = self._loaded.code, len(course.plan.batches) == 1
        with self.database.write() as connection:
            for id in ended:
                course.end(self._made[id], succeeded=runs.find(connection, id).record.state is State.SUCCESS)
            ledger, reached = StoredLedger(connection, now := time.time(), self.assets), -1
            while len(launches) < room and reached < (reached := course.reached):
                for index, workflow, target in course.start(ledger, room - len(launches)):
                    if workflow not in self._versions:
                        self._versions[workflow] = versions.save(connection, self._specs[workflow], code, now)
                    self._made[id := str(uuid4()) if self._made else self._run_id] = index
                    run = PlannedRun(id, workflow, target, "manual" if is_one else "backfill", self._config)
                    info = run.info(ledger)
                    owned = graph_of(connection, version := self._versions[workflow]), version, self.owner.id
                    launches.append(
                        launch.begin(connection, self.database.sealer, info, *owned, self._tracing)
                    )
        ids = (one.record.info.id for one in launches)
        self._executor.send([Load(id, code, lazy=True) for id in ids if id != self._run_id])
        return launches

    def _show(self, course: "Course", changes: Changes, stream: TextIO) -> None:
        if (record := changes.run) and record.state not in ACTIVE:
            info, total = record.info, len(course.plan.batches)
            assets = (info.target and info.target.assets) or ()
            named = ", ".join(assets) if len(assets) <= 3 else counted(len(assets), "asset")
            key = info.name.partition("__")[2] if info.target and info.target.partition else ""
            words = f"[{self._made[info.id] + 1}/{total}]", key, named, record.state
            with reader_may_leave():
                print(printable(" ".join(filter(None, words))), file=stream)

    def _sum_up(self, course: "Course", state: State, stream: TextIO, as_json: bool) -> None:
        from cauce.cli.terminal.report import show_ending
        from cauce.server.objects.runs import run_object
        from cauce.store.execution import runs

        with self.database.read() as connection:
            stored = [runs.find(connection, id) for id in self._made]
            bad = [one for one in stored if one.record.state is not State.SUCCESS]
            with redirect_stdout(stream):
                for one in stored if len(course.plan.batches) == 1 else bad[:_FAILURES_SHOWN]:
                    show_ending(run_object(connection, one), False)
            if as_json:
                objects = [run_object(connection, one) for one in stored]
                show_json({"state": state, "runs": objects, "left_out": len(course.progress) - len(stored)})
        if not course.progress:
            print("There is nothing to materialize.", file=stream)
        elif len(course.progress) > 1:
            print(f"\n{len(stored) - len(bad):,} of {len(course.progress):,} runs succeeded.", file=stream)
            if not course.is_complete:
                print("To go on, add `--only missing --only failed`.", file=stream)
