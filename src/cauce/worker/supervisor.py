"""The worker itself: takes the scheduler's messages, and outlives every process that it starts."""

import os
import resource
import signal
import socket
from contextlib import suppress

from msgspec import msgpack

from cauce.authoring.tasks.environment import environment_secrets, variable_secrets
from cauce.model.home import Home
from cauce.model.messages import (
    Answer,
    CheckConfig,
    Load,
    Prepare,
    Release,
    Start,
    Stop,
    ToWorker,
    VariableChanged,
)
from cauce.model.secrets import secrets_in
from cauce.model.settings import Settings
from cauce.worker import process_tree
from cauce.worker.context import Context
from cauce.worker.loop import Loop, Peer
from cauce.worker.template import Template
from cauce.worker.workshop import Workshop

_MOST_DESCRIPTORS = 10_240


class Supervisor:
    def __init__(self, connection: socket.socket, settings: Settings) -> None:
        self._loop = Loop()
        decoder = msgpack.Decoder(ToWorker)
        self._scheduler: Peer[ToWorker] = Peer(
            self._loop, connection, decoder, self._on_message, self._wind_down
        )
        self._context = Context(settings, Home(settings.home), self._loop, self._scheduler.send)
        self._workshops: dict[str, Workshop] = {}
        self._templates: dict[int, Template] = {}
        for secret in environment_secrets():
            self._context.masker.add(secret)

    def serve(self) -> None:
        # Each running task takes two descriptors here.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_DESCRIPTORS)), hard))
        process_tree.adopt_orphans()
        self._alarm, bell = os.pipe()
        os.set_blocking(bell, False)
        signal.set_wakeup_fd(bell, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._loop.watch(self._alarm, self._reap)
        while not self._scheduler.closed or self._templates:
            self._loop.turn()

    def _on_message(self, message: ToWorker) -> None:
        match message:
            case Start(template, job):
                if isinstance(job, CheckConfig):
                    self._mask(job.config)
                self._workshops[template].start(message)
            case Answer(asker):
                if peer := self._context.askers.pop(asker, None):
                    peer.send(message)
            case Load(template):
                self._workshops[template] = Workshop(self._context, message, self._templates)
            case Prepare(run, variables):
                self._mask(run.config)
                for key, text in variables.items():
                    for secret in variable_secrets(key, text):
                        self._context.masker.add(secret)
                self._workshops[run.id].prepare(Prepare(run))
            case Stop(attempt):
                self._workshops[attempt.run].stop(attempt)
            case Release(template):
                self._workshops.pop(template).release()
            case VariableChanged(key):
                for workshop in self._workshops.values():
                    workshop.variable_changed(key)

    def _mask(self, config: object) -> None:
        for secret in secrets_in(config):
            self._context.masker.add(secret)

    def _wind_down(self) -> None:
        """Nobody is left to record a result, so nothing may go on running."""
        for workshop in self._workshops.values():
            workshop.stop()
            workshop.release()

    def _reap(self) -> None:
        os.read(self._alarm, 4096)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if template := self._templates.pop(ended[0], None):
                    if code := os.waitstatus_to_exitcode(ended[1]):
                        process_tree.kill_descendants(os.getpid(), sparing=self._templates)
                    template.exited(code)
