"""What a task or a group is mapped over, and which arguments each copy gets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks.exceptions import AirflowException, BadDefinition
from cauce.authoring.tasks.templating.fields import NOTSET, Deferred, deferred_in
from cauce.authoring.tasks.xcom_arg import XComArg
from cauce.model.spec import Combined, Fixed, Size

if TYPE_CHECKING:
    from cauce.authoring.tasks.running.instance import TaskInstance

_WHOLE_SETS = "expand_kwargs"


def is_mappable(value: object) -> bool:
    return isinstance(value, Sequence | Mapping) and not isinstance(value, str | bytes)


class Expansion:
    """The arguments of ``expand()``, which are crossed, or the list of ``expand_kwargs()``."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        if not arguments:
            raise BadDefinition("expand() needs an argument to map over, such as expand(name=['a', 'b']).")
        self.axes: dict[str, XComArg | Sequence[Any]] = {}
        for name, axis in arguments.items():
            if isinstance(axis, _Argument):
                raise BadDefinition(nested_mapping(name))
            if not (isinstance(axis, XComArg) or is_mappable(axis)):
                raise BadDefinition(
                    f"Cannot map over {name}, of type {type(axis).__name__}. Give a list, a dict or a task's "
                    "output, or pass it to partial() if every copy gets the same."
                )
            self.axes[name] = list(axis.items()) if isinstance(axis, Mapping) else axis
        self._outputs = [output for item in deferred_in(self.axes) for output in item.outputs()]

    @classmethod
    def of_sets(cls, sets: Any) -> Expansion:
        if not isinstance(sets, Deferred) and not (
            isinstance(sets, Sequence) and all(isinstance(item, Mapping | XComArg) for item in sets)
        ):
            raise BadDefinition(
                "expand_kwargs() takes a list of dicts, or the output of a task that returns one."
            )
        return cls({_WHOLE_SETS: sets})

    def outputs(self) -> list[Any]:
        return self._outputs

    def size(self) -> Size:
        sizes = tuple(map(_size, self.axes.values()))
        return sizes[0] if len(sizes) == 1 else Combined("product", sizes)

    def arguments(self, ti: TaskInstance) -> dict[str, Any]:
        """Return this copy's arguments. The last axis varies fastest."""
        found, rest = {}, ti.map_index
        for name, axis in reversed(self.axes.items()):
            rest, position = divmod(rest, ti.count(_size(axis)))
            found[name] = axis.item(ti, position) if isinstance(axis, XComArg) else axis[position]
            if isinstance(found[name], Deferred):
                found[name] = ti.as_data(found[name].resolve(ti.context))
            elif isinstance(axis, XComArg):
                ti.as_data(found[name])
        if _WHOLE_SETS not in found:
            return dict(reversed(found.items()))
        chosen = found[_WHOLE_SETS]
        if not (isinstance(chosen, Mapping) and all(isinstance(name, str) for name in chosen)):
            raise AirflowException(
                f"expand_kwargs() needs dicts of argument names, "
                f"but item {ti.map_index} is a {type(chosen).__name__}."
            )
        if id(chosen) in ti.data:
            for value in chosen.values():
                ti.as_data(value)
        return dict(chosen)

    def argument(self, name: str, default: Any) -> Deferred:
        """Stand for one argument of a mapped group."""
        return _Argument(self, name, default)


def nested_mapping(name: str) -> str:
    return (
        f"{name!r} is mapped inside a mapped group, and mapping cannot be nested. "
        "Build one flat list in a task, and map over that."
    )


def _size(axis: XComArg | Sequence[Any]) -> Size:
    return axis.size() if isinstance(axis, XComArg) else Fixed(len(axis))


class _Argument(Deferred):
    def __init__(self, expansion: Expansion, name: str, default: Any) -> None:
        self.expansion = expansion
        self.name = name
        self.default = default

    def __str__(self) -> str:
        raise BadDefinition(
            f"{self.name!r} differs for each copy of the group, so it has no text yet. "
            "Pass it to a task as it is."
        )

    def outputs(self) -> Iterable[Any]:
        return self.expansion.outputs()

    def resolve(self, context: Mapping[str, Any]) -> Any:
        ti: TaskInstance = context["ti"]
        value = self.expansion.arguments(ti).get(self.name, self.default)
        if value is NOTSET:
            raise AirflowException(f"Item {ti.map_index} of expand_kwargs() has no {self.name!r}.")
        return ti.task.render_template(value, context) if deferred_in(value) else value
