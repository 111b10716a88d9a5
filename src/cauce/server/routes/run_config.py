"""The config that a run was given, without its secrets."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.model.secrets import is_sensitive
from cauce.model.targets import Target
from cauce.scheduler.graphs import graph_of
from cauce.server.objects.runs import partition_text
from cauce.server.routes.common import Store
from cauce.server.security.access import OF_RUN, VIEWER
from cauce.server.security.hiding import MASK, hidden_text
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.execution.runs import StoredRun

router = APIRouter(prefix="/api/runs", tags=["runs"])

Schema = dict[str, Any]


class RunConfig(TypedDict):
    """`masked` has the path to each entry that is not as it was given: all or part of it reads `***`.

    `assets` are those that it made or only checked, if it was not for its whole workflow.
    """

    config: dict[str, Any]
    masked: list[list[str | int]]
    partition: str | None
    assets: list[str] | None
    only_checks: bool


@router.get("/{id}/config", openapi_extra=VIEWER | OF_RUN)
def show_run_config(database: Store, id: str) -> RunConfig:
    with database.read() as connection:
        return shown_config(database, connection, runs.find(connection, id))


def shown_config(database: Database, connection: Connection, stored: StoredRun) -> RunConfig:
    schema = graph_of(connection, stored.version).spec.config_schema
    masked: list[list[str | int]] = []

    def shown(value: Any, path: list[str | int], schemas: list[Schema], secret: bool) -> Any:
        schemas = list(_alternatives(schemas))
        secret = secret or any(one.get("writeOnly") or one.get("format") == "password" for one in schemas)
        if isinstance(value, dict):
            # Dagster's `{env: NAME}` only says where the secret is.
            if list(value) == ["env"] and isinstance(value["env"], str) and value["env"].isupper():
                return value
            return {
                name: shown(item, [*path, name], _of_entry(schemas, name), secret or is_sensitive(name))
                for name, item in value.items()
            }
        if isinstance(value, list):
            inner = [one.get("items", {}) for one in schemas]
            return [shown(item, [*path, at], inner, secret) for at, item in enumerate(value)]
        if value is None or value == "" or isinstance(value, bool):
            return value
        hidden = MASK if secret else hidden_text(value) if isinstance(value, str) else value
        if hidden != value:
            masked.append(path)
        return hidden

    config = stored.unsealed(database.sealer).info.config
    target = stored.record.info.target or Target()
    checked = sorted({one.asset for one in target.checks or ()})
    return {
        "config": shown(config, [], [schema or {}], False),
        "masked": masked,
        "partition": partition_text(target),
        "assets": None if target.assets is None else list(target.assets or checked),
        "only_checks": target.assets == (),
    }


def _alternatives(schemas: list[Any]) -> Iterator[Schema]:
    for schema in schemas:
        if isinstance(schema, dict):
            yield schema
            for word in ("anyOf", "oneOf", "allOf"):
                yield from _alternatives(schema.get(word, []))


def _of_entry(schemas: list[Schema], name: str) -> list[Schema]:
    return [one.get("properties", {}).get(name, one.get("additionalProperties")) for one in schemas]
