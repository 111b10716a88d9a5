"""What the operators in ``former_operators`` do differently from their successors."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.services.connection import Connection

_STOP_SECONDS = 2
"""Well within the grace that a stopped task gets. Docker's own ten seconds are not."""


class RemovesContainer(BaseOperator):
    """A container ends with its task, and is then removed unless the file itself says never to."""

    container: Any
    cli: Any

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._keeps_container = kwargs.get("auto_remove") == "never"

    def on_kill(self) -> None:
        from docker.errors import NotFound

        if self.container:
            # It is not to be removed twice, when the provider's own code unwinds.
            self.auto_remove = "never"
            self.log.info("Stopping the container")
            with suppress(NotFound):
                self.cli.stop(self.container["Id"], timeout=_STOP_SECONDS)
                if not self._keeps_container:
                    self.cli.remove_container(self.container["Id"], force=True)


class SlackToken(BaseOperator):
    """A token that the file gives stands for its connection's password, and needs no connection."""

    hook: Any
    _connection_argument = "slack_conn_id"

    def __init__(self, *, token: str | None = None, **kwargs: Any) -> None:
        if token:
            kwargs[self._connection_argument] = kwargs.get(self._connection_argument) or ""
        super().__init__(**kwargs)
        # As a template field, it would be recorded before anything knew to mask it.
        self._given_token = token

    def execute(self, context: Any) -> Any:
        if self._given_token:
            name = getattr(self, self._connection_argument)
            connection = self.hook.get_connection(name) if name else Connection(name)
            connection.password = self.render_template(self._given_token, context)
            self.hook.get_connection = lambda _: connection
        return super().execute(context)


class SlackWebhookToken(SlackToken):
    _connection_argument = "slack_webhook_conn_id"


class RowsAsDicts(BaseOperator):
    def _process_output(self, results: list[Any], descriptions: list[Any]) -> list[Any]:
        return [
            [dict(zip((column[0] for column in columns), row, strict=True)) for row in rows]
            if columns
            else rows
            for rows, columns in zip(results, descriptions, strict=True)
        ]


class BigQueryQuery(BaseOperator):
    """Several statements become one script, and the destination's name becomes a reference."""

    configuration: dict[str, Any]
    project_id: str | None
    gcp_conn_id: str
    impersonation_chain: Any

    def execute(self, context: Any) -> Any:
        # Only now have the templates been rendered.
        query = dict(self.configuration["query"])
        if not isinstance(query["query"], str):
            query["query"] = "\n;\n".join(each.strip().rstrip(";") for each in query["query"])
        if isinstance(table := query.get("destinationTable"), str):
            hook = import_module("airflow.providers.google.cloud.hooks.bigquery").BigQueryHook(
                gcp_conn_id=self.gcp_conn_id, impersonation_chain=self.impersonation_chain
            )
            parts = hook.split_tablename(table, self.project_id or hook.project_id)
            query["destinationTable"] = dict(zip(("projectId", "datasetId", "tableId"), parts, strict=True))
        self.configuration = self.configuration | {"query": query}
        return super().execute(context)


class BigQueryResource(BaseOperator):
    """The table is named inside its resource."""

    def __init__(self, *, table_resource: Any = None, **kwargs: Any) -> None:
        try:
            named = table_resource["tableReference"]
            table = {"dataset_id": named["datasetId"], "table_id": named["tableId"]}
        except (KeyError, TypeError):
            raise BadDefinition(
                f"{self.task_type} needs table_resource=, with a tableReference. "
                "The google provider no longer builds one from separate arguments."
            ) from None
        usual: dict[str, Any] = table | {"project_id": named.get("projectId"), "if_exists": "ignore"}
        super().__init__(table_resource=table_resource, **usual | kwargs)


class OneGoogleConnection(BaseOperator):
    gcp_conn_id: str

    def __init__(self, **kwargs: Any) -> None:
        storage = kwargs.pop("google_cloud_storage_conn_id", None)
        super().__init__(**kwargs)
        if storage not in (None, self.gcp_conn_id):
            raise BadDefinition(
                f"{self.task_type} now reaches Cloud Storage and BigQuery with one connection. "
                "Name it in gcp_conn_id, and remove google_cloud_storage_conn_id."
            )


class OneTimeout(BaseOperator):
    def __init__(self, **kwargs: Any) -> None:
        # Not named above, or it would take the timeout that default_args has for sensors.
        if (timeout := kwargs.pop("timeout", None)) is not None:
            kwargs = {"conn_timeout": timeout, "cmd_timeout": timeout} | kwargs
        super().__init__(**kwargs)
