"""A version is a workflow's spec with the source that it came from."""

from hashlib import sha256

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.messages import Code
from cauce.model.spec import WorkflowSpec
from cauce.store.tables import version


def save(connection: Connection, spec: WorkflowSpec, code: Code, now: float) -> str:
    """Store a version unless it is known, and return its id."""
    packed_spec, packed_code = (msgpack.encode(part, order="deterministic") for part in (spec, code))
    digest = sha256(packed_spec + packed_code).hexdigest()
    if connection.scalar(select(version.c.id).where(version.c.id == digest)) is None:
        row = {"id": digest, "workflow": spec.id, "spec": packed_spec, "code": packed_code, "created_at": now}
        connection.execute(version.insert(), row)
    return digest


def spec_of(connection: Connection, version_id: str) -> WorkflowSpec:
    packed = connection.execute(select(version.c.spec).where(version.c.id == version_id)).scalar_one()
    return msgpack.decode(packed, type=WorkflowSpec)


def code_of(connection: Connection, version_id: str) -> Code:
    packed = connection.execute(select(version.c.code).where(version.c.id == version_id)).scalar_one()
    return msgpack.decode(packed, type=Code)
