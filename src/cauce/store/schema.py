"""Brings a database to the current schema."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from cauce.model.problems import Refusal
from cauce.store.lineage import tables as _lineage  # noqa: F401 - adds its tables to the metadata
from cauce.store.tables import metadata

HEAD = "0001"

_revision = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision(connection: Connection) -> str | None:
    return connection.scalar(select(_revision)) if inspect(connection).has_table(_revision.name) else None


def upgrade(connection: Connection) -> None:
    if revision(connection) is None:
        # A test holds this equal to migrating, which would add Alembic's import to every first run.
        metadata.create_all(connection)
        _revision.create(connection, checkfirst=True)
        connection.execute(_revision.insert().values(version_num=HEAD))
    else:
        migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (found := revision(connection)) is not None and found not in known:
        raise Refusal(f"The store was written by a newer Cauce (format {found}). Upgrade Cauce to open it.")
    command.upgrade(config, HEAD)
