"""From a DAG to the plain data that the engine runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cauce.authoring.tasks import spellings
from cauce.authoring.tasks.assets.datasets import Asset, File, Table
from cauce.authoring.tasks.conf import config_schema
from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.group import TaskGroup
from cauce.authoring.tasks.mapped import MappedOperator
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.priorities import priorities
from cauce.authoring.tasks.running.execution import CALLBACKS
from cauce.authoring.tasks.scheduling.deadlines import deadlines_of
from cauce.authoring.tasks.scheduling.timetables import starters_of
from cauce.authoring.tasks.task_settings import as_callbacks, as_seconds
from cauce.authoring.tasks.templating.fields import deferred_in
from cauce.authoring.tasks.xcom_arg import RETURN_KEY
from cauce.lineage.source_code import function_place
from cauce.model.problems import Place, Problem, Refusal, suggest
from cauce.model.spec import (
    DatasetRef,
    EdgeLabel,
    GroupSpec,
    InputSpec,
    NodeSpec,
    OutputSpec,
    RetryPolicy,
    Source,
    WorkflowSpec,
)
from cauce.model.states import Rule

_RULES = {rule.value: rule for rule in Rule}
_OUTPUTS = (OutputSpec(RETURN_KEY),)
_LONGEST_BACKOFF = 24 * 3600.0


@contextmanager
def _placed(place: Place | None) -> Iterator[None]:
    """The user's lines are no longer on the stack, so give a refusal the line that made its subject."""
    try:
        yield
    except Refusal as refusal:
        refusal.problems = [Problem(each.message, each.place or place) for each in refusal.problems]
        raise


def compile_dag(dag: DAG) -> WorkflowSpec:
    with _placed(dag.defined_at):
        for task in dag.tasks:
            # Fields may have been assigned since the task was made.
            task.follow_inputs()
        needs, priority, deciding = _needs(dag), priorities(dag), _deciding(dag)
        nodes = []
        for name, task in dag.task_dict.items():
            with _placed(task.defined_at):
                nodes.append(_node(task, needs.get(name, ()), priority[name], name in deciding))
        groups = dag.task_group_dict.items()
        most_tasks, across_runs = _limit(dag, "max_active_tasks"), dag.defaults.limits_across_runs
        return WorkflowSpec(
            id=dag.dag_id,
            place=dag.defined_at,
            nodes=tuple(nodes),
            scopes={name: expansion.size() for name, expansion in dag.expansions.items()},
            groups=tuple(
                GroupSpec(
                    name,
                    _id_of(group.parent_group),
                    group.doc_md or group.tooltip or None,
                )
                for name, group in groups
            ),
            labels=tuple(EdgeLabel(*edge, str(text)) for edge, text in dag.edge_labels.items()),
            starters=tuple(starters_of(dag)),
            deadlines=tuple(deadlines_of(dag)),
            max_active_tasks=None if across_runs else most_tasks,
            max_active_tasks_across_runs=most_tasks if across_runs else None,
            pause_after_failures=_limit(dag, "max_consecutive_failed_dag_runs")
            if dag.max_consecutive_failed_dag_runs
            else None,
            # Unless the file gives one, the server's setting applies.
            max_active_runs=_limit(dag, "max_active_runs") if "max_active_runs" in vars(dag) else None,
            timeout=_seconds(dag, "dagrun_timeout"),
            fail_fast=bool(dag.fail_fast),
            has_callbacks=bool(_callbacks(dag, "on_success_callback", "on_failure_callback")),
            config_schema=(schema := config_schema(dag)),
            takes_config=schema is not None,
            style="airflow",
            defaults=f"{dag.defaults.name}'s, because {dag.defaults.reason}",
            description=_text(dag.description),
            doc=_text(dag.doc_md),
            tags=tuple(sorted(set(map(str, dag.tags)))),
            owners=tuple(sorted({str(task.owner) for task in dag.tasks})),
        )


def _node(task: BaseOperator, needs: Iterable[str], priority: int, decides_run: bool) -> NodeSpec:
    if task.is_setup and task.is_teardown:
        raise BadDefinition(f"{task.task_id!r} is marked as both a setup and a teardown. Make it two tasks.")
    _callbacks(task, "on_execute_callback")
    return NodeSpec(
        id=task.task_id,
        upstream=tuple(sorted(task.upstream_task_ids)),
        inputs=tuple(_inputs(task)),
        outputs=_OUTPUTS,
        default_output=RETURN_KEY,
        rule=_rule(task),
        retry=_retry(task),
        timeout=_seconds(task, "execution_timeout"),
        scope=task.map_scope,
        role="setup" if task.is_setup else "teardown" if task.is_teardown else "work",
        needs=tuple(needs),
        may_skip=task.may_skip,
        decides_run=decides_run,
        has_callbacks=bool(_callbacks(task, *CALLBACKS.values())),
        priority=priority,
        max_active=_limit(task, "max_active_tis_per_dagrun"),
        max_active_across_runs=_limit(task, "max_active_tis_per_dag"),
        pool=None if task.pool == BaseOperator.pool else _text(task.pool),
        pool_slots=_limit(task, "pool_slots") or 1,
        queue=None if task.queue == BaseOperator.queue else _text(task.queue),
        depends_on_past=bool(task.depends_on_past or task.wait_for_downstream),
        wait_for_downstream=bool(task.wait_for_downstream),
        dependent=vars(task).get("_external_dependent"),
        emails=_emails(task),
        email_on_failure=bool(task.email and task.email_on_failure),
        email_on_retry=bool(task.email and task.email_on_retry),
        kind=task.operator_name,
        title=_text(task.task_display_name),
        group=_id_of(task.task_group),
        doc=_text(task.doc_md or task.doc or task.doc_rst or task.doc_yaml or task.doc_json),
        place=task.defined_at,
        function=function_place(_python_callable(task)),
        owner=str(task.owner),
        inlets=_datasets(task.inlets),
        outlets=_datasets(task.outlets),
    )


