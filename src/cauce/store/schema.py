"""Brings a database to the current schema."""

from functools import cache
from pathlib import Path

from sqlalchemy import (
    ClauseElement,
    Column,
    Connection,
    MetaData,
    String,
    Table,
    create_mock_engine,
    inspect,
    select,
)

from cauce.model.problems import Refusal
from cauce.store.lineage import tables as _lineage  # noqa: F401 - adds its tables to the metadata
from cauce.store.tables import metadata

HEAD = "0001"
_OWN = "Give Cauce a database of its own."

_revision = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision(connection: Connection) -> str | None:
    return connection.scalar(select(_revision)) if inspect(connection).has_table(_revision.name) else None


def serials() -> dict[str, Column[int]]:
    """Return, by table, the columns that the database counts up."""
    found = {name: table.autoincrement_column for name, table in metadata.tables.items()}
    return {name: column for name, column in found.items() if column is not None}


def missing(connection: Connection) -> list[str]:
    present = set(inspect(connection).get_table_names())
    return [f"the table {name} is missing" for name in metadata.tables if name not in present]


def upgrade(connection: Connection) -> None:
    if revision(connection) is not None:
        return migrate(connection)
    present = set(inspect(connection).get_table_names())
    if _revision.name not in present and (taken := present & metadata.tables.keys()):
        raise Refusal(f"The database has a table {min(taken)!r} that Cauce did not make. {_OWN}")
    # First, to mark the tables as ours: on MySQL, those that were made before a crash stay.
    _revision.create(connection, checkfirst=True)
    # A test holds this equal to migrating, which would add Alembic's import to every first run.
    if connection.dialect.name == "sqlite":
        for statement in _sqlite_ddl():
            connection.exec_driver_sql(statement)
    else:
        metadata.create_all(connection)
    connection.execute(_revision.insert().values(version_num=HEAD))
    return None


@cache
def _sqlite_ddl() -> list[str]:
    """Each run that users test in their own process makes a store, and compiling this is most of that."""
    statements: list[ClauseElement] = []
    engine = create_mock_engine("sqlite://", lambda statement, *_: statements.append(statement))
    metadata.create_all(engine, checkfirst=False)
    return [str(statement.compile(dialect=engine.dialect)) for statement in statements]


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (found := revision(connection)) is not None and found not in known:
        if not (len(found) == len(HEAD) and found.isdigit()):
            raise Refusal(f"The database belongs to another program, such as Airflow. {_OWN}")
        raise Refusal(f"The store was written by a newer Cauce (format {found}). Upgrade Cauce to open it.")
    command.upgrade(config, HEAD)
