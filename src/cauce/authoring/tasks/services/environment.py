"""Connections, variables and the running task as the environment spells them, and the secrets in them.

Every worker imports this as it starts, so it must stay light.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from cauce.model.problems import Refusal, suggest
from cauce.model.secrets import secrets_in

CONNECTION_PREFIX = "AIRFLOW_CONN_"
VARIABLE_PREFIX = "AIRFLOW_VAR_"
_TASK_PREFIX = "AIRFLOW_CTX_"
FIELDS = ("conn_type", "description", "host", "login", "password", "schema", "port", "extra")
WHOLE_EXTRA = "__extra__"
"""The query parameter that holds extras which ``key=value`` pairs cannot express."""

_URI_FORM = "Write it as TYPE://LOGIN:PASSWORD@HOST:PORT/DATABASE, and percent-encode any of : / ? # [ ] @ %."

# These find a password as it was typed, also in text that does not parse.
_TYPED_IN_URI = (
    r"(?s)://(?:[\w+.-]+://)?[^:/]*:(?!//)(.+)@",
    r"://(?:[\w+.-]+://)?[^:/]*:([^/?#]+)@",
)
_TYPED_IN_JSON = r"""["']password["']\s*:\s*["'](.+?)["']\s*(?:[,}"]|$)"""


def parse_connection(text: str, where: str) -> dict[str, Any]:
    """Return the fields of a URI or a JSON object. A refusal names ``where``, and never quotes the text."""
    text = text.strip()
    return parse_json(text, where) if text.startswith("{") else parse_uri(text, where)


def parse_uri(uri: str, where: str) -> dict[str, Any]:
    scheme, separator, rest = uri.partition("://")
    if not separator or not re.fullmatch(r"[A-Za-z][\w+.-]*", scheme):
        raise Refusal(f"{where} is neither a URI nor a JSON object. {_URI_FORM}")
    # In `http://https://host`, the second scheme belongs to the host.
    nested = re.match(r"[A-Za-z][\w+.-]*://", rest)
    protocol = nested[0] if nested else ""
    with suppress(ValueError):  # its message would quote part of the password
        parts = urlsplit("//" + rest.removeprefix(protocol))
        host = unquote(parts.hostname or "")
        if "/" in host:  # a path, whose case matters
            host = unquote(parts.netloc.rpartition("@")[2].partition(":")[0])
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        return {
            "conn_type": _type_name(scheme.lower()),
            "host": host and protocol.lower() + host,
            "port": parts.port,
            "login": parts.username and unquote(parts.username),
            "password": unquote(parts.password) if parts.password else None,
            "schema": unquote(parts.path[1:]),
            "extra": query.get(WHOLE_EXTRA, json.dumps(query)) if query else None,
        }
    raise Refusal(f"{where} has no valid host and port. {_URI_FORM}")


def parse_json(text: str, where: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise Refusal(f"{where} is not valid JSON: {error}. Correct it, or use a URI.") from None
    except (ValueError, RecursionError):
        raise Refusal(f"{where} is nested too deeply, or has too long a number.") from None
    if not isinstance(fields, dict):
        raise Refusal(f"{where} must be a JSON object with some of the keys {', '.join(FIELDS)}.")
    if "uri" in fields and len(fields) == 1:
        return parse_uri(str(fields["uri"]), where)
    for key in fields:
        if key not in FIELDS:
            hint = suggest(key, FIELDS) or f" The keys are {', '.join(FIELDS)}."
            raise Refusal(f"{where} has the unknown key {key!r}.{hint}")
    if (port := fields.get("port")) and not re.fullmatch(r"\d{1,9}", str(port)):
        raise Refusal(f"{where} has a port that is not a whole number. Correct it, or leave it out.")
    kind = fields.get("conn_type")
    return fields | {"port": int(port) if port else None, "conn_type": kind and _type_name(str(kind))}


def _type_name(scheme: str) -> str:
    return "postgres" if scheme == "postgresql" else scheme.replace("-", "_")


def connection_secrets(fields: Mapping[str, Any]) -> Iterator[str]:
    """Yield a connection's password and sensitive extras, also as a URI would spell them."""
    password, extra = fields.get("password"), fields.get("extra")
    for secret in [str(password or ""), *secrets_in(_unpacked(extra))]:
        if secret:
            spellings = [secret, quote(secret), quote(secret, safe=""), quote_plus(secret)]
            # SQLAlchemy's URLs keep spaces and plus signs, and `extra` holds its values as JSON.
            yield from dict.fromkeys([*spellings, quote(secret, safe=" +"), json.dumps(secret)[1:-1]])


def variable_secrets(key: str, text: str) -> Iterator[str]:
    """Yield a variable's value if its name is sensitive, and the sensitive entries of one that is JSON."""
    return filter(None, dict.fromkeys(secrets_in([text, _unpacked(text)], key)))


def _unpacked(value: object) -> object:
    """Decode JSON objects that are held as text, at any depth, keeping the text beside each."""
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return [value, _unpacked(json.loads(value))]
    return value


def environment_secrets() -> Iterator[str]:
    """Yield the secrets of every connection and variable in the environment, even of malformed ones."""
    for name, text in os.environ.items():
        if name.startswith(VARIABLE_PREFIX):
            yield from variable_secrets(name.removeprefix(VARIABLE_PREFIX), text)
        elif name.startswith(CONNECTION_PREFIX):
            for pattern in _TYPED_IN_URI:
                yield from re.findall(pattern, text[: text.rfind("@") + 1])
            yield from re.findall(_TYPED_IN_JSON, text)
            typed_query = dict(re.findall(r"[?&]([^=&]+)=([^&]+)", text))
            yield from secrets_in(typed_query)
            with suppress(Refusal, ValueError, RecursionError):
                yield from connection_secrets(parse_connection(text, name))


def about_the_task() -> dict[str, str]:
    from cauce.authoring.tasks import stacks

    return context_to_airflow_vars({"ti": stacks.running[-1]}, True) if stacks.running else {}


def context_to_airflow_vars(context: Mapping[str, Any], in_env_var_format: bool = False) -> dict[str, str]:
    if (ti := context.get("ti") or context.get("task_instance")) is None:
        return {}
    date = ti.dag_run.info.logical_date.isoformat()
    facts = {
        "DAG_ID": ti.dag_id,
        "TASK_ID": ti.task_id,
        "DAG_RUN_ID": ti.run_id,
        "DAG_OWNER": ti.task.owner,
        "TRY_NUMBER": ti.try_number,
        "LOGICAL_DATE": date,
        "EXECUTION_DATE": date,
    }
    return {
        _TASK_PREFIX + name if in_env_var_format else f"airflow.ctx.{name.lower()}": str(value)
        for name, value in facts.items()
    }


def _airflow_variables() -> dict[str, str]:
    names = (name for name in os.environ if name.startswith("AIRFLOW_"))
    return {name: os.environ[name] for name in names if not name.startswith(_TASK_PREFIX)}


_AT_START = _airflow_variables()


def has_changed() -> bool:
    """Say whether code in this process has set a connection, a variable or an option."""
    return _airflow_variables() != _AT_START
