"""What a provider builds its own kind of ``@task`` from."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.decorators import TaskFunction
from cauce.authoring.tasks.operator import BaseOperator
from cauce.operators.isolated.calling import source_of
from cauce.operators.python import Decorated

# It runs in the user's image, whose Python may be old. The function has a namespace to itself.
_SCRIPT = """\
import sys
import {library} as serializer

scope = {{"__name__": "__main__"}}
exec(compile({source!r}, {name!r}, "exec"), scope)
with open(sys.argv[1], "rb") as file:
    call = serializer.load(file) if file.peek(1) else {{"args": (), "kwargs": {{}}}}
result = scope[{name!r}](*call["args"], **call["kwargs"])
with open(sys.argv[2], "wb") as file:
    if result is not None:
        serializer.dump(result, file)
"""


class DecoratedOperator(Decorated):
    """The first base of a class whose second is the provider's operator."""

    template_fields: Sequence[str] = ("op_args", "op_kwargs")

    def __init__(self, *, kwargs_to_upstream: Mapping[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, **(kwargs_to_upstream or {})})

    def get_python_source(self) -> str:
        return source_of(self.python_callable)[2]


def task_decorator_factory(
    python_callable: Callable[..., Any] | None = None,
    *,
    decorated_operator_class: type[BaseOperator],
    **options: Any,
) -> Any:
    def decorate(function: Callable[..., Any]) -> TaskFunction:
        return TaskFunction(function, dict(options), decorated_operator_class)

    return decorate if python_callable is None else decorate(python_callable)


def get_unique_task_id(task_id: str, dag: Any = None, task_group: Any = None) -> str:
    dag, group = stacks.surroundings(dag, task_group)
    return dag.names.unused(group.child_id(""), task_id) if dag and group else task_id


def write_python_script(
    jinja_context: Mapping[str, Any], filename: str, render_template_as_native_obj: bool = False
) -> None:
    """Write a script that calls a function, given the files of its pickled arguments and of its result."""
    Path(filename).write_text(
        _SCRIPT.format(
            library=jinja_context["pickling_library"],
            source=jinja_context["python_callable_source"],
            name=jinja_context["python_callable"],
        ),
        encoding="utf-8",
    )
