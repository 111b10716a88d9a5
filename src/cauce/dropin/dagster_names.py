"""Where each name under ``dagster`` leads."""

from cauce.dropin.importer import Table

_OPS = "cauce.authoring.ops"


def _from(module: str, names: str, **renamed: str) -> dict[str, str]:
    ours = {name: name for name in names.split()} | renamed
    return {name: f"{_OPS}.{module}:{attribute}" for name, attribute in ours.items()}


_ERRORS = _from(
    "errors",
    """
    DagsterAssetCheckFailedError DagsterExecutionLoadInputError DagsterInvalidPropertyError
    DagsterConfigMappingFunctionError DagsterError DagsterExecutionStepExecutionError
    DagsterInvalidConfigDefinitionError DagsterInvalidConfigError
    DagsterInvalidDefinitionError DagsterInvalidInvocationError
    DagsterInvalidSubsetError DagsterInvariantViolationError DagsterMaxRetriesExceededError
    DagsterResourceFunctionError DagsterRunNotFoundError DagsterPipesExecutionError
    DagsterStepOutputNotFoundError DagsterTypeCheckDidNotPass
    DagsterTypeCheckError DagsterUnknownResourceError DagsterUserCodeExecutionError
    """,
) | {"DagsterUnknownPartitionError": "cauce.model.partition_keys:UnknownPartition"}

_ASSETS = {
    **_from(
        "assets.decorators",
        """
        SourceAsset asset asset_check graph_asset graph_multi_asset multi_asset multi_asset_check
        multi_observable_source_asset observable_source_asset
        """,
    ),
    **_from("assets.definition", "AssetsDefinition", AssetChecksDefinition="AssetsDefinition"),
    **_from("assets.specs", "AssetCheckSpec AssetDep AssetIn AssetOut AssetSpec"),
    **_from("assets.results", "AssetCheckResult DataVersionsByPartition MaterializeResult ObserveResult"),
    **_from("assets.selection", "AssetSelection"),
    **_from(
        "assets.named_jobs",
        "materialize materialize_to_memory",
        define_asset_job="UnresolvedAssetJobDefinition",
    ),
    **_from(
        "assets.gathering",
        """
        load_asset_checks_from_current_module load_asset_checks_from_modules
        load_asset_checks_from_package_module load_asset_checks_from_package_name
        load_assets_from_current_module load_assets_from_modules load_assets_from_package_module
        load_assets_from_package_name map_asset_specs with_resources
        """,
    ),
    **_from(
        "assets.automation",
        "AutoMaterializePolicy AutoMaterializeRule AutomationCondition FreshnessPolicy",
        LegacyFreshnessPolicy="FreshnessPolicy",
    ),
}

_PARTITIONS = {
    **_from(
        "partitions.definitions",
        """
        AddDynamicPartitionsRequest DeleteDynamicPartitionsRequest DynamicPartitionsDefinition
        MultiPartitionKey MultiPartitionsDefinition PartitionKeyRange PartitionsDefinition
        StaticPartitionsDefinition TimeWindow
        """,
    ),
    **_from(
        "partitions.timed",
        """
        DailyPartitionsDefinition HourlyPartitionsDefinition MonthlyPartitionsDefinition
        TimeWindowPartitionsDefinition WeeklyPartitionsDefinition
        """,
    ),
    **_from(
        "partitions.mappings",
        """
        AllPartitionMapping BackfillPolicy DimensionPartitionMapping IdentityPartitionMapping
        LastPartitionMapping MultiPartitionMapping MultiToSingleDimensionPartitionMapping PartitionMapping
        SpecificPartitionsPartitionMapping StaticPartitionMapping TimeWindowPartitionMapping
        """,
    ),
    **_from(
        "partitions.config",
        """
        PartitionedConfig daily_partitioned_config dynamic_partitioned_config hourly_partitioned_config
        monthly_partitioned_config partitioned_config static_partitioned_config weekly_partitioned_config
        """,
    ),
    **_from("partitions.schedules", "build_schedule_from_partitioned_job"),
}

_STORAGE = {
    **_from(
        "storage.managers",
        """
        IOManager IOManagerDefinition InMemoryIOManager InputManager input_manager io_manager mem_io_manager
        """,
    ),
    **_from("storage.models", "ConfigurableIOManager ConfigurableIOManagerFactory FilesystemIOManager"),
    **_from("storage.files", "UPathIOManager fs_io_manager"),
    **_from(
        "storage.contexts",
        "InputContext OutputContext",
        build_input_context="InputContext",
        build_output_context="OutputContext",
    ),
}

_RUNS = {**_from("running.runs", "DagsterRun DagsterRunStatus"), **_from("past.runs", "RunRecord RunsFilter")}

_WATCHING = {
    **_from(
        "past.records",
        "AssetRecordsFilter EventLogEntry EventLogRecord EventRecordsFilter EventRecordsResult",
    ),
    **_from("watching.automation", "AutomationConditionSensorDefinition"),
    **_from("past.assets", "AssetPartitionStatus"),
    **_from(
        "watching.runs",
        "JobSelector RunStatusSensorContext RunStatusSensorDefinition run_failure_sensor run_status_sensor",
        RunFailureSensorContext="RunStatusSensorContext",
        build_run_status_sensor_context="RunStatusSensorContext",
    ),
    **_from(
        "watching.assets",
        """
        AssetSensorDefinition MultiAssetSensorDefinition MultiAssetSensorEvaluationContext asset_sensor
        multi_asset_sensor
        """,
        build_multi_asset_sensor_context="MultiAssetSensorEvaluationContext",
    ),
}

