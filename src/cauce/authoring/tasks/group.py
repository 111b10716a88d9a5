"""Groups of tasks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.edges import Linkable
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.names import check_id
from cauce.authoring.tasks.task_settings import as_defaults
from cauce.model.errors import users_place

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG
    from cauce.authoring.tasks.expansion import Expansion
    from cauce.authoring.tasks.operator import BaseOperator


class TaskGroup(Linkable):
    """Tasks that share a prefix and defaults, and are ordered as one. A DAG's root group has no id."""

    def __init__(
        self,
        group_id: str | None,
        prefix_group_id: bool = True,
        parent_group: TaskGroup | None = None,
        dag: DAG | None = None,
        default_args: dict[str, Any] | None = None,
        tooltip: str = "",
        ui_color: str = "CornflowerBlue",
        ui_fgcolor: str = "#000",
        add_suffix_on_collision: bool = False,
        group_display_name: str = "",
        doc_md: str | None = None,
    ) -> None:
        parent = None
        if group_id is not None:
            check_id("group", group_id)
            dag, parent = stacks.surroundings(dag, parent_group)
        if dag is None:
            raise BadDefinition(
                f"Group {group_id!r} is in no DAG. Make it inside `with DAG(...)`, or pass dag=."
            )
        self.dag: DAG = dag
        self.parent_group = parent
        self.group_id = self.label = group_id
        self.prefix_group_id = prefix_group_id
        self.tooltip, self.doc_md, self.group_display_name = tooltip, doc_md, group_display_name
        self.ui_color, self.ui_fgcolor = ui_color, ui_fgcolor
        self.default_args: dict[str, Any] = (parent.default_args if parent else {}) | as_defaults(
            default_args
        )
        self.children: dict[str, BaseOperator | TaskGroup] = {}
        self.map_scope: str | None = parent.map_scope if parent else None
        self.defined_at = users_place()
        self._bridged: list[BaseOperator] = []
        if parent is not None and group_id is not None:
            if add_suffix_on_collision:
                group_id = self.label = dag.names.unused(parent.child_id(""), group_id)
            self.group_id = parent.child_id(group_id)
            dag.names.claim(self.group_id, self.defined_at)
            parent.children[self.group_id] = dag.task_group_dict[self.group_id] = self

    def __repr__(self) -> str:
        return f"<TaskGroup: {self.group_id}>"

    def __enter__(self) -> Self:
        stacks.groups.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        stacks.groups.pop()

    def __iter__(self) -> Iterator[BaseOperator]:
        for child in self.children.values():
            yield from child if isinstance(child, TaskGroup) else (child,)

    def __getitem__(self, label: str) -> BaseOperator | TaskGroup:
        return self.children[self.child_id(label)]

    get_child_by_label = __getitem__
    iter_tasks = __iter__

    @property
    def node_id(self) -> str | None:
        return self.group_id

    @property
    def dag_id(self) -> str:
        return self.dag.dag_id

    def has_task(self, task: BaseOperator) -> bool:
        return task in iter(self)

    def child_id(self, label: str) -> str:
        return f"{self.group_id}.{label}" if self.prefix_group_id and self.group_id else label

    def add(self, task: BaseOperator) -> BaseOperator:
        """Take in a task that was made outside any group. It keeps its id."""
        task.dag = self.dag
        old = task.task_group
        if old is not None and old is not self:
            if old.group_id is not None:
                raise BadDefinition(f"{task.task_id!r} is already in group {old.group_id!r}.")
            del old.children[task.task_id]
        task.task_group = self
        self.children[task.task_id] = task
        return task

    def map_over(self, expansion: Expansion) -> None:
        """Give every task that is made in this group from now on a copy per item."""
        self.map_scope = self.dag.add_scope(str(self.group_id), expansion, within=self.map_scope)

    def bridge(self, before: Linkable) -> None:
        if self.dag.defaults.bridges_empty_groups:
            self._bridged += before.leaves

    @property
    def roots(self) -> list[BaseOperator]:
        inside = {task.task_id: task for task in self}
        return [task for task in inside.values() if inside.keys().isdisjoint(task.upstream_task_ids)]

    @property
    def leaves(self) -> list[BaseOperator]:
        """The last work in the group. What follows a group does not wait for its teardowns."""
        if not (inside := {task.task_id: task for task in self}):
            return self._bridged
        work = {name for name, task in inside.items() if not task.is_teardown}
        return [
            task
            for name, task in inside.items()
            if name in work
            and work.isdisjoint(task.downstream_task_ids)
            and not (task.is_setup and not inside.keys().isdisjoint(task.downstream_task_ids))
        ]

    def get_roots(self) -> list[BaseOperator]:
        return self.roots

    def get_leaves(self) -> list[BaseOperator]:
        return self.leaves
