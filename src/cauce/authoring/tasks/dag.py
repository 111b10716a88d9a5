"""A DAG, and the decorator that makes one from a function."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import TYPE_CHECKING, Any, Self

from cauce.authoring.tasks import spellings, stacks
from cauce.authoring.tasks.exceptions import BadDefinition, DagCycle, TaskNotFound
from cauce.authoring.tasks.expansion import Expansion, nested_mapping
from cauce.authoring.tasks.group import TaskGroup
from cauce.authoring.tasks.loading.finder import finder
from cauce.authoring.tasks.loading.versions import Defaults, choose_defaults
from cauce.authoring.tasks.logs import LoggingMixin
from cauce.authoring.tasks.names import Names, check_id
from cauce.authoring.tasks.params import DagParam, ParamsDict
from cauce.authoring.tasks.scheduling.timetables import as_moment, coded_timetable, schedule_of, zone_name
from cauce.authoring.tasks.services.configuration import conf
from cauce.authoring.tasks.signatures import parameters
from cauce.authoring.tasks.task_settings import Callbacks, as_defaults
from cauce.authoring.tasks.templating.fields import NOTSET
from cauce.authoring.tasks.templating.templates import Templates
from cauce.model.errors import users_place
from cauce.model.problems import Place, suggest
from cauce.model.runtime import current

if TYPE_CHECKING:
    from cauce.authoring.tasks.operator import BaseOperator
    from cauce.authoring.tasks.running.dag_run import DagRun
    from cauce.authoring.tasks.running.instance import TaskInstance


class DagSettings:
    """The arguments that a DAG keeps as they are given, with their defaults."""

    description: str | None = None
    dagrun_timeout: timedelta | None = None
    fail_fast: bool = False
    on_success_callback: Callbacks = None
    on_failure_callback: Callbacks = None
    auto_register: bool = True

    template_searchpath: Any = None
    template_undefined: Any = None
    user_defined_macros: dict[str, Any] | None = None
    user_defined_filters: dict[str, Any] | None = None
    jinja_environment_kwargs: dict[str, Any] | None = None
    render_template_as_native_obj: bool = False

    is_paused_upon_creation: bool | None = None
    max_active_tasks: int | None = None
    max_active_runs: int = 16
    max_consecutive_failed_dag_runs: int = 0
    sla_miss_callback: Callbacks = None
    deadline: Any = None
    access_control: Any = None
    allowed_run_types: Any = None
    disable_bundle_versioning: bool = False
    rerun_with_latest_version: bool | None = None

    doc_md: str | None = None
    dag_display_name: str | None = None
    owner_links: dict[str, str] | None = None


_OTHER_ARGUMENTS = ("schedule", "catchup", "start_date", "end_date", "default_args", "params", "tags")
ARGUMENTS = frozenset({*DagSettings.__annotations__, *_OTHER_ARGUMENTS})


class DAG(DagSettings, LoggingMixin):
    built_by: object = None
    """The ``@dag`` function and the arguments of the call that made it."""
    parent_dag: DAG | None = None

    def __init__(
        self, dag_id: str, description: str | None = None, schedule: Any = NOTSET, **arguments: Any
    ) -> None:
        check_id("DAG", dag_id)
        if dag_id in (".", ".."):
            raise BadDefinition(f"{dag_id!r} cannot be the id of a DAG, as no URL could name it.")
        self.dag_id = dag_id
        self.defined_at = users_place() or Place("<unknown>")
        self.fileloc = os.path.abspath(self.defined_at.file)  # noqa: PTH100 - pathlib slows every start
        arguments |= {"description": description} | ({} if schedule is NOTSET else {"schedule": schedule})
        spellings.respell(arguments, spellings.dag_arguments)
        for name in arguments.keys() - ARGUMENTS:
            advice = suggest(name, ARGUMENTS) or " If it is meant for the tasks, put it in default_args."
            raise BadDefinition(f"DAG takes no argument {name!r}.{advice}")

        self._schedule = arguments.pop("schedule", NOTSET)
        self._catchup: bool | None = arguments.pop("catchup", None)
        self.default_args: dict[str, Any] = as_defaults(arguments.pop("default_args", None))
        self.params = ParamsDict(arguments.pop("params", None), self.default_args.pop("params", None))
        start = as_moment(arguments.pop("start_date", None) or self.default_args.get("start_date"))
        self.zone = start.tzinfo if start else None
        self.start_date = start and start.astimezone(UTC)
        end = arguments.pop("end_date", None) or self.default_args.get("end_date")
        self.end_date = as_moment(end, self.zone)
        tags = arguments.pop("tags", None) or ()
        self.tags = [tags] if isinstance(tags, str) else list(tags)
        vars(self).update({name: value for name, value in arguments.items() if value is not None})

        self.names = Names()
        self.task_dict: dict[str, BaseOperator] = {}
        self.task_group_dict: dict[str, TaskGroup] = {}
        self.task_group = TaskGroup(None, dag=self)
        self.expansions: dict[str, Expansion] = {}
        self.edge_count = 0
        self.edge_labels: dict[tuple[str, str], str] = {}
        self.offered_defaults: dict[str, Place | None] = {}
        self._templates: dict[bool, Templates] = {}

    def __repr__(self) -> str:
        return f"<DAG: {self.dag_id}>"

    def __getattr__(self, name: str) -> Any:
        if new := spellings.dag_arguments.get(name):
            return getattr(self, new)
        raise AttributeError(f"Cauce's DAG has no attribute {name!r}.")

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(spellings.dag_arguments.get(name) or name, value)

    def __enter__(self) -> Self:
        stacks.dags.append(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        stacks.dags.pop()
        if self.auto_register and kind is None:
            finder.register(self)

    @property
    def defaults(self) -> Defaults:
        return choose_defaults(self.fileloc, self.defined_at.file)

    @property
    def schedule(self) -> Any:
        return self.defaults.schedule if self._schedule is NOTSET else self._schedule

    @schedule.setter
    def schedule(self, value: Any) -> None:
        self._schedule = value

    @property
    def names_schedule(self) -> bool:
        return self._schedule is not NOTSET

    @property
    def catchup(self) -> bool:
        return self.defaults.catchup if self._catchup is None else bool(self._catchup)

    @catchup.setter
    def catchup(self, value: bool) -> None:
        self._catchup = value

    @property
    def asks_for_catchup(self) -> bool:
        return bool(self._catchup)

    @property
    def guesses_catchup(self) -> bool:
        return self.catchup and not self.asks_for_catchup and not self.defaults.is_set

    @property
    def timezone(self) -> Any:
        import pendulum

        name = zone_name(self.zone or "UTC")
        return self.zone if name[0] in "+-" else pendulum.timezone(name)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.fileloc)  # noqa: PTH120

    @property
    def relative_fileloc(self) -> str:
        return self.fileloc.removeprefix(f"{conf.get('core', 'dags_folder')}/")

    filepath = relative_fileloc

    @property
    def is_subdag(self) -> bool:
        return self.parent_dag is not None

    @property
    def owner(self) -> str:
        return ", ".join(sorted({str(task.owner) for task in self.tasks}))

    @property
    def tasks(self) -> list[BaseOperator]:
        return list(self.task_dict.values())

    @property
    def task_ids(self) -> list[str]:
        return list(self.task_dict)

    @property
    def roots(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.upstream_task_ids]

    @property
    def leaves(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.downstream_task_ids]

    @property
    def task(self) -> Any:
        """``@dag.task`` is ``@task(dag=dag)``."""
        from cauce.authoring.tasks.decorators import TaskDecorator

        return TaskDecorator(dag=self)

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def has_task_group(self, task_group_id: str) -> bool:
        return task_group_id in self.task_group_dict

    def topological_sort(self) -> tuple[BaseOperator, ...]:
        from graphlib import CycleError, TopologicalSorter

        sorter = TopologicalSorter({task.task_id: sorted(task.upstream_task_ids) for task in self.tasks})
        try:
            return tuple(map(self.get_task, sorter.static_order()))
        except CycleError as error:
            raise DagCycle(f"{self.dag_id!r} has a cycle: {' -> '.join(error.args[1])}.") from None

    def following_schedule(self, dttm: datetime) -> datetime | None:
        return self._tick_beside(dttm, 1)

    def previous_schedule(self, dttm: datetime) -> datetime | None:
        return self._tick_beside(dttm, -1)

    def _tick_beside(self, moment: datetime, direction: int) -> datetime | None:
        from cauce.authoring.tasks.scheduling.neighbours import step

        if coded_timetable(self):
            raise BadDefinition(f"{self.dag_id!r} has a timetable of its own. Ask that for its next run.")
        schedule = schedule_of(self)
        return step(schedule, as_moment(moment) or moment, direction) if schedule else None

    def get_task(self, task_id: str) -> BaseOperator:
        if task_id not in self.task_dict:
            raise TaskNotFound(f"{self.dag_id!r} has no task {task_id!r}.{suggest(task_id, self.task_dict)}")
        return self.task_dict[task_id]

    def add_task(self, task: BaseOperator) -> None:
        task.dag = self

    def add_tasks(self, tasks: Iterable[BaseOperator]) -> None:
        for task in tasks:
            task.dag = self

    def set_dependency(self, upstream_task_id: str, downstream_task_id: str) -> None:
        self.get_task(upstream_task_id).set_downstream(self.get_task(downstream_task_id))

    def param(self, name: str, default: Any = NOTSET) -> DagParam:
        if default is not NOTSET:
            self.params[name] = default
        return DagParam(name)

    def get_template_env(self) -> Any:
        return self.templates().environment

    def test(
        self,
        execution_date: datetime | None = None,
        run_conf: Mapping[str, Any] | None = None,
        *,
        logical_date: datetime | None = None,
        run_after: datetime | None = None,
        **options: Any,
    ) -> DagRun:
        """Run the DAG here, a task at a time, and return the run whether or not it succeeded."""
        from cauce.authoring.tasks.running.testing import run_here

        return run_here(
            self, as_moment(logical_date or execution_date or run_after), dict(run_conf or {}), **options
        )

    def cli(self) -> None:
        raise BadDefinition(f"Cauce's DAG has no command line of its own. Use `cauce run {self.fileloc}`.")

    def get_dagrun(
        self, execution_date: datetime | None = None, run_id: str | None = None, session: object = None
    ) -> DagRun | None:
        from cauce.authoring.tasks.services.lookups import find_runs

        if not (execution_date or run_id):
            raise TypeError("get_dagrun() needs execution_date or run_id.")
        dates = [execution_date] if execution_date else None
        return next(iter(find_runs(self, names=[run_id] if run_id else None, dates=dates, limit=1)), None)

    def get_last_dagrun(
        self, session: object = None, include_externally_triggered: bool = False
    ) -> DagRun | None:
        from cauce.authoring.tasks.services.lookups import get_last_dagrun

        return get_last_dagrun(self, session, include_externally_triggered)

    def get_dagruns_between(
        self, start_date: datetime, end_date: datetime, session: object = None
    ) -> list[DagRun]:
        from cauce.authoring.tasks.services.lookups import find_runs

        return find_runs(self, earliest=start_date, latest=end_date)

    def get_active_runs(self) -> list[datetime]:
        from cauce.authoring.tasks.services.lookups import find_runs

        return [run.logical_date for run in find_runs(self, state="running")]

    def get_num_active_runs(self, session: object = None) -> int:
        return len(self.get_active_runs())

    def get_latest_execution_date(self, session: object = None) -> datetime | None:
        return run.logical_date if (run := self.get_last_dagrun(include_externally_triggered=True)) else None

    latest_execution_date = property(get_latest_execution_date)

    def get_task_instances(
        self,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        state: Any = None,
        session: object = None,
    ) -> list[TaskInstance]:
        """Without a start, those of the last thirty days."""
        now = datetime.now(UTC)
        runs = self.get_dagruns_between(start_date or now - timedelta(days=30), end_date or now)
        return [ti for run in runs for ti in run.get_task_instances(state)]

    def get_is_paused(self, session: object = None) -> bool | None:
        return outline.paused if (outline := current().outline(self.dag_id)) else None

    is_paused = property(get_is_paused)

    def templates(self, native: bool | None = None) -> Templates:
        native = bool(self.render_template_as_native_obj if native is None else native)
        if native not in self._templates:
            self._templates[native] = Templates(self, native)
        return self._templates[native]

    def forget_templates(self) -> None:
        self._templates.clear()

    def add_scope(self, name: str, expansion: Expansion, within: str | None) -> str:
        if within is not None:
            raise BadDefinition(nested_mapping(name))
        self.expansions[name] = expansion
        return name

    def offer_defaults(self, names: Iterable[str], place: Place | None) -> None:
        """Note keys of some ``default_args``, to warn later of those that no task takes."""
        for name in names:
            self.offered_defaults.setdefault(name, place)

    def reachable(self, starts: Iterable[str], *, upstream: bool) -> set[str]:
        """Return the ids of the ancestors, or of the descendants, of some tasks."""
        found: set[str] = set()
        pending = list(starts)
        for name in pending:
            new = self.task_dict[name].get_direct_relative_ids(upstream) - found
            found |= new
            pending += new
        return found


def dag(dag_id: Any = "", *positional: Any, **arguments: Any) -> Any:
    """Make a function build a DAG each time it is called. Its arguments become the DAG's params."""

    def decorate(function: Callable[..., object]) -> Callable[..., DAG]:
        place = users_place()

        @wraps(function)
        def build(*args: Any, **kwargs: Any) -> DAG:
            bound = parameters(function).signature.bind(*args, **kwargs)
            bound.apply_defaults()
            try:
                made = DAG(name or function.__name__, *positional, **arguments)
            except BadDefinition as error:
                raise BadDefinition(str(error), place) from None
            made.built_by = (function, args, kwargs)
            made.doc_md = made.doc_md or function.__doc__
            for key in parameters(function).names:
                bound.arguments[key] = made.param(key, bound.arguments[key])
            with made:
                function(*bound.args, **bound.kwargs)
            return made

        return build

    name = "" if callable(dag_id) else dag_id
    return decorate(dag_id) if callable(dag_id) else decorate