def _python_callable(task: BaseOperator) -> object:
    held = task.partial_kwargs if isinstance(task, MappedOperator) else vars(task)
    return held.get("python_callable")


def _emails(task: BaseOperator) -> tuple[str, ...]:
    given = task.email if isinstance(task.email, list | tuple | set) else [task.email]
    # An address that comes from an unset variable is None.
    parts = (part.strip() for text in filter(None, given) for part in re.split("[,;]", str(text)))
    return tuple(sorted(filter(None, parts)))


def _inputs(task: BaseOperator) -> Iterator[InputSpec]:
    for name, value in task.data_inputs():
        sources = [
            Source(output.operator.task_id, output.key)
            for item in deferred_in(value)
            for output in item.outputs()
        ]
        if sources:
            yield InputSpec(name, tuple(dict.fromkeys(sources)))


def _rule(task: BaseOperator) -> Rule:
    given = str(task.trigger_rule)
    if (rule := _RULES.get(spellings.rules.get(given, given))) is None:
        advice = suggest(given.lower(), _RULES) or f" Choose from {', '.join(_RULES)}."
        raise BadDefinition(f"{task.task_id!r} has the unknown trigger rule {given!r}.{advice}")
    return rule


def _retry(task: BaseOperator) -> RetryPolicy:
    if not (retries := _whole(task, "retries", least=0)):
        return RetryPolicy()
    delay = _seconds(task, "retry_delay") or 0.0
    if not (backoff := task.retry_exponential_backoff):
        return RetryPolicy(retries, delay)
    if not isinstance(backoff, int | float) or backoff < 0:
        raise BadDefinition(f"retry_exponential_backoff must be True, False or a factor, not {backoff!r}.")
    longest = _seconds(task, "max_retry_delay") or _LONGEST_BACKOFF
    return RetryPolicy(
        retries, delay, "exponential", 2.0 if backoff is True else float(backoff), "above", longest
    )


def _needs(dag: DAG) -> dict[str, list[str]]:
    """A setup covers the work between it and its teardowns, or if it has none, all that follows it."""
    needs = defaultdict(list)
    for setup in (task for task in dag.tasks if task.is_setup):
        covered = dag.reachable([setup.task_id], upstream=False) - setup.downstream_task_ids
        if covered and (teardowns := [task.task_id for task in setup.downstream_list if task.is_teardown]):
            covered &= dag.reachable(teardowns, upstream=True)
        for name in covered:
            if not dag.task_dict[name].is_teardown and dag.task_dict[name].trigger_rule != Rule.ALWAYS:
                needs[name].append(setup.task_id)
    return needs


def _deciding(dag: DAG) -> set[str]:
    """The last tasks decide the run. A teardown is not among them unless it asks to be."""
    counted = {task.task_id for task in dag.tasks if not task.is_teardown or task.on_failure_fail_dagrun}
    last = {name for name in counted if counted.isdisjoint(dag.task_dict[name].downstream_task_ids)}
    return last or {task.task_id for task in dag.leaves}


def _id_of(group: TaskGroup | None) -> str | None:
    return group.group_id if group else None


def _datasets(declared: Any) -> tuple[DatasetRef, ...]:
    return tuple(each.reference() for each in declared or () if isinstance(each, File | Table | Asset))


def _callbacks(holder: object, *names: str) -> list[object]:
    return [callback for name in names for callback in as_callbacks(name, getattr(holder, name))]


def _seconds(holder: object, name: str) -> float | None:
    return as_seconds(name, value) if (value := getattr(holder, name)) else None


def _whole(holder: object, name: str, least: int) -> int | None:
    if (value := getattr(holder, name)) is None:
        return None
    # Numbers often come from a variable or the environment, as text.
    number = int(value) if isinstance(value, str) and value.strip().isdecimal() else value
    if not isinstance(number, int | float) or number % 1 != 0 or number < least:
        raise BadDefinition(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(number)


def _limit(holder: object, name: str) -> int | None:
    return _whole(holder, name, least=1)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
