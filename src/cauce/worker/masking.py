"""Keeps secrets out of everything that is shown."""

import json
import re
from collections import Counter
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from msgspec.structs import replace

from cauce.lineage import sqltext
from cauce.lineage.naming import is_server
from cauce.model.bounds import DEEPEST
from cauce.model.events import Event, LoggedEvent
from cauce.model.lineage import Column, Footprint, Session, Touch
from cauce.model.messages import Recorded, Returned
from cauce.model.problems import Problem
from cauce.model.runs import Outcome
from cauce.model.secrets import is_word, secrets_in
from cauce.model.values import Preview, StoredValue
from cauce.worker.values.previews import CUT

MASK = "***"

# Masking anything shorter would riddle every log, and show the secret by what is missing.
_SHORTEST = 4
_RELEASED_KEPT = 100
_PATH = re.compile(r"'(?:\w+:/)?/[^\s'@?=]*'$")


class Masker:
    """Masks a secret while anything holds it, and then until a hundred others have been let go after it."""

    def __init__(self) -> None:
        self._secrets: Counter[bytes] = Counter()
        """Each form, and how often it is held."""
        self._held: dict[object, set[str]] = {}
        self._released: dict[str, None] = {}

    def add(self, secret: str, holder: object = None) -> None:
        held = self._held.setdefault(holder, set())
        if secret not in held:
            held.add(secret)
            self._count(secret, 1)

    def release(self, holder: object) -> None:
        for secret in self._held.pop(holder, ()):
            if secret in self._released:
                del self._released[secret]
                self._count(secret, -1)
            self._released[secret] = None
        while len(self._released) > _RELEASED_KEPT:
            oldest = next(iter(self._released))
            del self._released[oldest]
            self._count(oldest, -1)

    def _count(self, secret: str, change: int) -> None:
        before = len(self._secrets)
        for form in _forms(secret):
            self._secrets[form] += change
            if not self._secrets[form]:
                del self._secrets[form]
        if len(self._secrets) != before:
            vars(self).pop("_pattern", None)

    @cached_property
    def _pattern(self) -> re.Pattern[bytes] | None:
        if not self._secrets:
            return None
        # Or its cache would keep hundreds of earlier patterns.
        re.purge()
        return re.compile(b"|".join(map(re.escape, sorted(self._secrets, key=len, reverse=True))))

    def stream(self, data: bytes) -> tuple[bytes, bytes]:
        """Return what can be shown, and a tail that may be the start of a secret and must wait for more."""
        if self._pattern is None:
            return data, b""
        cut = min(self._open_end(data, secret) for secret in self._secrets)
        if cut < len(data):
            for match in self._pattern.finditer(data):
                if match.start() < cut < match.end():
                    cut = match.start()
        return self.data(data[:cut]), data[cut:]

    @staticmethod
    def _open_end(data: bytes, secret: bytes) -> int:
        at = data.find(secret[0], max(0, len(data) - len(secret) + 1))
        while at >= 0 and not secret.startswith(data[at:]):
            at = data.find(secret[0], at + 1)
        return len(data) if at < 0 else at

    def data(self, data: bytes) -> bytes:
        return self._pattern.sub(MASK.encode(), data) if self._pattern else data

    def text(self, text: str) -> str:
        return self.data(_bytes(text)).decode(errors="replace") if self._pattern else text

    def nested(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if depth > DEEPEST:
            return MASK
        if isinstance(value, dict):
            return {self.nested(key): self.nested(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.nested(item, depth + 1) for item in value]
        return MASK if isinstance(value, int) and str(value).encode() in self._secrets else value

    def problems(self, problems: list[Problem]) -> list[Problem]:
        return [replace(problem, message=self.text(problem.message)) for problem in problems]

    def returned(self, returned: Returned, holder: object) -> Returned:
        """Requests and the cursor are data, and stay as they are."""
        if (evaluation := returned.evaluation) is not None:
            for secret in secrets_in([request.config for request in evaluation.requests]):
                self.add(secret, holder)
            evaluation = replace(
                evaluation,
                skipped=self.nested(evaluation.skipped),
                error=self.nested(evaluation.error),
                reports=self.reports(evaluation.reports),
            )
        return replace(returned, problems=self.problems(returned.problems), evaluation=evaluation)

    def reports(self, events: tuple[Event, ...]) -> tuple[Event, ...]:
        return tuple(self._event(LoggedEvent(0, event)).event for event in events)

    def outcome(self, outcome: Outcome) -> Outcome:
        if (error := outcome.error) is None:
            return outcome
        summary, code, trace = self.nested([error.summary, error.code, error.trace])
        return replace(outcome, error=replace(error, summary=summary, code=code, trace=trace))

    def recorded(self, recorded: Recorded) -> Recorded:
        if self._pattern is None:
            return recorded
        values, events = map(self._value, recorded.values), map(self._event, recorded.events)
        return Recorded(recorded.attempt, list(values), list(events))

    def footprint(self, footprint: Footprint) -> Footprint:
        """A server's address and database are no secret, even if the password is the same word."""
        if self._pattern is None:
            return footprint
        return replace(
            footprint,
            touches=tuple(map(self._touch, footprint.touches)),
            sessions=tuple(map(self._session, footprint.sessions)),
            job_facets=self.nested(footprint.job_facets),
            run_facets=self.nested(footprint.run_facets),
            gaps=tuple(map(self.text, footprint.gaps)),
        )

    def _touch(self, touch: Touch) -> Touch:
        namespace, name = self._dataset(touch.namespace, touch.name)
        columns, facets = self._columns(touch.columns), self.nested(touch.facets)
        return replace(touch, namespace=namespace, name=name, columns=columns, facets=facets)

    def _session(self, session: Session) -> Session:
        namespace = session.namespace
        statements = tuple(
            replace(one, sql=self._sql(one.sql, session.dialect), columns=self._columns(one.columns))
            for one in session.statements
        )
        tables = {self._dataset(namespace, name)[1]: self._columns(of) for name, of in session.tables.items()}
        return replace(
            session, namespace=self._dataset(namespace, "")[0], statements=statements, tables=tables
        )

    def _sql(self, sql: str, dialect: str) -> str:
        """It has yet to be parsed, so a plain word is masked only in its values and comments."""
        if self.text(sql) == sql:
            return sql
        kept: list[str] = []
        sql, end = self._name(sql), 0
        for token in sqltext.tokens(sql, dialect):
            if token.lastgroup in ("string", "comment", "unclosed") and not _PATH.match(token[0]):
                kept += sql[end : token.start()], self.text(token[0])
                end = token.end()
        return "".join(kept) + sql[end:]

    def _name(self, name: str) -> str:
        def hidden(found: re.Match[bytes]) -> bytes:
            return found[0] if is_word(found[0].decode(errors="replace")) else MASK.encode()

        return self._pattern.sub(hidden, _bytes(name)).decode(errors="replace") if self._pattern else name

    def _dataset(self, namespace: str, name: str) -> tuple[str, str]:
        if is_server(namespace) and "." in name:
            database, _, rest = name.partition(".")
            return namespace, f"{database}.{self._name(rest)}"
        scheme, mark, rest = namespace.partition("://")
        return namespace if is_server(namespace) else scheme + mark + self._name(rest), self._name(name)

    def _columns(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(replace(column, name=self._name(column.name)) for column in columns)

    def _value(self, value: StoredValue) -> StoredValue:
        if value.preview:
            value = replace(value, preview=self._preview(value.preview))
        if value.shown is None or self.text(value.shown) == value.shown:
            return value
        return replace(value, shown=json.dumps(self.nested(json.loads(value.shown))))

    def _preview(self, preview: Preview) -> Preview:
        if table := preview.table:
            parts = ("columns", "types", "rows", "index")
            table = replace(table, **{part: self._shortened(getattr(table, part)) for part in parts})
        return replace(preview, text=self._shortened(preview.text), table=table)

    def _shortened(self, shown: Any) -> Any:
        """A text that was cut also loses what may be the start of a secret."""
        if not isinstance(shown, str):
            return shown and list(map(self._shortened, shown))
        if shown.endswith(CUT):
            return self.stream(_bytes(self.text(shown).removesuffix(CUT)))[0].decode(errors="replace") + CUT
        return self.text(shown)

    def _event(self, logged: LoggedEvent) -> LoggedEvent:
        event = logged.event
        metadata = {
            self.text(key): replace(entry, value=self.nested(entry.value))
            for key, entry in event.metadata.items()
        }
        name, message = self.nested([event.name, event.message])
        return replace(logged, event=replace(event, name=name, message=message, metadata=metadata))


def _forms(secret: str) -> set[bytes]:
    """Return a secret as it is, in a repr, in JSON, in a URL, quoted for SQL or a shell, and line by line."""
    raw = _bytes(secret)
    forms = {raw, *(line.strip() for line in raw.splitlines())}
    escaped = (repr(secret)[1:-1], json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1])
    doubled = secret.replace("\\", "\\\\")
    quoted = (
        *(secret.replace("'", mark) for mark in ("''", "'\"'\"'")),
        *(doubled.replace("'", mark) for mark in ("''", "\\'")),
    )
    forms.update(map(_bytes, (*escaped, *quoted, quote(raw, safe=""), quote_plus(raw))))
    return {form for form in forms if len(form) >= _SHORTEST}


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
