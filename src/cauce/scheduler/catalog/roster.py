"""Which file has which workflow and which problems, and what of that the store has yet to be told."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from cauce.model.assets import AssetSpec
from cauce.model.messages import Loaded
from cauce.model.problems import Problem
from cauce.model.spec import WorkflowSpec
from cauce.scheduler.assets import defining
from cauce.scheduler.assets.keys import Keys
from cauce.scheduler.catalog.pinning import pinned
from cauce.scheduler.files.duplicates import Claim, judge
from cauce.scheduler.files.loading import schedule_problems
from cauce.store.assets import definitions as asset_definitions
from cauce.store.catalog import files, versions, workflows
from cauce.store.database import Database


class _Arrival(NamedTuple):
    spec: WorkflowSpec
    loaded: Loaded
    began: float
    ended: float


def _assets(spec: WorkflowSpec, loaded: Loaded) -> list[AssetSpec]:
    return [one for one in loaded.assets if one.workflow == spec.id] if spec.implicit else []


class Roster:
    def __init__(self, connection: Connection) -> None:
        self.lost: dict[str, float] = {}
        """Workflows that no file has any more, and since when. They stand until they are withdrawn."""
        self._claims: dict[str, dict[str, Claim]] = defaultdict(dict)
        self._ids: dict[str, set[str]] = {file: set() for file in files.paths(connection)}
        self._owners: dict[str, str] = {}
        self._problems: dict[str, tuple[list[Problem], list[Problem]]] = {}
        self._owed_workflows: dict[str, _Arrival | None] = {}
        self._owed_files: set[str] = set()
        self._keys = Keys()
        defined, assets = asset_definitions.by_workflow(connection), defaultdict[str, list[AssetSpec]](list)
        for stored in workflows.listed(connection):
            assets[stored.file] += defined.get(stored.id, ())
            spec = versions.spec_of(connection, stored.version)
            self._claims[stored.id][stored.file] = Claim.of(
                spec, versions.code_of(connection, stored.version)
            )
            self._ids.setdefault(stored.file, set()).add(stored.id)
            self._owners[stored.id] = stored.file
        for file, own in assets.items():
            self._keys.claim(file, own)

    def files(self) -> list[str]:
        return list(self._ids)

    def has_workflows(self, file: str) -> bool:
        return bool(self._ids.get(file))

    def errors(self, file: str) -> list[Problem]:
        return self._problems[file][0] if file in self._problems else []

    def count(self) -> int:
        """Return how many workflows there are."""
        return len(self._owners)

    def take(self, loaded: Loaded, began: float) -> set[str]:
        """Return the other files that have come into a workflow by it, and so must be loaded again."""
        file, errors, specs = loaded.code.file, list(loaded.errors), {}
        taken = self._keys.claim(file, loaded.assets) if loaded.assets or not errors else {}
        errors += taken.values()
        for spec in loaded.workflows:
            if taken and any(node.products for node in spec.nodes):
                continue
            errors += (problems := schedule_problems(spec))
            if not problems:
                specs[spec.id] = defining.with_automation(spec, _assets(spec, loaded))
                self._claims[spec.id][file] = Claim.of(spec, loaded.code)
        before = self._ids.get(file, set())
        # What a broken file lacks may only be unfinished.
        kept = {id for id in before if self._owners.get(id) == file} if errors else set()
        self.report(file, errors, loaded.warnings)
        self._ids[file] = kept | specs.keys()
        heirs = self._release(file, before - self._ids[file]) | self._keys.freed()
        for id, spec in specs.items():
            if (winner := self._settle(id)) == file:
                self._owners[id] = file
                self._owed_workflows[id] = _Arrival(spec, loaded, began, time.time())
            elif winner != self._owners.get(id):
                heirs.add(winner)
        return heirs

    def report(self, file: str, errors: list[Problem], warnings: list[Problem]) -> None:
        self._ids.setdefault(file, set())
        self._problems[file] = errors, warnings
        self._owed_files.add(file)

    def drop(self, file: str) -> set[str]:
        """Forget a file. Returns the same as ``take``."""
        if file not in self._ids:
            return set()
        self._problems.pop(file, None)
        self._owed_files.add(file)
        self._keys.claim(file, ())
        return self._release(file, self._ids.pop(file)) | self._keys.freed()

    def withdraw(self, id: str) -> None:
        del self.lost[id], self._owners[id]
        self._owed_workflows[id] = None

    def owes(self) -> bool:
        return bool(self._owed_workflows or self._owed_files)

    def write(self, database: Database) -> None:
        """If this raises ``Unwritable``, everything is still owed."""
        now = time.time()
        with database.write() as connection:
            for id, arrival in self._owed_workflows.items():
                if arrival is None:
                    workflows.withdraw(connection, id)
                else:
                    workflows.register(connection, pinned(connection, *arrival), arrival.loaded.code, now)
            owed = self._owed_workflows.items()
            defining.define(connection, {id: one and (one.spec, _assets(*one[:2])) for id, one in owed}, now)
            for file in self._owed_files:
                if file not in self._ids:
                    files.forget(connection, file)
                elif file in self._problems:
                    errors, warnings = self._problems[file]
                    files.put(connection, file, errors + self._duplicates(file), warnings, now)
        self._owed_workflows, self._owed_files = {}, set()

    def _release(self, file: str, ids: Iterable[str]) -> set[str]:
        heirs = set()
        for id in ids:
            del self._claims[id][file]
            if not self._claims[id]:
                del self._claims[id]
                if id in self._owners:
                    self.lost[id] = time.monotonic()
            elif (winner := self._settle(id)) != self._owners.get(id):
                heirs.add(winner)
        return heirs

    def _settle(self, id: str) -> str:
        self.lost.pop(id, None)
        self._owed_files |= self._claims[id].keys()
        return judge(id, self._claims[id], self._owners.get(id))[0]

    def _duplicates(self, file: str) -> list[Problem]:
        verdicts = (judge(id, self._claims[id], self._owners.get(id))[1] for id in sorted(self._ids[file]))
        return [problems[file] for problems in verdicts if file in problems]
