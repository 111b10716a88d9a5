"""Encrypts what may hold secrets, with a key that lies beside the store and not in it."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from cauce.model.home import Home, sync_folder
from cauce.model.problems import Refusal

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class KeyUnwritable(Exception):
    """No key can be made: the disk is full, or the store was written with one that is gone."""


class Sealer:
    def __init__(self, home: Home | None, has_sealed: Callable[[], bool] = lambda: True) -> None:
        """It makes a key only while ``has_sealed`` says that the store depends on no earlier one."""
        self.home = home
        self._has_sealed = has_sealed

    def seal(self, data: bytes) -> bytes:
        """Call this inside a write, whose lock keeps two processes from each making a key."""
        if self.home is None:
            return data
        if not self.home.key.exists():
            # Restoring the old key would then lose whatever the new one had sealed.
            if "_fernet" in vars(self) or self._has_sealed():
                raise KeyUnwritable(
                    f"{self.home.key} is missing, and the store has secrets that were encrypted with it. "
                    "Restore it from a backup"
                )
            try:
                _make_key(self.home)
            except OSError as error:
                raise KeyUnwritable(error) from error
        return self._fernet.encrypt(data)

    def unseal(self, sealed: bytes) -> bytes:
        if self.home is None:
            return sealed
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(sealed)
        except (InvalidToken, OSError, ValueError):
            raise Refusal(
                f"{self.home.key} is missing, or is not the key that this store was written with. "
                "Restore it from the same backup as the store."
            ) from None

    @cached_property
    def _fernet(self) -> "Fernet":
        from cryptography.fernet import Fernet

        assert self.home is not None
        return Fernet(self.home.key.read_bytes())


def _make_key(home: Home) -> None:
    from cryptography.fernet import Fernet

    draft = home.key.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("wb") as file:
        file.write(Fernet.generate_key())
        file.flush()
        os.fsync(file.fileno())
    draft.rename(home.key)
    sync_folder(home.path)
