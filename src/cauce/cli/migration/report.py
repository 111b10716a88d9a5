"""The report on each file, as text and as JSON."""

import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from cauce.cli.migration.differences import EXPLANATIONS, Difference, differences
from cauce.cli.migration.needs import Need, Project, commands
from cauce.cli.migration.reading import Reading, read
from cauce.cli.terminal.output import nearby, show
from cauce.model.messages import Loaded
from cauce.model.problems import Place, Problem
from cauce.model.settings import Settings
from cauce.model.spec import WorkflowSpec
from cauce.server.objects.workflows import described

_MOST_WORKFLOWS = 8
_UNPROVEN = re.compile(rb"^(?!from |import ).*\bimport\b|\bairflow\b|Hook|Operator", re.MULTILINE)
"""Signs of an import that a load does not reach, or of a class that imports its driver later."""
_LACKS = {
    "provider": "the {} provider",
    "library": "the library {}",
    "guess": "a library, perhaps {}",
    "local": "{}, which is in the project but not on the import path",
    "unsupported": "{}, which Cauce does not have",
}


class FileReport(NamedTuple):
    file: str
    workflows: list[WorkflowSpec]
    errors: list[Problem]
    warnings: list[Problem]
    missing: list[Need]
    differences: list[Difference]


def report_on(
    loads: Iterable[Loaded], folder: Path, files: Iterable[str], settings: Settings, now: datetime
) -> Iterator[FileReport]:
    project = Project(folder, files)
    for loaded in loads:
        trees, imports = Reading({}, []) if _is_proven(loaded) else read(loaded.code)
        missing = project.needs(imports, is_loaded=bool(loaded.workflows or not loaded.errors))
        # What a module without workflows does is told of the files that use it.
        differing = (
            differences(loaded.workflows, trees, settings, now) if loaded.workflows or loaded.errors else []
        )
        yield FileReport(
            loaded.code.file, loaded.workflows, loaded.errors, loaded.warnings, missing, differing
        )


def _is_proven(loaded: Loaded) -> bool:
    """Say whether the load has shown all that parsing its text would."""
    is_jobs = {spec.style for spec in loaded.workflows} == {"dagster"}
    return is_jobs and not loaded.errors and not any(map(_UNPROVEN.search, loaded.code.sources.values()))


def as_json(reports: Sequence[FileReport]) -> dict[str, Any]:
    files = [
        {
            "file": report.file,
            "loads": not report.errors,
            "workflows": [spec.id for spec in report.workflows],
            "defaults": _defaults(report),
            "missing": [
                {"kind": one.kind, "name": one.name, "command": one.command, "late": one.late}
                | _at(one.place)
                for one in report.missing
            ],
            "differences": [
                {"topic": one.topic, "message": one.message, "explanation": EXPLANATIONS[one.topic]}
                | _at(one.place)
                for one in report.differences
            ],
        }
        for report in reports
    ]
    return {"files": files, "install": _install(reports) or None}


def show_folder(reports: Sequence[FileReport], folder: Path, coming: Mapping[str, list[str]]) -> None:
    """Files that need work come last, where a terminal leaves them in sight."""
    for report in sorted(reports, key=lambda report: bool(report.errors)):
        if report.workflows or report.errors or report.warnings or report.missing:
            _show_file(report, folder, coming)
    _show_explanations(reports)
    failing = [report for report in reports if report.errors]
    tally = Counter(
        name for report in reports for name in {one.partition("'")[0] for one in _defaults(report)}
    )
    show(
        f"Loaded {len(reports) - len(failing)} of {_counted(len(reports), 'file')}, "
        f"with {_counted(sum(len(report.workflows) for report in reports), 'workflow')}."
    )
    if lacking := sum(any(one.command and not one.late for one in report.missing) for report in failing):
        show(f"Something that is not installed stops {_counted(lacking, 'file')}.")
    if any("the file imports" in one and "Airflow" in one for report in reports for one in _defaults(report)):
        counts = " and ".join(f"{name}'s for {count}" for name, count in sorted(tally.items()))
        _paragraph(
            f"Defaults were guessed from each file's imports: {counts}. They decide catch-up and logical "
            "dates, so name your Airflow's version in a cauce.toml beside them: airflow_defaults = 2, or 3."
        )
    _show_install(reports)


