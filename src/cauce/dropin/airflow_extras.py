"""Names outside Airflow's documented interface that projects import all the same."""

from cauce.dropin.importer import table_of

_TASKS = "cauce.authoring.tasks"
_HELPERS = "cauce.dropin.airflow_helpers"

# In the form of `airflow_names`.
_OFFERS = [
    # For annotations and isinstance
    (
        f"{_TASKS}.operator",
        "AbstractOperator=BaseOperator",
        "models.abstractoperator sdk.definitions._internal.abstractoperator",
    ),
    (f"{_TASKS}.operator", "Operator=BaseOperator", "models models.operator sdk.types"),
    (f"{_TASKS}.mapped", "OperatorPartial=Partial", "models.mappedoperator sdk.definitions.mappedoperator"),
    (
        f"{_TASKS}.edges",
        "DependencyMixin=Linkable TaskMixin=Linkable DAGNode=Linkable",
        "models.taskmixin sdk.definitions._internal.mixins sdk.definitions._internal.node",
    ),
    (f"{_TASKS}.xcom_arg", "PlainXComArg", "models.xcom_arg sdk.definitions.xcom_arg"),
    (f"{_TASKS}.running.instance", "TaskInstance", "sdk"),
    (f"{_TASKS}.running.instance", "RuntimeTaskInstanceProtocol=TaskInstance", "sdk.types"),
    (f"{_TASKS}.running.instance", "RuntimeTaskInstance=TaskInstance", "sdk.execution_time.task_runner"),
    (
        f"{_TASKS}.running.instance",
        "TaskInstancePydantic=TaskInstance",
        "serialization.pydantic.taskinstance",
    ),
    (f"{_TASKS}.running.dag_run", "DagRunProtocol=DagRun", "sdk.types"),
    (f"{_TASKS}.running.dag_run", "DagRunPydantic=DagRun", "serialization.pydantic.dag_run"),
    (f"{_TASKS}.assets.events", "OutletEventAccessorsProtocol=OutletEvents", "sdk.types"),
    (f"{_TASKS}.assets.events", "OutletEventAccessors=OutletEvents", "utils.context"),
    (f"{_TASKS}.assets.events", "InletEventsAccessors=InletEvents", "utils.context"),
    (f"{_TASKS}.services.orm", "SASession=Session", "settings"),
    (f"{_TASKS}.services.orm", "SerializedDagModel", "models.serialized_dag"),
    (f"{_TASKS}.services.orm", "DatasetEvent DatasetModel", "models.dataset"),
    (f"{_TASKS}.services.orm", "AssetEvent=DatasetEvent AssetModel=DatasetModel", "models.asset"),
    # A mapped task's output is a list here.
    ("builtins", "LazyXComAccess=list LazyXComSelectSequence=list", "models.xcom"),
    ("builtins", "LazyXComSequence=list", "sdk.execution_time.lazy_sequence"),
    (_HELPERS, "DagStateChangeCallback=Callback", "models.dag sdk.definitions.dag"),
    (_HELPERS, "TaskStateChangeCallback=Callback", "models.baseoperator sdk.bases.operator"),
    ("typing", "ScheduleArg=Any ScheduleInterval=Any ScheduleIntervalArg=Any", "models.dag"),
    (_HELPERS, "RemovedInAirflow3Warning RemovedInAirflow4Warning", "exceptions"),
    # Python's own
    ("functools", "cache cached_property", "compat.functools"),
    ("typing", "Literal ParamSpec Protocol Self TypedDict TypeGuard runtime_checkable", "typing_compat"),
    ("datetime", "datetime timedelta", "utils.dates"),
    ("tempfile", "TemporaryDirectory", "utils.file"),
    ("socket", "getfqdn get_hostname=getfqdn", "utils.net"),
    # Helpers
    (
        "cauce.operators.trigger_run",
        "trigger_dag",
        "api.common.trigger_dag api.common.experimental.trigger_dag",
    ),
    ("cauce.operators.trigger_run", "Client=LocalClient", "api.client.local_client"),
    ("cauce.operators.trigger_run", "get_current_api_client=LocalClient", "api.client"),
    (
        f"{_TASKS}.services.environment",
        "context_to_airflow_vars",
        "utils.operator_helpers sdk.execution_time.context",
    ),
    (f"{_TASKS}.exceptions", "AirflowDagCycleException=DagCycle", "exceptions sdk.exceptions"),
    (_HELPERS, "check_cycle test_cycle=check_cycle", "utils.dag_cycle_tester"),
    (_HELPERS, "get_parsing_context", "utils.dag_parsing_context sdk sdk.definitions.context"),
    (_HELPERS, "cron_presets", "utils.dates"),
    (_HELPERS, "timezone", "utils.dates"),
    (f"{_TASKS}.timezone", "parse_execution_date=parse", "utils.dates"),
    (_HELPERS, "as_flattened_list as_tuple is_container", "utils.helpers"),
    (_HELPERS, "make_kwargs_callable", "utils.operator_helpers"),
    (_HELPERS, "merge_conn", "utils.db"),
    (_HELPERS, "mkdirs", "utils.file"),
    (_HELPERS, "macros", "sdk"),
]

TABLE = table_of("airflow", _OFFERS)
