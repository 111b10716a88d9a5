"""The files in the server's folder, and what is wrong with each."""

import os
from collections.abc import Container, Sequence
from hashlib import sha256

from msgspec import msgpack
from sqlalchemy import Connection, select

from cauce.model.problems import Problem
from cauce.store.tables import file

_problems = msgpack.Decoder(list[Problem])


def problems(
    connection: Connection, among: Container[str] | None = None
) -> tuple[list[Problem], list[Problem]]:
    """Return the errors and the warnings. One that many files share, as a broken helper's, is given once."""
    troubled = file.c.errors.is_not(None) | file.c.warnings.is_not(None)
    rows = connection.execute(select(file).where(troubled).order_by(file.c.path)).all()
    rows = [row for row in rows if among is None or row.path in among]
    errors = (one for row in rows if row.errors for one in _problems.decode(row.errors))
    warnings = (one for row in rows if row.warnings for one in _problems.decode(row.warnings))
    return list(dict.fromkeys(errors)), list(dict.fromkeys(warnings))


def paths(connection: Connection) -> list[str]:
    return list(connection.scalars(select(file.c.path)))


def load_times(connection: Connection, among: Container[str] | None = None) -> dict[str, float]:
    rows = connection.execute(select(file.c.path, file.c.loaded_at).order_by(file.c.path))
    return {path: at for path, at in rows if among is None or path in among}


def put(
    connection: Connection, path: str, errors: Sequence[Problem], warnings: Sequence[Problem], now: float
) -> None:
    forget(connection, path)
    row = {
        "digest": _digest(path),
        "path": path,
        "loaded_at": now,
        "errors": msgpack.encode(errors) if errors else None,
        "warnings": msgpack.encode(warnings) if warnings else None,
    }
    connection.execute(file.insert(), row)


def forget(connection: Connection, path: str) -> None:
    connection.execute(file.delete().where(file.c.digest == _digest(path)))


def _digest(path: str) -> str:
    return sha256(os.fsencode(path)).hexdigest()
