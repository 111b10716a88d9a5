"""Where a client finds the API."""

from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

from cauce.model.problems import Refusal

_SCHEMES: dict[str, type[HTTPConnection]] = {"http": HTTPConnection, "https": HTTPSConnection}


class ApiUrl:
    def __init__(self, text: str) -> None:
        try:
            parts = urlsplit(text)
            self._kind = _SCHEMES[parts.scheme]
            if not parts.hostname or parts.username or parts.query:
                raise ValueError
            self._host, self._port = parts.hostname, parts.port or self._kind.default_port
        except (KeyError, ValueError):
            raise Refusal("CAUCE_API_URL must be an address such as http://127.0.0.1:3000.") from None
        self._text = text
        self.path = parts.path.rstrip("/")

    def connection(self, seconds: float) -> HTTPConnection:
        """http.client uses no proxy and follows no redirect, so a token goes only to this address."""
        return self._kind(self._host, self._port, timeout=seconds, blocksize=1 << 18)

    def __str__(self) -> str:
        return self._text
