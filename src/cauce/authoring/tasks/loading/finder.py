"""Collects a file's DAGs: those it opened with ``with`` or ``@dag``, and those among its globals."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.loading import policies, versions
from cauce.model.workflow import finders

if TYPE_CHECKING:
    from cauce.authoring.tasks.dag import DAG
    from cauce.authoring.tasks.loading.workflow import DagWorkflow


class DagFinder:
    def __init__(self) -> None:
        self._registered: list[DAG] = []
        self.assets: dict[str, Any] = {}
        """What ``@asset`` has made, by name."""
        self._stacks: tuple[list[Any], ...] = (self._registered, stacks.dags, stacks.groups, stacks.brackets)

    def register(self, dag: DAG) -> None:
        self._registered.append(dag)

    def reset(self) -> None:
        for stack in self._stacks:
            stack.clear()
        self.assets.clear()
        versions.forget()

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Load another file in the middle of this one."""
        kept = [list(stack) for stack in self._stacks]
        self.reset()
        try:
            yield
        finally:
            for stack, items in zip(self._stacks, kept, strict=True):
                stack[:] = items

    def find(self, namespace: dict[str, Any]) -> list[DagWorkflow]:
        from cauce.authoring.tasks.dag import DAG
        from cauce.authoring.tasks.loading.workflow import DagWorkflow

        found: dict[str, DAG] = {}
        # By type, since isinstance would wake a lazy proxy among the globals.
        for dag in [
            *self._registered,
            *(value for value in namespace.values() if issubclass(type(value), DAG)),
        ]:
            first = found.setdefault(dag.dag_id, dag)
            # Files often call a `@dag` function once more, to have the DAG under a name.
            again = dag.built_by and (dag.built_by, dag.task_ids) == (first.built_by, first.task_ids)
            if first is not dag and not again:
                raise BadDefinition(
                    f"Two DAGs have the id {dag.dag_id!r}; the first is made at {first.defined_at}. "
                    "Give each an id of its own.",
                    dag.defined_at,
                )
            found[dag.dag_id] = dag
            dag.fileloc = namespace.get("__file__", dag.fileloc)
        workflows = [DagWorkflow(dag) for dag in found.values()]
        if workflows and (settings := policies.local_settings()):
            return [workflow for workflow in workflows if workflow.passes(settings)]
        return workflows


finder = DagFinder()
finders.append(finder)
