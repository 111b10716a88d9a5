"""``cauce db``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cauce.cli.common import AsJson, group

app = group("Back up, copy, clean and check the store, or import Airflow's.")


@app.command()
def backup(
    path: Annotated[Path, Argument(help="A folder that does not exist yet.")],
    key: Annotated[
        bool, Option(help="Include the key that decrypts the secrets, and the settings file.")
    ] = True,
) -> None:
    """Copy the store, also while a server runs. To restore, use the copy as CAUCE_HOME, or `db copy` it."""
    from cauce.cli import upkeep

    raise Exit(upkeep.backup(path, key))


@app.command()
def copy(
    target: Annotated[
        str | None, Argument(help="An empty database's URL, or a new home. [default: the configured store]")
    ] = None,
    source: Annotated[
        str | None, Option("--from", help="A database's URL, or a home. [default: the configured store]")
    ] = None,
) -> None:
    """Copy a store's whole history into an empty store of any kind. Stop its servers first."""
    from cauce.cli import upkeep

    raise Exit(upkeep.copy(source, target))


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
def import_airflow(
    url: Annotated[
        str, Argument(envvar="AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", help="Airflow's sql_alchemy_conn.")
    ],
    fernet_key: Annotated[
        str, Option(envvar="AIRFLOW__CORE__FERNET_KEY", help="One key, or several with commas between.")
    ] = "",
    fernet_key_file: Annotated[
        Path | None, Option(help="A file that holds them, or - to read them in.")
    ] = None,
    secrets: Annotated[bool, Option(help="Import connections and variables.")] = True,
    switch_on: Annotated[
        bool | None,
        Option(help="Unpause what is unpaused in Airflow. [default: unless its scheduler is running]"),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace connections, variables, pools and pause states set here.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be imported.")] = False,
    as_json: AsJson = False,
) -> None:
    """Copy connections, variables, pools, pause states and runs from Airflow 2 or 3. It can be repeated."""
    from cauce.cli.airflow_import import command

    raise Exit(
        command.import_airflow(
            url,
            fernet_key,
            fernet_key_file,
            secrets=secrets,
            switch_on=switch_on,
            overwrite=overwrite,
            dry_run=dry_run,
            as_json=as_json,
        )
    )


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
