"""``cauce providers``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cauce.cli import packages
from cauce.cli.common import AsJson
from cauce.cli.terminal.listing import Format, Output, note, show_list
from cauce.cli.terminal.output import show

app = Typer()

Names = Annotated[
    list[str], Argument(metavar="NAME...", help="Such as amazon, cncf.kubernetes or 'google[leveldb]>=15'.")
]


@app.command()
def add(
    names: Names,
    upgrade: Annotated[bool, Option("--upgrade", "-U", help="Move them to their newest versions.")] = False,
    constraint: Annotated[
        Path | None,
        Option("--constraint", "-c", exists=True, dir_okay=False, help="A file of versions to keep to."),
    ] = None,
) -> None:
    """Install providers and what they need, without Airflow itself, in Cauce's environment."""
    wanted = []
    for each in map(packages.parse, names):
        if each.is_built_in:
            note(f"{each.name} is built in.")
        else:
            wanted.append(each)
    if wanted:
        packages.install(wanted, upgrade, constraint)
        versions = {each.package: each.version for each in packages.installed()}
        for each in wanted:
            show(f"{each.name} {versions.get(each.package, '')} is installed.")
        note("Restart `cauce serve` if it is running.")


@app.command("list")
def list_(output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """List the installed providers."""
    found = [each._asdict() for each in packages.installed()]
    empty = "No providers are installed. `cauce providers add` installs them."
    columns = ["name", "version", "package"]
    show_list(found, columns, output, as_json, empty=empty, airflows={"package_name": "package"})


@app.command()
def remove(names: Names) -> None:
    """Uninstall providers. The libraries that they needed stay."""
    unwanted = list(map(packages.parse, names))
    packages.uninstall(unwanted)
    show(f"Removed {', '.join(each.name for each in unwanted)}.")
