"""Providers' operators whose arguments have changed. Each subclasses its successor, on first use."""

from collections.abc import Mapping
from importlib import import_module
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from cauce.authoring.tasks.services.providers import PREFIX
from cauce.dropin import provider_mixins as mixins


class Former(NamedTuple):
    module: str
    """Where files import it from, below ``airflow.providers``."""
    successor: str
    """A class in that module, or ``"module:class"``."""
    arguments: Mapping[str, str] = {}
    """Where each argument goes now. A dot leads into a dict. Where a file gives both, the new one counts."""
    defaults: Mapping[str, Any] = {}
    values: Mapping[str, Mapping[bool, str]] = {}
    """For each argument that was a flag, the words that replace it."""
    mixin: type | None = None


def _sql(module: str, system: str, mixin: type | None = None, **hook_params: str) -> Former:
    arguments = {old: f"hook_params.{new}" for old, new in hook_params.items()}
    return Former(
        module,
        "common.sql.operators.sql:SQLExecuteQueryOperator",
        {f"{system}_conn_id": "conn_id", **arguments},
        {f"{system}_conn_id": f"{system}_default"},
        mixin=mixin,
    )


def _deferring(module: str, successor: str) -> Former:
    return Former(module, successor, defaults={"deferrable": True})


def _into(parent: str, names: str) -> dict[str, str]:
    """Google's APIs spell the same words in camel case."""
    pairs = (name.partition("=") for name in names.split())
    return {old: f"{parent}.{new or old[0] + old.title().replace('_', '')[1:]}" for old, _, new in pairs}


_BIGQUERY = "google.cloud.operators.bigquery"
_BIGQUERY_CONNECTION = {"gcp_conn_id": "gcp_conn_id", "bigquery_conn_id": "gcp_conn_id"}
"""The new name is listed so that it also wins in ``default_args``."""
_HAD_BIGQUERY_CONNECTION = {
    "BigQueryCheckOperator": _BIGQUERY,
    "BigQueryCreateEmptyDatasetOperator": _BIGQUERY,
    "BigQueryDeleteDatasetOperator": _BIGQUERY,
    "BigQueryDeleteTableOperator": _BIGQUERY,
    "BigQueryGetDataOperator": _BIGQUERY,
    "BigQueryIntervalCheckOperator": _BIGQUERY,
    "BigQueryValueCheckOperator": _BIGQUERY,
    "BigQueryToBigQueryOperator": "google.cloud.transfers.bigquery_to_bigquery",
    "BigQueryToGCSOperator": "google.cloud.transfers.bigquery_to_gcs",
}
_SNOWFLAKE = ("warehouse", "database", "role", "schema", "authenticator", "session_parameters")

