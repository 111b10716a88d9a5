"""Starting a run by hand, and checking one while it is being written."""

import re
import time
from collections.abc import Iterator
from typing import Annotated, Any, Self
from uuid import uuid4

from fastapi import APIRouter
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from cauce.model.problems import ManyRefusals, Problem, Refusal
from cauce.model.runs import NewRun
from cauce.model.targets import Target, read_choice
from cauce.scheduler import launch, subsets
from cauce.scheduler.graphs import graph_of
from cauce.server.checking import ConfigChecker
from cauce.server.first_load import AFTER_FIRST_LOAD
from cauce.server.objects.common import Fault, problem_object
from cauce.server.objects.runs import RunSummary, run_summary
from cauce.server.routes.common import Body, Checker, Config, Moment, Store
from cauce.server.security.access import CHANGES_NOTHING, OF_WORKFLOW, OPERATOR
from cauce.server.security.hiding import MASK
from cauce.store.catalog import workflows

router = APIRouter(prefix="/api/workflows", tags=["workflows"], dependencies=[AFTER_FIRST_LOAD])

_MASKED = re.compile('^{0}$|:{0}@|={0}|"{0}"'.format(re.escape(MASK)))


class Configured(Body):
    """`yaml` is the config as text, which is read as `cauce run -c` reads a file."""

    config: Config = {}
    yaml: Annotated[str, Field(max_length=2**20)] | None = None

    @model_validator(mode="after")
    def _one_config(self) -> Self:
        if self.config and self.yaml is not None:
            raise ValueError("Give `config` or `yaml`, not both")
        return self

    def checked(
        self, checker: ConfigChecker, workflow: str, target: Target | None = None, *, draft: bool = False
    ) -> dict[str, Any]:
        if self.yaml is None:
            checker.check(workflow, self.config, target, draft=draft)
            return self.config
        from cauce.scheduler.files import configs

        written = configs.Config.of_text(self.yaml)
        problems = list(_masks(written.values, ()))
        try:
            checker.check(workflow, written.values, target, draft=draft)
        except ManyRefusals as refusal:
            masked = {problem.key for problem in problems}
            problems += [problem for problem in refusal.problems if problem.key not in masked]
        if problems:
            raise ManyRefusals(map(written.placed, problems))
        return written.values


class Choice(Body):
    """`tasks` holds ids or groups, and the others end `removed`. `upstream` adds all that they follow."""

    tasks: list[str] | None = None
    upstream: bool = False


class Draft(Configured, Choice):
    """`partition` is for a partitioned job: a key, or a range as `FIRST...LAST`."""

    partition: str | None = None

    @property
    def target(self) -> Target | None:
        return None if self.partition is None else Target(partition=read_choice(self.partition))


class Trigger(Draft):
    """`name` must be new in its workflow, so a request that gives one can safely be repeated."""

    name: str | None = None
    logical_date: Moment | None = None


class Verdict(TypedDict):
    """What a trigger would be refused for. A problem in `yaml` has its `line`, and "config" as its `file`."""

    config: list[Fault]
    tasks: list[Fault]


@router.post("/{id}/trigger", status_code=201, openapi_extra=OPERATOR | OF_WORKFLOW)
def trigger_workflow(database: Store, checker: Checker, id: str, trigger: Trigger = Trigger()) -> RunSummary:
    """Queue a run, even of a paused workflow."""
    config = trigger.checked(checker, id, trigger.target)
    new = NewRun(str(uuid4()), id, config, trigger.name, trigger.logical_date, target=trigger.target)
    with database.write() as connection:
        queued = launch.queue_manual(
            connection, database.sealer, new, time.time(), trigger.tasks, upstream=trigger.upstream
        )
        return run_summary(queued)


@router.post("/{id}/check", openapi_extra=OPERATOR | OF_WORKFLOW | CHANGES_NOTHING)
def check_trigger(database: Store, checker: Checker, id: str, draft: Draft = Draft()) -> Verdict:
    """Its file stays imported for a while, so that the checks which follow are quick."""
    with database.read() as connection:
        graph = graph_of(connection, workflows.find(connection, id).version)
    verdict = Verdict(config=[], tasks=[])
    try:
        draft.checked(checker, id, draft.target, draft=True)
    except Refusal as refusal:
        verdict["config"] = list(map(problem_object, refusal.problems))
    try:
        subsets.refuse_unfed(graph, subsets.choose(graph, draft.tasks, draft.upstream))
    except Refusal as refusal:
        verdict["tasks"] = list(map(problem_object, refusal.problems))
    return verdict


def _masks(value: Any, key: tuple[str | int, ...]) -> Iterator[Problem]:
    """Find what was copied from a config that was shown without its secrets."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _masks(item, (*key, name))
    elif isinstance(value, str) and _MASKED.search(value):
        yield Problem(f"{MASK} stands for a secret that was not shown. Enter the secret itself.", key=key)