NATIVE: dict[str, str] = {
    **_ERRORS,
    **_ASSETS,
    **_PARTITIONS,
    **_STORAGE,
    **_RUNS,
    **_WATCHING,
    **_from("op", "op OpDefinition"),
    **_from("graph", "graph GraphDefinition"),
    **_from("job", "job JobDefinition validate_run_config"),
    **_from(
        "definitions",
        "Definitions repository",
        RepositoryDefinition="Definitions",
        definitions="LazyDefinitions",
    ),
    **_from("running.instance", "DagsterInstance instance_for_test"),
    **_from("events", "AssetCheckEvaluation AssetCheckSeverity DataVersion"),
    **_from("ports", "In Out DynamicOut GraphIn GraphOut"),
    **_from(
        "events", "Output DynamicOutput AssetMaterialization AssetObservation ExpectationResult TypeCheck"
    ),
    **_from(
        "metadata",
        """
        AssetCheckKey AssetKey MetadataValue TableColumn TableColumnConstraints TableColumnDep
        TableColumnLineage TableConstraints TableRecord TableSchema BoolMetadataValue
        DagsterAssetMetadataValue DagsterRunMetadataValue FloatMetadataValue IntMetadataValue
        JsonMetadataValue MarkdownMetadataValue NotebookMetadataValue NullMetadataValue PathMetadataValue
        TableColumnLineageMetadataValue TableMetadataValue TableSchemaMetadataValue TextMetadataValue
        TimestampMetadataValue UrlMetadataValue
        """,
    ),
    **_from("pipes", "PipesClientCompletedInvocation PipesSubprocessClient"),
    **_from("retries", "Backoff Failure Jitter RetryPolicy RetryRequested"),
    **_from(
        "dagster_types",
        """
        DagsterType Nothing PythonObjectDagsterType check_dagster_type make_python_type_usable_as_dagster_type
        usable_as_dagster_type
        """,
    ),
    **_from("config.scalars", "BoolSource Enum EnumValue IntSource StringSource"),
    **_from("config.schema", "Array Field Map Noneable Permissive Selector Shape"),
    **_from("config.configurable", "ConfigMapping RunConfig config_mapping configured"),
    **_from("config.environment", "EnvVar"),
    **_from("config.models", "Config PermissiveConfig"),
    **_from(
        "resources",
        "InitResourceContext ResourceDefinition ResourceParam make_values_resource resource",
        ResourceDependency="ResourceParam",
    ),
    **_from("resource_models", "ConfigurableResource"),
    **_from(
        "running.context",
        "OpExecutionContext",
        TypeCheckContext="OpExecutionContext",
        AssetExecutionContext="OpExecutionContext",
        AssetCheckExecutionContext="OpExecutionContext",
    ),
    **_from(
        "in_process.invocation",
        "build_asset_context build_resources",
        build_asset_check_context="build_asset_context",
        build_hook_context="DirectHookContext",
        build_op_context="DirectOpContext",
        build_init_resource_context="DirectResourceContext",
    ),
    **_from("hooks", "HookContext HookDefinition failure_hook success_hook"),
    **_from(
        "executors",
        "ExecutorDefinition in_process_executor multi_or_in_process_executor multiprocess_executor",
    ),
    **_from("starters.schedules", "schedule ScheduleDefinition"),
    **_from("starters.sensors", "sensor SensorDefinition"),
    **_from(
        "starters.starter", "", DefaultScheduleStatus="DefaultStatus", DefaultSensorStatus="DefaultStatus"
    ),
    **_from("starters.requests", "RunRequest SensorResult SkipReason"),
    **_from(
        "starters.tick_context",
        "ScheduleEvaluationContext SensorEvaluationContext",
        build_schedule_context="ScheduleEvaluationContext",
        build_sensor_context="SensorEvaluationContext",
    ),
    **_from("in_process.result", "ExecuteInProcessResult"),
    **_from("in_process.history", "DagsterEvent DagsterEventType"),
    **_from("running.logs", "get_dagster_logger"),
    **_from("files", "config_from_files config_from_yaml_strings file_relative_path"),
}
"""Those that ``from cauce import ...`` offers too."""

_PYTHONS_OWN = {
    "Bool": "builtins:bool",
    "Float": "builtins:float",
    "Int": "builtins:int",
    "String": "builtins:str",
    "DagsterLogManager": "logging:Logger",
    **{name: f"typing:{name}" for name in ("Any", "Dict", "List", "Optional", "Set", "Tuple")},
}

TABLE: Table = {
    "dagster": NATIVE | _PYTHONS_OWN,
    "dagster._core.errors": _ERRORS,
    "dagster._core.storage.dagster_run": _RUNS
    | _from("running.runs", "FINISHED_STATUSES IN_PROGRESS_RUN_STATUSES NOT_FINISHED_STATUSES"),
    "dagster._core.test_utils": _from("running.instance", "instance_for_test"),
    "dagster._utils": _from("files", "file_relative_path"),
    "dagster._utils.log": _from("running.logs", "get_dagster_logger"),
}

ADVICE = "docs/reference/dagster.md in Cauce's manual lists what is supported."
