"""Starts runs whose tasks stop at a gate, and finds the processes that a test has caused."""

import json
import os
import signal
import sys
from contextlib import suppress

import psutil

from tests.support.command import Run, until

GATES = """
import os, time
from pathlib import Path

def mark(name):
    Path(f"{name}.part").write_text(f"{os.getpid()}")
    os.rename(f"{name}.part", f"{name}.pid")

def gate(name):
    mark(name)
    while not Path(f"{name}.go").exists():
        time.sleep(0.01)
"""


def _is_ending(process):
    gave_way = sys.platform == "linux" and os.sched_getscheduler(process.pid) == os.SCHED_IDLE
    return gave_way and process.status() != psutil.STATUS_SLEEPING


class Stage:
    """A workflow may import `mark`, which says that it got somewhere, and `gate`, which also waits there."""

    def __init__(self, cauce):
        self._cauce = cauce
        self._started = []
        cauce.write(GATES, "gates.py")

    def start(self, *arguments, **options):
        """Start a command as a shell would, in a process group of its own."""
        # A suite that was started in the background ignores Ctrl-C, and would pass that on.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        self._started.append(self._cauce.start(*arguments, start_new_session=True, **options))
        signal.signal(signal.SIGINT, before)
        return self._started[-1]

    def reached(self, name):
        """Wait until a process has got to a mark, and return it."""
        path = self._cauce.folder / f"{name}.pid"
        return int(until(lambda: path.exists() and path.read_text().strip()))

    def has_reached(self, name):
        return (self._cauce.folder / f"{name}.pid").exists()

    def open(self, *names):
        for name in names:
            (self._cauce.folder / f"{name}.go").touch()

    def finish(self, process):
        out, err = process.communicate(timeout=60)
        assert out, err
        run = Run(json.loads(out))
        run.output = err
        return run

    def alive(self):
        """Return every process that inherited this test's own home, wherever in the tree it is now.

        One whose task is over, and that only waits for a free processor to end, does not count.
        """
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError):
                home = process.environ().get("CAUCE_HOME", "")
                if (
                    home.startswith(f"{self._cauce.folder}/")
                    and process.pid != os.getpid()
                    and not _is_ending(process)
                ):
                    found.append(process)
        return found

    def clear(self):
        for process in self.alive():
            with suppress(psutil.Error):
                process.kill()
        for process in self._started:
            with process:
                pass
