"""Arguments and rules under names that Airflow once had. Every one is accepted in every file."""

from cauce.authoring.tasks import spellings
from cauce.model.states import Rule

spellings.dag_arguments.update(
    schedule_interval="schedule",
    timetable="schedule",
    concurrency="max_active_tasks",
    fail_stop="fail_fast",
    full_filepath=None,
    default_view=None,
    orientation=None,
)

spellings.task_arguments.update(
    task_concurrency="max_active_tis_per_dag",
    xcom_push="do_xcom_push",
    skip_exit_code="skip_on_exit_code",
    provide_context=None,
)

spellings.rules.update(
    dummy=Rule.ALWAYS,
    none_failed_or_skipped=Rule.NONE_FAILED_MIN_ONE_SUCCESS,
)
