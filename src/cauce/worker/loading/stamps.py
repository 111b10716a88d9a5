"""Short texts that differ whenever a path would look different to an import."""

import os
import stat
from hashlib import blake2b

from cauce.model.messages import Look

NOTHING = ""
_LARGEST_HASHED = 4 << 20


def stamp(look: Look, path: str) -> str:
    """Go by content, so that a new checkout leaves alone the files that it did not change."""
    try:
        if look == "link":
            return os.path.realpath(path)
        if look == "listing":
            return _digest(b"/".join(sorted(_names(path))))
        status = os.stat(path)
        if look == "presence" or not stat.S_ISREG(status.st_mode):
            return "folder" if stat.S_ISDIR(status.st_mode) else "file"
        if status.st_size > _LARGEST_HASHED:
            return str(signature(path))
        with open(path, "rb", buffering=0) as file:
            return _digest(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return NOTHING
    except OSError as error:
        return f"error {error.errno}"


def _names(folder: str) -> list[bytes]:
    return [name for name in os.listdir(os.fsencode(folder)) if name != b"__pycache__"]


def signature(path: str) -> tuple[int, ...] | None:
    """Return what any write to a file changes, without reading it."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()
