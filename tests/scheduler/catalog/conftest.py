import textwrap
import threading
import time
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from cauce.model.home import Home
from cauce.model.settings import Settings
from cauce.scheduler.catalog import Catalog
from cauce.store.catalog import files, versions, workflows
from cauce.store.database import Database
from cauce.store.settings import read_settings


class Served:
    """A folder, a store, and a real catalog between them."""

    def __init__(self, root):
        self.root = root
        self.folder = root / "dags"
        self.home = Home(str(root / "home"))
        self.database = Database.of(replace(read_settings(), home=str(self.home.path)))
        self._tally = root / "tally"
        self._tally.touch()

    @contextmanager
    def running(self, path=None, wait=True, **settings):
        self.catalog = Catalog(
            self.database, Settings(home=str(self.home.path), **settings), path or self.folder
        )
        self._thread = threading.Thread(target=self.catalog.run)
        self._thread.start()
        try:
            if wait:
                self.until(self.catalog.loaded.is_set)
            yield
        finally:
            self.catalog.stop()
            self._thread.join()

    def write(self, name, text):
        """Save by rename, so that no load sees half of it."""
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft := self.root / "draft").write_text(textwrap.dedent(text))
        return draft.replace(path)

    def dag(self, id, tasks="'a'", before="", arguments="schedule=None"):
        """Return the source of a DAG that has a task for each letter of ``tasks``, and counts its imports."""
        return (
            f"open({str(self._tally)!r}, 'a').write('{id} ')\n"
            "import json, os, time\nfrom datetime import *\nimport time\nfrom pathlib import Path\n"
            "from airflow import DAG\nfrom airflow.models import Variable\n"
            "from airflow.operators.empty import EmptyOperator\n"
            f"{textwrap.dedent(before)}\n"
            f"with DAG({id!r}, {arguments}):\n    [EmptyOperator(task_id=name) for name in ({tasks})]\n"
        )

    def imports(self, id):
        return self._tally.read_text().split().count(id)

    def counts(self):
        with self.database.read() as connection:
            return {stored.id: stored.task_count for stored in workflows.listed(connection)}

    def stored(self, id):
        with self.database.read() as connection:
            return workflows.find(connection, id)

    def spec(self, version):
        with self.database.read() as connection:
            return versions.spec_of(connection, version)

    def errors(self):
        with self.database.read() as connection:
            return list(map(str, files.problems(connection)[0]))

    def warnings(self):
        with self.database.read() as connection:
            return list(map(str, files.problems(connection)[1]))

    def until(self, condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert self._thread.is_alive()
            assert time.monotonic() < deadline, (self.counts(), self.errors())
            time.sleep(0.01)

    def shows(self, **counts):
        self.until(lambda: self.counts() == counts)


@pytest.fixture
def served(tmp_path):
    served = Served(tmp_path)
    with served.database:
        yield served
