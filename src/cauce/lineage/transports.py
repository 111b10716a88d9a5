"""Where events can be sent, configured as OpenLineage's clients are.

Each tries once and says what became of the event. Trying again is the outbox's job.
"""

import gzip
import json
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

import msgspec
from msgspec import Meta, Struct, field

from cauce.model.problems import Refusal
from cauce.model.secrets import secrets_in

if TYPE_CHECKING:
    from confluent_kafka import Producer
    from requests import Response, Session

_EVENTS_FAULT = (400, 409, 413, 422)
_GATEWAYS = (502, 503, 504)
_KAFKA_SECONDS = 10
_SPELLINGS = {
    "apiKey": "api_key",
    "apikey": "api_key",
    "sslContext": "ssl_context",
    "caCertPath": "ca_cert_path",
    "clientCertPath": "client_cert_path",
    "clientKeyPath": "client_key_path",
    "messageKey": "message_key",
}
# They tune retries and buffers, for which the outbox stands in, or only label a transport.
_WITHOUT_EFFECT = {"retry", "flush", "max_queue_size", "max_concurrent_requests", "name", "priority"}
_WITHOUT_EFFECT |= {"continue_on_failure", "sort_transports"}


class Undelivered(Exception):
    """The collector may take the event later."""


class Choked(Undelivered):
    """It broke while handling the event, which may be the fault of either."""


class Rejected(Exception):
    """The collector will never take this event."""


class Transport(Struct, forbid_unknown_fields=True, dict=True):
    def describe(self) -> str:
        """Say where events go, without credentials."""
        raise NotImplementedError

    def send(self, event: bytes) -> None:
        raise NotImplementedError

    def probe(self) -> None:
        """Raise ``Undelivered`` if nothing answers. No event is sent."""

    def secrets(self) -> Iterator[str]:
        return secrets_in(msgspec.to_builtins(self))


class _Auth(Struct, forbid_unknown_fields=True):
    type: Literal["api_key"]
    api_key: str


class _Certificates(Struct, forbid_unknown_fields=True):
    ca_cert_path: str | None = None
    client_cert_path: str | None = None
    client_key_path: str | None = None


