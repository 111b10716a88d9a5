"""Tasks that decide which others run."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.model.problems import suggest
from cauce.operators.python import Decorated, PythonOperator

Reach = Literal["nothing", "children", "descendants"]


class SkipMixin:
    """Lets an operator skip tasks downstream of it. The skips take effect when it succeeds."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Not a plain attribute, which BaseOperator's would hide when it comes first among the bases.
        if getattr(cls, "may_skip", None) == "nothing":
            cls.may_skip = "descendants"  # type: ignore[attr-defined]

    def skip(self, *positional: Any, tasks: Iterable[BaseOperator] | None = None, **_: Any) -> None:
        """Takes ``(dag_run, execution_date, tasks)`` or ``(ti, tasks)``. Only the tasks matter."""
        ti = _deciding_task()
        names = {task.task_id for task in (positional[:3][-1] if tasks is None else tasks)}
        beyond = names - ti.task.downstream_task_ids
        if beyond and ti.task.may_skip == "descendants":
            beyond -= ti.task.get_flat_relative_ids()
        if beyond:
            raise AirflowException(
                f"{ti.task_id!r} can skip only its own {ti.task.may_skip}, not {min(beyond)!r}."
            )
        ti.skipped |= names

    def skip_all_except(self, ti: object, branch_task_ids: str | Iterable[str] | None) -> None:
        running = _deciding_task()
        task, dag = running.task, running.task.dag
        followed = {name for branch in _as_list(branch_task_ids) for name in _starts(task, branch)}
        others = task.downstream_task_ids - followed
        # A join that also lies downstream of a followed branch is left to its trigger rule.
        if any(len(dag.task_dict[name].upstream_task_ids) > 1 for name in others):
            others -= dag.reachable(followed, upstream=False)
        running.skipped |= others


def _deciding_task() -> TaskInstance:
    if not stacks.running or stacks.running[-1].task.may_skip == "nothing":
        raise AirflowException(
            "Only a branching task of the DAG can skip others. Use @task.branch or SkipMixin."
        )
    return stacks.running[-1]


def _as_list(branches: Any) -> list[Any]:
    if branches is None:
        return []
    return list(branches) if isinstance(branches, Iterable) and not isinstance(branches, str) else [branches]


def _starts(task: BaseOperator, branch: object) -> list[str]:
    dag = task.dag
    if not isinstance(branch, str):
        raise AirflowException(f"A branch must give a task's id, a list of ids or None, not {branch!r}.")
    if branch in dag.task_group_dict:
        return [root.task_id for root in dag.task_group_dict[branch].roots]
    if branch not in dag.task_dict:
        children = sorted(task.downstream_task_ids)
        advice = suggest(branch, children) or f" Its branches are {', '.join(children) or 'none'}."
        raise AirflowException(f"{task.task_id!r} chose {branch!r}, which is no task or group.{advice}")
    return [branch]


class BranchMixIn(SkipMixin):
    def do_branch(self, context: Any, branches_to_execute: Any) -> Any:
        if isinstance(branches_to_execute, Iterator):
            branches_to_execute = list(branches_to_execute)
        self.skip_all_except(context["ti"], branches_to_execute)
        return branches_to_execute


class BaseBranchOperator(BaseOperator, BranchMixIn):
    """Subclass it and write ``choose_branch``."""

    may_skip: Reach = "children"

    def choose_branch(self, context: Any) -> str | Iterable[str] | None:
        raise NotImplementedError(f"{self.task_type} needs a choose_branch(self, context) method.")

    def execute(self, context: Any) -> Any:
        return self.do_branch(context, self.choose_branch(context))


class BranchPythonOperator(PythonOperator, BranchMixIn):
    may_skip: Reach = "children"

    def execute(self, context: Any) -> Any:
        return self.do_branch(context, super().execute(context))


class ShortCircuitOperator(PythonOperator, SkipMixin):
    """If the function's answer is false, skips what follows, except teardowns."""

    def __init__(self, *, ignore_downstream_trigger_rules: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules

    def execute(self, context: Any) -> Any:
        answer = super().execute(context)
        if not answer and self.downstream_task_ids:
            tasks = (
                self.get_flat_relatives() if self.ignore_downstream_trigger_rules else self.downstream_list
            )
            self.skip(tasks=[task for task in tasks if not task.is_teardown])
        return answer


class DecoratedBranch(Decorated, BranchPythonOperator):
    custom_operator_name = "@task.branch"


class DecoratedShortCircuit(Decorated, ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"
