"""Gets one loaded file's jobs done: keeps a fit template, spare children, and the jobs that wait for one."""

from collections import deque
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from cauce.model.messages import Code, Load, Loaded, Prepare, RunAttempt, Start, failure
from cauce.model.problems import Place, Problem
from cauce.model.runs import AttemptId
from cauce.model.states import State
from cauce.worker.context import Context
from cauce.worker.lessons import Lesson
from cauce.worker.protocol import Imported, Plan
from cauce.worker.template import Template

# A fork takes about as long as a whole short task, so it is done ahead.
_SPARES = 2


class Workshop:
    def __init__(self, context: Context, load: Load, on_closed: Callable[[str], None]) -> None:
        self.name = load.template
        self.released = False
        self._context = context
        self._on_closed = on_closed
        self._given = load.code
        self._plan = Plan(self.name, load.code, context.settings)
        self._announced = False
        self._owes_loaded = False
        self._prepare: Prepare | None = None
        self._waiting: deque[Start] = deque()
        self._templates: list[Template] = []
        self._current: Template | None = None

    def load(self, load: Load) -> None:
        """Jobs that have begun keep the code that they began with."""
        if load.code not in (self._given, self._plan.code) or self.released:
            self._begin_again(load.code)
        if not (load.lazy or self._announced or self._owes_loaded):
            self._owes_loaded = True
            self._plan = Plan(self.name, self._plan.code, self._context.settings, journal=load.journal)
            self._retire()
        self.dispatch()

    def prepare(self, message: Prepare) -> None:
        if message == self._prepare:
            return
        if self._prepare:
            # Its spare children know the run as it was.
            self._retire()
        self._prepare = message
        if self._current and self._current.ready:
            self._current.prepare(message)
        self.dispatch()

    def start(self, start: Start) -> None:
        self._waiting.append(start)
        self.dispatch()

    def stop(self, attempt: AttemptId | None = None) -> None:
        """Cancel one attempt, or every job."""
        for start in [start for start in self._waiting if _is_for(start, attempt)]:
            self._waiting.remove(start)
            self._context.report(failure(start, "It was cancelled", State.CANCELLED))
        for template in self._templates:
            for child in list(template.busy):
                if child.start and _is_for(child.start, attempt):
                    child.cancel()
        self.dispatch()

    def variable_changed(self, key: str) -> None:
        if self._current and key in self._current.variables:
            self.expire()

    def release(self) -> None:
        """Close once the jobs that it was given have ended."""
        self.released, self._owes_loaded = True, False
        self.dispatch()

    def expire(self) -> None:
        self._retire()
        self.dispatch()

    def imported(self, template: Template, imported: Imported) -> None:
        if template is not self._current:
            return
        loaded = imported.loaded
        self._plan = imported.instead or replace(self._plan, code=loaded.code)
        if self._owes_loaded:
            self._announce(loaded)
        if self._context.shared and imported.instead and not loaded.errors:
            self._context.lessons.learn(loaded.code, Lesson(self._plan.method, self._plan.libraries))
        if not template.ready:
            self._current = None
            self._fail_waiting(loaded.errors[0].message)
        elif imported.instead is not None:
            self._retire()
        elif self._prepare:
            template.prepare(self._prepare)
        self.dispatch()

    def gone(self, template: Template, why: str) -> None:
        self._templates.remove(template)
        if template is self._current:
            self._current = None
            self._fail_waiting(why)
        self.dispatch()

    def dispatch(self) -> None:
        context = self._context
        if self._owes_loaded or any(self._jobs()):
            has_tasks = any(isinstance(start.job, RunAttempt) for start in self._jobs())
            if not context.roster.admit(self, has_tasks=has_tasks):
                return
            if self._current is None and (self._waiting or self._owes_loaded):
                self._start_template()
        else:
            if self.released:
                self._retire()
            context.roster.rest(self, expiring=context.shared and self._current is not None)
            if self.released and not self._templates:
                self._on_closed(self.name)
        if self._current and self._current.ready:
            self._staff(self._current)

    def _jobs(self) -> Iterator[Start]:
        yield from self._waiting
        for template in self._templates:
            yield from (child.start for child in template.busy if child.start)

    def _staff(self, template: Template) -> None:
        while self._waiting and template.spares:
            child = template.spares.popleft()
            template.busy.add(child)
            child.assign(self._waiting.popleft(), must_import=template.plan.method != "import")
        # A child made before the run is prepared would not know the run.
        wanted = len(self._waiting) + (_SPARES if self._prepare and not self.released else 0)
        for _ in range(wanted - len(template.spares) - template.forking):
            template.fork()

    def _begin_again(self, code: Code) -> None:
        self.released = self._announced = False
        self._given, self._plan = code, Plan(self.name, code, self._context.settings)
        self._retire()

    def _start_template(self) -> None:
        context, plan = self._context, self._plan
        lesson = context.lessons.recall(plan.code) if context.shared else None
        if lesson and plan.method == "import" and not self._owes_loaded:
            plan = self._plan = replace(plan, method=lesson.method, libraries=lesson.libraries)
        try:
            self._current = Template(context, replace(plan, guard=context.guard), self)
        except OSError as error:
            why = f"No process could be started to import the file: {error.strerror}."
            if self._owes_loaded:
                self._announce(Loaded(self.name, plan.code, errors=[Problem(why, Place(plan.code.file))]))
            self._fail_waiting(why)
            self.dispatch()
        else:
            self._templates.append(self._current)

    def _announce(self, loaded: Loaded) -> None:
        self._announced, self._owes_loaded = True, False
        self._context.report(loaded)

    def _retire(self) -> None:
        template, self._current = self._current, None
        if template:
            template.retire()

    def _fail_waiting(self, why: str) -> None:
        while self._waiting:
            self._context.report(failure(self._waiting.popleft(), why))


def _is_for(start: Start, attempt: AttemptId | None) -> bool:
    return attempt is None or (isinstance(start.job, RunAttempt) and start.job.attempt.id == attempt)
