"""Where each name under ``dagster`` leads."""

from cauce.dropin.importer import Table

_OPS = "cauce.authoring.ops"


def _from(module: str, names: str, **renamed: str) -> dict[str, str]:
    ours = {name: name for name in names.split()} | renamed
    return {name: f"{_OPS}.{module}:{attribute}" for name, attribute in ours.items()}


_ERRORS = _from(
    "errors",
    """
    DagsterConfigMappingFunctionError DagsterError DagsterExecutionStepExecutionError
    DagsterInvalidConfigDefinitionError DagsterInvalidConfigError
    DagsterInvalidDefinitionError DagsterInvalidInvocationError
    DagsterInvalidSubsetError DagsterInvariantViolationError DagsterMaxRetriesExceededError
    DagsterResourceFunctionError DagsterStepOutputNotFoundError DagsterTypeCheckDidNotPass
    DagsterTypeCheckError DagsterUnknownResourceError DagsterUserCodeExecutionError
    """,
)

NATIVE: dict[str, str] = {
    **_ERRORS,
    **_from("op", "op OpDefinition"),
    **_from("graph", "graph GraphDefinition"),
    **_from("job", "job JobDefinition validate_run_config"),
    **_from("definitions", "Definitions"),
    **_from("ports", "In Out DynamicOut GraphIn GraphOut"),
    **_from(
        "events", "Output DynamicOutput AssetMaterialization AssetObservation ExpectationResult TypeCheck"
    ),
    **_from("metadata", "AssetKey MetadataValue TableColumn TableRecord TableSchema"),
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
    **_from("context", "OpExecutionContext", TypeCheckContext="OpExecutionContext"),
    **_from(
        "invocation",
        "build_resources",
        build_op_context="DirectOpContext",
        build_init_resource_context="DirectResourceContext",
    ),
    **_from("schedules", "schedule ScheduleDefinition"),
    **_from("sensors", "sensor SensorDefinition"),
    **_from("starter", "", DefaultScheduleStatus="DefaultStatus", DefaultSensorStatus="DefaultStatus"),
    **_from("requests", "RunRequest SensorResult SkipReason"),
    **_from(
        "tick_context",
        "ScheduleEvaluationContext SensorEvaluationContext",
        build_schedule_context="ScheduleEvaluationContext",
        build_sensor_context="SensorEvaluationContext",
    ),
    **_from("runs", "DagsterRun"),
    **_from("result", "ExecuteInProcessResult"),
    **_from("history", "DagsterEvent DagsterEventType"),
    **_from("logs", "get_dagster_logger"),
    **_from("files", "file_relative_path"),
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
    "dagster._utils": _from("files", "file_relative_path"),
    "dagster._utils.log": _from("logs", "get_dagster_logger"),
}

ADVICE = "docs/dagster.md in Cauce's manual lists what is supported."
