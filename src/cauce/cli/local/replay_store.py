"""The store as a replayed task sees it: what the task writes stays in this process."""

from typing import IO, Any

from msgspec.structs import replace

from cauce.authoring.tasks.services.environment import environment_secrets
from cauce.engine.run import Run
from cauce.model.home import Home
from cauce.model.messages import (
    Answer,
    Ask,
    ChangePartitions,
    GetAssetRecords,
    GetConnection,
    GetOutline,
    GetPartitions,
    GetPartitionsUnderway,
    GetRecordedAssets,
    GetRuns,
    GetTasks,
    GetValues,
    GetVariable,
    Question,
    Recorded,
    ReportAssets,
    SetVariable,
)
from cauce.model.problems import Refusal
from cauce.model.runs import AttemptId, TaskRecord
from cauce.model.secrets import secrets_in
from cauce.model.values import StoredValue, ValueQuery
from cauce.scheduler import questions
from cauce.store.database import Database
from cauce.store.execution import values
from cauce.store.execution.runs import StoredRun
from cauce.store.shelf import Shelf
from cauce.worker.masking import Masker
from cauce.worker.values.storage import Pickles


class ScratchValues(Pickles):
    """Loads from the store. Stores elsewhere, but as a real attempt would, so that it fails as one would."""

    def __init__(self, home: Home, files: Shelf, scratch: Home) -> None:
        super().__init__(home)
        self._files = files
        self._scratch = scratch

    def store(self, attempt: AttemptId, name: str, part: str, value: Any, itemwise: bool) -> StoredValue:
        stored = Pickles(self._scratch).store(attempt, name, part, value, itemwise)
        return replace(stored, file=stored.file and str(self._scratch.path / stored.file))

    def keep(
        self, attempt: AttemptId, name: str, value: Any, asset: str, partition: str | None
    ) -> StoredValue:
        return self.store(attempt, name, "", value, False)

    def _reader(self, name: str) -> IO[Any]:
        return super()._reader(name) if "://" in name or name.startswith("/") else self._files.open(name)


class Overlay:
    def __init__(self, database: Database) -> None:
        self.masker = Masker()
        self.secrets: set[str] = set()
        self.values: dict[tuple[str, str], StoredValue] = {}
        """What the task has stored, by name and part."""
        self._database = database
        self._variables: dict[str, str | None] = {}
        self._runs: dict[str, Run] = {}
        self._stale: list[StoredValue] = []
        for secret in environment_secrets():
            self.add_secret(secret)

    def enter(self, run: Run, task: TaskRecord, stored: StoredRun | None) -> None:
        """Like any new attempt, it does not see what the task stored before."""
        self._runs = {run.id: run}
        for secret in secrets_in(run.record.info.config):
            self.add_secret(secret)
        if stored:
            with self._database.read() as connection:
                own = ValueQuery((task.node,), index=task.index)
                self._stale = values.matching(connection, run.record.info, own)

    def ask(self, question: Question) -> Answer:
        answer = self.answer(Ask(0, question))
        if answer.refusal is not None:
            raise Refusal(answer.refusal)
        return answer

    def answer(self, ask: Ask) -> Answer:
        match ask.question:
            case SetVariable(key, value):
                self._variables[key] = value
                return Answer(ask.asker)
            case GetVariable(key) if key in self._variables:
                return Answer(ask.asker, self._variables[key])
            case GetValues(query=query) if query.workflow is None:
                answer = self._read(ask)
                return replace(answer, values=self._with_own(answer.values, query))
            case ChangePartitions() | ReportAssets():
                return Answer(ask.asker)
            case (
                GetPartitions()
                | GetVariable()
                | GetConnection()
                | GetValues()
                | GetTasks()
                | GetRuns()
                | GetOutline()
                | GetAssetRecords()
                | GetRecordedAssets()
                | GetPartitionsUnderway()
            ):
                return self._read(ask)
        return Answer(ask.asker, refusal="`cauce tasks test` records nothing, so it cannot start a run.")

    def record(self, recorded: Recorded) -> None:
        self.values |= {(value.name, value.part): value for value in recorded.values}

    def add_secret(self, text: str) -> None:
        self.secrets.add(text)
        self.masker.add(text)

    def _read(self, ask: Ask) -> Answer:
        with self._database.read() as connection:
            return questions.answer(connection, self._database.sealer, self._runs, ask)

    def _with_own(self, found: list[StoredValue], query: ValueQuery) -> list[StoredValue]:
        # This run's values come first, so an equal one of an earlier run stays.
        for value in self._stale:
            if value in found:
                found.remove(value)
        own = [
            value
            for value in self.values.values()
            if (query.nodes is None or value.node in query.nodes)
            and query.name in (None, value.name)
            and query.index in (None, value.index)
            and query.part in (None, value.part)
        ]
        return own + found
