"""Imports Cauce once, and then forks a process for each ``python -P -m cauce...`` that it is asked for.

Usage: ``python -P -m tests.support.fork_server FOLDER KIND SOCKET PADDING``. It ends with its input.
"""

import atexit
import fcntl
import gc
import io
import marshal
import os
import resource
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module, reload
from pathlib import Path

from tests.support import preloading, warm

_MOST_DESCRIPTORS = 32


def serve(listener, prepare):
    """Return only in a new process, with what was asked for and the descriptors that came with that."""
    alarm, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    callers = {}
    while sys.stdin not in (ready := select.select([sys.stdin, alarm, listener], [], [])[0]):
        if alarm in ready:
            alarm.recv(4096)
            _report_ends(callers)
        if listener in ready:
            # Not before, since many a run of a few tests never asks.
            prepare = prepare and prepare()
            caller, _ = listener.accept()
            message, descriptors, _, _ = socket.recv_fds(caller, 4 * warm.ROOM, _MOST_DESCRIPTORS)
            if message and not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for ours in (listener, alarm, bell, *callers.values()):
                    ours.close()
                return caller, warm.Request(*marshal.loads(message)), descriptors
            if message:
                callers[pid] = caller
            for descriptor in descriptors:
                os.close(descriptor)
    os._exit(0)


def _report_ends(callers):
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with callers.pop(ended[0]) as caller, suppress(ConnectionError):
                caller.send(b"%d" % os.waitstatus_to_exitcode(ended[1]))


def become(caller, request, descriptors):
    """Take on all that a new interpreter would have had from its parent."""
    if request.new_session:
        os.setsid()
    os.chdir(request.folder)
    for limit, values in request.limits.items():
        resource.setrlimit(limit, values)
    for number in warm.SIGNALS:
        usual = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
        signal.signal(number, signal.SIG_IGN if number in request.ignored else usual)
    os.environ.clear()
    os.environb.update(entry.split(b"=", 1) for entry in request.environment)
    _show(request)
    with caller:
        caller.send(b"%d" % os.getpid())
    _renumber(descriptors, request.descriptors)
    _reopen_streams()
    sys.path[:0] = map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    sys.orig_argv = list(map(os.fsdecode, request.command))
    sys.argv = sys.orig_argv[3:]


def _show(request):
    """Overwrite what the kernel shows as the arguments and the environment, by which tests find processes."""
    edges = list(map(int, Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:49]))
    memory = os.open("/proc/self/mem", os.O_WRONLY)
    for start, end, words in (*edges[:2], request.command), (*edges[2:], request.environment):
        os.pwrite(memory, b"\0".join(words).ljust(end - start, b"\0"), start)
    os.close(memory)


def _renumber(descriptors, numbers):
    aside = [fcntl.fcntl(one, fcntl.F_DUPFD, max(numbers) + 1) for one in descriptors]
    for one in descriptors:
        os.close(one)
    for one, number in zip(aside, numbers, strict=True):
        os.dup2(one, number)
        os.close(one)


def _reopen_streams():
    """The old ones remember what kind of file they were on."""
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        old = getattr(sys, name)
        binary = os.fdopen(
            number, "wb" if number else "rb", 0 if number and old.write_through else -1, closefd=False
        )
        by_line = not old.write_through and (number == 2 or binary.isatty())
        new = io.TextIOWrapper(binary, old.encoding, old.errors, "\n", by_line, old.write_through)
        new.mode = old.mode
        vars(sys).update({name: new, f"__{name}__": new})


def run(module):
    """End as an interpreter does, but without taking it apart, which would copy every shared page."""
    if not hasattr(sys.modules.get(module), "__path__"):
        sys.modules.pop(module, None)
    status = 0
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as leaving:
        status = leaving.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        status = 120
    os._exit(status)


def main(folder, kind, listener, _padding):
    def prepare():
        gc.disable()
        for name in preloading.modules(kind):
            import_module(name)
        if kind == warm.COMMAND:
            preloading.compile_statements()
        gc.freeze()
        gc.enable()

    # As with the real command, nothing of the checkout's root may be found by chance.
    sys.path.remove(os.environ["PYTHONPATH"])
    for name in [name for name in sys.modules if name.partition(".")[0] == "tests"]:
        del sys.modules[name]
    if kind == warm.COMMAND:
        subprocess.Popen = warm.popen_for(folder)
    become(*serve(socket.socket(fileno=int(listener)), prepare))
    for name in preloading.REPEATED:
        reload(import_module(name))
    run(sys.argv[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
