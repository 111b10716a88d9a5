"""What importing a version of a file has shown, so that its later runs need not find it out again."""

from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from msgspec import msgpack

from cauce.model.messages import Code
from cauce.worker.protocol import Method, Modules

_MOST = 4096


class Finding(NamedTuple):
    method: Method = "import"
    libraries: tuple[str, ...] = ()
    installed: Modules = ()
    """Those that the library of its templates should have."""


class Findings:
    def __init__(self) -> None:
        self._known: dict[bytes, Finding] = {}

    def recall(self, code: Code) -> Finding | None:
        """Code without its sources is whatever is on disk now, so nothing is known of it."""
        key = _key(code)
        if (finding := self._known.pop(key, None)) is not None:
            self._known[key] = finding
        return finding

    def learn(self, code: Code, finding: Finding) -> None:
        self._known[_key(code)] = _shared(finding)
        if len(self._known) > _MOST:
            del self._known[next(iter(self._known))]


def _key(code: Code) -> bytes:
    return sha256(msgpack.encode(code, order="deterministic")).digest()


@lru_cache(maxsize=64)
def _shared(finding: Finding) -> Finding:
    """Many files list the same few hundred modules."""
    return finding
