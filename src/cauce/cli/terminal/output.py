"""Text and JSON for the terminal."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from cauce.model.problems import Problem, Refusal
from cauce.model.states import State
from cauce.model.times import aware

# Colour codes are dropped. Any other control character could rewrite what the terminal shows.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], _COLOUR.sub("", text.replace("\r\n", "\n")))


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """Keep the exit code true to the run, though its output went to something like ``head``."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more at exit.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(nowhere, stream.fileno())


def show(text: str) -> None:
    print(printable(text))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [
        [printable("" if cell is None else str(cell)).replace("\n", " ") for cell in row]
        for row in (header, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def show_problems(severity: str, problems: Iterable[Problem]) -> None:
    for problem in problems:
        where = f"{nearby(str(problem.place))}: " if problem.place else ""
        print(printable(f"{where}{severity}: {problem.message}"), file=sys.stderr)


def nearby(text: str) -> str:
    """Shorten a path at the start of a text, if it lies under the current folder."""
    return text.removeprefix(f"{Path.cwd()}/")


def stamp(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def tally(counts: Counter[State]) -> str:
    return ", ".join(f"{counts[state]} {state}" for state in State if counts[state])


def duration(start: float | None, end: float | None) -> str:
    if start is None or end is None:
        return ""
    seconds = end - start
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def parse_time(text: str | None, option: str) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Refusal(
            f"{option} cannot be {text!r}. Write it as 2024-03-05 or 2024-03-05T06:00+01:00."
        ) from None
    return aware(moment)
