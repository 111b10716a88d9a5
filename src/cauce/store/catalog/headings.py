"""What a list shows of each workflow, read without building its graph."""

from collections.abc import Iterable

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.data import Data
from cauce.model.partitions import Partitions
from cauce.store.tables import version, workflow


class Heading(Data, frozen=True):
    """A few fields of a ``WorkflowSpec``. The decoder skips the others."""

    description: str | None = None
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    takes_config: bool = False
    partitions: Partitions | None = None


_heading = msgpack.Decoder(Heading)
_tags: dict[str, tuple[str, ...]] = {}
"""Of the versions that were current when last asked for. Tags are in a version's digest, so none is stale."""


def of(connection: Connection, versions: Iterable[str]) -> dict[str, Heading]:
    rows = connection.execute(select(version.c.id, version.c.spec).where(version.c.id.in_(versions)))
    return {id: _heading.decode(spec) for id, spec in rows}


def tags(connection: Connection) -> dict[str, tuple[str, ...]]:
    """Return the tags of each workflow in the server's folder."""
    global _tags
    current = connection.execute(select(workflow.c.id, workflow.c.version).where(workflow.c.present)).all()
    known = _tags
    if new := [one for _, one in current if one not in known]:
        known = known | {id: heading.tags for id, heading in of(connection, new).items()}
        _tags = {one: known[one] for _, one in current}
    return {id: known[one] for id, one in current}
