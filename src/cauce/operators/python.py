"""Tasks that call a Python function."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running import calling
from cauce.authoring.tasks.sensor import BaseSensorOperator, PokeReturnValue
from cauce.authoring.tasks.signatures import parameters
from cauce.authoring.tasks.templating.fields import Deferred


class CallsFunction(BaseOperator):
    """The function gets its own arguments, and the entries of the context that it names."""

    template_fields: Sequence[str] = ("templates_dict", "op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Collection[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not callable(python_callable):
            raise BadDefinition(
                f"python_callable must be a function, not {type(python_callable).__name__}. "
                "Name the function without calling it, and put its arguments in op_kwargs."
            )
        if op_args and not isinstance(op_args, Iterable | Deferred):
            raise BadDefinition(f"op_args must be a list, not {type(op_args).__name__}.")
        # Text is a template, which native rendering turns into a dict.
        if op_kwargs and not isinstance(op_kwargs, Mapping | Deferred | str):
            raise BadDefinition(f"op_kwargs must be a dict, not {type(op_kwargs).__name__}.")
        super().__init__(**kwargs)
        self.python_callable = python_callable
        self.op_args = op_args or ()
        self.op_kwargs = op_kwargs or {}
        self.templates_dict = templates_dict

    def call_function(self, context: Any) -> Any:
        kwargs = {"templates_dict": self.templates_dict, **self.op_kwargs}
        return calling.call(self.python_callable, tuple(self.op_args), kwargs, context)

    def reads_dates(self) -> bool:
        return calling.reads_dates(self.python_callable)


class PythonOperator(CallsFunction):
    def __init__(
        self,
        *,
        templates_exts: Sequence[str] | None = None,
        show_return_value_in_logs: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if templates_exts:
            self.template_ext = templates_exts
        self.show_return_value_in_logs = show_return_value_in_logs

    def execute(self, context: Any) -> Any:
        self._context = context
        return self.execute_callable()

    def execute_callable(self) -> Any:
        return self.call_function(self._context)


class PythonSensor(CallsFunction, BaseSensorOperator):
    def poke(self, context: Any) -> PokeReturnValue:
        answer = self.call_function(context)
        return answer if isinstance(answer, PokeReturnValue) else PokeReturnValue(bool(answer))


class Decorated(CallsFunction):
    """Made by ``@task``. Its inputs go by the names of the function's arguments."""

    def named_arguments(self) -> Collection[str]:
        return {*super().named_arguments(), *parameters(self.python_callable).names}

    def data_inputs(self) -> Iterable[tuple[str, Any]]:
        names, args = parameters(self.python_callable).positional, tuple(self.op_args)
        others = [(name, getattr(self, name)) for name in self.template_fields if not name.startswith("op_")]
        return [
            *zip(names, args, strict=False),
            ("args", args[len(names) :]),
            *self.op_kwargs.items(),
            *others,
        ]


class DecoratedPython(Decorated, PythonOperator):
    custom_operator_name = "@task"


class DecoratedSensor(Decorated, PythonSensor):
    custom_operator_name = "@task.sensor"
