"""Variables. A secret among them can be written, and only the home's owner can read it."""

from fastapi import APIRouter
from sqlalchemy import Connection
from typing_extensions import TypedDict

from cauce.model.problems import Refusal
from cauce.server.objects.common import Page
from cauce.server.routes.common import Batch, Body, Name, Store, Stored, Window, unknown
from cauce.server.security.access import ADMIN, OWNER
from cauce.server.security.hiding import MASK, has_mask, hidden_variable
from cauce.store.database import Database
from cauce.store.resources import variables

router = APIRouter(prefix="/api", tags=["variables"])


class VariableFields(Body):
    """Without a `description`, it keeps the one that it has."""

    value: str
    description: str | None = None


class VariableChange(Body):
    """What is left out stays, so a secret need not be known to describe it."""

    value: str | None = None
    description: str | None = None


class VariableBatch(Batch):
    variables: dict[Name, VariableFields]


class Variable(TypedDict):
    """If it is `masked`, `***` stands for all of its value or for parts."""

    key: str
    value: str
    masked: bool
    description: str | None


@router.get("/variables", openapi_extra=ADMIN)
def list_variables(database: Store, window: Window, search: str = "") -> Page[Variable]:
    """`search` is text to find in the key."""
    with database.read() as connection:
        known = variables.descriptions(connection).items()
        page = window.of([entry for entry in known if search.lower() in entry[0].lower()])
        items = [shown(database, connection, *entry) for entry in page["items"]]
    return {"items": items, "total": page["total"]}


@router.post("/variables", openapi_extra=ADMIN)
def store_variables(database: Store, batch: VariableBatch) -> Stored:
    with database.write() as connection:
        stored = batch.sort_out("variable", batch.variables, variables.descriptions(connection))
        for key in stored["created"] + stored["updated"]:
            fields = batch.variables[key]
            variables.put(connection, database.sealer, key, fields.value)
            if fields.description is not None:
                variables.describe(connection, key, fields.description or None)
    return stored


@router.get("/variables/{key:path}", openapi_extra=ADMIN)
def show_variable(database: Store, key: str) -> Variable:
    with database.read() as connection:
        return shown(database, connection, key, _description(connection, key))


@router.patch("/variables/{key:path}", openapi_extra=ADMIN)
def change_variable(database: Store, key: str, change: VariableChange) -> Variable:
    with database.write() as connection:
        old = shown(database, connection, key, _description(connection, key))
        if change.value is not None and change.value != old["value"]:
            if old["masked"] and has_mask(change.value):
                raise Refusal(f"Variable {key!r} has {MASK} in place of a secret. Give the secret itself.")
            variables.put(connection, database.sealer, key, change.value)
        if change.description is not None:
            variables.describe(connection, key, change.description or None)
        return shown(database, connection, key, _description(connection, key))


@router.delete("/variables/{key:path}", status_code=204, openapi_extra=ADMIN)
def delete_variable(database: Store, key: str) -> None:
    with database.write() as connection:
        _description(connection, key)
        variables.put(connection, database.sealer, key, None)


@router.get("/secrets/variables", openapi_extra=OWNER)
def reveal_variables(database: Store, key: str | None = None) -> list[Variable]:
    with database.read() as connection:
        chosen = variables.descriptions(connection) if key is None else {key: _description(connection, key)}
        return [_read(database, connection, *entry) for entry in chosen.items()]


def _description(connection: Connection, key: str) -> str | None:
    if key not in (known := variables.descriptions(connection)):
        raise unknown("variable", key, known)
    return known[key]


def _read(database: Database, connection: Connection, key: str, description: str | None) -> Variable:
    value = variables.get(connection, database.sealer, key)
    assert value is not None
    return {"key": key, "value": value, "masked": False, "description": description}


def shown(database: Database, connection: Connection, key: str, description: str | None) -> Variable:
    variable = _read(database, connection, key, description)
    hidden = hidden_variable(key, variable["value"])
    return {**variable, "value": hidden, "masked": hidden != variable["value"]}
