"""The arguments that every operator takes, with their defaults."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.states import WeightRule
from cauce.model.states import Rule

Callbacks = Callable[..., object] | Sequence[Callable[..., object]] | None


class TaskSettings:
    """Defaults sit on the class, so that making or copying a task costs only what the file gave it."""

    trigger_rule: str = Rule.ALL_SUCCESS
    retries: int = 0
    retry_delay: timedelta = timedelta(minutes=5)
    retry_exponential_backoff: bool | float = False
    max_retry_delay: timedelta | None = None
    retry_policy: Any = None
    execution_timeout: timedelta | None = None
    do_xcom_push: bool = True
    multiple_outputs: bool = False
    render_template_as_native_obj: bool | None = None

    on_execute_callback: Callbacks = None
    on_success_callback: Callbacks = None
    on_failure_callback: Callbacks = None
    on_retry_callback: Callbacks = None
    on_skipped_callback: Callbacks = None

    start_date: datetime | None = None
    end_date: datetime | None = None
    depends_on_past: bool = False
    ignore_first_depends_on_past: bool = True
    wait_for_past_depends_before_skipping: bool = False
    wait_for_downstream: bool = False
    priority_weight: int = 1
    weight_rule: str = WeightRule.DOWNSTREAM
    queue: str = "default"
    pool: str = "default_pool"
    pool_slots: int = 1
    sla: timedelta | None = None
    max_active_tis_per_dag: int | None = None
    max_active_tis_per_dagrun: int | None = None

    email: str | Sequence[str] | None = None
    email_on_retry: bool = True
    email_on_failure: bool = True
    resources: Any = None
    run_as_user: str | None = None
    executor: str | None = None
    executor_config: Any = None

    owner: str = "airflow"
    doc: str | None = None
    doc_md: str | None = None
    doc_json: str | None = None
    doc_yaml: str | None = None
    doc_rst: str | None = None
    task_display_name: str | None = None
    map_index_template: str | None = None
    logger_name: str | None = None
    allow_nested_operators: bool = True


SETTINGS = frozenset(TaskSettings.__annotations__)


def as_seconds(name: str, value: object) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not isinstance(seconds, int | float) or seconds < 0:
        raise BadDefinition(f"{name} must be a timedelta or a number of seconds, not {value!r}.")
    return float(seconds)


def as_defaults(given: object) -> dict[str, Any]:
    if given and not isinstance(given, Mapping):
        raise BadDefinition(f"default_args must be a dict of argument names and values, not {given!r}.")
    return dict(given) if isinstance(given, Mapping) else {}


def as_callbacks(name: str, given: Any) -> list[Callable[..., object]]:
    callbacks = list(given) if isinstance(given, list | tuple) else [given] if given else []
    for callback in callbacks:
        if not callable(callback):
            raise BadDefinition(
                f"{name} must be a function or a list of them, not {callback!r}. Name it without calling it."
            )
    return callbacks
