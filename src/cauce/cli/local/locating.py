"""Turns a path, or Dagster's ``-m`` and its kin, into the code to load."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from cauce.model.messages import Code

Module = Annotated[
    str | None,
    Option("--module-name", "--package-name", "-m", metavar="MODULE", help="A module, in place of a path."),
]
Attribute = Annotated[
    str | None, Option("--attribute", "-a", metavar="NAME", help="Only this global of the file or module.")
]
Directory = Annotated[
    Path | None,
    Option("--working-directory", "-d", exists=True, file_okay=False, help="Where local modules are found."),
]
Workspace = Annotated[Path | None, Option("--workspace", "-w", help="A workspace.yaml, in place of a path.")]


def located(
    *paths: Path | None, module: str | None, attribute: str | None, directory: Path | None
) -> "Path | Code | None":
    """``paths`` are the ways in which the command takes one."""
    from msgspec.structs import replace

    from cauce.model.problems import Place, Refusal
    from cauce.scheduler.files.import_paths import code_for

    if len(given := [str(one) for one in (*paths, module) if one]) > 1:
        raise Refusal(f"Give one thing to load, not both {given[0]} and {given[1]}.")
    path = next(filter(None, paths), None)
    search = directory and Path(os.path.abspath(directory))  # noqa: PTH100 - links stay as given
    if module:
        from cauce.scheduler.files.projects import module_code

        code = module_code(module, Path.cwd(), search)
    elif not (attribute or directory):
        return path
    elif path and path.suffix == ".py" and path.is_file():
        code = code_for(path, search)
    else:
        raise Refusal("-a and -d go with a Python file or with -m.", Place(str(path)) if path else None)
    return replace(code, attributes=(attribute,) if attribute else ())


def code_to_run(source: "Path | Code", workflow: str | None, select: bool) -> "Code":
    """Of a project's several locations, it is the one that has what is wanted."""
    from cauce.model.problems import ManyRefusals, Place, Problem, Refusal, suggest
    from cauce.scheduler.files.import_paths import code_for
    from cauce.scheduler.files.projects import SUFFIXES

    if not isinstance(source, Path):
        return source
    if not source.exists():
        raise Refusal("This is not a file that exists. Check the path.", Place(str(source)))
    if source.is_file() and source.suffix not in SUFFIXES:
        return code_for(source)
    from cauce.cli.commands.inspect import load_path
    from cauce.scheduler.files.finding import codes_at
    from cauce.store.settings import read_settings

    found, codes = codes_at(source, read_settings())
    if not (found.locations or found.errors or workflow):
        message = "This is a folder. Name one file or workflow in it; `cauce inspect` lists them."
        raise Refusal(message, Place(str(source)))
    if len(codes) == 1 and not found.errors:
        return codes[0]
    _, loads = load_path(source)
    errors = found.errors + [problem for loaded in loads for problem in loaded.errors]
    files = {
        spec.id: loaded.code.file
        for loaded in sorted(loads, key=lambda one: len(one.code.sources))
        for spec in loaded.workflows
        if workflow or not select or spec.implicit
    }
    if workflow is None and len(files) == 1 and not errors:
        (workflow,) = files
    if workflow not in files:
        listed = f" It has: {', '.join(sorted(files))}" if files else ""
        message = (
            f"There is no workflow {workflow!r} here.{suggest(workflow, files)}"
            if workflow
            else "Name one of this project's workflows, or a module with -m."
        )
        raise ManyRefusals([*errors, Problem(message + listed, Place(str(source)))])
    return next(code for code in codes if code.file == files[workflow])