class Http(Transport):
    url: str
    endpoint: str = "api/v1/lineage"
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 5.0
    verify: bool | str = True
    auth: _Auth | None = None
    compression: Literal["gzip"] | None = None
    custom_headers: dict[str, str | int] = {}
    ssl_context: _Certificates = field(default_factory=_Certificates)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self._address)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise ValueError("`url` must be an address such as http://localhost:5000")
        if not all(text.isascii() and text.isprintable() for pair in self._headers.items() for text in pair):
            raise ValueError("A key or a header must be one line of ASCII")

    @property
    def _address(self) -> str:
        return urljoin(self.url.strip(), self.endpoint)

    @property
    def _headers(self) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self.auth.api_key.strip()}"} if self.auth else {}
        return bearer | {name: str(text).strip() for name, text in self.custom_headers.items()}

    def describe(self) -> str:
        parts = urlsplit(self._address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def secrets(self) -> Iterator[str]:
        yield from super().secrets()
        parts = urlsplit(self._address)
        yield from secrets_in({"password": unquote(parts.password or "")} | dict(parse_qsl(parts.query)))

    def send(self, event: bytes) -> None:
        headers = {"Content-Type": "application/json"}
        if self.compression:
            event, headers["Content-Encoding"] = gzip.compress(event, 3), "gzip"
        answer = self._request("POST", event, headers)
        if (status := answer.status_code) >= 300:
            kind = Rejected if status in _EVENTS_FAULT else Choked if status == 500 else Undelivered
            raise kind(f"It answered {status}: {' '.join(answer.text.split()) or answer.reason}")

    def probe(self) -> None:
        if (status := self._request("OPTIONS", None, {}).status_code) in _GATEWAYS:
            raise Undelivered(f"It answered {status}")

    def _request(self, method: str, body: bytes | None, headers: dict[str, str]) -> "Response":
        from requests import Timeout

        tls = self.ssl_context
        cert = tls.client_cert_path
        try:
            # A redirect could turn the POST into a GET, whose success would lose the event.
            return self._session.request(
                method,
                self._address,
                data=body,
                headers=headers | self._headers,
                timeout=self.timeout,
                allow_redirects=False,
                verify=tls.ca_cert_path or self.verify,
                cert=(cert, tls.client_key_path) if cert and tls.client_key_path else cert,
            )
        except Timeout:
            raise Undelivered(f"It did not answer within {self.timeout:g} s") from None
        except OSError as error:
            # The outer errors quote the URL.
            cause: BaseException = error
            while inner := cause.__cause__ or cause.__context__:
                cause = inner
            raise Undelivered(str(cause)) from None

    @cached_property
    def _session(self) -> "Session":
        from requests import Session

        return Session()


class File(Transport):
    log_file_path: str
    append: bool = False

    def __post_init__(self) -> None:
        self.log_file_path = self.log_file_path.removeprefix("file://")
        if "://" in self.log_file_path:
            raise ValueError("`log_file_path` must be a local path")

    def describe(self) -> str:
        return self.log_file_path if self.append else f"{self.log_file_path}-TIME.json"

    def send(self, event: bytes) -> None:
        suffix = "" if self.append else f"-{datetime.now(UTC):%Y%m%d-%H%M%S.%f}.json"
        try:
            with Path(self.log_file_path + suffix).open("ab") as file:
                file.write(event + b"\n")
        except OSError as error:
            raise Undelivered(str(error)) from None

    def probe(self) -> None:
        if not os.access(folder := Path(self.describe()).parent, os.W_OK):
            raise Undelivered(f"{folder} is not a folder that can be written")


class Console(Transport):
    def describe(self) -> str:
        return "standard error"

    def send(self, event: bytes) -> None:
        print(json.dumps(json.loads(event)), file=sys.stderr, flush=True)


class Noop(Transport):
    def describe(self) -> str:
        return "nowhere"

    def send(self, event: bytes) -> None:
        pass


class Kafka(Transport):
    config: dict[str, Any]
    topic: str
    message_key: str | None = None

    def __post_init__(self) -> None:
        if not find_spec("confluent_kafka"):
            raise ValueError("It needs `pip install 'cauce[kafka]'`")

    def describe(self) -> str:
        return f"the topic {self.topic} at {self.config.get('bootstrap.servers')}"

    def send(self, event: bytes) -> None:
        from confluent_kafka import KafkaError, KafkaException

        # A workflow's events share a partition, and so stay in order.
        parsed = json.loads(event)
        job = parsed["run"]["facets"].get("parent", parsed)["job"]
        key = self.message_key or f"run:{job['namespace']}/{job['name']}"
        reports: list[KafkaError | None] = []
        try:
            self._producer.produce(self.topic, event, key, on_delivery=lambda error, _: reports.append(error))
            self._producer.flush()
        except KafkaException as error:
            reports.append(error.args[0])
        if failure := reports[0]:
            raise (Rejected if failure.code() == KafkaError.MSG_SIZE_TOO_LARGE else Undelivered)(
                failure.str()
            )

    def probe(self) -> None:
        from confluent_kafka import KafkaException

        try:
            self._producer.list_topics(timeout=_KAFKA_SECONDS)
        except KafkaException as error:
            raise Undelivered(error.args[0].str()) from None

    @cached_property
    def _producer(self) -> "Producer":
        from confluent_kafka import Producer

        return Producer({"message.timeout.ms": _KAFKA_SECONDS * 1000, "log_level": 0} | self.config)


class Composite(Transport):
    """Each gets every event, so one that is down holds up the others."""

    transports: list[Any] | dict[str, Any]

    def __post_init__(self) -> None:
        given = self.transports
        self._parts = list(map(_parse, given.values() if isinstance(given, dict) else given))
        self._taken: dict[int, bytes] = {}

    def describe(self) -> str:
        return " and ".join(part.describe() for part in self._parts)

    def secrets(self) -> Iterator[str]:
        return (secret for part in self._parts for secret in part.secrets())

    def send(self, event: bytes) -> None:
        rejection = None
        for number, part in enumerate(self._parts):
            if self._taken.get(number) != event:
                try:
                    part.send(event)
                    self._taken[number] = event
                except Rejected as error:
                    rejection = error
        if rejection:
            raise rejection

    def probe(self) -> None:
        for part in self._parts:
            part.probe()


_TYPES: dict[str, type[Transport]] = {
    "http": Http,
    "async_http": Http,
    "file": File,
    "console": Console,
    "kafka": Kafka,
    "composite": Composite,
    "noop": Noop,
}


def transport_from(text: str, origin: str = "lineage_transport") -> Transport:
    """Take a URL or JSON. A refusal never quotes the text."""
    try:
        is_url = text.lstrip().startswith(("http://", "https://"))
        return _parse({"type": "http", "url": text} if is_url else json.loads(text))
    except json.JSONDecodeError as error:
        problem = (
            f'It is neither a URL nor JSON such as {{"type": "http", "url": "http://HOST:5000"}}: {error}'
        )
    except (ValueError, msgspec.ValidationError) as error:
        problem = str(error)
    raise Refusal(f"The transport in {origin} cannot be used. {problem}.")


def _parse(given: object) -> Transport:
    kind = given.get("type") if isinstance(given, dict) else None
    if not isinstance(kind, str) or kind not in _TYPES:
        said = "It has no type" if kind is None else f"Cauce cannot send by {kind!r}"
        raise ValueError(f"{said}. Choose from {', '.join(_TYPES)}")
    assert isinstance(given, dict)
    fields = {
        name: value for name, value in _respelt(given).items() if name not in (*_WITHOUT_EFFECT, "type")
    }
    for name in ("auth", "ssl_context"):
        if isinstance(inner := fields.pop(name, None), dict):
            inner = _respelt(inner)
        if inner:
            fields[name] = inner
    if isinstance(auth := fields.get("auth"), dict) and auth.get("type") != "api_key":
        raise ValueError(f"Cauce cannot sign in by {auth.get('type')!r}. Use api_key or custom_headers")
    return msgspec.convert(fields, _TYPES[kind], strict=False)


def _respelt(given: dict[str, Any]) -> dict[str, Any]:
    return {_SPELLINGS.get(name, name): value for name, value in given.items()}
