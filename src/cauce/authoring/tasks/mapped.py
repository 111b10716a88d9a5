"""``Operator.partial(...).expand(...)``: a task with a copy per item."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks import spellings
from cauce.authoring.tasks.default_args import accepted_by
from cauce.authoring.tasks.exceptions import AirflowException, BadDefinition
from cauce.authoring.tasks.expansion import Expansion
from cauce.authoring.tasks.operator import BaseOperator, refuse_argument
from cauce.authoring.tasks.signatures import parameters
from cauce.authoring.tasks.task_settings import SETTINGS
from cauce.authoring.tasks.templating.fields import fields_of

if TYPE_CHECKING:
    from cauce.authoring.tasks.running.instance import TaskInstance

_SHARED_WITH_COPIES = SETTINGS | {
    "task_id",
    "upstream_task_ids",
    "downstream_task_ids",
    "is_setup",
    "is_teardown",
    "on_failure_fail_dagrun",
}


class Partial:
    def __init__(
        self, operator_class: type[BaseOperator], arguments: dict[str, Any], into: str | None = None
    ) -> None:
        """If the mapped arguments are not the operator's own, ``into`` names the dict that takes them."""
        self.operator_class = operator_class
        self.arguments = arguments
        self.into = into
        spellings.respell(arguments, spellings.task_arguments, keep=accepted_by(operator_class))
        self._check_names(arguments)

    @property
    def fixed(self) -> Mapping[str, Any]:
        """The arguments that mapped ones are added to."""
        fixed: Mapping[str, Any] = self.arguments[self.into] if self.into else self.arguments
        return fixed

    def expand(self, **arguments: Any) -> MappedOperator:
        if self.into is None:
            self._check_names(arguments)
        for name in arguments:
            if name in self.fixed:
                raise BadDefinition(f"{name!r} is given to both partial() and expand(). Keep one of them.")
            if self.into is None and name != "params" and name in accepted_by(BaseOperator):
                raise BadDefinition(f"{name!r} is the same for all copies of a task. Pass it to partial().")
        return self._map(Expansion(arguments), strict=True)

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> MappedOperator:
        return self._map(Expansion.of_sets(kwargs), strict)

    def _check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in accepted_by(self.operator_class):
                refuse_argument(self.operator_class, name)

    def _map(self, expansion: Expansion, strict: bool) -> MappedOperator:
        common = {name: value for name, value in self.arguments.items() if name in accepted_by(BaseOperator)}
        return MappedOperator(recipe=self, expansion=expansion, strict=strict, **common)


class MappedOperator(BaseOperator):
    """Holds the place in the graph. The operator itself is made in each copy, from that copy's arguments."""

    def __init__(self, *, recipe: Partial, expansion: Expansion, strict: bool, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.recipe, self.expansion, self.strict = recipe, expansion, strict
        kind = self.operator_class = recipe.operator_class
        self.custom_operator_name = kind.custom_operator_name
        self.may_skip = kind.may_skip
        self.template_ext = kind.template_ext
        self.dag.add_scope(self.task_id, expansion, within=self.map_scope)

    @property
    def task_type(self) -> str:
        return self.operator_class.__name__

    @property
    def partial_kwargs(self) -> dict[str, Any]:
        return self.recipe.arguments

    def reads_dates(self) -> bool:
        from cauce.authoring.tasks.running.calling import reads_dates

        return self.recipe.into is None or reads_dates(self.partial_kwargs["python_callable"])

    def named_arguments(self) -> Collection[str]:
        function = parameters(self.partial_kwargs["python_callable"]).names if self.recipe.into else ()
        return accepted_by(self.operator_class).union(function)

    def data_inputs(self) -> Iterable[tuple[str, Any]]:
        templated = fields_of(object.__new__(self.operator_class))
        fixed = [(name, value) for name, value in self.partial_kwargs.items() if name in templated]
        return [*fixed, *self.expansion.axes.items()]

    def unmap(self, ti: TaskInstance) -> BaseOperator:
        fixed, mapped = self.recipe.fixed, self.expansion.arguments(ti)
        if self.strict and (twice := sorted(fixed.keys() & mapped.keys())):
            raise AirflowException(
                f"{twice[0]!r} is given to both partial() and expand_kwargs(). "
                "Keep one, or pass strict=False."
            )
        merged = {**fixed, **mapped}
        arguments = self.partial_kwargs | ({self.recipe.into: merged} if self.recipe.into else merged)
        task = self.operator_class(**arguments | {"dag": self.dag, "task_group": self.task_group})
        vars(task).update({name: value for name, value in vars(self).items() if name in _SHARED_WITH_COPIES})
        task.inlets, task.outlets = task.inlets or self.inlets, task.outlets or self.outlets
        return task
