"""Variables. What our own routes mask is masked here."""

import json
from contextlib import suppress
from typing import Annotated

from fastapi import Query
from pydantic import JsonValue

from cauce.model.problems import NotFound, Refusal
from cauce.server.airflow_api.dialects import Version
from cauce.server.airflow_api.routing import Json, Mask, Paging, Spoken, like, listed, route
from cauce.server.routes import variables as ours
from cauce.server.routes.common import Body, Name, Store
from cauce.server.security.access import ADMIN
from cauce.store.resources import variables


class VariableFilter(Paging):
    variable_key_pattern: str | None = None


class AirflowVariable(Body):
    """A `value` that is not text is stored as JSON."""

    key: Name
    value: JsonValue = None
    description: str | None = None
    team_name: None = None

    @property
    def text(self) -> str | None:
        return (
            self.value if isinstance(self.value, str | None) else json.dumps(self.value, ensure_ascii=False)
        )


@route("GET", "/variables", ADMIN)
def list_variables(database: Store, version: Spoken, wanted: Annotated[VariableFilter, Query()]) -> Json:
    with database.read() as connection:
        known = variables.descriptions(connection)
        keys = [key for key in known if like(wanted.variable_key_pattern, key)]
        page = wanted.of(keys, {"key": str, "id": str})
        shown = [_variable(ours.shown(database, connection, key, known[key]), version) for key in page]
    return {"variables": shown, "total_entries": len(keys)}


@route("POST", "/variables", ADMIN, {3: 201})
def create_variable(database: Store, version: Spoken, given: AirflowVariable) -> Json:
    """Airflow 2 replaces one that exists, and 3 refuses to."""
    if given.text is None:
        raise Refusal("Give the variable a value.")
    if version == 2:
        with suppress(NotFound):
            return change_variable(database, version, given.key, given)
    fields = {given.key: ours.VariableFields(value=given.text, description=given.description)}
    ours.store_variables(
        database, ours.VariableBatch(variables=fields, existing="overwrite" if version == 2 else "fail")
    )
    return show_variable(database, version, given.key)


@route("GET", "/variables/{key:path}", ADMIN)
def show_variable(database: Store, version: Spoken, key: str) -> Json:
    return _variable(ours.show_variable(database, key), version)


@route("PATCH", "/variables/{key:path}", ADMIN)
def change_variable(
    database: Store, version: Spoken, key: str, given: AirflowVariable, update_mask: Mask = None
) -> Json:
    fields = {"value": given.text, "description": given.description}
    if given.key != key:
        raise Refusal("The key in the body is not the one in the path. A variable cannot be renamed.")
    if (chosen := set(listed(update_mask) or fields) - {"key"}) - fields.keys():
        raise Refusal("Only value and description can be changed.")
    change = ours.VariableChange(**{name: fields[name] for name in chosen})
    return _variable(ours.change_variable(database, key, change), version)


@route("DELETE", "/variables/{key:path}", ADMIN, {2: 204, 3: 204})
def delete_variable(database: Store, key: str) -> None:
    ours.delete_variable(database, key)


def _variable(variable: ours.Variable, version: Version) -> Json:
    shown = {"key": variable["key"], "value": variable["value"], "description": variable["description"]}
    return shown if version == 2 else shown | {"is_encrypted": True}
