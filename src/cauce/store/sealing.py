"""Encrypts what may hold secrets, with a key that is a setting or a file in the home."""

import os
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from cauce.model.home import Home, sync_folder
from cauce.model.problems import Refusal

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_SHARING = "Set CAUCE_SECRET_KEY as on the machine that first used it, or to the text of its secret.key"


class KeyUnwritable(Exception):
    """No key can be made: the disk is full, or the store was written with another."""


class Sealer:
    def __init__(
        self,
        home: Home | None,
        has_sealed: Callable[[], bool] = lambda: True,
        key: str | None = None,
        agrees: Callable[[bytes], bool] | None = None,
    ) -> None:
        """It makes a key only while ``has_sealed`` says that the store depends on no earlier one.

        ``agrees`` is asked before each sealing whether the key with this digest is the store's.
        """
        self.home = home
        self._has_sealed = has_sealed
        self._given = key
        self._agrees = agrees

    def seal(self, data: bytes) -> bytes:
        """Call this inside a write, whose lock keeps two processes from each making a key."""
        if self.home is None:
            return data
        if not self._given and not self.home.key.exists():
            # Restoring the old key would then lose whatever the new one had sealed.
            if "_key" in vars(self) or self._has_sealed():
                raise KeyUnwritable(
                    f"{self.home.key} is missing, and the store's secrets need a key that was made before. "
                    + (_SHARING if self._agrees else "Restore it from a backup")
                )
            try:
                write_key(self.home, urlsafe_b64encode(os.urandom(32)).decode())
            except OSError as error:
                raise KeyUnwritable(error) from error
        if self._agrees and not self._agrees(self._digest):
            raise KeyUnwritable(f"{self.origin} is not the key of this store. {_SHARING}")
        return self._fernet.encrypt(data)

    def unseal(self, sealed: bytes) -> bytes:
        if self.home is None:
            return sealed
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(sealed)
        except (InvalidToken, OSError, ValueError):
            fault = "is not" if self._given else "is missing, or is not"
            fix = _SHARING if self._agrees else "Restore it from the same backup as the store"
            raise Refusal(f"{self.origin} {fault} the key that this store was written with. {fix}.") from None

    @property
    def key(self) -> str | None:
        """Return its text, if there is one yet."""
        return self._key if self._given or (self.home and self.home.key.exists()) else None

    @property
    def origin(self) -> str:
        return "CAUCE_SECRET_KEY" if self._given or not self.home else str(self.home.key)

    @cached_property
    def _key(self) -> str:
        assert self.home is not None
        return (self._given or self.home.key.read_text()).strip()

    @cached_property
    def _digest(self) -> bytes:
        return sha256(urlsafe_b64decode(self._key)).digest()

    @cached_property
    def _fernet(self) -> "Fernet":
        from cryptography.fernet import Fernet

        return Fernet(self._key)


def write_key(home: Home, key: str) -> None:
    draft = home.key.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("wb") as file:
        file.write(key.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.rename(home.key)
    sync_folder(home.path)
