"""The worker's hold on one template process."""

import os
import signal
import socket
from collections import deque
from typing import Protocol

from msgspec import msgpack
from msgspec.structs import replace

from cauce.model.messages import Loaded, Prepare, Start
from cauce.model.problems import Place, Problem
from cauce.worker import process_tree
from cauce.worker.children.child import Child
from cauce.worker.context import Context
from cauce.worker.logs import Output
from cauce.worker.loop import Peer
from cauce.worker.protocol import Exited, Fork, Forked, FromTemplate, Imported, Plan, Retire, Warm
from cauce.worker.templates import template_process
from cauce.worker.templates.libraries import Blank

_decoder = msgpack.Decoder(FromTemplate)
_OUTPUT_KEPT = 64 * 1024


class Listener(Protocol):
    def imported(self, template: "Template", imported: Imported) -> None: ...

    def dispatch(self) -> None: ...

    def gone(self, template: "Template", why: str) -> None: ...


class Template:
    def __init__(self, context: Context, plan: Plan, listener: Listener, blank: Blank | None) -> None:
        self.plan = plan
        self.library = blank and blank.modules
        """What it has from its library, if it had one."""
        self.ready = False
        self.variables: tuple[str, ...] = ()
        self.spares: deque[Child] = deque()
        self.busy: set[Child] = set()
        self.forking = 0
        self._context = context
        self._listener = listener
        self._children: dict[int, Child] = {}
        self._retiring = False
        self._warmed: str | None = None
        self._early = 0
        self._brief: Prepare | None = None
        self._printed = bytearray()
        self._cause: str | None = None

        self.pid, ours, reading = blank[:3] if blank else _fork(plan)
        context.processes[self.pid] = self._exited
        self._peer: Peer[FromTemplate] = Peer(
            context.loop, ours, _decoder, self._on_message, lambda: None, self._kill
        )
        if blank:
            self._peer.send(plan)
        self._output = Output(context.loop, context.masker, reading, self._keep_output)
        self._deadline = context.loop.after(context.settings.import_timeout, self._time_out)

    def warm(self, workflow: str, *, rehearse: bool = False) -> None:
        if workflow != self._warmed:
            self._warmed = workflow
            self._peer.send(Warm(workflow, rehearse))

    def prepare(self, message: Prepare) -> None:
        self.warm(message.run.workflow)
        self._peer.send(message)
        self._early, self._brief = len(self.spares) + self.forking, Prepare(message.run)

    def assign(self, start: Start) -> None:
        child = self.spares.popleft()
        self.busy.add(child)
        # One that was forked before the run was known has to be told of it.
        brief, self._early = self._brief if self._early > 0 else None, self._early - 1
        child.assign(start, brief, must_import=self.plan.method != "import")

    def fork(self) -> None:
        self.forking += 1
        self._peer.send(Fork())

    def retire(self) -> None:
        """Make no more children, and exit when those at work have ended."""
        self._retiring = True
        while self.spares:
            self.spares.pop().dismiss()
        if not self.ready:
            self._kill("was not needed any more")
        elif not self.busy:
            self._dismiss()

    def _exited(self, code: int) -> None:
        self._peer.drain()
        self._context.hang_up(self._peer)
        how = self._cause or process_tree.exit_text(code)
        for child in list(self._children.values()):
            child.exited(f"was lost, because the process that it was forked from {how}")
        self._deadline.cancel()
        self._output.drain()
        if not self.ready:
            problem = Problem(f"The import {how}.", Place(self.plan.code.file))
            self._report(Imported(Loaded(self.plan.name, self.plan.code, errors=[problem])))
        self._listener.gone(self, f"The process that imported the file {how}. {self._output_text()}".strip())
        self._context.masker.release(self)

    def _on_message(self, message: FromTemplate) -> None:
        match message:
            case Forked(pid):
                self.forking -= 1
                connection, output = (self._peer.channel.descriptors.popleft() for _ in range(2))
                child = Child(self._context, self.plan.name, pid, connection, output, self._on_child_done)
                self._children[pid] = child
                if self._retiring:
                    child.dismiss()
                else:
                    self.spares.append(child)
                    self._listener.dispatch()
            case Exited(pid, code):
                self._children.pop(pid).exited(process_tree.exit_text(code))
            case Imported():
                self._deadline.cancel()
                self.ready, self.variables = True, message.variables
                self._report(message)
            case _:
                self._context.serve(message, self._peer, self)

    def _on_child_done(self, child: Child) -> None:
        self.busy.discard(child)
        if child in self.spares:
            self.spares.remove(child)
        if self._retiring and not self.busy:
            self._dismiss()
        # Children of a template that has died must not be replaced.
        if not self._peer.closed:
            self._listener.dispatch()

    def _dismiss(self) -> None:
        self._peer.send(Retire())
        self._deadline.cancel()
        # The file's exit handlers run now.
        limit = self._context.settings.callback_timeout
        self._deadline = self._context.loop.after(limit, lambda: self._kill("did not exit"))

    def _report(self, imported: Imported) -> None:
        self._output.drain()
        loaded, masker = imported.loaded, self._context.masker
        errors, warnings = masker.problems(loaded.errors), masker.problems(loaded.warnings)
        loaded = replace(loaded, errors=errors, warnings=warnings, output=self._output_text())
        self._listener.imported(self, replace(imported, loaded=loaded))

    def _keep_output(self, data: bytes) -> None:
        self._printed += data
        del self._printed[:-_OUTPUT_KEPT]

    def _output_text(self) -> str:
        text, self._printed = self._printed.decode(errors="replace"), bytearray()
        return text

    def _time_out(self) -> None:
        limit = self._context.settings.import_timeout
        self._kill(f"took longer than {limit:g} s. Move slow work into a task, or raise CAUCE_IMPORT_TIMEOUT")

    def _kill(self, cause: str) -> None:
        self._cause = cause
        if self.pid not in self._context.processes:
            return
        # Or an import that waits for a process would go on, and might succeed, when that is killed.
        os.kill(self.pid, signal.SIGSTOP)
        process_tree.kill_descendants(self.pid)
        os.kill(self.pid, signal.SIGKILL)


def _fork(plan: Plan) -> tuple[int, socket.socket, int]:
    ours, theirs = socket.socketpair()
    reading, writing = os.pipe()
    try:
        if not (pid := os.fork()):
            template_process.serve(theirs, writing, plan)
    except OSError:
        os.close(reading)
        raise
    finally:
        theirs.close()
        os.close(writing)
    return pid, ours, reading
