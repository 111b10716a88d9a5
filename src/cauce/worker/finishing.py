"""Does what ``os._exit`` skips, at the end of a process of users' code."""

import _thread
import atexit
import gc
import io
import logging
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any

_template_finalizers: list[Any] = []


def keep_finalizers_for_template() -> None:
    """Or the first child to end would delete a TemporaryDirectory made at import."""
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        if finalizer.atexit:
            finalizer.atexit = False
            _template_finalizers.append(finalizer)


def finish_interpreter() -> None:
    """Join threads, run exit handlers, and write out files."""
    # Code that is not run copies none of the pages that it shares with the template.
    if _thread._count() or threading._threading_atexits:  # type: ignore[attr-defined]
        threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    _close_log_handlers()
    finish_files()


def finish_template() -> None:
    for finalizer in reversed(_template_finalizers):
        finalizer()
    atexit._run_exitfuncs()
    _close_log_handlers()
    flush_files()


def _close_log_handlers() -> None:
    for reference in logging._handlerList:  # type: ignore[attr-defined]
        if type(reference()) not in _HOLD_NOTHING_BACK:
            logging.shutdown()
            return


_HOLD_NOTHING_BACK = frozenset({logging.StreamHandler, logging.NullHandler, type(logging.lastResort)})


def flush_files() -> None:
    # Frozen objects are not listed, so in a child this sees only what the task made.
    files = [found for found in gc.get_objects() if type(found) in _BUFFERED]
    for file in (*files, sys.stdout, sys.stderr):
        with suppress(Exception):
            file.flush()


_BUFFERED = frozenset({io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom})


def finish_files() -> None:
    """Write out those that a task left open. A compressed one cannot be read until it has been closed."""
    flush_files()
    if kinds := {getattr(sys.modules.get(module), name, None) for module, name in _ARCHIVES} - {None}:
        archives = [found for found in gc.get_objects() if type(found) in kinds]
        for archive in archives:
            with suppress(Exception):
                archive.close()
        if archives:
            flush_files()


_ARCHIVES = (("gzip", "GzipFile"), ("bz2", "BZ2File"), ("lzma", "LZMAFile"), ("zipfile", "ZipFile"))
