"""Which task goes first when slots are short."""

from collections import defaultdict
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running.dag_run import DagRun
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.authoring.tasks.states import WeightRule
from cauce.model.runs import UNMAPPED
from cauce.model.runtime import current

_RULES = frozenset(WeightRule)


class PriorityWeightStrategy:
    """Subclass it and write ``get_weight``, which is asked once, as the DAG loads."""

    def get_weight(self, ti: TaskInstance) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a get_weight(self, ti) method.")


def _weight_by_strategy(task: BaseOperator) -> Any:
    from pkgutil import resolve_name

    given: Any = task.weight_rule
    strategy = resolve_name(given) if isinstance(given, str) else given
    strategy = strategy() if isinstance(strategy, type) else strategy
    current().warn(
        f"{type(strategy).__name__} is asked once, so a task weighs the same at each try.", task.defined_at
    )
    return strategy.get_weight(TaskInstance.of(DagRun.unsaved(task.dag, None, None), task, UNMAPPED, 0, 0))


def priorities(dag: DAG) -> dict[str, int]:
    """Add to each task's weight those of its descendants or its ancestors, as its ``weight_rule`` says."""
    for task in dag.tasks:
        if hasattr(task.weight_rule, "get_weight") or "." in str(task.weight_rule):
            task.priority_weight, task.weight_rule = _weight_by_strategy(task), WeightRule.ABSOLUTE
        if not (isinstance(task.weight_rule, str) and task.weight_rule in _RULES):
            raise BadDefinition(f"weight_rule must be one of {', '.join(WeightRule)}.", task.defined_at)
        if not isinstance(task.priority_weight, int):
            raise BadDefinition(
                f"priority_weight must be a whole number, not {task.priority_weight!r}.", task.defined_at
            )
    result = {name: task.priority_weight for name, task in dag.task_dict.items()}
    # Where the file expresses no preference, a large DAG is not put ahead of a small one for its size.
    if all(task.priority_weight == 1 and task.weight_rule == WeightRule.DOWNSTREAM for task in dag.tasks):
        return result
    for rule in {task.weight_rule for task in dag.tasks} - {WeightRule.ABSOLUTE}:
        with suppress(CycleError):  # The engine refuses the cycle, and shows it.
            for name, total in _sums(dag, upstream=rule == WeightRule.UPSTREAM).items():
                if dag.task_dict[name].weight_rule == rule:
                    result[name] += total
    return result


def _sums(dag: DAG, *, upstream: bool) -> dict[str, int]:
    """Sets of tasks are bits of an integer, so that a long chain does not take a walk per task."""
    edges = {name: task.get_direct_relative_ids(upstream) for name, task in dag.task_dict.items()}
    weighing: dict[int, int] = defaultdict(int)
    reach: dict[str, int] = {}
    sums: dict[str, int] = {}
    for position, name in enumerate(TopologicalSorter(edges).static_order()):
        relatives = 0
        for other in edges[name]:
            relatives |= reach[other]
        if len(edges[name]) == 1:
            (only,) = edges[name]
            sums[name] = sums[only] + dag.task_dict[only].priority_weight
        elif edges[name]:
            sums[name] = sum(weight * (relatives & tasks).bit_count() for weight, tasks in weighing.items())
        else:
            sums[name] = 0
        reach[name] = relatives | 1 << position
        weighing[dag.task_dict[name].priority_weight] |= 1 << position
    return sums
