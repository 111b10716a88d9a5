"""What runs in a library: import installed modules once, then make a template whenever the worker asks."""

import os
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any, NoReturn

from msgspec import msgpack

from cauce.model.errors import is_users
from cauce.model.messages import Code
from cauce.model.runtime import standalone, using
from cauce.model.settings import Settings
from cauce.model.workflow import finders
from cauce.worker.channel import Channel
from cauce.worker.protocol import Fork, Forked, Modules, Plan
from cauce.worker.templates import forking, modules, template_process

_OURS = (
    "airflow",
    "dagster",
    "pendulum",
    "cauce.dropin.native",
    "cauce.authoring.ops",
    *(
        f"cauce.authoring.tasks.{name}"
        for name in (
            "dag",
            "decorators",
            "loading.workflow",
            "loading.finder",
            "templating.jinja",
            "services.hook",
        )
    ),
    *(f"cauce.operators.{name}" for name in ("python", "bash", "empty", "branch")),
)


def serve(connection: socket.socket, wanted: Modules, code: Code, settings: Settings) -> None:
    """End without a word if the modules cannot be shared. ``code`` is a file that imports them."""
    template_process.leave_worker(connection, os.open(os.devnull, os.O_WRONLY))
    template_process.set_up_interpreter(settings)
    inheritance = forking.Inheritance()
    with inheritance.watching():
        is_plain = _import(wanted, code)
    if is_plain and inheritance.is_safe() and not inheritance.owns_anything():
        inheritance.seal()
        channel: Channel[Fork] = Channel(connection, msgpack.Decoder(Fork))
        while channel.receive():
            if not (middle := os.fork()):
                _make_template(channel, inheritance)
            if os.waitpid(middle, 0)[1]:
                break


class _Tripwire:
    """Stands in for the runtime and for the user's folders, of which a library must want nothing."""

    def __init__(self, roots: Sequence[str]) -> None:
        self.tripped = False
        self._roots = list(roots)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        self.tripped |= path is None and PathFinder.find_spec(name, self._roots) is not None

    def __getattr__(self, name: str) -> NoReturn:
        self.tripped |= hasattr(standalone, name)
        raise AttributeError(name)


def _import(wanted: Modules, code: Code) -> bool:
    """Say whether that did only what it would have done for any file, in any run."""
    with suppress(FileNotFoundError):
        os.chdir(code.workdir)
    before, environment = set(sys.modules), dict(os.environ)
    tripwire: Any = _Tripwire(code.roots)
    for name in _OURS:
        import_module(name)
    sys.meta_path.append(tripwire)
    with using(tripwire):
        for name, _ in wanted:
            import_module(name)
    sys.meta_path.remove(tripwire)
    for root in code.roots:
        sys.path_importer_cache.pop(root, None)
    files = modules.files()
    return not (
        tripwire.tripped
        or os.environ != environment
        # The file may have changed the path first.
        or any(files.get(name) != file for name, file in wanted)
        or any(is_users(file) for name, file in files.items() if name not in before)
        or any(finder.find({}) for finder in finders)
    )


def _make_template(channel: Channel[Fork], inheritance: forking.Inheritance) -> NoReturn:
    """Fork again and exit, so that the worker adopts the template."""
    code = 1
    try:
        ours, theirs = socket.socketpair()
        reading, writing = os.pipe()
        middle = os.getpid()
        if pid := os.fork():
            channel.send(Forked(pid), [ours.fileno(), reading])
        else:
            ours.close()
            with suppress(EOFError):
                plan: Plan = Channel(theirs, msgpack.Decoder(Plan)).receive()
                # It is about to ask to die with its parent.
                while os.getppid() == middle:
                    time.sleep(0.0002)
                template_process.serve(theirs, writing, plan, inheritance)
        code = 0
    finally:
        os._exit(code)