FORMER = {
    "JdbcOperator": _sql("jdbc.operators.jdbc", "jdbc"),
    "MsSqlOperator": _sql("microsoft.mssql.operators.mssql", "mssql", database="schema"),
    "OracleOperator": _sql("oracle.operators.oracle", "oracle"),
    "RedshiftSQLOperator": _sql("amazon.aws.operators.redshift_sql", "redshift"),
    "SnowflakeOperator": _sql(
        "snowflake.operators.snowflake",
        "snowflake",
        mixins.RowsAsDicts,
        **{each: each for each in _SNOWFLAKE},
    ),
    "TrinoOperator": _sql("trino.operators.trino", "trino"),
    "VerticaOperator": _sql("vertica.operators.vertica", "vertica"),
    "BigQueryExecuteQueryOperator": Former(
        _BIGQUERY,
        "BigQueryInsertJobOperator",
        _BIGQUERY_CONNECTION
        | {"labels": "configuration.labels"}
        | _into(
            "configuration.query",
            "sql=query destination_dataset_table=destinationTable query_params=queryParameters "
            "udf_config=userDefinedFunctionResources cluster_fields=clustering.fields "
            "encryption_configuration=destinationEncryptionConfiguration write_disposition "
            "create_disposition allow_large_results flatten_results use_legacy_sql maximum_billing_tier "
            "maximum_bytes_billed schema_update_options priority time_partitioning",
        ),
        {"use_legacy_sql": True},
        mixin=mixins.BigQueryQuery,
    ),
    "BigQueryCreateEmptyTableOperator": Former(
        _BIGQUERY,
        "BigQueryCreateTableOperator",
        _BIGQUERY_CONNECTION
        | {"exists_ok": "if_exists"}
        | _into(
            "table_resource",
            "schema_fields=schema.fields cluster_fields=clustering.fields time_partitioning labels view "
            "materialized_view encryption_configuration",
        ),
        {"table_resource": {}},
        {"exists_ok": {True: "ignore", False: "log"}},
    ),
    "BigQueryCreateExternalTableOperator": Former(
        _BIGQUERY, "BigQueryCreateTableOperator", _BIGQUERY_CONNECTION, mixin=mixins.BigQueryResource
    ),
    "BigQueryTableExistenceAsyncSensor": _deferring(
        "google.cloud.sensors.bigquery", "BigQueryTableExistenceSensor"
    ),
    "GCSObjectExistenceAsyncSensor": _deferring("google.cloud.sensors.gcs", "GCSObjectExistenceSensor"),
    "WasbBlobAsyncSensor": _deferring("microsoft.azure.sensors.wasb", "WasbBlobSensor"),
    **{
        f"Databricks{verb}DeferrableOperator": _deferring(
            "databricks.operators.databricks", f"Databricks{verb}Operator"
        )
        for verb in ("RunNow", "SubmitRun")
    },
    # These still exist, and are replaced in their modules.
    **{name: Former(module, name, _BIGQUERY_CONNECTION) for name, module in _HAD_BIGQUERY_CONNECTION.items()},
    "GCSToBigQueryOperator": Former(
        "google.cloud.transfers.gcs_to_bigquery",
        "GCSToBigQueryOperator",
        _BIGQUERY_CONNECTION,
        mixin=mixins.OneGoogleConnection,
    ),
    "SSHOperator": Former("ssh.operators.ssh", "SSHOperator", mixin=mixins.OneTimeout),
    "DockerOperator": Former(
        "docker.operators.docker",
        "DockerOperator",
        {"auto_remove": "auto_remove"},
        values={"auto_remove": {True: "success", False: "never"}},
        mixin=mixins.RemovesContainer,
    ),
    "KubernetesPodOperator": Former(
        "cncf.kubernetes.operators.pod",
        "KubernetesPodOperator",
        {"is_delete_operator_pod": "on_finish_action"},
        values={"is_delete_operator_pod": {True: "delete_pod", False: "keep_pod"}},
    ),
    "SlackWebhookOperator": Former(
        "slack.operators.slack_webhook",
        "SlackWebhookOperator",
        {"http_conn_id": "slack_webhook_conn_id", "webhook_token": "token"},
        mixin=mixins.SlackWebhookToken,
    ),
    **{
        name: Former("slack.operators.slack", name, {"token": "token"}, mixin=mixins.SlackToken)
        for name in ("SlackAPIPostOperator", "SlackAPIFileOperator")
    },
}


def __getattr__(name: str) -> type:
    if name not in FORMER:
        raise AttributeError(name)
    former = FORMER[name]
    path, _, successor = former.successor.rpartition(":")
    module = import_module(PREFIX + (path or former.module))
    # That import asks for this very name, if it is one that is replaced.
    if name not in globals():
        globals()[name] = _subclass(name, former, getattr(module, successor))
    kind: type = globals()[name]
    return kind


def _subclass(name: str, former: Former, successor: type) -> type:
    def __init__(self: Any, **arguments: Any) -> None:
        super(kind, self).__init__(**_respelled(former, {**former.defaults, **arguments}))  # type: ignore[arg-type]

    # An operator takes from default_args what its signature names.
    named = [Parameter(old, Parameter.KEYWORD_ONLY, default=None) for old in former.arguments]
    __init__.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter("self", Parameter.POSITIONAL_ONLY), *named, Parameter("kwargs", Parameter.VAR_KEYWORD)]
    )
    bases = (former.mixin, successor) if former.mixin else (successor,)
    kind = type(name, bases, {"__init__": __init__, "__module__": PREFIX + former.module})
    return kind


def _respelled(former: Former, arguments: dict[str, Any]) -> dict[str, Any]:
    for old, new in former.arguments.items():
        if (value := arguments.pop(old, None)) is not None:
            words = former.values.get(old, {}) if isinstance(value, bool) else {}
            arguments = _with(arguments, new, words[value] if words else value)
    return arguments


def _with(outer: Mapping[str, Any], path: str, value: object) -> dict[str, Any]:
    key, _, rest = path.partition(".")
    return {**outer, key: _with(outer.get(key) or {}, rest, value)} if rest else {key: value, **outer}
