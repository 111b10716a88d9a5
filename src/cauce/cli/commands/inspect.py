"""``cauce inspect``."""

from contextlib import ExitStack
from datetime import UTC, datetime
from heapq import merge
from itertools import chain, islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from cauce.cli.migration import report
from cauce.cli.terminal.output import nearby, parse_time, show, show_json, show_problems, show_table
from cauce.engine.ticks import ticks_after
from cauce.executors.local import LocalExecutor
from cauce.model.assets import AssetSpec
from cauce.model.messages import Answer, Ask, Code, GetVariable, Loaded, SetVariable
from cauce.model.problems import Place, Problem
from cauce.model.settings import Settings
from cauce.model.spec import WorkflowSpec
from cauce.scheduler.files.duplicates import Claim, judge
from cauce.scheduler.files.finding import Survey, codes_at
from cauce.scheduler.files.loading import Loader, schedule_problems
from cauce.server.objects.workflows import node_object, tick_object
from cauce.store.settings import has_store, read_settings


def inspect_path(source: Path | Code, upcoming: int, after: str | None, as_json: bool) -> int:
    path = Path(source.file) if isinstance(source, Code) else source
    moment = parse_time(after, "--after") or datetime.now(UTC)
    found, loads = load_path(source)
    loads = _judged(loads)
    errors = found.errors + [problem for loaded in loads for problem in loaded.errors]
    warnings = found.warnings + [problem for loaded in loads for problem in loaded.warnings]
    workflows = [_workflow_json(spec, upcoming, moment) for loaded in loads for spec in loaded.workflows]
    folder = path.resolve() if path.is_dir() else path.resolve().parent
    reports = list(report.report_on(loads, folder, found.files, read_settings(), datetime.now(UTC)))
    # A file that gathers a project's assets has the last word on them, and a mere mention the first.
    widest_last = sorted(loads, key=lambda loaded: len(loaded.assets))
    every = sorted(
        (one for loaded in widest_last for one in loaded.assets),
        key=lambda one: (one.declared, one.role != "external"),
    )
    assets = [_asset_json(asset) for _, asset in sorted({one.key: one for one in every}.items())]
    if as_json:
        listed = {"errors": list(map(_problem_json, errors)), "warnings": list(map(_problem_json, warnings))}
        show_json({"workflows": workflows, "assets": assets, **listed, **report.as_json(reports)})
    elif path.is_dir() and reports:
        show_problems("warning", found.warnings)
        show_problems("error", found.errors)
        report.show_folder(reports, folder, {one["id"]: _coming(one) for one in workflows})
    else:
        for workflow in workflows:
            if not workflow["implicit"]:
                _show_workflow(workflow)
        if assets:
            rows = ([one["key"], one["group"], one["role"], ", ".join(one["upstream"])] for one in assets)
            show_table(["ASSET", "GROUP", "ROLE", "AFTER"], rows)
        if not workflows:
            show("No workflows were found.")
        show_problems("warning", warnings)
        show_problems("error", errors)
        for one in reports:
            report.show_notes(one)
    return 1 if errors else 0


def _judged(loads: list[Loaded]) -> list[Loaded]:
    """Turn into errors the workflows that a server would refuse: for their schedule, or for a taken id."""
    refused: dict[str, dict[str, list[Problem]]] = {loaded.code.file: {} for loaded in loads}
    rivals: dict[str, dict[str, Claim]] = {}
    for spec, code in ((spec, loaded.code) for loaded in loads for spec in loaded.workflows):
        if problems := schedule_problems(spec):
            refused[code.file][spec.id] = problems
        else:
            rivals.setdefault(spec.id, {})[code.file] = Claim.of(spec, code)
    for id, claims in rivals.items():
        winner, duplicates = judge(id, claims)
        for file in claims.keys() - {winner}:
            refused[file][id] = [duplicates[file]] if file in duplicates else []
    return [
        replace(
            loaded,
            workflows=[spec for spec in loaded.workflows if spec.id not in refused[loaded.code.file]],
            errors=[*loaded.errors, *chain(*refused[loaded.code.file].values())],
        )
        for loaded in loads
    ]


def load_path(source: Path | Code) -> tuple[Survey, list[Loaded]]:
    settings = read_settings()
    found, files = codes_at(source, settings)
    with ExitStack() as stack:
        loader = Loader(stack.enter_context(LocalExecutor(settings)), _Variables(settings).answer)
        return found, sorted(loader.load_each(files), key=lambda loaded: loaded.code.file)


class _Variables:
    """Files see the stored variables. What they set lasts only for the inspection."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[str, str | None] = {}

    def answer(self, ask: Ask) -> Answer:
        question = ask.question
        if not isinstance(question, GetVariable | SetVariable):
            return Answer(ask.asker)
        if isinstance(question, SetVariable):
            self._known[question.key] = question.value
        elif question.key not in self._known and has_store(self._settings):
            from cauce.store.database import Database
            from cauce.store.resources import variables

            with Database.of(self._settings) as database, database.read() as connection:
                self._known[question.key] = variables.get(connection, database.sealer, question.key)
        return Answer(ask.asker, self._known.get(question.key))


def _workflow_json(spec: WorkflowSpec, upcoming: int, after: datetime) -> dict[str, Any]:
    ticks = islice(
        merge(*(ticks_after(one, after) for one in spec.schedules), key=lambda tick: tick.end), upcoming
    )
    return {
        "id": spec.id,
        "file": spec.place.file,
        "line": spec.place.line,
        "style": spec.style,
        "implicit": spec.implicit,
        "defaults": spec.defaults,
        "tasks": list(map(node_object, spec.nodes)),
        "upcoming": list(map(tick_object, ticks)),
    }


def _asset_json(asset: AssetSpec) -> dict[str, Any]:
    return {
        "key": asset.key,
        "upstream": [one.asset for one in asset.upstream],
        "role": asset.role,
        "group": asset.group,
        "partitioned": asset.partitions is not None,
        "checks": [check.name for check in asset.checks],
        "workflow": asset.workflow,
        "file": asset.place and asset.place.file,
        "line": asset.place and asset.place.line,
    }


def _problem_json(problem: Problem) -> dict[str, Any]:
    place = problem.place
    return {"file": place and place.file, "line": place and place.line, "message": problem.message}


def _show_workflow(workflow: dict[str, Any]) -> None:
    show(f"{workflow['id']}  ({nearby(str(Place(workflow['file'], workflow['line'])))})")
    if workflow["defaults"]:
        show(f"Defaults: {workflow['defaults']}")
    rows = (
        [
            task["id"] + "[]" * task["mapped"],
            task["kind"],
            task["trigger_rule"],
            task["retries"],
            ", ".join(task["upstream"]),
        ]
        for task in workflow["tasks"]
    )
    show_table(["TASK", "KIND", "TRIGGER RULE", "RETRIES", "AFTER"], rows)
    show("\n".join([*_coming(workflow), ""]))


def _coming(workflow: dict[str, Any]) -> list[str]:
    return [
        f"Fires at {tick['fires_at']}, for {tick['interval_start']} to {tick['interval_end']}"
        for tick in workflow["upcoming"]
    ]
