"""Where each name under ``airflow`` leads, for Airflow 1.10, 2 and 3."""

import cauce.dropin.airflow_spellings  # noqa: F401 - whoever can reach these names can use their old arguments
from cauce.dropin.importer import table_of, targets

VERSION = "3.3.2"

_TASKS = "cauce.authoring.tasks"
_OPERATORS = "cauce.operators"
_SENSORS = "cauce.operators.sensors"
_STANDARD = "providers.standard"


def _standard(path: str) -> str:
    """Airflow 3 moved it into a provider."""
    return f"{path} {_STANDARD}.{path}"


# Our module, its names ("theirs=ours" where they differ), and the paths below `airflow` that offer them.
_OFFERS = [
    (f"{_TASKS}.dag", "DAG", ". models models.dag sdk sdk.definitions.dag"),
    (f"{_TASKS}.dag", "dag", "decorators models.dag sdk sdk.definitions.dag"),
    (f"{_TASKS}.decorators", "task task_group setup teardown", "decorators sdk sdk.definitions.decorators"),
    (f"{_TASKS}.group", "TaskGroup", "utils.task_group sdk sdk.definitions.taskgroup"),
    (f"{_TASKS}.operator", "BaseOperator", "models models.baseoperator operators sdk sdk.bases.operator"),
    (f"{_TASKS}.mapped", "MappedOperator", "models models.mappedoperator sdk.definitions.mappedoperator"),
    (
        f"{_TASKS}.sensor",
        "BaseSensorOperator PokeReturnValue",
        "sensors sensors.base sensors.base_sensor_operator operators.sensors sdk sdk.bases.sensor",
    ),
    (
        f"{_TASKS}.edges",
        "chain chain_linear cross_downstream",
        "models.baseoperator utils.helpers sdk sdk.bases.operator",
    ),
    (f"{_TASKS}.edges", "Label EdgeModifier=Label", "utils.edgemodifier sdk sdk.definitions.edges"),
    (f"{_TASKS}.xcom_arg", "XComArg", ". models.xcom_arg sdk sdk.definitions.xcom_arg"),
    (f"{_TASKS}.xcom_arg", "XCOM_RETURN_KEY=RETURN_KEY", "models models.xcom utils.xcom"),
    (f"{_TASKS}.params", "Param ParamsDict DagParam", "models models.param sdk sdk.definitions.param"),
    (f"{_TASKS}.templating.fields", "literal=LiteralValue", "utils.template sdk"),
    (f"{_TASKS}.templating.fields", "NOTSET", "utils.types"),
    (f"{_TASKS}.running.context", "Context", "utils.context sdk sdk.definitions.context"),
    (
        f"{_TASKS}.stacks",
        "get_current_context",
        f"operators.python {_STANDARD}.operators.python sdk sdk.definitions.context",
    ),
    (f"{_TASKS}.running.instance", "TaskInstance", "models models.taskinstance"),
    (f"{_TASKS}.running.dag_run", "DagRun", "models models.dagrun"),
    (f"{_TASKS}.default_args", "apply_defaults", "utils.decorators"),
    (f"{_TASKS}.running.calling", "determine_kwargs", "utils.operator_helpers"),
    (f"{_TASKS}.logs", "LoggingMixin", "utils.log.logging_mixin"),
    (f"{_TASKS}.exceptions", "AirflowException", "."),
    (
        f"{_TASKS}.exceptions",
        "AirflowException AirflowFailException AirflowSkipException AirflowSensorTimeout "
        "AirflowRescheduleException AirflowConfigException AirflowNotFoundException AirflowBadRequest "
        "TaskNotFound XComNotFound ParamValidationError DuplicateTaskIdFound",
        "exceptions sdk.exceptions",
    ),
    (
        "cauce.model.errors",
        "AirflowTaskTimeout=TimedOut AirflowTaskTerminated=Stopped",
        "exceptions sdk.exceptions",
    ),
    (f"{_TASKS}.states", "State", "utils.state"),
    (f"{_TASKS}.states", "TaskInstanceState DagRunState", "utils.state sdk"),
    (f"{_TASKS}.states", "DagRunType", "utils.types"),
    (f"{_TASKS}.states", "WeightRule", "utils.weight_rule task.weight_rule sdk"),
    ("cauce.dropin.airflow_rules", "TriggerRule", "utils.trigger_rule task.trigger_rule sdk"),
    (__name__, "__version__=VERSION", "."),
    (__name__, "version=VERSION", "version"),
    # Time
    (f"{_TASKS}.timezone", "days_ago", "utils.dates"),
    (
        f"{_TASKS}.timezone",
        "utc utcnow datetime parse is_naive is_localized make_aware make_naive convert_to_utc "
        "coerce_datetime from_timestamp",
        "utils.timezone sdk.timezone",
    ),
    (
        f"{_TASKS}.templating.macros",
        "ds_add ds_format datetime_diff_for_humans datetime timedelta dateutil json random time uuid yaml",
        "macros sdk.execution_time.macros",
    ),
    (
        f"{_TASKS}.scheduling.timetables",
        "CronTriggerTimetable DeltaTriggerTimetable MultipleCronTriggerTimetable",
        "timetables.trigger sdk",
    ),
    (
        f"{_TASKS}.scheduling.timetables",
        "CronDataIntervalTimetable DeltaDataIntervalTimetable",
        "timetables.interval sdk",
    ),
    (
        f"{_TASKS}.scheduling.timetables",
        "NullTimetable OnceTimetable ContinuousTimetable",
        "timetables.simple",
    ),
    (f"{_TASKS}.scheduling.timetables", "Timetable", "timetables.base"),
    (f"{_TASKS}.scheduling.custom_timetables", "DagRunInfo DataInterval TimeRestriction", "timetables.base"),
    (f"{_TASKS}.scheduling.custom_timetables", "EventsTimetable", "timetables.events sdk"),
    (f"{_TASKS}.scheduling.timetables", "AssetOrTimeSchedule", "timetables.assets sdk"),
    (f"{_TASKS}.scheduling.timetables", "DatasetOrTimeSchedule=AssetOrTimeSchedule", "timetables.datasets"),
    (f"{_TASKS}.scheduling.deadlines", "DeadlineAlert DeadlineReference", "sdk sdk.definitions.deadline"),
    (
        f"{_TASKS}.scheduling.deadlines",
        "AsyncCallback=Callback SyncCallback=Callback",
        "sdk sdk.definitions.callback sdk.definitions.deadline",
    ),
    (f"{_TASKS}.scheduling.deadlines", "SlaMiss", "models models.slamiss"),
    # Data
    (f"{_TASKS}.assets.datasets", "File Table", "lineage.entities providers.common.compat.lineage.entities"),
    (f"{_TASKS}.assets.datasets", "Dataset", ". datasets sdk.definitions.asset"),
    (
        f"{_TASKS}.assets.datasets",
        "DatasetAll=AssetAll DatasetAny=AssetAny DatasetAlias=AssetAlias",
        "datasets",
    ),
    (f"{_TASKS}.assets.datasets", "Asset AssetAlias AssetAll AssetAny", ". sdk sdk.definitions.asset"),
    (f"{_TASKS}.assets.events", "Metadata", "datasets.metadata sdk sdk.definitions.asset.metadata"),
    (
        f"{_TASKS}.services.connection",
        "Connection",
        "models models.connection sdk sdk.definitions.connection",
    ),
    (f"{_TASKS}.services.variable", "Variable", "models models.variable sdk sdk.definitions.variable"),
    (f"{_TASKS}.services.hook", "BaseHook", "hooks.base hooks.base_hook sdk sdk.bases.hook"),
    # Operators
    (
        f"{_OPERATORS}.python",
        "PythonOperator",
        f"operators operators.python operators.python_operator {_STANDARD}.operators.python",
    ),
    (
        f"{_OPERATORS}.branch",
        "BranchPythonOperator ShortCircuitOperator",
        f"operators operators.python operators.python_operator {_STANDARD}.operators.python",
    ),
    (f"{_TASKS}.decorators", "task", "operators.python"),
    (
        f"{_OPERATORS}.branch",
        "BaseBranchOperator BranchMixIn",
        f"operators.branch operators.branch_operator {_STANDARD}.operators.branch sdk sdk.bases.branch",
    ),
    (
        f"{_OPERATORS}.branch",
        "SkipMixin",
        f"models models.skipmixin {_STANDARD}.utils.skipmixin sdk sdk.bases.skipmixin",
    ),
    (
        f"{_OPERATORS}.python",
        "PythonSensor",
        f"sensors.python contrib.sensors.python_sensor {_STANDARD}.sensors.python",
    ),
    (
        f"{_OPERATORS}.bash",
        "BashOperator",
        f"operators operators.bash operators.bash_operator {_STANDARD}.operators.bash",
    ),
    (
        f"{_OPERATORS}.empty",
        "EmptyOperator DummyOperator=EmptyOperator",
        f"operators operators.empty operators.dummy operators.dummy_operator {_STANDARD}.operators.empty",
    ),
    # Waiting
    (f"{_TASKS}.services.configuration", "conf", "configuration sdk sdk.configuration"),
    (
        f"{_TASKS}.services.variable",
        "mask_secret",
        "utils.log.secrets_masker sdk.log sdk.execution_time.secrets_masker",
    ),
    (f"{_TASKS}.sensor", "poke_mode_only", "sensors.base sdk.bases.sensor"),
    (
        f"{_TASKS}.exceptions",
        "TaskDeferred TaskDeferralError TaskDeferralTimeout DagRunAlreadyExists",
        "exceptions sdk.exceptions",
    ),
    (
        f"{_TASKS}.running.triggers",
        "BaseTrigger TriggerEvent TaskSuccessEvent TaskFailedEvent TaskSkippedEvent StartTriggerArgs",
        "triggers.base",
    ),
    (f"{_SENSORS}.clock", "DateTimeTrigger TimeDeltaTrigger", _standard("triggers.temporal")),
    (
        f"{_SENSORS}.clock",
        "DateTimeSensor DateTimeSensorAsync",
        f"sensors.date_time_sensor {_standard('sensors.date_time')}",
    ),
    (
        f"{_SENSORS}.clock",
        "TimeSensor TimeSensorAsync",
        f"sensors operators.sensors sensors.time_sensor {_STANDARD}.sensors.time",
    ),
    (
        f"{_SENSORS}.clock",
        "TimeDeltaSensor TimeDeltaSensorAsync WaitSensor",
        f"sensors operators.sensors sensors.time_delta_sensor {_standard('sensors.time_delta')}",
    ),
    (
        f"{_SENSORS}.clock",
        "DayOfWeekSensor",
        f"contrib.sensors.weekday_sensor {_standard('sensors.weekday')}",
    ),
    (f"{_SENSORS}.clock", "WeekDay", f"contrib.utils.weekday {_standard('utils.weekday')}"),
    (f"{_SENSORS}.files", "FileSensor", f"contrib.sensors.file_sensor {_standard('sensors.filesystem')}"),
    (f"{_SENSORS}.files", "FSHook", f"contrib.hooks.fs_hook {_standard('hooks.filesystem')}"),
    (f"{_SENSORS}.files", "FileTrigger", _standard("triggers.file")),
    (f"{_SENSORS}.bash", "BashSensor", f"contrib.sensors.bash_sensor {_standard('sensors.bash')}"),
    (
        f"{_SENSORS}.external",
        "ExternalTaskSensor",
        f"sensors operators.sensors sensors.external_task_sensor {_standard('sensors.external_task')}",
    ),
    (f"{_SENSORS}.external", "WorkflowTrigger DagStateTrigger", _standard("triggers.external_task")),
    (
        f"{_OPERATORS}.trigger_run",
        "TriggerDagRunOperator",
        f"operators operators.dagrun_operator {_standard('operators.trigger_dagrun')}",
    ),
    # HTTP
    (f"{_OPERATORS}.http.hook", "HttpHook", "hooks.http_hook providers.http.hooks.http"),
    (
        f"{_OPERATORS}.http.operator",
        "HttpOperator SimpleHttpOperator=HttpOperator",
        "operators operators.http_operator providers.http.operators.http",
    ),
    (
        f"{_OPERATORS}.http.sensor",
        "HttpSensor",
        "sensors operators.sensors sensors.http_sensor providers.http.sensors.http",
    ),
    (f"{_OPERATORS}.http.sensor", "HttpSensorTrigger", "providers.http.triggers.http"),
    # SQL
    (
        f"{_OPERATORS}.sql.sensor",
        "SqlSensor",
        "sensors operators.sensors sensors.sql sensors.sql_sensor providers.common.sql.sensors.sql",
    ),
    (f"{_OPERATORS}.sql.hook", "DbApiHook", "hooks.dbapi hooks.dbapi_hook providers.common.sql.hooks.sql"),
    (
        f"{_OPERATORS}.sql.hook",
        "fetch_all_handler fetch_one_handler",
        "providers.common.sql.hooks.sql providers.common.sql.hooks.handlers",
    ),
    (f"{_OPERATORS}.sql.sqlite", "SqliteHook", "hooks.sqlite_hook providers.sqlite.hooks.sqlite"),
    (f"{_OPERATORS}.sql.postgres", "PostgresHook", "hooks.postgres_hook providers.postgres.hooks.postgres"),
    (f"{_OPERATORS}.sql.mysql", "MySqlHook", "hooks.mysql_hook providers.mysql.hooks.mysql"),
    (f"{_OPERATORS}.sql.operators", "BaseSQLOperator", "operators.sql providers.common.sql.operators.sql"),
    (f"{_OPERATORS}.sql.operators", "SQLExecuteQueryOperator", "providers.common.sql.operators.sql"),
    (
        f"{_OPERATORS}.sql.operators",
        "SqliteOperator",
        "operators.sqlite_operator providers.sqlite.operators.sqlite",
    ),
    (
        f"{_OPERATORS}.sql.operators",
        "PostgresOperator",
        "operators.postgres_operator providers.postgres.operators.postgres",
    ),
    (
        f"{_OPERATORS}.sql.operators",
        "MySqlOperator",
        "operators.mysql_operator providers.mysql.operators.mysql",
    ),
    (
        f"{_OPERATORS}.sql.checks",
        "SQLCheckOperator SQLValueCheckOperator SQLIntervalCheckOperator SQLThresholdCheckOperator "
        "SQLColumnCheckOperator SQLTableCheckOperator BranchSQLOperator",
        "operators.sql providers.common.sql.operators.sql",
    ),
    (f"{_OPERATORS}.sql.transfer", "SQLInsertRowsOperator", "providers.common.sql.operators.sql"),
    (
        f"{_OPERATORS}.sql.transfer",
        "GenericTransfer",
        f"{_standard('operators.generic_transfer')} providers.common.sql.operators.generic_transfer",
    ),
    # Other interpreters
    (
        f"{_OPERATORS}.isolated.operators",
        "PythonVirtualenvOperator ExternalPythonOperator "
        "BranchPythonVirtualenvOperator BranchExternalPythonOperator",
        f"operators.python_operator {_standard('operators.python')}",
    ),
    # Dates
    (
        f"{_OPERATORS}.dates",
        "LatestOnlyOperator",
        f"operators operators.latest_only_operator {_standard('operators.latest_only')}",
    ),
    (f"{_OPERATORS}.dates", "BranchDateTimeOperator", _standard("operators.datetime")),
    (f"{_OPERATORS}.dates", "BranchDayOfWeekOperator", _standard("operators.weekday")),
    # Email
    (f"{_TASKS}.notifier", "BaseNotifier", "notifications.basenotifier sdk sdk.bases.notifier"),
    (f"{_OPERATORS}.mail.operator", "EmailOperator", "operators operators.email operators.email_operator"),
    (f"{_OPERATORS}.mail.operator", "SmtpNotifier", "providers.smtp.notifications.smtp"),
    (f"{_OPERATORS}.mail.sending", "SmtpHook", "providers.smtp.hooks.smtp"),
    (f"{_OPERATORS}.mail.sending", "send_email", "utils.email"),
]

