"""Plays the scheduler's part towards a real worker."""

import time
from datetime import UTC, datetime

from cauce.model.messages import Code, Ended, Load, Prepare, RunAttempt, Start
from cauce.model.runs import Attempt, AttemptId, RunInfo
from cauce.model.settings import Settings

DAY = datetime(2024, 3, 5, tzinfo=UTC)


def settings_in(folder, **changes):
    return Settings(home=str(folder / "home"), **changes)


def code_of(path):
    """Return a version's code, as a run has it."""
    sources = {str(file): file.read_bytes() for file in path.parent.glob("*.py")}
    return Code(str(path), str(path.parent), (str(path.parent),), sources)


def opening(run, path, config=None):
    info = RunInfo(run, "flow", run, DAY, DAY, DAY, 0.0, config=config or {})
    return [Load(run, code_of(path), lazy=True), Prepare(info)]


def attempt(run, node, number=1):
    return AttemptId(run, node, -1, number)


def start(run, node, number=1, inputs=()):
    return Start(run, RunAttempt(Attempt(attempt(run, node, number), time.time()), list(inputs)))


def collect(executor, count=1, kind=Ended):
    """Wait for that many messages of a kind, and return them. The limit keeps a broken test from hanging."""
    found, deadline = [], time.monotonic() + 90
    while len(found) < count:
        assert time.monotonic() < deadline, f"only these came: {found}"
        found += [message for message in executor.receive(1) if isinstance(message, kind)]
    return found


def shown(ended):
    assert ended.outcome.state == "success", ended.outcome
    return ended.recorded.values[-1].shown


def result(executor, *messages):
    """Send what starts one attempt, and return its value as JSON."""
    executor.send(messages)
    return shown(collect(executor)[0])
