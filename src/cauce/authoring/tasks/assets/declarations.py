"""Notes what a task says that it reads and writes: in inlets and outlets, or through an extractor."""

import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from cauce.authoring.tasks.assets.datasets import Asset, File, Table
from cauce.authoring.tasks.assets.extractors import BaseExtractor, DefaultExtractor
from cauce.authoring.tasks.exceptions import AirflowRescheduleException, AirflowSkipException
from cauce.authoring.tasks.running.instance import TaskInstance
from cauce.lineage import declared, naming
from cauce.lineage.observing import notebook
from cauce.model.errors import describe, is_users
from cauce.model.lineage import Touch

_log = logging.getLogger("airflow.task")
_METHODS = tuple(f"get_openlineage_facets_on_{when}" for when in ("start", "complete", "failure"))
_NOT_FAILURES = (AirflowSkipException, AirflowRescheduleException)
_LONGEST = 60.0


class _Overdue(BaseException):
    """Not an ``Exception``, which the extractor might catch."""


def declaring(ti: TaskInstance, started_at: float) -> AbstractContextManager[None]:
    """Put this around a task's execution, once its fields are rendered."""
    noted = notebook.current()
    return _Declarations(noted, ti, started_at) if noted else nullcontext()


class _Declarations:
    """Outputs are held back until the task has succeeded."""

    def __init__(self, noted: notebook.Notebook, ti: TaskInstance, started_at: float) -> None:
        self._notebook = noted
        self._ti = ti
        self._started_at = started_at
        self._outputs: list[Touch] = []
        self._kind: type[BaseExtractor] | None = None

    def __enter__(self) -> None:
        task = self._ti.task
        for path in _extractor_paths():
            chosen = self._ask(f"The extractor {path}", partial(_if_for, path, task), warn=True)
            self._kind = chosen or self._kind
        for method in _METHODS:
            if self._kind is None and (method in vars(task) or hasattr(type(task), method)):
                self._kind = DefaultExtractor
        if task.inlets:
            self._take_all(task.inlets, writes=False)
        if kind := self._kind:
            # A copy, so that whatever it sets leaves the task as it would have been.
            self._extract(lambda: kind(copy(task)).extract())

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        ti, task, kind = self._ti, self._ti.task, self._kind
        self._note_command()
        if error is None:
            # Read again, since a task may add to them as it runs.
            if task.inlets or task.outlets:
                self._take_all(task.inlets, writes=False)
                self._take_all(task.outlets, writes=True)
            if kind:
                self._extract(lambda: kind(task).extract_on_complete(ti))
            for touch in self._outputs:
                self._notebook.touch(touch)
        elif kind and isinstance(error, Exception) and not isinstance(error, _NOT_FAILURES):
            self._extract(lambda: kind(task).extract_on_failure(ti))

    @notebook.harmless
    def _take_all(self, entities: Any, *, writes: bool) -> None:
        for entity in entities or ():
            self._take(entity, writes=writes)

    def _note_command(self) -> None:
        """At the end, when that of a ``@task.bash`` is known too."""
        if (command := vars(self._ti.task).get("bash_command")) and isinstance(command, str):
            self._notebook.job_facets["sourceCode"] = {"language": "bash", "sourceCode": command}

    @notebook.harmless
    def _take(self, entity: Any, *, writes: bool) -> None:
        if isinstance(entity, Table):
            touch = declared.touch(
                entity.cluster, f"{entity.database}.{entity.name}", writes, _facets_of(entity)
            )
        elif isinstance(entity, File | Asset):
            name = (
                naming.of_asset(entity.uri)
                if isinstance(entity, Asset)
                else naming.of_location(str(entity.url))
            )
            touch = Touch(*name, writes, "declared")
        elif hasattr(entity, "namespace") and hasattr(entity, "name"):
            touch = declared.of_dataset(entity, writes)
        else:
            return
        (self._outputs.append if writes else self._notebook.touch)(touch)

    @notebook.harmless
    def _extract(self, call: Callable[[], Any]) -> None:
        def parts() -> tuple[list[Any], list[Any], Any, Any] | None:
            if (found := call()) is None:
                return None
            job, run = (declared.as_json(dict(one or {})) for one in (found.job_facets, found.run_facets))
            return list(found.inputs or ()), list(found.outputs or ()), job, run

        task = self._ti.task
        if found := self._ask(f"Extracting lineage from {task.task_type}", parts, self._is_users()):
            inputs, outputs, job, run = found
            self._take_all(inputs, writes=False)
            self._take_all(outputs, writes=True)
            self._notebook.job_facets |= job
            self._notebook.run_facets |= run

    def _is_users(self) -> bool:
        """Nobody can mend a provider's methods, many of which want parts of Airflow's own integration."""
        codes = (getattr(getattr(self._ti.task, method, None), "__code__", None) for method in _METHODS)
        return self._kind is not DefaultExtractor or any(
            code and is_users(code.co_filename) for code in codes
        )

    def _ask(self, what: str, call: Callable[[], Any], warn: bool) -> Any:
        """Run code that must neither fail the task, use up its time, nor pass for its work."""
        seconds = _LONGEST
        if timeout := self._ti.task.execution_timeout:
            seconds = min(seconds, (self._started_at + timeout.total_seconds() - time.time()) / 4)
        try:
            with notebook.noting(None), _at_most(seconds):
                return call()
        except (Exception, SystemExit, _Overdue) as error:
            info = describe(error)
            reason = (
                f"It took longer than {max(seconds, 0):.1f} s."
                if isinstance(error, _Overdue)
                else info.summary
            )
            self._notebook.gap(f"{what} failed. {reason}")
            if warn:
                _log.warning(
                    "%s failed, so some lineage is missing. %s%s",
                    what,
                    reason,
                    f" ({info.place})" if info.place else "",
                )
            return None


def import_extractors() -> None:
    """Call with a file's import, or each task would import them, and OpenLineage's client, anew."""
    for path in _extractor_paths():
        # Its tasks will say what is wrong.
        with suppress(Exception, SystemExit):
            import_module(path.rpartition(".")[0])


def _extractor_paths() -> list[str]:
    listed = os.environ.get("AIRFLOW__OPENLINEAGE__EXTRACTORS") or os.environ.get("OPENLINEAGE_EXTRACTORS")
    return listed.replace(";", " ").split() if listed else []


def _if_for(path: str, task: Any) -> type[BaseExtractor] | None:
    module, _, name = path.rpartition(".")
    kind: type[BaseExtractor] = getattr(import_module(module), name)
    return kind if task.task_type in kind.get_operator_classnames() else None


@contextmanager
def _at_most(seconds: float) -> Iterator[None]:
    def give_up(*_: object) -> NoReturn:
        raise _Overdue

    handler = signal.signal(signal.SIGALRM, give_up)
    timer = signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)


def _facets_of(table: Table) -> dict[str, Any]:
    fields = [
        {"name": one.name, "type": one.data_type, "description": one.description} for one in table.columns
    ]
    people = (
        " ".join(filter(None, [one.first_name, one.last_name, f"<{one.email}>"])) for one in table.owners
    )
    owners = [{"name": f"user:{person}"} for person in people]
    tags = [{"key": tag.tag_name, "value": "true"} for tag in table.tags]
    facets = {
        "schema": fields and {"fields": fields},
        "ownership": owners and {"owners": owners},
        "tags": tags and {"tags": tags},
        "documentation": table.description and {"description": table.description},
    }
    return {name: facet for name, facet in facets.items() if facet}
