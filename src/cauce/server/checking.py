"""What the API has a worker check: a config before a run is queued with it, and a connection."""

import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from msgspec.structs import replace

from cauce.executors.local import LocalExecutor
from cauce.model.messages import Answer, Ask, Code, Load, Release, TryConnection
from cauce.model.problems import ManyRefusals, Problem
from cauce.model.settings import Settings
from cauce.model.targets import Target
from cauce.scheduler import questions
from cauce.scheduler.files.loading import Loader
from cauce.scheduler.graphs import graph_of
from cauce.store.catalog import versions, workflows
from cauce.store.database import Database

_IDLE_SECONDS = 10.0
_DRAFT_IDLE_SECONDS = 120.0
_CONNECTION_SECONDS = 20.0


class ConfigChecker:
    """Its worker is started by the first check, keeps the last file imported, and ends when left alone."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._lock = threading.Lock()
        self._in_use = ExitStack()
        self._executor: LocalExecutor | None = None
        self._loaded: tuple[str, Code] | None = None
        self._template = ""
        self._timer: threading.Timer | None = None

    def check(
        self, workflow: str, config: dict[str, Any], target: Target | None = None, *, draft: bool = False
    ) -> None:
        """More checks will follow that of a ``draft``, after pauses for thought."""
        with self._database.read() as connection:
            version = workflows.find(connection, workflow).version
            spec = graph_of(connection, version).spec
            if not (
                config
                or target
                or spec.partitions
                or spec.implicit
                or _may_refuse_nothing(spec.config_schema)
            ):
                return
            code = versions.code_of(connection, version)
        with self._lock:
            self._executor = self._executor or self._in_use.enter_context(LocalExecutor(self._settings))
            loader = Loader(self._executor, partial(_answer, self._database))
            try:
                problems = []
                if self._loaded != (version, code):
                    stale = [Release(self._template)] if self._template else []
                    self._loaded, self._template = None, str(uuid4())
                    self._executor.send([*stale, Load(self._template, code)])
                    problems = list(loader.loaded().errors)
                if not problems:
                    self._loaded = version, code
                    problems = loader.check_config(self._template, workflow, config, target)
            finally:
                self._end_after(_DRAFT_IDLE_SECONDS if draft else _IDLE_SECONDS)
        if problems:
            raise ManyRefusals(problems)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._in_use.close()
            self._executor, self._loaded, self._template = None, None, ""

    def _end_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(seconds, self.__exit__)
        self._timer.start()


def try_connection(database: Database, settings: Settings, id: str) -> list[Problem]:
    """It has a worker of its own, so that a host that never answers holds up no trigger."""
    seconds = min(settings.callback_timeout, _CONNECTION_SECONDS)
    # A template needs a file, and this one is empty.
    file = str(Path(settings.home, "connection_test.py"))
    with LocalExecutor(replace(settings, callback_timeout=seconds, stop_grace=1.0)) as executor:
        loader, template = Loader(executor, partial(_answer, database)), str(uuid4())
        executor.send([Load(template, Code(file, str(Path.cwd()), sources={file: b""}))])
        return loader.loaded().errors or loader.call(template, TryConnection(id))


def _answer(database: Database, ask: Ask) -> Answer:
    with database.write() as connection:
        return questions.answer(connection, database.sealer, {}, ask)


def _may_refuse_nothing(schema: dict[str, Any] | None) -> bool:
    """Say whether an empty config could fail: something is required, or a default breaks its own rules."""
    if schema is None:
        return False
    ruled = [
        entry
        for entry in schema.get("properties", {}).values()
        # A param that states no default is null. A section of a job's config may be left out.
        if "default" in entry or "properties" not in entry
        if not entry.keys() <= {"default", "title", "description", "writeOnly", "x-hidden-default"}
    ]
    return bool(schema.get("required")) or not all(map(_default_fits, ruled))


def _default_fits(entry: dict[str, Any]) -> bool:
    from jsonschema import Draft202012Validator, FormatChecker
    from referencing import Registry

    try:
        # With a registry of its own, it fetches no `$ref`.
        validator = Draft202012Validator(entry, format_checker=FormatChecker(), registry=Registry())
        return validator.is_valid(entry.get("default"))
    except Exception:
        # The schema is the user's, and may be anything. The worker will say what is wrong.
        return False
