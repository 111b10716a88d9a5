"""What runs in a template: import the file once, then make a child whenever the worker asks."""

import fcntl
import os
import select
import signal
import socket
import sys
import traceback
from contextlib import nullcontext, suppress
from importlib import import_module
from typing import NoReturn

from msgspec import msgpack
from msgspec.structs import replace

from cauce.lineage.observing import watched
from cauce.model.messages import Loaded, Prepare
from cauce.model.runtime import using
from cauce.model.settings import Settings
from cauce.worker import finishing, logs, process_tree
from cauce.worker.channel import Channel
from cauce.worker.children import child_process, rehearsal
from cauce.worker.children.runtime import ImportServices
from cauce.worker.link import WorkerLink
from cauce.worker.loading import loader
from cauce.worker.loading.dependencies import Observer
from cauce.worker.protocol import (
    Briefing,
    Exited,
    Fork,
    Forked,
    Imported,
    Modules,
    Plan,
    Retire,
    ToTemplate,
    Warm,
)
from cauce.worker.templates import forking, modules

_decoder = msgpack.Decoder(ToTemplate)


def leave_worker(connection: socket.socket, output: int) -> None:
    """Let go of what a fork of the worker has from it."""
    os.setpgid(0, 0)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # An import that hangs would never notice that the worker has gone.
    process_tree.die_with_parent()
    logs.capture(output)
    os.closerange(3, connection.fileno())
    os.closerange(connection.fileno() + 1, os.sysconf("SC_OPEN_MAX"))


def set_up_interpreter(settings: Settings) -> None:
    process_tree.go_first_when_memory_runs_out()
    logs.set_up_logging()
    loader.prefer_dropin()
    if settings.lineage:
        watched.watch()


def serve(
    connection: socket.socket, output: int, plan: Plan, library: forking.Inheritance | None = None
) -> NoReturn:
    """Never unwinds into the loop of the worker or the library that it was forked from."""
    code = 1
    try:
        leave_worker(connection, output)
        process_tree.adopt_orphans()
        if library:
            library.enter_template()
        else:
            set_up_interpreter(plan.settings)
        template = _Template(Channel(connection, _decoder), plan, library)
        process_tree.die_with_parent(False)
        try:
            template.make_children()
        except (EOFError, ConnectionError):
            process_tree.kill_descendants(os.getpid())
        finishing.finish_template()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


