"""An exception as users should read it: their own line first, and none of our frames."""

import linecache
import os
import sys
import traceback
from bisect import bisect
from functools import cache
from operator import itemgetter
from types import CodeType, FrameType

from msgspec import Struct

from cauce.model.problems import Place

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep  # noqa: PTH120 - pathlib slows every start
_STANDARD = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120
_MESSAGE_LIMIT = 8_000
_FAR = 10_000
_tables: dict[int, tuple[CodeType, list[tuple[int, int, int | None]]]] = {}
"""By id, since hashing code takes as long as reading its table. Holding the code keeps that id its own."""


class ErrorInfo(Struct, frozen=True, omit_defaults=True):
    summary: str
    """The exception's type and message, or what happened to the process."""
    place: Place | None = None
    code: str | None = None
    """The text of the line at ``place``."""
    trace: str = ""

    def headline(self) -> str:
        """Return the user's own line, then what went wrong there."""
        lines = [str(self.place or ""), self.code and f"    {self.code}", self.summary]
        return "\n".join(filter(None, lines))

    def at(self, place: Place | None) -> "ErrorInfo":
        """Point at a line of the user's that is not in the traceback, such as where a task was made."""
        code = linecache.getline(place.file, place.line).strip() if place and place.line else ""
        return ErrorInfo(self.summary, place, code or None, self.trace)


class Stopped(BaseException):
    """Raised in a task that is being stopped from outside."""


class TimedOut(Stopped):
    """Raised in a task whose time is up."""


def is_ours(filename: str) -> bool:
    return filename.startswith((_OURS, "<frozen importlib", "<frozen runpy"))


def is_standard(filename: str) -> bool:
    return filename.startswith((_STANDARD, "<")) and not _is_installed(filename)


@cache
def is_users(filename: str) -> bool:
    """Tell a user's own file from Cauce, the standard library and installed packages."""
    return not (_is_installed(filename) or filename.startswith((_OURS, _STANDARD, "<")))


def _is_installed(filename: str) -> bool:
    return f"{os.sep}site-packages{os.sep}" in filename or f"{os.sep}dist-packages{os.sep}" in filename


def users_place(frame: FrameType | None = None) -> Place | None:
    """Return the innermost line of the user's code on the stack, from ``frame`` outwards."""
    frame = frame or sys._getframe(1)
    while frame is not None:
        if is_users(frame.f_code.co_filename):
            return Place(frame.f_code.co_filename, _line_of(frame))
        frame = frame.f_back
    return None


def _line_of(frame: FrameType) -> int | None:
    """``f_lineno`` reads the code's table from its start, which is quadratic over a long file."""
    code = frame.f_code
    if frame.f_lasti < _FAR:
        return frame.f_lineno
    if id(code) not in _tables:
        _tables[id(code)] = code, list(code.co_lines())
    spans = _tables[id(code)][1]
    return spans[bisect(spans, frame.f_lasti, key=itemgetter(0)) - 1][2]


def describe(error: BaseException) -> ErrorInfo:
    report = traceback.TracebackException.from_exception(error)
    chain = _chain(report)
    for link in chain:
        link.stack[:] = [frame for frame in link.stack if not is_ours(frame.filename)]
    text = str(report) or ("The process ran out of memory" if isinstance(error, MemoryError) else "")
    summary = _shorten(f"{type(error).__name__}: {text}" if text else type(error).__name__)
    trace = "".join(map(_shorten, report.format()))
    for link in chain:
        for frame in reversed(link.stack):
            # Compiled extensions and templates have frames too, with no file behind them.
            if is_users(frame.filename) and frame.line:
                return ErrorInfo(summary, Place(frame.filename, frame.lineno), frame.line, trace)
    return ErrorInfo(summary, trace=trace)


def _chain(report: traceback.TracebackException) -> list[traceback.TracebackException]:
    chain = [report]
    for link in chain:
        chain += filter(None, [link.__cause__, link.__context__, *(link.exceptions or ())])
    return chain


def _shorten(text: str) -> str:
    # A file name that is not UTF-8 holds surrogates, which no message can carry.
    text = text.encode(errors="backslashreplace").decode()
    if len(text) <= _MESSAGE_LIMIT:
        return text
    # Cut between words: half of a secret would not be recognised and masked.
    kept = text[:_MESSAGE_LIMIT].rpartition(" ")[0]
    return f"{kept} ... ({len(text) - len(kept)} more characters)\n"
