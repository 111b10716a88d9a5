"""Checks one setting as it was given, and brings it to its type."""

import json
import re
from dataclasses import dataclass
from typing import Any, get_origin
from urllib.parse import urlsplit

import msgspec

from cauce.model.problems import Place, suggest
from cauce.model.settings import Secret, Settings

TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}
_KEY = r"[A-Za-z0-9+/_-]{43}="
_ORIGIN = r"https?://[^/?#@]+/?"
_BROKER = r"(redis|amqp)s?://"
_PRIVATE = r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)"


@dataclass(frozen=True)
class Given:
    name: str
    value: Any
    origin: str
    place: Place | None = None
    """Where it is in the file. None for a variable."""


def convert(given: Given) -> Any:
    label = given.name if given.place else given.origin
    if given.name not in TYPES:
        if isinstance(given.value, dict):
            hint = suggest(f"{label}_{next(iter(given.value), '')}", TYPES)
            raise ValueError(f"Settings have no sections such as [{label}].{hint}")
        raise ValueError(f"There is no setting {label!r}.{suggest(label, TYPES)}")
    if TYPES[given.name] == Secret | None:
        if given.name == "lineage_transport" and isinstance(given.value, dict):
            return Secret.of(json.dumps(given.value, default=str))
        # No message here may repeat the value.
        if not isinstance(given.value, str):
            raise ValueError(f"{label} must be text, in quotes.")
        if given.name == "alert_webhook" and given.value and not _is_web_address(given.value):
            raise ValueError(f"{label} must be a URL that starts with https:// or http://, with no spaces.")
        if given.name == "secret_key" and given.value and not re.fullmatch(_KEY, given.value.strip()):
            raise ValueError(
                f"{label} must be 32 bytes in base64. `openssl rand -base64 32` makes such a key."
            )
        if given.name == "broker_url" and given.value and not re.match(_BROKER, given.value):
            raise ValueError(f"{label} must start with redis://, rediss://, amqp:// or amqps://.")
        if given.name == "broker_url" and given.value and not _has_clear_host(given.value):
            raise ValueError(f"{label} cannot be read. In a password, write / as %2F, ? as %3F and # as %23.")
        return Secret.of(given.value) if given.value else None
    if given.value == "":
        raise ValueError(f"{label} cannot be '': Give it a value, or leave it out.")
    if isinstance(given.value, str) and not given.value.isprintable():
        raise ValueError(f"{label} cannot be {given.value!r}: Expected one line of text.")
    value = given.value
    if given.name == "value_store" and not re.fullmatch(r"[a-z][a-z0-9+]*://[^@?]+", str(value)):
        raise ValueError(f"{label} must be a URL with no credentials in it, such as s3://bucket/cauce.")
    if given.name == "public_url" and not (_is_web_address(str(value)) and re.fullmatch(_ORIGIN, value)):
        raise ValueError(f"{label} must be a URL with no path, such as https://cauce.example.com.")
    if given.name == "oidc_issuer" and not (_is_web_address(str(value)) and re.match(_PRIVATE, value)):
        raise ValueError(f"{label} must be a URL that starts with https://, unless it is on this machine.")
    if get_origin(TYPES[given.name]) is tuple and not given.place:
        value = [part.strip() for part in value.split(",")]
    try:
        return msgspec.convert(value, TYPES[given.name], strict=given.place is not None)
    except msgspec.ValidationError as error:
        choices = re.search(r"Literal\[(.*?)\]", str(TYPES[given.name]))
        reason = f"Choose from {choices[1]}" if choices else str(error).replace(" | null", "")
        raise ValueError(f"{label} cannot be {given.value!r}: {reason}.") from None


def _has_clear_host(text: str) -> bool:
    """Or else a part of the password is taken for the host or the port, and shown in errors."""
    try:
        url = urlsplit(text)
        return url.port != 0 and text.count("@") == url.netloc.count("@")
    except ValueError:
        return False


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return bool(re.fullmatch(r"https?://[!-~]+", text) and url.hostname and url.port != 0)
    except ValueError:
        return False
