"""The worker itself: takes the scheduler's messages, and outlives every process that it starts."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from itertools import chain

from cauce.authoring.tasks.services.environment import environment_secrets, variable_secrets
from cauce.model.messages import (
    Answer,
    Expect,
    FromWorker,
    Lease,
    Load,
    Prepare,
    Release,
    Start,
    Stop,
    ToWorker,
    Unwatch,
    VariableChanged,
    Watch,
    failure,
)
from cauce.model.secrets import secrets_in
from cauce.model.settings import Settings
from cauce.worker import process_tree
from cauce.worker.context import Context
from cauce.worker.loop import Loop
from cauce.worker.templates.dispatcher import Dispatcher
from cauce.worker.templates.libraries import Libraries
from cauce.worker.triggers.watches import Watches


class Supervisor:
    def __init__(
        self, settings: Settings, loop: Loop, report: Callable[[FromWorker], None], guard: str | None = None
    ) -> None:
        self.context = Context(settings, loop, report, guard)
        self._libraries = Libraries(self.context)
        self.watches = Watches(self.context)
        self._dispatchers: dict[str, Dispatcher] = {}
        self._has_loaded = False
        for secret in environment_secrets():
            self.context.masker.add(secret)
        # Each running task takes two descriptors here.
        process_tree.allow_many_descriptors()
        process_tree.adopt_orphans()
        self._alarm, bell = os.pipe()
        os.set_blocking(bell, False)
        signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # The thread that started the worker may have blocked those that stop a task.
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        loop.watch(self._alarm, self._reap)

    def handle(self, message: ToWorker) -> None:
        match message:
            case Start(template):
                if dispatcher := self._dispatchers.get(template):
                    dispatcher.start(message)
                else:
                    self.context.report(failure(message, "Its workflow's file is not loaded in the worker"))
            case Answer():
                self.context.answer(message)
            case Load():
                self._load(message)
            case Expect(template) if template in self._dispatchers:
                self._dispatchers[template].expect(message)
            case Prepare(run, variables) if run.id in self._dispatchers:
                stored = (variable_secrets(key, text) for key, text in variables.items())
                for secret in chain(secrets_in(run.config), *stored):
                    self.context.masker.add(secret, run.id)
                self._dispatchers[run.id].prepare(Prepare(run))
            case Stop(attempt, fault) if attempt.run in self._dispatchers:
                self._dispatchers[attempt.run].stop(attempt, fault)
            case Lease(until):
                process_tree.die_at(until)
            case Watch(attempt) if attempt.run in self._dispatchers:
                self.watches.watch(message, self._dispatchers[attempt.run].code)
            case Unwatch(attempt, killed):
                self.watches.unwatch(attempt, killed=killed)
            case Release(template) if template in self._dispatchers:
                self._dispatchers[template].release()
            case VariableChanged(key):
                for dispatcher in list(self._dispatchers.values()):
                    dispatcher.variable_changed(key)

    def names(self) -> list[str]:
        return [name for name, dispatcher in self._dispatchers.items() if not dispatcher.released]

    def wind_down(self) -> None:
        """Stop every job, and let every process go."""
        dispatchers = list(self._dispatchers.values())
        for dispatcher in dispatchers:
            dispatcher.stop()
        for dispatcher in dispatchers:
            dispatcher.release()
        self._libraries.close()
        self.watches.clear()

    def _load(self, load: Load) -> None:
        if not self.context.shared and (load.lazy or self._has_loaded):
            self.context.shared = True
            for dispatcher in list(self._dispatchers.values()):
                dispatcher.dispatch()
        self._has_loaded = True
        if load.template not in self._dispatchers:
            self._dispatchers[load.template] = Dispatcher(self.context, self._libraries, load, self._close)
        self._dispatchers[load.template].load(load)

    def _close(self, name: str) -> None:
        self._dispatchers.pop(name, None)
        self.context.masker.release(name)

    def _reap(self) -> None:
        os.read(self._alarm, 4096)
        processes = self.context.processes
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if on_exit := processes.pop(ended[0], None):
                    if code := os.waitstatus_to_exitcode(ended[1]):
                        # A template is in its library's group for as long as the worker may not know of it.
                        process_tree.kill_descendants(os.getpid(), sparing=processes)
                    on_exit(code)
