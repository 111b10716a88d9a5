"""Callbacks that the server owes. One that a crash interrupts is run again."""

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.messages import Call
from cauce.store.queries import insert_one
from cauce.store.sealing import Sealer
from cauce.store.tables import call, run

_decoder = msgpack.Decoder(Call)


def owe(connection: Connection, sealer: Sealer, run_id: str, job: Call) -> int:
    """Return the call's number. It is sealed, since it holds the run's config."""
    serial = select(run.c.serial).where(run.c.id == run_id).scalar_subquery()
    return insert_one(connection, call.insert().values(run=serial, body=sealer.seal(msgpack.encode(job))))


def owed(connection: Connection, sealer: Sealer) -> list[tuple[int, str, Call]]:
    query = select(call.c.serial, run.c.id, call.c.body).join(run, run.c.serial == call.c.run)
    rows = connection.execute(query.order_by(call.c.serial))
    return [(number, run_id, _decoder.decode(sealer.unseal(body))) for number, run_id, body in rows]


def settle(connection: Connection, number: int) -> None:
    connection.execute(call.delete().where(call.c.serial == number))
