"""Waiting for a file."""

import os
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from glob import escape, iglob
from pathlib import Path
from typing import Any

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.exceptions import AirflowNotFoundException
from cauce.authoring.tasks.running.triggers import OwnTrigger, TriggerEvent, in_thread, pause
from cauce.authoring.tasks.sensor import DeferrableSensor
from cauce.authoring.tasks.services.hook import BaseHook


class FSHook(BaseHook):
    """Its connection's extra ``path`` is the folder that relative paths start from."""

    conn_type = "fs"
    default_conn_name = "fs_default"

    def __init__(self, fs_conn_id: str = default_conn_name, connection: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        try:
            self.basepath: str = (connection or self.get_connection(fs_conn_id)).extra_dejson.get("path", "")
        except AirflowNotFoundException:
            is_assumed = all(ti.dag_run.dag.defaults.assumes_fs_default for ti in stacks.running)
            if fs_conn_id != self.default_conn_name or not is_assumed:
                raise
            self.basepath = ""

    def get_conn(self) -> None:
        return None

    def get_path(self) -> str:
        return self.basepath

    def test_connection(self) -> tuple[bool, str]:
        found = bool(self.basepath) and Path(self.basepath).exists()
        return found, f"The path {self.basepath!r} {'exists' if found else 'does not exist'}."


def _is_there(pattern: str, recursive: bool) -> bool:
    """A folder counts once there is a file somewhere in it."""
    return any(
        Path(path).is_file() or any(files for _, _, files in os.walk(path))
        for path in iglob(pattern, recursive=recursive)  # noqa: PTH207 - Path.glob takes no absolute pattern
    )


def _absolute(pattern: str) -> str:
    """The triggers' process is not in the task's folder."""
    return str(Path(escape(str(Path.cwd())), pattern))


class FileTrigger(OwnTrigger):
    def __init__(self, filepath: str, recursive: bool = False, poke_interval: float = 5.0) -> None:
        self.filepath = _absolute(filepath)
        self.recursive = recursive
        self.poke_interval = poke_interval

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while not await in_thread(_is_there, self.filepath, self.recursive):
            await pause(self.poke_interval)
        yield TriggerEvent(True)


class FileSensor(DeferrableSensor):
    """``filepath`` is a file, a folder or a glob pattern."""

    template_fields: Sequence[str] = ("filepath", "fs_conn_id")

    def __init__(
        self, *, filepath: str, fs_conn_id: str = "fs_default", recursive: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filepath = filepath
        self.fs_conn_id = fs_conn_id
        self.recursive = recursive

    @cached_property
    def path(self) -> str:
        return str(Path(FSHook(self.fs_conn_id).get_path(), self.filepath))

    def reads_dates(self) -> bool:
        return False

    def poke(self, context: Any) -> bool:
        self.log.info("Looking for %s", self.path)
        return _is_there(self.path, self.recursive)

    def make_trigger(self, context: Any) -> FileTrigger:
        return FileTrigger(self.path, self.recursive, self.poke_interval)
