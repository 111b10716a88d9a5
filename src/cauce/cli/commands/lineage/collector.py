"""Does the work of ``cauce lineage check`` and ``flush``."""

import time
from typing import Any

from msgspec.structs import asdict

from cauce.cli.terminal.output import show, show_json, show_problems, show_table, stamp
from cauce.lineage.transports import Undelivered, transport_from
from cauce.model.problems import Problem, Refusal
from cauce.model.settings import Settings
from cauce.scheduler.abandoned import settle_abandoned
from cauce.server.relay import working
from cauce.server.relay.configuration import InForce, checked, in_force
from cauce.server.relay.keeping import catch_up
from cauce.store import tables
from cauce.store.coordination import facts, owners
from cauce.store.database import Database
from cauce.store.owed import outbox
from cauce.store.owed.outbox import Deliveries
from cauce.store.settings import read_configuration

_SETTINGS = {
    "enabled": "lineage",
    "namespace": "lineage_namespace",
    "source_code": "lineage_source_code",
    "collector": "lineage_transport",
}


def check(as_json: bool) -> int:
    configuration = read_configuration()
    settings = configuration.settings
    warnings = checked(configuration)
    here, silence = in_force(settings), _probe(settings)
    with Database.of(settings) as database:
        _settle(database, settings)
        with database.read() as connection:
            backlog = outbox.backlog(connection, tables.delivery)
            sent = facts.get(connection, Deliveries) or Deliveries()
            served = facts.get(connection, InForce) if database.is_alive(owners.SERVER, connection) else None
    trouble = sent.trouble if backlog.count else None
    report = asdict(here) | {
        "sources": {name: configuration.origins.get(key, "default") for name, key in _SETTINGS.items()},
        "answers": silence is None if here.enabled and here.collector else None,
        "error": silence or trouble,
        "backlog": backlog.count,
        "oldest": backlog.oldest and stamp(backlog.oldest),
        "rejected": sent.rejected,
        "last_rejection": sent.last_rejection,
        "server": served and asdict(served),
    }
    if as_json:
        show_json(report)
    else:
        _show(report, silence, trouble)
    if served and served != here:
        theirs = ", ".join(f"{name} {_word(value)}" for name, value in asdict(served).items())
        warnings.append(Problem(f"The server on this home was started with other settings: {theirs}."))
    show_problems("warning", warnings)
    return int(bool(silence))


def flush() -> int:
    configuration = read_configuration()
    settings = configuration.settings
    show_problems("warning", checked(configuration))
    if not (settings.lineage and settings.lineage_transport):
        raise Refusal("There is nowhere to send events. Turn lineage on, and set OPENLINEAGE_URL.")
    with Database.of(settings) as database:
        settle_abandoned(database, time.time())
        working.deliver(settings, None)
        with database.read() as connection:
            left = outbox.backlog(connection, tables.delivery).count
    show(f"{left} event(s) still wait." if left else "No event waits.")
    return int(bool(left))


def discard() -> int:
    settings = read_configuration().settings
    with Database.of(settings) as database:
        _settle(database, settings)
        with database.write() as connection:
            count = connection.execute(tables.delivery.delete()).rowcount
    show(f"Discarded {count} event(s).")
    return 0


def _settle(database: Database, settings: Settings) -> None:
    settle_abandoned(database, time.time())
    catch_up(database, settings)


def _probe(settings: Settings) -> str | None:
    try:
        if settings.lineage and settings.lineage_transport:
            transport_from(settings.lineage_transport.reveal()).probe()
    except Undelivered as error:
        return str(error)
    return None


def _show(report: dict[str, Any], silence: str | None, trouble: str | None) -> None:
    rows = [[name, _word(report[name]), source] for name, source in report["sources"].items()]
    show_table(["LINEAGE", "IN FORCE", "FROM"], rows)
    show("")
    if report["answers"] is not None:
        show(f"The collector does not answer: {silence}." if silence else "The collector answers.")
    since = f", the oldest from {report['oldest']}" if report["backlog"] else ""
    show(f"Backlog: {report['backlog']} event(s){since}.")
    if trouble:
        show(f"The last try to send one failed: {trouble}")
    if report["rejected"]:
        show(f"Rejected and given up: {report['rejected']}. The last was the {report['last_rejection']}")


def _word(value: object) -> str:
    return "none" if value is None else ("yes" if value else "no") if isinstance(value, bool) else str(value)
