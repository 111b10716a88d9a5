"""The base class of every task."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.brackets import Bracketing
from cauce.authoring.tasks.default_args import accepted_by, defaults_for, fills_defaults
from cauce.authoring.tasks.edges import link
from cauce.authoring.tasks.exceptions import (
    BadDefinition,
    TaskDeferralError,
    TaskDeferralTimeout,
    TaskDeferred,
)
from cauce.authoring.tasks.logs import LoggingMixin
from cauce.authoring.tasks.names import check_id
from cauce.authoring.tasks.params import ParamsDict
from cauce.authoring.tasks.task_settings import SETTINGS, TaskSettings
from cauce.authoring.tasks.templating.fields import deferred_in, fields_of
from cauce.authoring.tasks.templating.templates import FieldsWanted, Renderer, Templates
from cauce.authoring.tasks.xcom_arg import RETURN_KEY, PlainXComArg
from cauce.model import bounds
from cauce.model.errors import users_place
from cauce.model.problems import Place, suggest

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG
    from cauce.authoring.tasks.group import TaskGroup
    from cauce.authoring.tasks.mapped import Partial
    from cauce.authoring.tasks.running.triggers import BaseTrigger, StartTriggerArgs

FAILED_WAIT = "__fail__"
"""What ``resume_execution`` gets for a method's name, after a trigger failed or timed out."""

_DURATIONS = ("retry_delay", "max_retry_delay")


