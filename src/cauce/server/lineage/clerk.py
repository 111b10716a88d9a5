"""The process that stores posted events. It ends when the server hangs up. See ``receiving``."""

import gc
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

from msgspec import msgpack

from cauce.model.problems import Refusal
from cauce.server.lineage import posts
from cauce.server.lineage.receiving import Post, Verdict
from cauce.store.database import Database, Unwritable
from cauce.store.lineage import intake
from cauce.store.lineage.reports import Report
from cauce.store.settings import unpacked
from cauce.store.upkeep.cleaning import PAUSE

_PER_COMMIT = 2000
"""Events, datasets and column edges. More would keep the scheduler waiting."""


def store(database: Database, group: Sequence[Post]) -> list[Verdict]:
    verdicts: list[Verdict] = [None] * len(group)
    pending: list[tuple[int, Report]] = []
    weight = 0

    def commit() -> None:
        try:
            with database.write() as connection:
                intake.take_reports(connection, (report for _, report in pending))
        except Unwritable as error:
            for index, _ in pending:
                verdicts[index] = 503, f"The store cannot be written: {error}. Send this again later."
        pending.clear()

    for index, post in enumerate(group):
        try:
            read = posts.read(post)
        except Refusal as refusal:
            verdicts[index] = 413 if isinstance(refusal, posts.TooLarge) else 400, str(refusal)
            continue
        for report in read:
            if weight >= _PER_COMMIT:
                commit()
                weight = 0
                time.sleep(PAUSE)
            pending.append((index, report))
            weight += 1 + posts.links(report)
    if pending:
        commit()
    return verdicts


def main() -> None:
    with (
        Connection(0) as line,
        suppress(EOFError, ConnectionError),
        Database.of(unpacked(line.recv_bytes())) as database,
    ):
        gc.freeze()
        while True:
            line.send_bytes(
                msgpack.encode(store(database, msgpack.decode(line.recv_bytes(), type=list[Post])))
            )


if __name__ == "__main__":
    main()
