"""A task's output, as the file sees it before there is any."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NoReturn

from cauce.authoring.tasks.brackets import Bracketing
from cauce.authoring.tasks.exceptions import BadDefinition, XComNotFound
from cauce.authoring.tasks.templating.fields import NOTSET, Deferred
from cauce.model.spec import Combined, ItemsOf, Size, Source
from cauce.model.values import ValueQuery

if TYPE_CHECKING:
    from cauce.authoring.tasks.operator import BaseOperator
    from cauce.authoring.tasks.running.instance import TaskInstance

RETURN_KEY = "return_value"


class XComArg(Bracketing, Deferred):
    """Passing one to a task makes that task wait for it. ``XComArg(task)`` is ``task.output``."""

    def __new__(cls, *_: Any, **__: Any) -> XComArg:
        return super().__new__(PlainXComArg if cls is XComArg else cls)

    def size(self) -> Size:
        """Say how many copies a task that is mapped over this has."""
        raise NotImplementedError

    def item(self, ti: TaskInstance, position: int) -> Any:
        """Load one item, and no other."""
        raise NotImplementedError

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [output.operator for output in self.outputs()]

    def __iter__(self) -> NoReturn:
        raise BadDefinition(
            "A task's output has no items until the task has run, so the file cannot loop over it. "
            "Use .expand() for a task per item, or multiple_outputs=True and output['key'] for its parts."
        )

    def map(self, f: Callable[[Any], Any]) -> XComArg:
        if hasattr(f, "expand"):
            raise BadDefinition("map() takes a plain function. To run a task per item, use its .expand().")
        return _Transformed(self, f)

    def zip(self, *others: XComArg, fillvalue: Any = NOTSET) -> XComArg:
        return _Zipped((self, *others), fillvalue)

    def concat(self, *others: XComArg) -> XComArg:
        return _Joined((self, *others))


class PlainXComArg(XComArg):
    def __init__(self, operator: BaseOperator, key: str = RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    def __repr__(self) -> str:
        return f"XComArg({self.operator!r}, {self.key!r})"

    def __str__(self) -> str:
        """A template, so that an output can be written into an f-string."""
        return f"{{{{ task_instance.xcom_pull(task_ids={self.operator.task_id!r}, key={self.key!r}) }}}}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PlainXComArg) and (self.operator, self.key) == (other.operator, other.key)

    def __hash__(self) -> int:
        return hash((self.operator, self.key))

    def __getitem__(self, key: str) -> XComArg:
        if not isinstance(key, str):
            raise BadDefinition(
                f"An output's parts have names, not {key!r}. Pick the item inside the next task."
            )
        return PlainXComArg(self.operator, key)

    def outputs(self) -> Iterable[PlainXComArg]:
        return (self,)

    def size(self) -> Size:
        return ItemsOf(Source(self.operator.task_id, self.key))

    def resolve(self, context: Mapping[str, Any]) -> Any:
        ti: TaskInstance = context["ti"]
        task, scope = self.operator, self.operator.map_scope
        together = scope is not None and scope == ti.task.map_scope
        found = ti.dag_run.runtime.pull(
            ValueQuery((task.task_id,), self.key, ti.map_index if together else None)
        )
        if scope is not None and not together:
            return [value.load() for value in found] if found or task.dag.defaults.keeps_gaps else None
        if found:
            return found[0].load()
        if self.key == RETURN_KEY or task.multiple_outputs:
            return None
        raise XComNotFound(
            f"{task.task_id!r} pushed nothing under the key {self.key!r}. "
            "If that is a key of the dict that it returns, give it multiple_outputs=True."
        )

    def item(self, ti: TaskInstance, position: int) -> Any:
        nodes, pull = (self.operator.task_id,), ti.dag_run.runtime.pull
        if self.operator.map_scope is None:
            return pull(ValueQuery(nodes, self.key))[0].item(position)
        return pull(ValueQuery(nodes, self.key, nth=position))[0].load()


class _Derived(XComArg):
    def __init__(self, parts: Sequence[XComArg]) -> None:
        for part in parts:
            if not isinstance(part, XComArg):
                raise BadDefinition(
                    f"Only tasks' outputs can be combined, not {part!r}. Return it from a task."
                )
        self.parts = parts

    def outputs(self) -> Iterable[PlainXComArg]:
        return [output for part in self.parts for output in part.outputs()]

    def _sizes(self) -> tuple[Size, ...]:
        return tuple(part.size() for part in self.parts)

    def _resolve_parts(self, context: Mapping[str, Any]) -> list[Iterable[Any]]:
        values = [part.resolve(context) for part in self.parts]
        return [
            () if value is None else value.items() if isinstance(value, dict) else value for value in values
        ]


class _Transformed(_Derived):
    def __init__(self, part: XComArg, function: Callable[[Any], Any]) -> None:
        super().__init__((part,))
        self.function = function

    def size(self) -> Size:
        return self.parts[0].size()

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return [self.function(item) for item in self._resolve_parts(context)[0]]

    def item(self, ti: TaskInstance, position: int) -> Any:
        return self.function(self.parts[0].item(ti, position))


class _Zipped(_Derived):
    def __init__(self, parts: Sequence[XComArg], fill: Any) -> None:
        super().__init__(parts)
        self.fill = fill

    def size(self) -> Size:
        return Combined("shortest" if self.fill is NOTSET else "longest", self._sizes())

    def resolve(self, context: Mapping[str, Any]) -> Any:
        parts = self._resolve_parts(context)
        return list(
            zip(*parts, strict=False) if self.fill is NOTSET else zip_longest(*parts, fillvalue=self.fill)
        )

    def item(self, ti: TaskInstance, position: int) -> Any:
        return tuple(
            part.item(ti, position) if position < ti.count(part.size()) else self.fill for part in self.parts
        )


class _Joined(_Derived):
    def size(self) -> Size:
        return Combined("sum", self._sizes())

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return [item for part in self._resolve_parts(context) for item in part]

    def item(self, ti: TaskInstance, position: int) -> Any:
        for part in self.parts[:-1]:
            if position < (count := ti.count(part.size())):
                return part.item(ti, position)
            position -= count
        return self.parts[-1].item(ti, position)
