"""The keys of dynamic partitions."""

from sqlalchemy import Connection, bindparam, select

from cauce.model.partitions import PartitionChange
from cauce.store.queries import digest
from cauce.store.tables import dynamic_partition

_row = dynamic_partition.c


def keys(connection: Connection, name: str) -> list[str]:
    """Return them in the order of their adding."""
    return list(connection.scalars(select(_row.text).where(_row.owner == digest(name)).order_by(_row.serial)))


def change(connection: Connection, wanted: PartitionChange) -> None:
    """Adding a key that is there, or deleting one that is not, does nothing."""
    owner, known = digest(wanted.name), set(keys(connection, wanted.name))
    if new := [key for key in dict.fromkeys(wanted.added) if key not in known]:
        rows = [{"owner": owner, "digest": digest(key), "text": key} for key in new]
        connection.execute(dynamic_partition.insert(), rows)
    if wanted.deleted:
        removal = dynamic_partition.delete().where(_row.owner == owner, _row.digest == bindparam("gone"))
        connection.execute(removal, [{"gone": digest(key)} for key in wanted.deleted])
