"""Which modules are observed, and by which of our functions."""

from collections.abc import Iterator
from contextlib import contextmanager

from cauce.lineage.observing.notebook import Notebook, noting
from cauce.lineage.observing.patching import Patches

_HERE = "cauce.lineage.observing"

_ARROW = ("csv", "dataset", "feather", "ipc", "json", "orc", "parquet")

WATCHED: dict[str, str] = {
    "builtins": f"{_HERE}.files.plain:watch",
    "tempfile": f"{_HERE}.files.scratch:watch",
    "sqlite3": f"{_HERE}.databases.sqlite:watch",
    "duckdb": f"{_HERE}.databases.duck:watch",
    "psycopg": f"{_HERE}.databases.postgres:watch_psycopg",
    "psycopg2": f"{_HERE}.databases.postgres:watch_psycopg2",
    "psycopg2.extras": f"{_HERE}.databases.postgres:watch_extras",
    "pymysql": f"{_HERE}.databases.mysql:watch_pymysql",
    **dict.fromkeys(
        (f"mysql.connector.{name}" for name in ("connection", "connection_cext", "cursor", "cursor_cext")),
        f"{_HERE}.databases.mysql:watch_connector",
    ),
    "sqlalchemy.engine.base": f"{_HERE}.databases.indirect:watch_sqlalchemy",
    **dict.fromkeys(
        ("cauce.operators.sql.hook", "airflow.providers.common.sql.hooks.sql"),
        f"{_HERE}.databases.indirect:watch_hooks",
    ),
    "fsspec.spec": f"{_HERE}.files.remote:watch",
    **dict.fromkeys(
        ("pandas", "polars", "pyarrow", *(f"pyarrow.{name}" for name in _ARROW)),
        f"{_HERE}.files.frames:watch",
    ),
}


def watch() -> None:
    """Call once in a process that will run tasks or be forked for them, before it imports any library."""
    Patches(WATCHED).apply()


@contextmanager
def observed() -> Iterator[Notebook]:
    """Observe a block in this process, and leave nothing patched. Ask for the footprint after it."""
    patches, notebook = Patches(WATCHED), Notebook()
    try:
        with noting(notebook):
            patches.apply()
            yield notebook
    finally:
        patches.undo()
