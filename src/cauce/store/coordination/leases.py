"""On a shared store, a lease says who does a job, or who is alive. It goes by the database's clock alone."""

from dataclasses import dataclass
from itertools import starmap

from sqlalchemy import ColumnElement, Connection, Double, exists, literal_column, select

from cauce.store.database import Unwritable
from cauce.store.tables import lease

PROCESS = "process "
"""It begins the name of each lease that only says that a process is alive."""
_COUNT = f"{PROCESS}count "
_REMEMBERED = 3600.0
_CLOCKS = {
    "postgresql": "CAST(extract(epoch FROM clock_timestamp()) AS DOUBLE PRECISION)",
    # Not by way of local time, which is ambiguous for an hour in autumn.
    "mysql": "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) / 1e6)",
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
}


class Deposed(Unwritable):
    """Another process has taken the lease that this one was writing under."""


@dataclass(frozen=True)
class Lease:
    name: str
    holder: str
    generation: int
    address: str | None
    left: float
    """Seconds until it runs out. Below zero once it has."""
    expires_at: float

    @property
    def was_given_up(self) -> bool:
        return not self.expires_at


def now(connection: Connection) -> float:
    return connection.execute(select(_clock(connection))).scalar_one()


def get(connection: Connection, name: str) -> Lease | None:
    return next(iter(listed(connection, lease.c.name == name)), None)


def listed(connection: Connection, *conditions: ColumnElement[bool]) -> list[Lease]:
    left = lease.c.expires_at - _clock(connection)
    query = select(*lease.c["name", "holder", "generation", "address"], left, lease.c.expires_at).where(
        *conditions
    )
    return list(starmap(Lease, connection.execute(query.order_by(lease.c.name))))


def take(
    connection: Connection, name: str, holder: str, seconds: float, address: str | None = None
) -> int | None:
    """Return the new generation, or None if another holds it. Call it in a write."""
    clock = _clock(connection)
    row = {"holder": holder, "expires_at": clock + seconds, "address": address, "session": None}
    if (found := get(connection, name)) is None:
        connection.execute(lease.insert().values(name=name, generation=1, **row))
        return 1
    # Its holder renews it without the write lock, so the statement itself must look at the time.
    free = lease.update().where(lease.c.name == name, lease.c.expires_at <= clock)
    taken = connection.execute(free.values(generation=found.generation + 1, **row)).rowcount
    return found.generation + 1 if taken else None


def renew(
    connection: Connection, name: str, generation: int, seconds: float, session: int | None = None
) -> bool:
    """Return False if it has been taken. One that has only run out can still be renewed."""
    own = lease.update().where(lease.c.name == name, lease.c.generation == generation)
    return bool(
        connection.execute(own.values(expires_at=_clock(connection) + seconds, session=session)).rowcount
    )


def give_up(connection: Connection, name: str, generation: int) -> None:
    """A renewal that is still on its way must not bring it back."""
    own = lease.update().where(lease.c.name == name, lease.c.generation == generation)
    connection.execute(own.values(expires_at=0, generation=generation + 1))


def count(connection: Connection, process: str, number: int) -> None:
    """Note a number for a process, in a lease that nobody holds. Call it in a write."""
    name, row = _COUNT + process, {"generation": number, "expires_at": _clock(connection)}
    if not connection.execute(lease.update().where(lease.c.name == name).values(row)).rowcount:
        connection.execute(lease.insert().values(name=name, holder="", **row))


def counted(connection: Connection, process: str) -> int | None:
    found = get(connection, _COUNT + process)
    return found.generation if found else None


def forget_processes(connection: Connection) -> None:
    """Delete the leases of processes that are long gone. Those of jobs stay, for their generations."""
    gone = lease.c.expires_at < _clock(connection) - _REMEMBERED
    connection.execute(lease.delete().where(lease.c.name.startswith(PROCESS), gone))


def check(connection: Connection, name: str, generation: int) -> None:
    """Call it in a write: a lease changes hands only under the same lock."""
    if connection.scalar(select(lease.c.generation).where(lease.c.name == name)) != generation:
        raise Deposed(f"another process has taken the lease {name!r}")


def vouches(connection: Connection, session: int) -> bool:
    """Say whether the process that writes in this session is keeping a lease."""
    alive = lease.c.session == session, lease.c.expires_at > _clock(connection)
    return bool(connection.scalar(select(exists().where(*alive))))


def clock_of(dialect: str) -> ColumnElement[float]:
    return literal_column(_CLOCKS[dialect], Double)


def _clock(connection: Connection) -> ColumnElement[float]:
    return clock_of(connection.dialect.name)