# These mean nothing outside Airflow's paths, so `cauce` does not offer them.
_ONLY_THERE = [
    (f"{_OPERATORS}.isolated.operators", "is_venv_installed", "operators.python"),
    (f"{_OPERATORS}.mail.operator", "EmailOperator=SmtpEmailOperator", "providers.smtp.operators.smtp"),
    (
        f"{_OPERATORS}.mail.operator",
        "send_smtp_notification=SmtpNotifier",
        "providers.smtp.notifications.smtp",
    ),
    (
        f"{_OPERATORS}.mail.sending",
        "send_email_smtp send_mime_email build_mime_message get_email_address_list",
        "utils.email",
    ),
    (
        f"{_OPERATORS}.subdag",
        "SubDagOperator SkippedStatePropagationOptions",
        "operators operators.subdag operators.subdag_operator",
    ),
    (
        f"{_SENSORS}.external",
        "ExternalTaskMarker",
        f"sensors.external_task_sensor {_standard('sensors.external_task')}",
    ),
    (
        f"{_OPERATORS}.sql.checks",
        "CheckOperator=SQLCheckOperator ValueCheckOperator=SQLValueCheckOperator "
        "IntervalCheckOperator=SQLIntervalCheckOperator ThresholdCheckOperator=SQLThresholdCheckOperator",
        "operators.check_operator",
    ),
    (f"{_OPERATORS}.sql.checks", "BranchSqlOperator=BranchSQLOperator", "operators.sql_branch_operator"),
    (f"{_OPERATORS}.bash", "SubprocessHook SubprocessResult", _standard("hooks.subprocess")),
    (f"{_OPERATORS}.http.operator", "HttpTrigger", "providers.http.triggers.http"),
    (f"{_OPERATORS}.object_storage", "ObjectStoragePath", "io.path sdk sdk.io sdk.io.path"),
    (f"{_TASKS}.priorities", "PriorityWeightStrategy", "task.priority_strategy"),
    (
        f"{_TASKS}.running.retry_policies",
        "RetryPolicy ExceptionRetryPolicy RetryRule RetryAction RetryDecision",
        "sdk sdk.definitions.retry_policy",
    ),
    (f"{_TASKS}.services.state_stores", "NEVER_EXPIRE", "sdk sdk.execution_time.context"),
    # Airflow 3's assets
    (f"{_TASKS}.assets.functions", "asset", "sdk sdk.definitions.asset.decorators"),
    (f"{_TASKS}.assets.datasets", "AssetAccessControl", "sdk sdk.definitions.asset"),
    (f"{_TASKS}.scheduling.partitions", "CronPartitionTimetable", "sdk timetables.trigger"),
    (
        f"{_TASKS}.scheduling.partitions",
        "PartitionedAssetTimetable PartitionedAtRuntime",
        "sdk timetables.simple",
    ),
    (
        f"{_TASKS}.scheduling.partition_mappers",
        "PartitionMapper IdentityMapper FixedKeyMapper AllowedKeyMapper ProductMapper RollupMapper "
        "FanOutMapper StartOfHourMapper StartOfDayMapper StartOfWeekMapper StartOfMonthMapper "
        "StartOfQuarterMapper StartOfYearMapper Window SegmentWindow HourWindow DayWindow WeekWindow "
        "MonthWindow QuarterWindow YearWindow WaitForAll MinimumCount",
        "sdk",
    ),
    (f"{_TASKS}.scheduling.partition_mappers", "PartitionMapper", "partition_mappers.base"),
    (f"{_TASKS}.scheduling.partition_mappers", "Window", "partition_mappers.window"),
    # Plugins, policies and settings
    (f"{_TASKS}.templating.plugins", "AirflowPlugin", "plugins_manager sdk.plugins_manager"),
    (f"{_TASKS}.templating.plugins", "hookimpl", "listeners sdk.listener"),
    (
        f"{_TASKS}.exceptions",
        "AirflowClusterPolicyViolation AirflowClusterPolicySkipDag AirflowTimetableInvalid DagNotFound "
        "DagRunNotFound",
        "exceptions",
    ),
    (
        f"{_TASKS}.services.backends",
        "BaseSecretsBackend",
        "secrets secrets.base_secrets sdk.bases.secrets_backend",
    ),
    (f"{_TASKS}.services.backends", "LocalFilesystemBackend", "secrets.local_filesystem"),
    (f"{_TASKS}.services.configuration", "get getboolean getint getfloat has_option", "configuration"),
    (f"{_TASKS}.services.configuration", "get_airflow_home=airflow_home", "configuration"),
    (f"{_TASKS}.services.configuration", "conf", "settings"),
    (f"{_TASKS}.exceptions", "AirflowConfigException", "configuration"),
    ("cauce.dropin.airflow_settings", "AIRFLOW_HOME DAGS_FOLDER PLUGINS_FOLDER TIMEZONE", "settings"),
    ("cauce.dropin.airflow_settings", "AIRFLOW_HOME", "configuration"),
    # Airflow's own tables
    (f"{_TASKS}.services.orm", "Session", "settings"),
    (
        f"{_TASKS}.services.orm",
        "provide_session create_session=Session NEW_SESSION",
        "utils.session utils.db",
    ),
    (f"{_TASKS}.services.orm", "Log", "models models.log"),
    (f"{_TASKS}.services.orm", "Pool", "models models.pool"),
    (f"{_TASKS}.services.orm", "TaskFail", "models models.taskfail"),
    (f"{_TASKS}.services.orm", "TaskReschedule", "models models.taskreschedule"),
    (f"{_TASKS}.services.orm", "RenderedTaskInstanceFields", "models models.renderedtifields"),
    (f"{_TASKS}.services.orm", "ParseImportError ImportError=ParseImportError", "models models.errors"),
    (f"{_TASKS}.services.orm", "DagTag", "models models.dag"),
    (f"{_TASKS}.services.orm", "Job BaseJob=Job", "jobs jobs.job jobs.base_job"),
    (f"{_TASKS}.services.lookups", "DagModel get_last_dagrun", "models models.dag"),
    (f"{_TASKS}.services.lookups", "XCom", "models models.xcom sdk.execution_time.xcom"),
    (f"{_TASKS}.loading.dag_bag", "DagBag", "models models.dagbag dag_processing.dagbag"),
    (f"{_TASKS}.running.instance", "TaskInstanceKey", "models.taskinstance models.taskinstancekey"),
]


TABLE = table_of("airflow", [*_OFFERS, *_ONLY_THERE])
NATIVE = {
    name: target
    for module, names, _ in _OFFERS
    if not module.endswith(("macros", "timezone", __name__))
    for name, target in targets(module, names).items()
} | targets(f"{_TASKS}.assets.datasets", "WritesTo")
"""``NATIVE`` is what ``from cauce import ...`` offers too."""

ADVICE = "docs/reference/airflow.md in Cauce's manual lists what is supported."
