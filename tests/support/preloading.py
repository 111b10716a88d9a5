"""What each kind of fork server imports ahead."""

from pathlib import Path

import cauce

_ROOT = Path(cauce.__file__).parent
_IMPORTED_LATE = ["anyio._backends._asyncio", "uvicorn.protocols.http.h11_impl"]
REPEATED = ["cauce.authoring.tasks.services.environment"]
"""These note the environment as they are imported, so each new process runs them again."""


def _within(*packages):
    for package in packages:
        for file in sorted((_ROOT / package).rglob("[a-z]*.py")):
            if "migrations" not in (parts := file.relative_to(_ROOT).with_suffix("").parts):
                yield ".".join(["cauce", *parts])


def modules(kind):
    if kind == "worker":
        # Nothing that a workflow's file imports: the worker watches those imports as they happen.
        return ["cauce.worker.lasting", "cauce.worker.templates.library_process"]
    return [*_within("cli", "server", "scheduler", "store", "executors"), *_IMPORTED_LATE]


def compile_statements():
    """What every command that makes a store would compile again."""
    from cauce.store.database import Database
    from cauce.store.prepared import compile_all

    with Database(None) as database, database.write() as connection:
        compile_all(connection.dialect)
