"""Connections. Their secrets can be written, and only the home's owner can read them."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field, JsonValue, field_validator
from sqlalchemy import Connection as Transaction
from typing_extensions import TypedDict

from cauce.authoring.tasks.services import environment
from cauce.model.problems import ManyRefusals, Problem, Refusal
from cauce.server.checking import try_connection
from cauce.server.objects.common import Page
from cauce.server.routes.common import Batch, Body, Name, Store, Stored, Window, unknown
from cauce.server.security.access import ADMIN, OWNER
from cauce.server.security.hiding import MASK, has_mask, hidden_extra, hidden_text, restored_extra
from cauce.store.database import Database
from cauce.store.resources import connections

router = APIRouter(prefix="/api", tags=["connections"])


class ConnectionFields(Body):
    """Fields that are given beside a `uri` win over it. `extra` is a JSON object, or the text of one."""

    uri: str | None = None
    conn_type: str | None = None
    description: str | None = None
    host: str | None = None
    login: str | None = None
    password: str | None = None
    schema_: Annotated[str | None, Field(alias="schema")] = None
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    extra: JsonValue = None

    @field_validator("extra")
    @classmethod
    def _as_text(cls, extra: JsonValue) -> JsonValue:
        if not isinstance(extra, dict | str | None):
            raise ValueError("Input should be a JSON object, or the text of one")
        return json.dumps(extra) if isinstance(extra, dict) else extra

    def given(self, id: str) -> dict[str, Any]:
        fields = self.model_dump(by_alias=True, exclude_unset=True, exclude={"uri"})
        if self.uri is None:
            return fields
        from_uri = environment.parse_uri(self.uri.strip(), f"Connection {id!r}")
        return from_uri | {name: value for name, value in fields.items() if value is not None}


class ConnectionBatch(Batch):
    connections: dict[Name, ConnectionFields]


class Connection(TypedDict):
    """`***` stands for each secret."""

    conn_id: str
    conn_type: str | None
    description: str | None
    host: str | None
    login: str | None
    password: str | None
    schema: str | None
    port: int | None
    extra: str | None


class RevealedConnection(Connection):
    """With its secrets."""

    uri: str


class ConnectionTest(TypedDict):
    works: bool
    message: str


@router.get("/connections", openapi_extra=ADMIN)
def list_connections(database: Store, window: Window, search: str = "") -> Page[Connection]:
    """`search` is text to find in the id."""
    with database.read() as transaction:
        page = window.of(sorted(id for id in connections.ids(transaction) if search.lower() in id.lower()))
        items = [_hidden(id, _find(database, transaction, id)) for id in page["items"]]
    return {"items": items, "total": page["total"]}


@router.post("/connections", openapi_extra=ADMIN)
def store_connections(database: Store, batch: ConnectionBatch) -> Stored:
    texts, problems = {}, []
    for id, fields in batch.connections.items():
        try:
            texts[id] = _text(id, fields.given(id))
        except Refusal as refusal:
            problems.append(Problem(str(refusal), key=("connections", id)))
    if problems:
        raise ManyRefusals(problems)
    with database.write() as transaction:
        stored = batch.sort_out("connection", texts, connections.ids(transaction))
        for id in stored["created"] + stored["updated"]:
            connections.put(transaction, database.sealer, id, texts[id])
    return stored


@router.get("/connections/{id:path}", openapi_extra=ADMIN)
def show_connection(database: Store, id: str) -> Connection:
    with database.read() as transaction:
        return _hidden(id, _find(database, transaction, id))


@router.patch("/connections/{id:path}", openapi_extra=ADMIN)
def change_connection(database: Store, id: str, changes: ConnectionFields) -> Connection:
    """What is left out stays. So does a secret that is sent back as it was shown."""
    with database.write() as transaction:
        old = _find(database, transaction, id)
        shown: dict[str, Any] = {**_hidden(id, old)}
        new = {name: value for name, value in changes.given(id).items() if value != shown[name]}
        if new.get("extra") and old["extra"]:
            new["extra"] = restored_extra(new["extra"], old["extra"])
        connections.put(transaction, database.sealer, id, _text(id, old | new))
        return _hidden(id, _find(database, transaction, id))


@router.delete("/connections/{id:path}", status_code=204, openapi_extra=ADMIN)
def delete_connection(database: Store, id: str) -> None:
    with database.write() as transaction:
        if id not in (known := connections.ids(transaction)):
            raise unknown("connection", id, known)
        connections.put(transaction, database.sealer, id, None)


@router.post("/connections/{id:path}/test", openapi_extra=ADMIN)
def test_connection(database: Store, request: Request, id: str) -> ConnectionTest:
    """Connect as a task would, through the hook of its type, for up to 20 seconds."""
    with database.read() as transaction:
        _find(database, transaction, id)
    problems = try_connection(database, request.app.state.settings, id)
    return {"works": not problems, "message": problems[0].message if problems else "The connection works."}


@router.get("/secrets/connections", openapi_extra=OWNER)
def reveal_connections(database: Store) -> list[RevealedConnection]:
    from cauce.authoring.tasks.services.connection import Connection as Usable

    with database.read() as transaction:
        found = {
            id: _fields(id, text) for id, text in connections.every(transaction, database.sealer).items()
        }
    return [{"conn_id": id, **fields, "uri": Usable(**fields).get_uri()} for id, fields in found.items()]  # type: ignore[typeddict-item]


def _find(database: Database, transaction: Transaction, id: str) -> dict[str, Any]:
    if (text := connections.get(transaction, database.sealer, id)) is None:
        raise unknown("connection", id, connections.ids(transaction))
    return _fields(id, text)


def _fields(id: str, text: str) -> dict[str, Any]:
    fields = dict.fromkeys(environment.FIELDS) | environment.parse_connection(text, f"Connection {id!r}")
    return fields | {"extra": json.dumps(extra)} if isinstance(extra := fields["extra"], dict) else fields


def _text(id: str, fields: dict[str, Any]) -> str:
    if not any(fields.values()):
        raise Refusal(f"Connection {id!r} is empty. Give it a uri, or fields such as conn_type and host.")
    if fields.get("password") == MASK or any(has_mask(fields.get(name) or "") for name in ("host", "extra")):
        raise Refusal(f"Connection {id!r} has {MASK} in place of a secret. Give the secret itself.")
    return json.dumps(
        {name: value for name, value in fields.items() if value is not None}, ensure_ascii=False
    )


def _hidden(id: str, fields: dict[str, Any]) -> Connection:
    return {
        "conn_id": id,
        "conn_type": fields["conn_type"],
        "description": fields["description"],
        "host": fields["host"] and hidden_text(fields["host"]),
        "login": fields["login"],
        "password": fields["password"] and MASK,
        "schema": fields["schema"],
        "port": fields["port"],
        "extra": fields["extra"] and hidden_extra(fields["extra"]),
    }
