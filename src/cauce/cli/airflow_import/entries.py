"""Connections, variables and pools. What an import brought follows Airflow until it is changed here."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from sqlalchemy import Connection, Table, select

from cauce.cli.airflow_import.report import Report, Tally
from cauce.cli.airflow_import.source import AnyRow, Source
from cauce.model.data import Data
from cauce.model.pools import Pool
from cauce.model.problems import Refusal
from cauce.store import tables
from cauce.store.coordination import facts
from cauce.store.resources import connections, pools, variables
from cauce.store.sealing import Sealer

_PLAIN = ("conn_type", "description", "host", "login", "schema", "port")


class ImportedEntries(Data, frozen=True):
    """A digest of each row as it was stored. It is of the sealed bytes, so it is no help in guessing them."""

    digests: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class Entries:
    connections: dict[str, dict[str, Any]]
    variables: dict[str, tuple[str, str | None]]
    pools: dict[str, Pool]


class _Keys:
    def __init__(self, text: str) -> None:
        try:
            keys = [Fernet(one) for one in text.replace(",", " ").split()]
        except ValueError:
            raise Refusal(
                "That is not a Fernet key, which is 44 characters of base64. Put commas between several."
            ) from None
        self._fernet = MultiFernet(keys) if keys else None

    def opened(self, text: str | None, encrypted: bool | None, what: str) -> str | None:
        if not (text and encrypted):
            return text
        if self._fernet is None:
            raise Refusal(
                f"{what} is encrypted, so nothing was imported. Give Airflow's key in "
                "AIRFLOW__CORE__FERNET_KEY or --fernet-key-file, or leave secrets out with --no-secrets."
            )
        try:
            return self._fernet.decrypt(text.encode()).decode()
        except InvalidToken:
            raise Refusal(
                f"{what} was encrypted with another Fernet key, so nothing was imported. "
                "If the key was rotated, give the old ones too, with commas between."
            ) from None


def read(source: Source, key: str, with_secrets: bool) -> Entries:
    keys = _Keys(key)
    return Entries(
        {row.conn_id: _fields(row, keys) for row in source.rows("connection") if with_secrets},
        {
            row.key: (
                keys.opened(row.val, row.is_encrypted, f"Variable {row.key!r}") or "",
                row.description or None,
            )
            for row in source.rows("variable")
            if with_secrets
        },
        {
            row.pool: Pool(
                row.pool,
                None if row.slots == -1 else row.slots or 0,
                row.description or None,
                bool(row.include_deferred),
            )
            for row in source.rows("slot_pool")
        },
    )


def _fields(row: AnyRow, keys: _Keys) -> dict[str, Any]:
    what = f"Connection {row.conn_id!r}"
    fields = {name: getattr(row, name) for name in _PLAIN} | {
        "password": keys.opened(row.password, row.is_encrypted, what),
        "extra": keys.opened(row.extra, row.is_extra_encrypted, what),
    }
    return {name: value for name, value in fields.items() if value is not None}


def store(connection: Connection, sealer: Sealer, entries: Entries, report: Report, overwrite: bool) -> None:
    brought = (facts.get(connection, ImportedEntries) or ImportedEntries()).digests

    def merge(
        table: Table,
        tally: Tally,
        theirs: dict[str, Any],
        ours: dict[str, Any],
        put: Callable[[str, Any], None],
    ) -> None:
        before, now, taken = brought.setdefault(table.name, {}), _digests(connection, table), []
        for name, value in theirs.items():
            if ours.get(name) == value:
                tally.unchanged += 1
            elif name in ours and not overwrite and before.get(name) != now[name]:
                tally.kept.append(name)
                continue
            else:
                tally.new += name not in ours
                tally.updated += name in ours
                if not report.dry_run:
                    put(name, value)
            taken.append(name)
        now = _digests(connection, table)
        before |= {name: now[name] for name in taken if name in now}

    def put_connection(id: str, fields: dict[str, Any]) -> None:
        connections.put(connection, sealer, id, json.dumps(fields, ensure_ascii=False))

    def put_variable(key: str, described: tuple[str, str | None]) -> None:
        variables.put(connection, sealer, key, described[0])
        variables.describe(connection, key, described[1])

    known = {id: json.loads(text) for id, text in connections.every(connection, sealer).items()}
    merge(tables.connection, report.connections, entries.connections, known, put_connection)
    descriptions = variables.descriptions(connection)
    known = {key: (value, descriptions[key]) for key, value in variables.every(connection, sealer).items()}
    merge(tables.variable, report.variables, entries.variables, known, put_variable)
    known = pools.by_name(connection)
    merge(tables.pool, report.pools, entries.pools, known, lambda _, pool: pools.put(connection, pool))
    if not report.dry_run:
        facts.put(connection, ImportedEntries(brought))


def _digests(connection: Connection, table: Table) -> dict[str, str]:
    return {
        row[0]: sha256(repr(tuple(row)).encode()).hexdigest() for row in connection.execute(select(table))
    }
