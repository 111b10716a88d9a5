"""Variables, encrypted."""

from sqlalchemy import Connection, select

from cauce.store.coordination import notices
from cauce.store.sealing import Sealer
from cauce.store.tables import variable


def get(connection: Connection, sealer: Sealer, key: str) -> str | None:
    sealed = connection.scalar(select(variable.c.sealed).where(variable.c.name == key))
    return None if sealed is None else sealer.unseal(sealed).decode()


def every(connection: Connection, sealer: Sealer) -> dict[str, str]:
    rows = connection.execute(select(variable.c.name, variable.c.sealed))
    return {name: sealer.unseal(sealed).decode() for name, sealed in rows}


def put(connection: Connection, sealer: Sealer, key: str, value: str | None) -> None:
    """Store a variable, or delete it. A file that sets what it reads must not load again for ever."""
    old = get(connection, sealer, key)
    if value == old:
        return
    if value is None:
        connection.execute(variable.delete().where(variable.c.name == key))
    else:
        write = variable.insert() if old is None else variable.update().where(variable.c.name == key)
        connection.execute(write.values(name=key, sealed=sealer.seal(value.encode())))
    for reader in (notices.SCHEDULER, notices.CATALOG):
        notices.post(connection, reader, "variable", key)


def descriptions(connection: Connection) -> dict[str, str | None]:
    """Return every variable's description, in the order of their names."""
    rows = connection.execute(select(variable.c.name, variable.c.description).order_by(variable.c.name))
    return dict(rows.all())


def describe(connection: Connection, key: str, description: str | None) -> None:
    connection.execute(variable.update().where(variable.c.name == key).values(description=description))