class _Template:
    def __init__(self, channel: Channel[ToTemplate], plan: Plan, library: forking.Inheritance | None) -> None:
        self._channel = channel
        self._guards = _lock(plan.guard) if plan.guard else []
        self._heritage = child_process.Heritage.of(plan)
        self._observer = Observer(channel, plan.journal, plan.code.workdir) if plan.journal else None
        self._services = ImportServices(self._observer or WorkerLink(channel), self._heritage.sources)
        self._has_library = library is not None
        self._inheritance = library or forking.Inheritance()
        self._inheritance.disregard(self._guards)
        self._children: set[int] = set()
        with loader.collecting_seldom():
            with self._inheritance.watching(), using(self._services):
                imported = self._import(plan) if plan.method == "import" else self._load_libraries(plan)
            self._inheritance.seal()
        channel.send(imported)

    def _import(self, plan: Plan) -> Imported:
        known, environment = set(sys.modules), dict(os.environ)
        with self._observer.observing() if self._observer else nullcontext():
            file = self._heritage.file = loader.load(plan.code, self._heritage.sources)
            if plan.settings.lineage and (
                tasks := sys.modules.get("cauce.authoring.tasks.assets.declarations")
            ):
                tasks.import_extractors()
            self._heritage.sources.read_late_imports()
        code = replace(plan.code, sources=self._heritage.sources.files)
        specs = [compiled.spec for compiled in file.workflows.values()]
        loaded = Loaded(
            plan.name, code, specs, file.errors, list(self._services.warnings), assets=file.assets()
        )
        if self._observer:
            return Imported(replace(loaded, reads=self._observer.reads()))
        method = plan.settings.start_method
        if method == "spawn":
            return Imported(loaded, instead=replace(plan, code=code, method="spawn"))
        is_shareable = method == "fork" and self._inheritance.is_safe()
        found: Modules | None = ()
        if self._has_library or not is_shareable:
            # A library may have read what the file put in the environment before importing it.
            found = modules.libraries(known) if os.environ == environment else None
        installed = found and modules.installed(found)
        if is_shareable:
            return Imported(loaded, tuple(self._services.variables), installed=installed)
        instead = replace(
            plan, code=code, method="reimport", libraries=tuple(name for name, _ in found or ())
        )
        return Imported(loaded, instead=instead, installed=installed)

    def _load_libraries(self, plan: Plan) -> Imported:
        for name in plan.libraries:
            with suppress(Exception):
                import_module(name)
        instead = None if self._inheritance.is_safe() or not plan.libraries else replace(plan, libraries=())
        return Imported(Loaded(plan.name, plan.code), instead=instead)

    def make_children(self) -> None:
        self._alarm, self._bell = os.pipe()
        os.set_blocking(self._bell, False)
        signal.set_wakeup_fd(self._bell, warn_on_full_buffer=False)
        self._on_sigchld = forking.set_handler(signal.SIGCHLD, lambda *_: None)
        poller = select.poll()
        poller.register(self._alarm, select.POLLIN)
        poller.register(self._channel.socket, select.POLLIN)
        while True:
            for descriptor, _ in poller.poll(0 if self._channel.inbox else None):
                if descriptor == self._alarm:
                    os.read(self._alarm, 4096)
                    self._reap()
                else:
                    self._channel.read()
            match self._channel.inbox.popleft() if self._channel.inbox else None:
                case Fork():
                    self._fork()
                case Warm(workflow, rehearse):
                    self._warm(workflow, rehearse)
                case Prepare(run):
                    self._heritage.run = run
                case Retire():
                    return

    def _warm(self, workflow: str, rehearse: bool) -> None:
        if self._heritage.file and (compiled := self._heritage.file.workflows.get(workflow)):
            # Not through the worker: its orders may be on their way on the same socket.
            compiled.workflow.warm()
            if rehearse:
                heritage = self._heritage
                heritage.rehearsal = rehearsal.prepare(compiled.workflow, heritage.sources, heritage.keeper)
        self._inheritance.seal()

    def _fork(self) -> None:
        ours, theirs = socket.socketpair()
        reading, writing = os.pipe()
        spawning = self._heritage.plan.method == "spawn"
        pid = _spawn(theirs, writing) if spawning else os.fork()
        if not pid:
            try:
                os.setpgid(0, 0)
                signal.set_wakeup_fd(-1)
                forking.set_handler(signal.SIGCHLD, self._on_sigchld)
                for descriptor in (
                    *self._guards,
                    self._alarm,
                    self._bell,
                    reading,
                    ours.detach(),
                    self._channel.socket.detach(),
                ):
                    os.close(descriptor)
                logs.capture(writing)
                self._inheritance.enter_child()
                child_process.serve(theirs, self._heritage)
            finally:
                os._exit(1)
        self._children.add(pid)
        if spawning:
            with suppress(ConnectionError):
                Channel(ours, _decoder).send(Briefing(self._heritage.plan, self._heritage.run))
        else:
            # Both sides do this, so that the group exists whichever of them runs first.
            with suppress(OSError):
                os.setpgid(pid, pid)
        self._channel.send(Forked(pid), [ours.fileno(), reading])
        ours.close()
        theirs.close()
        os.close(reading)
        os.close(writing)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, code = ended[0], os.waitstatus_to_exitcode(ended[1])
                if pid in self._children:
                    self._children.remove(pid)
                    if code:
                        process_tree.kill_descendants(os.getpid(), sparing=self._children)
                    self._channel.send(Exited(pid, code))


def _lock(path: str) -> list[int]:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return []
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return [descriptor]


def _spawn(connection: socket.socket, output: int) -> int:
    connection.set_inheritable(True)
    command = [sys.executable, "-P", "-m", child_process.__name__, str(connection.fileno())]
    outputs = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
    return os.posix_spawn(sys.executable, command, os.environ, file_actions=outputs, setpgroup=0)
