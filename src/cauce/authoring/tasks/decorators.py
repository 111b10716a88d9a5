"""``@task`` with its variants, ``@setup``, ``@teardown`` and ``@task_group``."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial, update_wrapper
from importlib import import_module
from typing import Any, NoReturn, Self, get_origin

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.default_args import defaults_for
from cauce.authoring.tasks.exceptions import AirflowSkipException, BadDefinition
from cauce.authoring.tasks.expansion import Expansion
from cauce.authoring.tasks.group import TaskGroup
from cauce.authoring.tasks.mapped import Partial
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running.context import KEYS
from cauce.authoring.tasks.services import providers
from cauce.authoring.tasks.signatures import parameters
from cauce.authoring.tasks.templating.fields import NOTSET
from cauce.authoring.tasks.xcom_arg import XComArg
from cauce.model.problems import suggest

Function = Callable[..., Any]

_ISOLATED = "cauce.operators.isolated.operators"
# By name, so that a file loads only the operators that it uses.
VARIANTS = {
    "python": "cauce.operators.python:DecoratedPython",
    "bash": "cauce.operators.bash:DecoratedBash",
    "branch": "cauce.operators.branch:DecoratedBranch",
    "short_circuit": "cauce.operators.branch:DecoratedShortCircuit",
    "sensor": "cauce.operators.python:DecoratedSensor",
    "virtualenv": f"{_ISOLATED}:DecoratedVirtualenv",
    "external_python": f"{_ISOLATED}:DecoratedExternalPython",
    "branch_virtualenv": f"{_ISOLATED}:DecoratedBranchVirtualenv",
    "branch_external_python": f"{_ISOLATED}:DecoratedBranchExternalPython",
}


class _Decorated:
    """A function, the options of what a call of it makes, and the arguments that ``partial`` has fixed."""

    def __init__(self, function: Function, options: dict[str, Any]) -> None:
        if not callable(function):
            raise BadDefinition(f"This decorator takes only named options, such as task_id={function!r}.")
        update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self.function = function
        self.options = options
        self.fixed: dict[str, Any] = {}
        self.name: str = getattr(function, "__name__", type(function).__name__)

    def __repr__(self) -> str:
        return f"the function {self.name}"

    def __rshift__(self, _: object) -> NoReturn:
        raise BadDefinition(
            f"{self.name} is a function until it is called. Write {self.name}() to put it in order."
        )

    __lshift__ = __rshift__

    def override(self, **options: Any) -> Self:
        changed = copy(self)
        changed.options = self.options | options
        return changed

    def partial(self, **arguments: Any) -> Self:
        self._check_names(arguments)
        changed = copy(self)
        changed.fixed = self.fixed | arguments
        return changed

    def _check_names(self, arguments: Mapping[str, Any]) -> None:
        wanted = parameters(self.function)
        for name in arguments:
            if name in self.fixed:
                raise BadDefinition(f"{name!r} is already given to partial(). Give it only once.")
            if not (wanted.takes_any or name in wanted.names):
                advice = suggest(name, wanted.names) or " Options such as task_id go to override()."
                raise BadDefinition(f"{self.name}() takes no argument {name!r}.{advice}")


class TaskFunction(_Decorated):
    """Each call adds a task to the DAG, and returns its output."""

    def __init__(
        self, function: Function, options: dict[str, Any], operator_class: type[BaseOperator]
    ) -> None:
        super().__init__(function, options)
        self.operator_class = operator_class
        self.marks: tuple[Callable[[BaseOperator], object], ...] = ()
        if options.get("multiple_outputs") is None:
            options["multiple_outputs"] = _returns_mapping(function)
        if function.__doc__ and not any(name.startswith("doc") for name in options):
            options["doc_md"] = function.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> XComArg:
        arguments = self._arguments(args, self.fixed | kwargs)
        self._check_call(args, arguments["op_kwargs"])
        return self._finish(self.operator_class(**arguments))

    def expand(self, **arguments: Any) -> XComArg:
        self._check_names(arguments)
        recipe = self._recipe(arguments)
        self._check_call((), {**recipe.fixed, **arguments})
        return self._finish(recipe.expand(**arguments))

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> XComArg:
        return self._finish(self._recipe({}).expand_kwargs(kwargs, strict=strict))

    def marked(self, mark: Callable[[BaseOperator], object]) -> Self:
        """Return a copy that applies ``mark`` to each task that it makes."""
        changed = copy(self)
        changed.marks = (*self.marks, mark)
        return changed

    def _recipe(self, mapped: Mapping[str, Any]) -> Partial:
        arguments = self._arguments((), self.fixed)
        for name in mapped:
            arguments["op_kwargs"].pop(name, None)
        return Partial(self.operator_class, arguments, into="op_kwargs")

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        options, wanted = self.options, parameters(self.function)
        dag, group = stacks.surroundings(options.get("dag"), options.get("task_group"))
        task_id = options.get("task_id") or self.name
        if dag and group and isinstance(task_id, str):
            task_id = dag.names.unused(group.child_id(""), task_id)
        defaults, filled = defaults_for(options), wanted.positional[: len(args)]
        inherited = {name: defaults[name] for name in wanted.names if name in defaults and name not in filled}
        inherited.pop("params", None)
        call = {"python_callable": self.function, "op_args": args, "op_kwargs": inherited | kwargs}
        return options | call | {"task_id": task_id}

    def _check_call(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        wanted = parameters(self.function)
        try:
            given = wanted.signature.bind_partial(*args, **kwargs).arguments
        except TypeError as error:
            raise BadDefinition(
                f"{self.name}{wanted.signature} cannot be called this way: {error}."
            ) from None
        if missing := [name for name in wanted.required if name not in given and name not in KEYS]:
            raise BadDefinition(
                f"{self.name}() needs the argument {min(missing)!r}.{suggest(min(missing), KEYS)}"
            )

    def _finish(self, made: BaseOperator) -> XComArg:
        for mark in self.marks:
            mark(made)
        return made.output


def _returns_mapping(function: Function) -> bool:
    hint = getattr(function, "__annotations__", {}).get("return")
    if isinstance(hint, str):
        # Only the outermost name matters, and those inside the brackets may not exist at run time.
        outer = re.fullmatch(r"\s*([\w.]+)(\[[^|]*\]|\[.*\])?\s*", hint.strip("'\""))
        first, *rest = outer[1].split(".") if outer else [""]
        hint = dict if first == "dict" else getattr(function, "__globals__", {}).get(first)
        for name in rest:
            hint = getattr(hint, name, None)
    kind = get_origin(hint) or hint
    return isinstance(kind, type) and issubclass(kind, Mapping)


class TaskDecorator:
    """``@task``, with its variants as attributes."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    def __call__(self, python_callable: Function | None = None, **options: Any) -> Any:
        return self.python(python_callable, **options)

    def __getattr__(self, variant: str) -> Function:
        if variant not in VARIANTS:
            return partial(providers.task_decorator(variant, VARIANTS), **self._options)
        module, _, name = VARIANTS[variant].partition(":")
        operator_class = getattr(import_module(module), name)

        def decorator(python_callable: Function | None = None, **options: Any) -> Any:
            if python_callable is None:
                return lambda function: decorator(function, **options)
            return TaskFunction(python_callable, self._options | options, operator_class)

        return decorator

    @staticmethod
    def run_if(condition: Function, skip_message: str | None = None) -> Function:
        return TaskDecorator.skip_if(
            lambda context: not condition(context), skip_message or "run_if was not met."
        )

    @staticmethod
    def skip_if(condition: Function, skip_message: str | None = None) -> Function:
        def decorate(function: object) -> TaskFunction:
            if not isinstance(function, TaskFunction):
                raise BadDefinition("@task.run_if and @task.skip_if go above @task.")
            earlier = function.options.get("pre_execute")

            def check(context: Any) -> None:
                if earlier:
                    earlier(context)
                if condition(context):
                    raise AirflowSkipException(skip_message or "skip_if was met.")

            return function.override(pre_execute=check)

        return decorate


