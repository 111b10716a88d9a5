"""Setups and teardowns: marking them, and the ``with`` block that they put around other tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.edges import Linkable, link
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.model.states import Rule

if TYPE_CHECKING:
    from cauce.authoring.tasks.operator import BaseOperator


class Bracket:
    """The tasks made inside ``with setup >> teardown:``."""

    def __init__(self, ends: Sequence[BaseOperator]) -> None:
        if not all(task.is_setup or task.is_teardown for task in ends):
            raise BadDefinition("Only a setup or a teardown can open a `with` block. See as_teardown().")
        self.setups = [task for task in ends if task.is_setup] or _nearest(ends, upstream=True)
        self.teardowns = [task for task in ends if task.is_teardown] or _nearest(ends, upstream=False)
        self.tasks: list[BaseOperator] = []

    def add_task(self, task: Linkable) -> None:
        self.tasks += task.roots

    def close(self, outer: Bracket | None) -> None:
        if work := [task for task in self.tasks if not (task.is_setup or task.is_teardown)]:
            link(self.setups, [task for task in work if not task.upstream_task_ids] or work[0])
            link([task for task in work if not task.downstream_task_ids] or work[-1], self.teardowns)
        if outer:
            link([task for task in outer.setups if task not in self.setups], self.setups)
            link(self.teardowns, [task for task in outer.teardowns if task not in self.teardowns])


def _nearest(ends: Sequence[BaseOperator], *, upstream: bool) -> list[BaseOperator]:
    """Find the closest setups above these tasks, or the closest teardowns below them."""
    level, seen = list(ends), set(ends)
    while level:
        level = [
            other for task in level for other in task.get_direct_relatives(upstream) if other not in seen
        ]
        seen.update(level)
        if found := [task for task in level if (task.is_setup if upstream else task.is_teardown)]:
            return found
    return []


class Bracketing(Linkable):
    """A task, or its output, that can be made a setup or a teardown."""

    def as_setup(self) -> Self:
        for task in self.roots:
            task.is_setup = True
        return self

    def as_teardown(self, *, setups: Any = (), on_failure_fail_dagrun: bool | None = None) -> Self:
        for task in self.roots:
            task.is_teardown = True
            task.trigger_rule = Rule.ALL_DONE_SETUP_SUCCESS
            if on_failure_fail_dagrun is not None:
                task.on_failure_fail_dagrun = on_failure_fail_dagrun
        for setup in [setups] if isinstance(setups, Bracketing) else setups or ():
            link(setup.as_setup(), self)
        return self

    def __enter__(self) -> Bracket:
        stacks.brackets.append(Bracket(self.roots))
        return stacks.brackets[-1]

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        bracket = stacks.brackets.pop()
        if kind is None:
            bracket.close(stacks.brackets[-1] if stacks.brackets else None)
