"""``cauce init``, which copies the files in ``starters/``."""

import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Style(StrEnum):
    AIRFLOW = "airflow"
    DAGSTER = "dagster"


_NEXT = {
    Style.AIRFLOW: ("cauce run dags/sales.py", "cauce serve dags"),
    Style.DAGSTER: ("cauce run . sales", "cauce serve"),
}
# A new repository often has these already, and the starter works with any.
_OPTIONAL = {Path("README.md"), Path(".gitignore"), Path("pyproject.toml"), Path("tests/__init__.py")}


def init(
    folder: Annotated[
        Path | None, Argument(help="It is made if it is missing. [default: this folder]")
    ] = None,
    style: Annotated[Style, Option(help="A DAG in dags/, or a package of assets.")] = Style.AIRFLOW,
) -> None:
    """Make a starter project, with tests. It overwrites nothing."""
    from cauce.cli.terminal.output import show
    from cauce.model.problems import Place, Refusal

    folder = folder or Path()
    templates = _templates(style)
    taken = {name for name in templates if os.path.lexists(folder / name)}
    if clashes := sorted(taken - _OPTIONAL):
        listed = ", ".join(map(str, clashes))
        raise Refusal(
            f"This has {listed} already, so nothing was made. Name another folder.",
            Place(str(folder.absolute())),
        )
    try:
        # Folders come first, so that a file in the place of one leaves no half of a project.
        for name in templates:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name, template in templates.items():
            if name not in taken:
                with (folder / name).open("xb") as file:
                    file.write(template.read_bytes())
            show(f"{'kept' if name in taken else 'made'}  {folder / name}")
    except OSError as error:
        cause = "It is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise Refusal(
            f"The project cannot be made here. {cause}.", Place(error.filename or str(folder))
        ) from None
    entering = [] if folder.samefile(".") else [f"cd {shlex.quote(str(folder))}"]
    show("\n  ".join(["\nNext:", *entering, *_NEXT[style]]))


def _templates(style: Style) -> dict[Path, Path]:
    """By the name of the file that each becomes. The suffix keeps tools from taking them for Cauce's own."""
    roots = (Path(__file__).with_name("starters") / name for name in ("both", style))
    found = {
        path.relative_to(root).with_suffix(""): path for root in roots for path in root.rglob("*.template")
    }
    return dict(sorted(found.items()))
