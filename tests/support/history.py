"""Writes a history straight into a store."""

from contextlib import contextmanager
from datetime import timedelta
from threading import Thread
from uuid import uuid4

import pytest
from sqlalchemy import func, select

from cauce.model.messages import Code
from cauce.model.runs import RunInfo, RunRecord
from cauce.model.states import ACTIVE, State
from cauce.store import tables
from cauce.store.catalog import versions, workflows
from cauce.store.database import Database
from cauce.store.execution.writer import RunWriter
from cauce.store.settings import read_settings
from tests.support.specs import DAY, node, workflow

CODE = Code("flow.py", ".")


class History:
    """The store of the test's settings, with more methods."""

    def __init__(self):
        self._database = Database.of(read_settings())

    def __getattr__(self, name):
        return getattr(self._database, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def serve(self, spec):
        with self.write() as connection:
            workflows.register(connection, spec, CODE, 0)

    def add(self, spec="flow", state="success", *, day=0, at=100.0, took=1.0, owner=None, tasks=(), **fields):
        """Add a run, and return its serial and id. `tasks` are (node, state) pairs."""
        spec = workflow(node("a"), id=spec) if isinstance(spec, str) else spec
        id, date, state = str(uuid4()), DAY + timedelta(days=day), State(state)
        info = RunInfo(id, spec.id, id, date, date, date, at - took, **fields)
        record = RunRecord(info, state, None if state in ACTIVE else at)
        with self.write() as connection:
            version = versions.save(connection, spec, CODE, 0)
            serial = RunWriter.create(connection, self.sealer, record, version, owner).serial
        counts = {"attempts": 1, "round": 0, "spent": 0}
        self.insert(
            tables.task,
            *({"run": serial, "node": n, "idx": i, "state": s} | counts for i, (n, s) in enumerate(tasks)),
        )
        return serial, id

    def insert(self, table, *rows):
        if rows:
            with self.write() as connection:
                connection.execute(table.insert(), list(rows))

    def column(self, column):
        with self.read() as connection:
            return connection.scalars(select(column).order_by(column)).all()

    def count(self, table):
        with self.read() as connection:
            return connection.scalar(select(func.count()).select_from(table))

    @contextmanager
    def counting_work(self):
        """Count SQLite's own steps, in hundreds: a measure of cost that no clock disturbs."""
        if self.shared:
            pytest.skip("only SQLite counts its steps")
        work = [0]

        def step():
            work[0] += 1

        with self.read() as reader, self.write() as writer:
            drivers = [one.connection.driver_connection for one in (reader, writer)]
        for driver in drivers:
            driver.set_progress_handler(step, 100)
        yield work
        for driver in drivers:
            driver.set_progress_handler(None, 0)


@contextmanager
def running(service):
    """Run something that has `run` and `stop` on a thread."""
    thread = Thread(target=service.run, daemon=True)
    thread.start()
    try:
        yield service
    finally:
        service.stop()
        thread.join(60)
    assert not thread.is_alive()