class BaseOperator(TaskSettings, Bracketing, LoggingMixin):
    """Subclass it and write ``execute``. Its other arguments are listed in ``TaskSettings``."""

    template_fields: Collection[str] = ()
    """The attributes whose templates and task outputs are filled in before ``execute``."""
    template_ext: Sequence[str] = ()
    """Text in those fields that has one of these endings names a template file."""
    template_fields_renderers: Mapping[str, str] = {}
    operator_extra_links: Collection[Any] = ()
    ui_color = "#fff"
    ui_fgcolor = "#000"
    custom_operator_name: str | None = None

    start_from_trigger = False
    start_trigger_args: StartTriggerArgs | None = None

    is_setup = False
    is_teardown = False
    on_failure_fail_dagrun = False

    may_skip: Literal["nothing", "children", "descendants"] = "nothing"
    defined_at: Place | None = None
    task_group: TaskGroup | None = None
    _dag: DAG | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls.__init__, "fills_defaults"):
            cls.__init__ = fills_defaults(cls.__init__)  # type: ignore[method-assign]

    def __init__(
        self,
        *,
        task_id: str,
        dag: DAG | None = None,
        task_group: TaskGroup | None = None,
        params: Mapping[str, Any] | None = None,
        default_args: Mapping[str, Any] | None = None,
        inlets: Any = None,
        outlets: Any = None,
        pre_execute: Callable[..., object] | None = None,
        post_execute: Callable[..., object] | None = None,
        **settings: Any,
    ) -> None:
        check_id("task", task_id)
        for name, value in settings.items():
            if name not in SETTINGS:
                refuse_argument(type(self), name)
            if value is not None:
                is_seconds = name in _DURATIONS and isinstance(value, int | float)
                setattr(self, name, timedelta(seconds=value) if is_seconds else value)
        dag, group = stacks.surroundings(dag, task_group)
        defaults = defaults_for({"dag": dag, "task_group": group, "default_args": default_args})
        self.task_id = group.child_id(task_id) if group else task_id
        self.params: Any = ParamsDict(dag.params if dag else None, defaults.get("params"), params)
        self.inlets: list[Any] = _listed(inlets)
        self.outlets: list[Any] = _listed(outlets)
        self._pre_execute_hook, self._post_execute_hook = pre_execute, post_execute
        self.upstream_task_ids: set[str] = set()
        self.downstream_task_ids: set[str] = set()
        self.task_group = group
        if stacks.is_running(dag):
            self._dag = dag
            return
        self.defined_at = users_place()
        if dag:
            self.dag = dag
            dag.offer_defaults(default_args or (), self.defined_at)
        if stacks.brackets:
            stacks.brackets[-1].add_task(self)

    __init__ = fills_defaults(__init__, also=SETTINGS)

    def __repr__(self) -> str:
        return f"<Task({self.task_type}): {vars(self).get('task_id')}>"

    # What subclasses override.

    def execute(self, context: Any) -> Any:
        raise NotImplementedError(f"{self.task_type} needs an execute(self, context) method.")

    def pre_execute(self, context: Any) -> None:
        if self._pre_execute_hook:
            self._pre_execute_hook(context)

    def post_execute(self, context: Any, result: Any = None) -> None:
        if self._post_execute_hook:
            self._post_execute_hook(context, result)

    def on_kill(self) -> None:
        """Release whatever the task holds outside its process. It is being stopped."""

    def prepare_template(self) -> None:
        """Change fields just before they are rendered."""

    def wait_limit(self) -> float | None:
        """Return for how many seconds after its start an attempt may still be deferred."""
        return None

    def reads_dates(self) -> bool:
        """Say whether the task may use its context's dates, which are slow to set up after a fork."""
        return True

    def data_inputs(self) -> Iterable[tuple[str, Any]]:
        """Return, by name, the values that may hold templates and other tasks' outputs."""
        return [(name, getattr(self, name, None)) for name in fields_of(self)]

    def named_arguments(self) -> Collection[str]:
        """Return the names that the task would take from ``default_args``."""
        return accepted_by(type(self))

    # What subclasses and files use.

    @classmethod
    def partial(cls, **arguments: Any) -> Partial:
        """Fix the arguments that all copies share. ``expand`` then gives those that differ."""
        from cauce.authoring.tasks.mapped import Partial

        return Partial(cls, arguments)

    @property
    def output(self) -> PlainXComArg:
        return PlainXComArg(self)

    @staticmethod
    def xcom_push(context: Any, key: str, value: Any) -> None:
        context["ti"].xcom_push(key=key, value=value)

    @staticmethod
    def xcom_pull(
        context: Any, task_ids: Any = None, dag_id: str | None = None, key: str = RETURN_KEY, **options: Any
    ) -> Any:
        return context["ti"].xcom_pull(task_ids=task_ids, dag_id=dag_id, key=key, **options)

    def add_inlets(self, inlets: Iterable[Any]) -> None:
        self.inlets += inlets

    def add_outlets(self, outlets: Iterable[Any]) -> None:
        self.outlets += outlets

    def defer(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> NoReturn:
        """Give up the process. A new one calls ``method_name(context, event=..., **kwargs)``."""
        raise TaskDeferred(trigger=trigger, method_name=method_name, kwargs=kwargs, timeout=timeout)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
        if next_method != FAILED_WAIT:
            return getattr(self, next_method)(context, **next_kwargs or {})
        if not next_kwargs:
            raise TaskDeferralTimeout("The trigger did not fire within the timeout.")
        error = TaskDeferralError(next_kwargs["error"].summary)
        error.in_trigger = next_kwargs["error"]
        raise error

    def get_template_env(self) -> Any:
        return self.templates().environment

    def templates(self) -> Templates:
        return self._dag.templates(self.render_template_as_native_obj) if self._dag else Templates()

    def render_template(self, content: Any, context: Mapping[str, Any], jinja_env: Any = None) -> Any:
        return Renderer(self, context, jinja_env).render(content)

    def render_template_fields(self, context: Mapping[str, Any], jinja_env: Any = None) -> None:
        Renderer(self, context, jinja_env).render_fields(self)

    def _render_nested_template_fields(
        self, value: Any, context: Any, jinja_env: Any, seen_oids: Any
    ) -> None:
        """Override it to call the next method for an object that lists no template fields of its own."""

    def _do_render_template_fields(
        self, parent: Any, template_fields: Iterable[str], context: Any, jinja_env: Any, seen_oids: Any
    ) -> None:
        if isinstance(seen_oids, FieldsWanted):
            seen_oids.names = tuple(template_fields)
        else:
            Renderer(self, context, jinja_env).render_fields(parent, names=template_fields)

    # Its place in the graph.

    def after_init(self) -> None:
        if "upstream_task_ids" not in vars(self):
            raise BadDefinition(f"{self.task_type}.__init__ must call super().__init__(**kwargs).")
        if not stacks.is_running(self._dag):
            self.follow_inputs()

    def follow_inputs(self) -> None:
        """Wait for each task whose output is in a template field."""
        for item in deferred_in([value for _, value in self.data_inputs()]):
            link(item.outputs(), self)

    def has_dag(self) -> bool:
        return self._dag is not None

    def get_dag(self) -> DAG | None:
        return self._dag

    @property
    def dag(self) -> DAG:
        if self._dag is None:
            raise BadDefinition(
                f"{self.task_id!r} is in no DAG. Make it inside `with DAG(...)`, or pass dag=."
            )
        return self._dag

    @dag.setter
    def dag(self, dag: DAG) -> None:
        if self._dag is dag:
            return
        if self._dag is not None:
            raise BadDefinition(
                f"{self.task_id!r} is in DAG {self.dag_id!r}, so it cannot join {dag.dag_id!r} too."
            )
        bounds.check_graph(dag.dag_id, nodes=len(dag.task_dict) + 1)
        dag.names.claim(self.task_id, self.defined_at)
        self._dag = dag
        self.start_date = self.start_date or dag.start_date
        self.task_group = self.task_group or dag.task_group
        dag.task_dict[self.task_id] = self.task_group.children[self.task_id] = self

    @property
    def dag_id(self) -> str:
        return self._dag.dag_id if self._dag else f"adhoc_{self.owner}"

    @property
    def node_id(self) -> str:
        return self.task_id

    @property
    def label(self) -> str:
        prefix = self.task_group.child_id("") if self.task_group else ""
        return self.task_display_name or self.task_id.removeprefix(prefix)

    @property
    def task_type(self) -> str:
        return type(self).__name__

    @property
    def operator_name(self) -> str:
        return self.custom_operator_name or self.task_type

    @property
    def map_scope(self) -> str | None:
        """The id of the mapped task or group that gives this task its copies."""
        if self._dag and self.task_id in self._dag.expansions:
            return self.task_id
        return self.task_group.map_scope if self.task_group else None

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self]

    @property
    def upstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=True)

    @property
    def downstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=False)

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def get_direct_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.task_dict[name] for name in sorted(self.get_direct_relative_ids(upstream))]

    def get_flat_relative_ids(self, upstream: bool = False) -> set[str]:
        return self._dag.reachable([self.task_id], upstream=upstream) if self._dag else set()

    def get_flat_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.task_dict[name] for name in sorted(self.get_flat_relative_ids(upstream))]


def refuse_argument(kind: type, name: str) -> NoReturn:
    raise BadDefinition(
        f"{kind.__name__} takes no argument {name!r}.{suggest(name, accepted_by(kind)) or ' Remove it.'}"
    )


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [] if value is None else [value]