task = TaskDecorator()


def _as_task(function: Function) -> TaskFunction:
    if isinstance(function, GroupFunction):
        raise BadDefinition("A group cannot be a setup or a teardown. Mark the tasks in it.")
    return function if isinstance(function, TaskFunction) else task(function)


def setup(function: Function) -> TaskFunction:
    return _as_task(function).marked(BaseOperator.as_setup)


def teardown(function: Function | None = None, *, on_failure_fail_dagrun: bool = False) -> Any:
    if function is None:
        return lambda function: teardown(function, on_failure_fail_dagrun=on_failure_fail_dagrun)
    return _as_task(function).marked(
        lambda made: made.as_teardown(on_failure_fail_dagrun=on_failure_fail_dagrun)
    )


class GroupFunction(_Decorated):
    """Each call makes a group of the tasks that the function makes."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with self._group() as group:
            result = self.function(*args, **self.fixed, **kwargs)
        return group if result is None else result

    def expand(self, **arguments: Any) -> Any:
        self._check_names(arguments)
        return self._map(Expansion(arguments), dict.fromkeys(arguments, NOTSET))

    def expand_kwargs(self, kwargs: Any) -> Any:
        wanted = parameters(self.function)
        defaults = {
            name: wanted.signature.parameters[name].default for name in wanted.names if name not in self.fixed
        }
        return self._map(
            Expansion.of_sets(kwargs), defaults | dict.fromkeys(wanted.required & defaults.keys(), NOTSET)
        )

    def _group(self) -> TaskGroup:
        usual = {
            "group_id": self.name,
            "tooltip": self.function.__doc__ or "",
            "add_suffix_on_collision": True,
        }
        options: dict[str, Any] = usual | {
            name: value for name, value in self.options.items() if value is not None
        }
        return TaskGroup(**options)

    def _map(self, expansion: Expansion, defaults: dict[str, Any]) -> Any:
        with self._group() as group:
            group.map_over(expansion)
            result = self.function(
                **self.fixed, **{name: expansion.argument(name, defaults[name]) for name in defaults}
            )
        group.set_upstream(expansion.outputs())
        return group if result is None else result


def task_group(python_callable: Function | str | None = None, **options: Any) -> Any:
    if callable(python_callable):
        return GroupFunction(python_callable, options)
    return lambda function: GroupFunction(function, {"group_id": python_callable} | options)
