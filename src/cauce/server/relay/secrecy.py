"""Keeps secrets out of events: those that the home knows, and whatever is written like one."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import astuple
from sqlalchemy import Connection

from cauce.authoring.tasks.services import environment
from cauce.lineage.transports import transport_from
from cauce.model.problems import Refusal
from cauce.model.secrets import is_sensitive, is_word
from cauce.model.settings import Secret, Settings
from cauce.server.security.hiding import MASK, hidden_source
from cauce.store.resources import connections, variables
from cauce.store.sealing import Sealer
from cauce.worker.masking import Masker

_IN_SQL = re.compile(
    r"""(?<![\w'"])(?:(identified(?:\s+(?:with|via)\s+\w+)?\s+(?:by|as|using)(?:\s+password)?)|(\w+))"""
    r"""(?:\s+\(?|\()[en]?(?=['"$])""",
    re.IGNORECASE,
)
_LITERAL = re.compile(r"""'(?:''|\\.|[^'\\])*'|"(?:\\.|[^"\\\n])*"|(\$\w*\$)(?s:.*?)\1""")
_IN_URL = re.compile(r"(?<=://)[^\s/:@]*:[^\s/]*@")
_IN_QUERY = re.compile(r"(?<=[?&;])([\w-]+)=[^&;\s]+")
_SIGNATURE = re.compile(r"(^|-)sig(nature)?$", re.IGNORECASE)
_IN_HEADER = re.compile(
    r"""\b(authorization:[ ]*(?:bearer|basic|token)[ ]+|x-[\w-]*(?:key|token):[ ]*)[^\s'"]+""", re.IGNORECASE
)
_IN_COMMAND = re.compile(
    r"""(?<!\S)(--[\w-]*(?:password|passphrase|secret|token|(?:api|access|secret)-key)[ ]+(?!-)"""
    r"""|(?:-u|--user)[ =]['"]?[^\s:'"]+:(?!/|\d+\b))(?:'[^'\n]*'|"[^"\n]*"|[^\s'"]+)"""
)
# Not PWD, SECRET_NAME or TOKEN_TABLE, whose values may be part of a dataset's name.
_HOLDS_ONE = re.compile(r"(passw(or)?d|passphrase|secret|token|key|_pwd?)$", re.IGNORECASE)
# Anything shorter is likelier a switch, as in USE_TOKEN=false.
_SHORTEST_IN_ENVIRONMENT = 8


class Secrecy:
    def __init__(self, connection: Connection, sealer: Sealer, settings: Settings) -> None:
        self._in_text, self._in_names = Masker(), Masker()
        given = [text for name, text in os.environ.items() if name.startswith(environment.CONNECTION_PREFIX)]
        # Without the key, no task was given a stored secret either.
        with suppress(Refusal):
            given += connections.every(connection, sealer).values()
        parsed = []
        for text in given:
            with suppress(Refusal):
                parsed.append(environment.parse_connection(text, "A connection"))
        self._public = json.dumps([one.get(field) for one in parsed for field in ("host", "schema")])
        self.add(secret for one in parsed for secret in environment.connection_secrets(one))
        self.add(environment.environment_secrets())
        self.add(
            text
            for name, text in os.environ.items()
            if is_sensitive(name) and _HOLDS_ONE.search(name) and len(text) >= _SHORTEST_IN_ENVIRONMENT
        )
        with suppress(Refusal):
            for key, text in variables.every(connection, sealer).items():
                self.add(environment.variable_secrets(key, text))
        self.add(value.reveal() for value in astuple(settings) if isinstance(value, Secret))
        if settings.lineage_transport:
            with suppress(Refusal):
                self.add(transport_from(settings.lineage_transport.reveal()).secrets())

    def add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            self._in_text.add(secret)
            if not is_word(secret) and secret not in self._public:
                self._in_names.add(secret)

    def name(self, name: str) -> str:
        return _IN_QUERY.sub(_hidden_parameter, _IN_URL.sub("", self._in_names.text(name)))

    def text(self, text: str) -> str:
        text = _IN_QUERY.sub(_hidden_parameter, self._in_text.text(text))
        text = _IN_COMMAND.sub(rf"\1{MASK}", _IN_HEADER.sub(rf"\1{MASK}", text))
        return hidden_source(".py", _hidden_literals(text))


def _hidden_parameter(match: re.Match[str]) -> str:
    return f"{match[1]}={MASK}" if is_sensitive(match[1]) or _SIGNATURE.search(match[1]) else match[0]


def _hidden_literals(text: str) -> str:
    """SQL in code or in a message gives a secret after a keyword, as in ``PASSWORD '...'``."""
    kept, end = [], 0
    for keyword in _IN_SQL.finditer(text):
        is_secret = keyword.start() >= end and (keyword[1] or is_sensitive(keyword[2]))
        if is_secret and (literal := _LITERAL.match(text, keyword.end())):
            kept.append(text[end : literal.start()])
            end = literal.end()
    return f"'{MASK}'".join([*kept, text[end:]])
