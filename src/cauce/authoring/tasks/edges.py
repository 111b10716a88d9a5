"""Putting tasks in order: ``>>``, ``<<``, labels and the chaining functions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeVar

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.model import bounds

if TYPE_CHECKING:
    from cauce.authoring.tasks.operator import BaseOperator

T = TypeVar("T")


class Linkable:
    """Stands for tasks on either side of an arrow: a task, its output, a group or a label."""

    @property
    def roots(self) -> Sequence[BaseOperator]:
        """The tasks that an arrow into this leads to."""
        raise NotImplementedError

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        """The tasks that an arrow out of this starts from."""
        return self.roots

    def bridge(self, before: Linkable) -> None:
        """Hear of an arrow that found no tasks here to lead to."""

    def set_downstream(self, task_or_task_list: Any, edge_modifier: Label | None = None) -> None:
        link(self, task_or_task_list, edge_modifier)

    def set_upstream(self, task_or_task_list: Any, edge_modifier: Label | None = None) -> None:
        link(task_or_task_list, self, edge_modifier)

    def __rshift__(self, other: T) -> T:
        self.set_downstream(other)
        return other

    def __lshift__(self, other: T) -> T:
        self.set_upstream(other)
        return other

    def __rrshift__(self, other: Any) -> Self:
        self.set_upstream(other)
        return self

    def __rlshift__(self, other: Any) -> Self:
        self.set_downstream(other)
        return self


class Label(Linkable):
    """Text on the edges that pass through it: ``check >> Label("no errors") >> save``."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.before: list[Linkable] = []
        self.after: list[Linkable] = []


def link(before: Any, after: Any, label: Label | None = None) -> None:
    """Make everything in ``after`` wait for everything in ``before``."""
    seconds = _linkables(after)
    for first in _linkables(before):
        for second in seconds:
            if isinstance(first, Label):
                first.after.append(second)
                link(first.before, second, first)
            elif isinstance(second, Label):
                second.before.append(first)
                link(first, second.after, second)
            else:
                if not (roots := second.roots):
                    second.bridge(first)
                for leaf in first.leaves:
                    for root in roots:
                        _add_edge(leaf, root, label)


def _linkables(side: Any) -> list[Linkable]:
    many = isinstance(side, Iterable) and not isinstance(side, Linkable | str)
    items = list(side) if many else [side]
    for item in items:
        if not isinstance(item, Linkable):
            advice = " Call it first, with its arguments." if callable(item) else ""
            raise BadDefinition(
                f"Only tasks, their outputs and groups can be put in order, not {item!r}.{advice}"
            )
    return items


def _add_edge(first: BaseOperator, second: BaseOperator, label: Label | None) -> None:
    if not (first.has_dag() or second.has_dag()):
        raise BadDefinition(
            f"Neither {first.task_id!r} nor {second.task_id!r} is in a DAG. "
            "Make them inside `with DAG(...)`, or pass dag=."
        )
    dag = first.dag = second.dag = first.dag if first.has_dag() else second.dag
    dag.edge_count += second.task_id not in first.downstream_task_ids
    bounds.check_graph(dag.dag_id, edges=dag.edge_count)
    first.downstream_task_ids.add(second.task_id)
    second.upstream_task_ids.add(first.task_id)
    if label:
        dag.edge_labels[first.task_id, second.task_id] = label.label


def chain(*tasks: Any) -> None:
    """Put each argument after the one before it. Two lists in a row are joined item by item."""
    for before, after in pairwise(tasks):
        if isinstance(before, Linkable) or isinstance(after, Linkable):
            link(before, after)
            continue
        firsts, seconds = _linkables(before), _linkables(after)
        if len(firsts) != len(seconds):
            raise BadDefinition(
                f"chain() joins two lists item by item, but these hold {len(firsts)} and {len(seconds)}. "
                "To join every item to every item, use chain_linear()."
            )
        for first, second in zip(firsts, seconds, strict=True):
            link(first, second)


def chain_linear(*elements: Any) -> None:
    """Put all of each argument after all of the one before it."""
    if len(elements) < 2:
        raise BadDefinition("chain_linear() needs two arguments or more. Unpack a list of steps with *.")
    for before, after in pairwise(elements):
        link(before, after)


def cross_downstream(from_tasks: Any, to_tasks: Any) -> None:
    link(from_tasks, to_tasks)
