"""Has a worker import files and check configs, before there is any run."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from cauce.executors import Executor
from cauce.model.cron import Crons
from cauce.model.messages import (
    Answer,
    Ask,
    Call,
    CheckConfig,
    Code,
    FromWorker,
    Load,
    Loaded,
    Release,
    Returned,
    Start,
)
from cauce.model.problems import Problem, Refusal
from cauce.model.spec import WorkflowSpec
from cauce.model.targets import Target


def schedule_problems(spec: WorkflowSpec) -> list[Problem]:
    try:
        for schedule in spec.schedules:
            Crons(schedule)
    except Refusal as refusal:
        return [Problem(f"The schedule of {spec.id!r}: {refusal}", spec.place)]
    return []


class Loader:
    def __init__(self, executor: Executor, answer: Callable[[Ask], Answer]) -> None:
        self._executor = executor
        self._answer = answer

    def loaded(self) -> Loaded:
        """Wait for the one load that has been sent."""
        return next(message for message in self._messages() if isinstance(message, Loaded))

    def load_each(self, files: Iterable[Code]) -> Iterator[Loaded]:
        """Import files side by side, and keep no template."""
        loads = (Load(str(number), code) for number, code in enumerate(files))
        first = list(islice(loads, os.cpu_count() or 1))
        self._executor.send(first)
        outstanding, messages = len(first), self._messages()
        while outstanding:
            if isinstance(loaded := next(messages), Loaded):
                following = list(islice(loads, 1))
                self._executor.send([Release(loaded.template), *following])
                outstanding += len(following) - 1
                yield loaded

    def check_config(
        self, template: str, workflow: str, config: dict[str, Any], target: Target | None = None
    ) -> list[Problem]:
        return self.call(template, CheckConfig(workflow, config, target))

    def call(self, template: str, job: Call) -> list[Problem]:
        self._executor.send([Start(template, job)])
        return next(message for message in self._messages() if isinstance(message, Returned)).problems

    def _messages(self) -> Iterator[FromWorker]:
        while True:
            messages = self._executor.receive(None)
            self._executor.send([self._answer(ask) for ask in messages if isinstance(ask, Ask)])
            yield from messages
