"""Gets one loaded file's jobs done: keeps a fit template, spare children, and the jobs that wait for one."""

from collections import deque

from msgspec.structs import replace

from cauce.model.messages import Load, Prepare, RunAttempt, Start, failure
from cauce.model.runs import AttemptId
from cauce.model.states import State
from cauce.worker.context import Context
from cauce.worker.protocol import Imported, Plan
from cauce.worker.template import Template

# A fork takes about as long as a whole short task, so it is done ahead.
_SPARES = 2


class Workshop:
    def __init__(self, context: Context, load: Load, processes: dict[int, Template]) -> None:
        self._context = context
        self._processes = processes
        self._plan = Plan(load.template, load.code, context.settings, journal=load.journal)
        self._announced = False
        self._released = False
        self._prepare: Prepare | None = None
        self._waiting: deque[Start] = deque()
        self._templates: list[Template] = []
        self._current: Template | None = None
        self._start_template()

    def prepare(self, message: Prepare) -> None:
        self._prepare = message
        if self._current and self._current.ready:
            self._current.prepare(message)
        self._dispatch()

    def start(self, start: Start) -> None:
        self._waiting.append(start)
        self._dispatch()

    def stop(self, attempt: AttemptId | None = None) -> None:
        """Cancel one attempt, or every job."""
        for start in [start for start in self._waiting if _is_for(start, attempt)]:
            self._waiting.remove(start)
            self._context.report(failure(start, "It was cancelled", State.CANCELLED))
        for template in self._templates:
            for child in list(template.busy):
                if child.start and _is_for(child.start, attempt):
                    child.cancel()

    def variable_changed(self, key: str) -> None:
        if self._current and key in self._current.variables:
            self._retire()

    def release(self) -> None:
        self._released = True
        self._retire()

    def imported(self, template: Template, imported: Imported) -> None:
        if not self._announced:
            self._announced = True
            self._plan = replace(self._plan, code=imported.loaded.code)
            self._context.report(imported.loaded)
        if template is not self._current:
            return
        if not template.ready:
            self._current = None
            self._fail_waiting(imported.loaded.errors[0].message)
        elif imported.instead is not None:
            self._plan = imported.instead
            self._retire()
        elif self._prepare:
            template.prepare(self._prepare)
        self._dispatch()

    def has_spare(self) -> None:
        self._dispatch()

    def gone(self, template: Template, why: str) -> None:
        self._templates.remove(template)
        if template is self._current:
            self._current = None
            self._fail_waiting(why)

    def _dispatch(self) -> None:
        if self._released:
            return
        if self._current is None and self._waiting:
            self._start_template()
        template = self._current
        if template is None or not template.ready:
            return
        while self._waiting and template.spares:
            child = template.spares.popleft()
            template.busy.add(child)
            child.assign(self._waiting.popleft(), must_import=template.plan.method != "import")
        # A child made before the run is prepared would not know the run.
        wanted = len(self._waiting) + (_SPARES if self._prepare else 0)
        for _ in range(wanted - len(template.spares) - template.forking):
            template.fork()

    def _start_template(self) -> None:
        template = self._current = Template(self._context, self._plan, self)
        self._templates.append(template)
        self._processes[template.pid] = template

    def _retire(self) -> None:
        template, self._current = self._current, None
        if template:
            template.retire()
        self._dispatch()

    def _fail_waiting(self, why: str) -> None:
        while self._waiting:
            self._context.report(failure(self._waiting.popleft(), why))


def _is_for(start: Start, attempt: AttemptId | None) -> bool:
    return attempt is None or (isinstance(start.job, RunAttempt) and start.job.attempt.id == attempt)
