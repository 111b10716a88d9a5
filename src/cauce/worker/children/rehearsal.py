"""Has a child that was forked ahead run a stand-in's tasks while it waits.

Half of a short task's time goes on copying the shared pages that Cauce's own code writes to. This moves that
to a time when nothing is waiting for it.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from types import FrameType
from typing import Any, cast

from msgspec import msgpack

from cauce.lineage.observing.notebook import Notebook, noting
from cauce.model.errors import is_ours, is_standard
from cauce.model.messages import Ended, Fetched, Prepare, RunAttempt, Start
from cauce.model.runs import UNMAPPED, Attempt, AttemptId, RunInfo
from cauce.model.runtime import using
from cauce.model.states import State
from cauce.model.workflow import Workflow
from cauce.worker import finishing
from cauce.worker.channel import frame
from cauce.worker.children import footprints, jobs
from cauce.worker.children.child_process import decoder
from cauce.worker.children.runtime import Link, TaskServices
from cauce.worker.loading.loader import Compiled, compile_workflow
from cauce.worker.loading.sources import Sources
from cauce.worker.values.storage import Keeper

_UNTIL_SPECIALIZED = 12
"""Python rewrites a function once it has been called a few times. A child then copies fewer pages for it."""


class _Spoilt(BaseException):
    pass


def prepare(workflow: Workflow, sources: Sources, keeper: Keeper) -> Callable[[], object] | None:
    """Call in the template. Return None if a rehearsal would reach others' code, as a patch can make it."""
    with suppress(_Spoilt, Exception):
        if stand_in := workflow.stand_in():
            perform = partial(_perform, compile_workflow(stand_in), sources, keeper)
            with _only_our_code():
                if not perform():
                    return None
            for _ in range(_UNTIL_SPECIALIZED):
                perform()
            return partial(_rehearse, perform)
    return None


def _rehearse(perform: Callable[[], bool]) -> None:
    perform()
    # The task then makes its objects where these were, in pages that have been copied.
    gc.collect()


@contextmanager
def _only_our_code() -> Iterator[None]:
    profiler, collecting = sys.getprofile(), gc.isenabled()
    # A collection would call others' finalizers, which must not be stopped.
    gc.disable()
    sys.setprofile(_stop_others)
    try:
        yield
    finally:
        sys.setprofile(profiler)
        if collecting:
            gc.enable()


def _stop_others(frame: FrameType, event: str, _: Any) -> None:
    if event == "call" and not (is_ours(file := frame.f_code.co_filename) or is_standard(file)):
        raise _Spoilt


def _perform(compiled: Compiled, sources: Sources, keeper: Keeper) -> bool:
    now = datetime.now(UTC)
    run = RunInfo("rehearsal", compiled.spec.id, "rehearsal", now, now, now, 0.0)
    inputs: list[Fetched] = []
    for node in compiled.nodes:
        attempt = Attempt(AttemptId(run.id, node, UNMAPPED, 1), 0.0)
        for order in (Prepare(run), Start(run.id, RunAttempt(attempt, inputs))):
            decoder.decode(msgpack.encode(order))
        # With no link, nothing of it can leave the process.
        with using(runtime := TaskServices(cast(Link, None), sources, keeper, attempt.id, inputs)):
            job, notebook = jobs.AttemptJob(compiled, run, attempt, runtime), Notebook()
            with noting(notebook):
                outcome = job.run()
                _use_sqlite()
        if outcome.state is not State.SUCCESS:
            return False
        ended = Ended(runtime.take(), outcome, True, footprints.close(notebook, job.node, outcome, sources))
        frame(ended)
        inputs = [Fetched(node, value.name, None, None, [value]) for value in ended.recorded.values]
    finishing.flush_files()
    return True


def _use_sqlite() -> None:
    """The one driver whose statements are so quick that the first use of it, and of its observer, shows."""
    if sqlite3 := sys.modules.get("sqlite3"):
        with closing(sqlite3.connect(":memory:")) as connection, connection:
            cursor = connection.cursor()
            cursor.execute("CREATE TABLE t (n integer, word text)")
            for number in range(3):
                cursor.execute(f"INSERT INTO t VALUES ({number}, 'a')")
            cursor.execute("SELECT * FROM t WHERE n > ?", (0,)).fetchall()
