"""The names in Airflow's core that providers import, and users' files seldom do."""

from cauce.dropin.importer import table_of

_TASKS = "cauce.authoring.tasks"
_BASES = "cauce.dropin.provider_bases"
_DECORATORS = "cauce.dropin.provider_decorators"
_LINEAGE = "cauce.dropin.provider_lineage"
_MANAGER = "cauce.dropin.providers_manager"
_UTILS = "cauce.dropin.airflow_utils"

# In the form of `airflow_names`.
_OFFERS = [
    (_MANAGER, "ProvidersManager", "providers_manager"),
    (_MANAGER, "ProvidersManagerTaskRuntime=ProvidersManager", "sdk.providers_manager_runtime"),
    (
        _BASES,
        "AirflowOptionalProviderFeatureException AirflowProviderDeprecationWarning",
        "exceptions sdk.exceptions",
    ),
    (_BASES, "AirflowContextDeprecationWarning", "utils.context"),
    (_BASES, "TaskInstanceNotFound", "exceptions"),
    (_BASES, "DuplicateStateError", "providers.standard.exceptions"),
    (
        f"{_TASKS}.exceptions",
        "ExternalDagFailedError=AirflowException ExternalTaskFailedError=AirflowException "
        "ExternalTaskGroupFailedError=AirflowException",
        "providers.standard.exceptions",
    ),
    (
        _BASES,
        "BaseOperatorLink",
        "models models.baseoperator models.baseoperatorlink sdk sdk.bases.operatorlink",
    ),
    (_BASES, "BaseAsyncOperator", "sdk sdk.bases.operator"),
    (_BASES, "Stats", "stats observability.stats sdk.observability.stats"),
    (f"{_TASKS}.running.triggers", "BaseEventTrigger=BaseTrigger", "triggers.base"),
    (f"{_TASKS}.assets.datasets", "Asset AssetAlias AssetAll AssetAny", "providers.common.compat.assets"),
    # Decorators
    (
        _DECORATORS,
        "DecoratedOperator task_decorator_factory get_unique_task_id",
        "decorators.base sdk.bases.decorator",
    ),
    (f"{_TASKS}.decorators", "TaskDecorator", "decorators decorators.base sdk.bases.decorator"),
    (f"{_TASKS}.running.calling", "determine_kwargs", "sdk.bases.decorator"),
    ("inspect", "is_async_callable=iscoroutinefunction", "sdk.bases.decorator"),
    (
        _DECORATORS,
        "write_python_script",
        "utils.python_virtualenv providers.standard.utils.python_virtualenv",
    ),
    # Lineage
    (_LINEAGE, "get_hook_lineage_collector HookLineageCollector", "lineage.hook sdk.lineage"),
    (_LINEAGE, "DatabaseInfo SQLParser", "providers.openlineage.sqlparser"),
    # Utilities
    (
        _UTILS,
        "at_most_one chunks convert_camel_to_snake exactly_one merge_dicts prune_dict validate_key",
        "utils.helpers",
    ),
    (_UTILS, "ArgNotSet SET_DURING_EXECUTION is_arg_set", "utils.types sdk.definitions._internal.types"),
    (f"{_TASKS}.templating.fields", "NOTSET", "sdk.definitions._internal.types"),
    (_UTILS, "add_deprecated_classes", "utils.deprecation_tools"),
    (_UTILS, "clear_task_instances", "models models.taskinstance"),
    (_UTILS, "context_merge", "utils.context sdk.definitions.context"),
    (_UTILS, "import_string iter_namespace qualname", "utils.module_loading sdk.module_loading"),
    (_UTILS, "md5", "utils.hashlib_wrapper"),
    (_UTILS, "patch_environ", "utils.process_utils"),
    (_UTILS, "pod_mutation_hook", "settings"),
    (_UTILS, "redact", "utils.log.secrets_masker sdk.log sdk.execution_time.secrets_masker"),
    (_UTILS, "timeout", "utils.timeout sdk.execution_time.timeout"),
    (_UTILS, "to_boolean", "utils.strings"),
    ("getpass", "getuser", "utils.platform"),
    ("yaml", "safe_load safe_load_all safe_dump dump YAMLError", "utils.yaml"),
]

TABLE = table_of("airflow", _OFFERS)
