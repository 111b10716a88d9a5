"""Copies a store and its files while they are in use. The copy is a home, on SQLite."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, select

from cauce.model.home import Home, sync_folder
from cauce.model.problems import Place, Refusal
from cauce.store.database import Database, Unwritable
from cauce.store.sealing import write_key
from cauce.store.tables import run, value
from cauce.store.upkeep import copying

_ROUNDS = 10


def back_up(database: Database, target: Path, *, with_secrets: bool) -> list[str]:
    """Make a new folder, whole or not at all. Return the value files that the home itself has lost."""
    home = database.home
    assert home is not None
    if os.path.lexists(target):
        raise Refusal("This exists already. Name a new folder for the backup.", Place(str(target)))
    draft = None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Only its owner can enter it, from the first byte on.
        draft = tempfile.mkdtemp(".partial", f"{target.name}.", target.parent)
        copy = Home(draft)
        if database.shared:
            with Database(copy) as snapshot:
                copying.copy(database, snapshot, with_key=False)
                lost = lost_values(snapshot)
        else:
            lost = _copy_store(database, home, copy)
            _copy_logs(home, copy)
            for path in database.files.paths("assets"):
                _copy(home.path / path, copy.path / path)
        if with_secrets:
            # After the store: the key is made by the first write that needs one.
            if key := database.sealer.key:
                write_key(copy, key)
            _copy(home.settings, copy.settings)
        copy.write_lock.unlink()
        copy.database.chmod(0o600)
        for folder, _, names in os.walk(draft, topdown=False):
            for name in (*names, "."):
                sync_folder(Path(folder, name))
        copy.path.rename(target)
        sync_folder(target.parent)
    except (OSError, Unwritable) as error:
        raise Refusal(f"The backup was not made: {error}.", Place(str(target))) from None
    finally:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)
    return lost


def value_files(connection: Connection) -> set[str]:
    """Return the paths, relative to the home, of every run's large values."""
    query = select(value.c.file).join(run, run.c.serial == value.c.run).where(value.c.file.like("values/%"))
    return set(connection.scalars(query))


def lost_values(database: Database) -> list[str]:
    with database.read() as connection:
        needed = value_files(connection)
    missing = {file for file in needed if database.files.size(file) is None}
    # A retry or a sweep may have deleted some meanwhile.
    with database.read() as connection:
        return sorted(missing & value_files(connection))


def _copy_store(database: Database, home: Home, copy: Home) -> list[str]:
    """A value's file never changes, but a retry or a sweep may delete it once the store has been copied."""
    copied: set[str] = set()
    gone: set[str] = set()
    for _ in range(_ROUNDS):
        copy.database.unlink(missing_ok=True)
        database.copy_to(copy.database)
        with Database(copy) as snapshot, snapshot.read() as connection:
            needed = value_files(connection)
        copied |= {file for file in needed - copied if _copy(home.path / file, copy.path / file)}
        # What had gone before this copy of the store was made, and is still in it, is lost for good.
        if needed - copied <= gone:
            for file in copied - needed:
                (copy.path / file).unlink()
            return sorted(needed - copied)
        gone |= needed - copied
    raise Refusal("The backup was not made: values are being deleted too fast. Try again after the cleaning.")


def _copy_logs(home: Home, copy: Home) -> None:
    with Database(copy) as snapshot, snapshot.read() as connection:
        for id in connection.scalars(select(run.c.id)):
            with suppress(FileNotFoundError):
                for log in home.logs(id).iterdir():
                    _copy(log, copy.logs(id) / log.name)


def _copy(source: Path, target: Path) -> bool:
    """Return False if there is no such file."""
    try:
        file = source.open("rb")
    except FileNotFoundError:
        return False
    with file:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(mode=0o600)
        with target.open("wb") as copy:
            shutil.copyfileobj(file, copy)
    return True
