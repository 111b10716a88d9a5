"""The catalog's thread."""

import threading
import time
from pathlib import Path

from cauce.executors.local import LocalExecutor
from cauce.model.messages import Answer, Ask
from cauce.model.settings import Settings
from cauce.scheduler import questions
from cauce.scheduler.loading import Loader, code_for, schedule_problems, workflow_files
from cauce.store import files, workflows
from cauce.store.database import Database


class Catalog:
    def __init__(self, database: Database, settings: Settings, path: Path) -> None:
        """``path`` is a folder or one file."""
        self.loaded = threading.Event()
        """Set once the first pass is over, apart from files that hang."""
        self._database = database
        self._settings = settings
        self._path = path
        self._stopping = threading.Event()

    def run(self) -> None:
        path = self._path
        codes = [code_for(path)] if path.is_file() else [code_for(one, path) for one in workflow_files(path)]
        with LocalExecutor(self._settings) as executor:
            loads = list(Loader(executor, self._answer).load_each(codes))
        now = time.time()
        with self._database.write() as connection:
            absent = {stored.id for stored in workflows.listed(connection)}
            for known in files.paths(connection):
                files.forget(connection, known)
            for loaded in loads:
                errors = list(loaded.errors)
                for spec in loaded.workflows:
                    errors += (problems := schedule_problems(spec))
                    if not problems:
                        workflows.register(connection, spec, loaded.code, now)
                        absent.discard(spec.id)
                files.put(connection, loaded.code.file, errors, loaded.warnings, now)
            for id in absent:
                workflows.withdraw(connection, id)
        self.loaded.set()
        self._stopping.wait()

    def stop(self) -> None:
        """Safe in another thread."""
        self._stopping.set()

    def _answer(self, ask: Ask) -> Answer:
        with self._database.write() as connection:
            return questions.answer(connection, self._database.sealer, {}, ask)
