"""Gets one loaded file's jobs done: keeps a fit template, spare children, and the jobs that wait for one."""

from collections import deque
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from cauce.model.messages import Code, Expect, Load, Loaded, Prepare, RunAttempt, Start, failure
from cauce.model.problems import Place, Problem
from cauce.model.runs import AttemptId
from cauce.model.states import State
from cauce.worker.context import Context
from cauce.worker.protocol import Imported, Plan
from cauce.worker.templates.findings import Finding
from cauce.worker.templates.libraries import Blank, Libraries, Order
from cauce.worker.templates.template import Template

# A fork takes about as long as a whole short task, so it is done ahead.
_SPARES = 2


class Dispatcher:
    def __init__(
        self, context: Context, libraries: Libraries, load: Load, on_closed: Callable[[str], None]
    ) -> None:
        self.name = load.template
        self.released = False
        self._context = context
        self._libraries = libraries
        self._on_closed = on_closed
        self._given = load.code
        self._plan = Plan(self.name, load.code, context.settings)
        self._announced = False
        self._owes_loaded = False
        self._prepare: Prepare | None = None
        self._expect: Expect | None = None
        self._expected = 0
        """How many more jobs are worth forking for before they come."""
        self._sizes: dict[str, int] = {}
        """How many nodes each workflow has."""
        self._attempts = 0
        self._waiting: deque[Start] = deque()
        self._templates: list[Template] = []
        self._current: Template | None = None
        self._order: Order | None = None
        """For the next template, while its library is making it."""

    @property
    def code(self) -> Code:
        return self._plan.code

    def load(self, load: Load) -> None:
        """Jobs that have begun keep the code that they began with."""
        if load.code not in (self._given, self._plan.code) or self.released:
            self._begin_again(load.code)
        if not (load.lazy or self._announced or self._owes_loaded):
            self._owes_loaded = True
            self._plan = Plan(self.name, self._plan.code, self._context.settings, journal=load.journal)
            self._retire()
        self.dispatch()

    def expect(self, message: Expect) -> None:
        self._expect = message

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
        self._attempts += isinstance(start.job, RunAttempt)
        self._waiting.append(start)
        self.dispatch()

    def stop(self, attempt: AttemptId | None = None, fault: str | None = None) -> None:
        """Stop one attempt, or every job."""
        for start in [start for start in self._waiting if _is_for(start, attempt)]:
            self._waiting.remove(start)
            self._context.report(
                failure(start, fault) if fault else failure(start, "It was cancelled", State.CANCELLED)
            )
        for template in self._templates:
            for child in list(template.busy):
                if child.start and _is_for(child.start, attempt):
                    child.stop(fault)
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
        if template.library and imported.installed is None:
            # This time it set the environment, too late for modules that were imported ahead.
            self._context.findings.learn(self._plan.code, Finding())
            self.expire()
            return
        self._plan = imported.instead or replace(self._plan, code=loaded.code)
        self._sizes |= {spec.id: len(spec.nodes) for spec in loaded.workflows}
        if self._owes_loaded:
            self._announce(loaded)
        if self._context.shared and not loaded.errors and not template.plan.journal:
            self._learn(template, imported)
        if not template.ready:
            self._current = None
            self._fail_waiting(loaded.errors[0].message)
        elif imported.instead is not None:
            self._retire()
        elif self._prepare:
            template.prepare(self._prepare)
        elif self._expect and not loaded.errors:
            named = [spec for spec in loaded.workflows if self._expect.workflow in (None, spec.id)]
            if len(named) == 1:
                template.warm(named[0].id, rehearse=True)
                # One more checks the config.
                self._expected = min(len(named[0].nodes) + 1, self._context.settings.slots)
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
            if not (self._current or self._order) and (self._waiting or self._owes_loaded):
                self._order_template()
        else:
            self._order = None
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
            template.assign(self._waiting.popleft())
            self._expected -= 1
        wanted = len(self._waiting) + self._spares()
        for _ in range(
            max(wanted, 0 if self.released else self._expected) - len(template.spares) - template.forking
        ):
            template.fork()

    def _spares(self) -> int:
        """No more than the run has tasks left, unless mapping or retries have overrun that count."""
        if self.released or not self._prepare:
            return 0
        left = self._sizes.get(self._prepare.run.workflow, -1) - self._attempts
        return left if 0 <= left < _SPARES else _SPARES

    def _begin_again(self, code: Code) -> None:
        self.released = self._announced = False
        self._given, self._plan = code, Plan(self.name, code, self._context.settings)
        self._retire()

    def _learn(self, template: Template, imported: Imported) -> None:
        findings, plan = self._context.findings, self._plan
        if template.plan.method == "import" and template.library == ():
            installed = imported.installed or ()
        else:
            installed = (findings.recall(plan.code) or Finding()).installed
        findings.learn(plan.code, Finding(plan.method, plan.libraries, installed))

    def _order_template(self) -> None:
        context, plan = self._context, self._plan
        finding = (context.shared and context.findings.recall(plan.code)) or Finding()
        if plan.method == "import" and not self._owes_loaded:
            self._plan = replace(plan, method=finding.method, libraries=finding.libraries)

        def deliver(blank: Blank | None) -> None:
            if self._order is order:
                self._order = None
                self._start_template(blank)
            elif blank:
                blank.discard()

        # Files that are only being read need no warm start a minute later.
        keep = context.settings.library_idle if self._waiting else context.settings.template_idle
        order = self._order = Order(finding.installed, plan.code, keep, deliver)
        self._libraries.order(order)

    def _start_template(self, blank: Blank | None) -> None:
        plan = replace(self._plan, guard=self._context.guard)
        try:
            self._current = Template(self._context, plan, self, blank)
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
        template, self._current, self._order = self._current, None, None
        if template:
            template.retire()

    def _fail_waiting(self, why: str) -> None:
        while self._waiting:
            self._context.report(failure(self._waiting.popleft(), why))


def _is_for(start: Start, attempt: AttemptId | None) -> bool:
    return attempt is None or (isinstance(start.job, RunAttempt) and start.job.attempt.id == attempt)
