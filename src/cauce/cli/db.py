"""``cauce db``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cauce.cli.common import group

app = group("Back up, clean and check the store.")


@app.command()
def backup(
    path: Annotated[Path, Argument(help="A folder that does not exist yet.")],
    key: Annotated[
        bool, Option(help="Include the key that decrypts the secrets, and the settings file.")
    ] = True,
) -> None:
    """Copy the home, also while a server runs. To restore, use the copy as CAUCE_HOME."""
    from cauce.cli import upkeep

    raise Exit(upkeep.backup(path, key))


@app.command()
def clean(
    before: Annotated[
        str,
        Option("--clean-before-timestamp", metavar="TIME", help="ISO 8601, in UTC unless it says otherwise."),
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be deleted.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    skip_archive: Annotated[bool, Option("--skip-archive", help="Always so: nothing is archived.")] = False,
) -> None:
    """Delete the runs that ended before a time, with their logs and values."""
    from cauce.cli import upkeep

    raise Exit(upkeep.clean(before, dry_run, yes))


@app.command()
def migrate() -> None:
    """Create the store, or bring it to this version's format. Any other command does so too."""
    from cauce.cli import upkeep

    upkeep.migrate()


@app.command()
def check() -> None:
    """Check that the store is intact, that its key fits, and that its value files exist."""
    from cauce.cli import upkeep

    raise Exit(upkeep.check())
