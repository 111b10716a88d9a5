"""A version is a workflow's spec with the source that it came from."""

from hashlib import sha256
from typing import Any, TypeVar

from msgspec import msgpack
from msgspec.structs import astuple, replace
from sqlalchemy import Connection, select

from cauce.model.messages import Code
from cauce.model.spec import GroupSpec, NodeSpec, WorkflowSpec
from cauce.model.starters import Schedule
from cauce.store.tables import version

_Documented = TypeVar("_Documented", NodeSpec, GroupSpec)


def save(connection: Connection, spec: WorkflowSpec, code: Code, now: float) -> str:
    """Store a version and return its id. One that is known takes on the values that are not in its hash."""
    packed_spec, packed_code = _packed(spec), _packed(code)
    digest = sha256(_packed(_steady(spec)) + packed_code).hexdigest()
    known = connection.scalar(select(version.c.spec).where(version.c.id == digest))
    if known is None:
        row = {"id": digest, "workflow": spec.id, "spec": packed_spec, "code": packed_code, "created_at": now}
        connection.execute(version.insert(), row)
    elif known != packed_spec:
        connection.execute(version.update().where(version.c.id == digest), {"spec": packed_spec})
    return digest


def spec_of(connection: Connection, version_id: str) -> WorkflowSpec:
    packed = connection.execute(select(version.c.spec).where(version.c.id == version_id)).scalar_one()
    return msgpack.decode(packed, type=WorkflowSpec)


def code_of(connection: Connection, version_id: str) -> Code:
    packed = connection.execute(select(version.c.code).where(version.c.id == version_id)).scalar_one()
    return msgpack.decode(packed, type=Code)


def of_workflow(connection: Connection, workflow: str) -> dict[str, float]:
    """Return when each of its versions was first seen, newest first."""
    query = select(version.c.id, version.c.created_at).where(version.c.workflow == workflow)
    return {row.id: row.created_at for row in connection.execute(query.order_by(version.c.created_at.desc()))}


def workflow_of(connection: Connection, version_id: str) -> str | None:
    found: str | None = connection.scalar(select(version.c.workflow).where(version.c.id == version_id))
    return found


def _packed(part: WorkflowSpec | Code) -> bytes:
    return msgpack.encode(part, order="deterministic")


def _steady(spec: WorkflowSpec) -> WorkflowSpec:
    """Leave out what may differ at each import: values made from the clock, and the order of a set."""
    return replace(
        spec,
        nodes=tuple(_undocumented(node) for node in sorted(spec.nodes, key=lambda node: node.id)),
        groups=tuple(_undocumented(group) for group in sorted(spec.groups, key=lambda group: group.id)),
        labels=tuple(sorted(spec.labels, key=astuple)),
        starters=tuple(
            replace(one, start=None, end=None) if isinstance(one, Schedule) else one for one in spec.starters
        ),
        deadlines=tuple(replace(one, seconds=0.0) if one.after == "epoch" else one for one in spec.deadlines),
        config_schema=_without_defaults(spec.config_schema),
        description=None,
        doc=None,
    )


def _undocumented(part: _Documented) -> _Documented:
    return part if part.doc is None else replace(part, doc=None)


def _without_defaults(schema: Any, of_names: bool = False) -> Any:
    """``of_names`` says that the keys are users' own, so that a param called "default" stays."""
    if isinstance(schema, list):
        return [_without_defaults(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_defaults(value, not of_names and key == "properties")
        for key, value in schema.items()
        if of_names or key not in ("default", "description")
    }