def show_notes(report: FileReport) -> None:
    """For a single file, whose workflows and problems are shown in full."""
    for label, text, place in _notes(report):
        show(f"{label.capitalize()}: {text} ({nearby(str(place))})")
    if report.differences:
        show("")
    _show_explanations([report])
    _show_install([report])


def _show_file(report: FileReport, folder: Path, coming: Mapping[str, list[str]]) -> None:
    def line(label: str, text: str, place: Place | None = None) -> None:
        first, *rest = text.split("\n")
        if place and place.file != report.file:
            first += f" ({str(place).removeprefix(f'{folder}/')})"
        elif place and place.line:
            first += f" (line {place.line})"
        show(f"\n{'':12}".join([f"  {label:10}{first}", *rest]))

    verdict = "loads" if not report.errors else "loads in part" if report.workflows else "does not load"
    show(f"{report.file.removeprefix(f'{folder}/')}: {verdict}")
    shown = None if any(coming.values()) else _MOST_WORKFLOWS
    for spec in report.workflows[:shown]:
        starts = " and ".join(described(one)[1] for one in spec.starters) or "no schedule"
        called = "Its assets" if spec.implicit else spec.id
        line(
            "workflow",
            "\n".join([f"{called}: {_counted(len(spec.nodes), 'task')}; {starts}", *coming[spec.id]]),
        )
    if shown and (more := report.workflows[shown:]):
        line("", f"and {len(more)} more")
    for defaults in _defaults(report):
        line("defaults", defaults)
    for problem in report.errors:
        if not any(one.place == problem.place and one.command for one in report.missing):
            line("error", problem.message, problem.place)
    for note in _notes(report):
        line(*note)
    for problem in report.warnings:
        line("warning", problem.message, problem.place)
    show("")


def _notes(report: FileReport) -> Iterator[tuple[str, str, Place]]:
    for need in report.missing:
        when = ", for when it runs" if need.late else ""
        yield "missing", _LACKS[need.kind].format(need.name) + when + _after_colon(need.command), need.place
    for topic, count in Counter(one.topic for one in report.differences).items():
        first = next(one for one in report.differences if one.topic == topic)
        yield "differs", f"[{topic}] {first.message}{f', and {count - 1} more' * (count > 1)}", first.place


def _show_explanations(reports: Sequence[FileReport]) -> None:
    files = Counter(topic for report in reports for topic in {one.topic: 1 for one in report.differences})
    if files:
        show("What differs from Airflow")
        for topic, count in files.most_common():
            where = f" In {_counted(count, 'file')}." if len(reports) > 1 else ""
            _paragraph(f"[{topic}]{where} {EXPLANATIONS[topic]}", "  ", "    ")
        show("")


def _show_install(reports: Sequence[FileReport]) -> None:
    needs = [need for report in reports for need in report.missing]
    if own := sorted({need.name for need in needs if need.kind == "local"}):
        _paragraph(f"Add the folders that hold these modules of yours to PYTHONPATH: {', '.join(own)}.")
    # Anyone can publish a package under the name of a private module, so these stay out of the command.
    for command in commands(need for need in needs if need.kind == "guess"):
        show(f"These packages' names are guessed from imports. Check them before you run:\n  {command}")
    if command := _install(reports):
        show(f"To install what is missing:\n  {command}")


def _install(reports: Iterable[FileReport]) -> str:
    return " && ".join(commands(need for one in reports for need in one.missing if need.kind != "guess"))


def _defaults(report: FileReport) -> list[str]:
    return list(dict.fromkeys(spec.defaults for spec in report.workflows if spec.defaults))


def _at(place: Place) -> dict[str, Any]:
    return {"file": place.file, "line": place.line}


def _after_colon(text: str | None) -> str:
    return f": `{text}`" if text else ""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _paragraph(text: str, first: str = "", later: str = "") -> None:
    width = min(shutil.get_terminal_size((110, 0)).columns, 110)
    show(textwrap.fill(text, width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False))
