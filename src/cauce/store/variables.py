"""Variables, encrypted."""

from sqlalchemy import Connection, select

from cauce.store.sealing import Sealer
from cauce.store.tables import variable


def get(connection: Connection, sealer: Sealer, key: str) -> str | None:
    sealed = connection.scalar(select(variable.c.sealed).where(variable.c.name == key))
    return None if sealed is None else sealer.unseal(sealed).decode()


def put(connection: Connection, sealer: Sealer, key: str, value: str | None) -> None:
    connection.execute(variable.delete().where(variable.c.name == key))
    if value is not None:
        connection.execute(variable.insert().values(name=key, sealed=sealer.seal(value.encode())))
