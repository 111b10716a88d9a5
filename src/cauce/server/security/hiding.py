"""Shows a connection or a variable without its secrets."""

import json
import re
from contextlib import suppress
from typing import Any

from cauce.model.secrets import is_sensitive

MASK = "***"

# In two steps: to look for an @ after each of many URLs takes quadratic time, in which no other thread runs.
_TO_LAST_AT = re.compile(r"(?<!\S)\S+(?=@)")
_IN_URL = re.compile(r"(://[^\s:/]*:)(?!//).+")
_ASSIGNED = re.compile(r"(?<![\w-])([\w-]+)=")
_VALUE = re.compile(r"""("[^"]*"|'[^']*'|[^\s&;]+)""")
_QUOTED = re.compile(
    r"""(?<![\w-])([\w-]+)(["']?(?:\]? *(?::[\w |]+=|[:=])|(?<=["']),) *(?:\(\s*)?[rbfu]{0,2})"""
    r"""("{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
)
_ENTRY = re.compile(r"""^([ \t-]*+([\w.-]++) *[:=] +)[^\s"'].*""", re.MULTILINE)
_MASKED = re.compile(r""""\*{3}"|'\*{3}'|:\*{3}@|=\*{3}|[:=] +\*{3}$""", re.MULTILINE)


def hidden_text(text: str) -> str:
    """Mask what lies under sensitive names in JSON, in ``name=value`` pairs, and as a URL's password."""
    if text.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(text)
            shown = _hidden(value)
        except (ValueError, RecursionError):
            return MASK if is_sensitive(text) else _hidden_pairs(text)
        return text if shown == value else json.dumps(shown, ensure_ascii=False)
    return _hidden_pairs(text)


def _hidden_entry(match: re.Match[str]) -> str:
    return match[1] + MASK if is_sensitive(match[2]) else match[0]


def _hidden_quote(match: re.Match[str]) -> str:
    name, between, quoted = match.groups()
    if not is_sensitive(name):
        return name + between + _QUOTED.sub(_hidden_quote, quoted)
    return f"{name}{between}{quoted[0]}{MASK}{quoted[0]}" + "\n" * quoted.count("\n")


def _hidden_pairs(text: str) -> str:
    """A pair may lie in the value of another, as in ``url=https://host/?token=...``."""
    text, kept, end = _TO_LAST_AT.sub(lambda word: _IN_URL.sub(rf"\1{MASK}", word[0]), text), [], 0
    for name in _ASSIGNED.finditer(text):
        if name.start() >= end and is_sensitive(name[1]) and (value := _VALUE.match(text, name.end())):
            kept.append(text[end : value.start()])
            end = value.end()
    return MASK.join([*kept, text[end:]])


def has_mask(text: str) -> bool:
    """Say whether a mask stands where ``hidden_text`` puts one. Storing it would lose the secret."""
    return _MASKED.search(text) is not None


def hidden_source(path: str, text: str) -> str:
    """Also mask quoted text that is given to a sensitive name. Code keeps its line numbers."""
    if path.endswith(".json"):
        return hidden_text(text)
    if not path.endswith(".py"):
        text = _ENTRY.sub(_hidden_entry, text)
    return "\n".join(map(_hidden_pairs, _QUOTED.sub(_hidden_quote, text).split("\n")))


def hidden_variable(key: str, text: str) -> str:
    """One that is not JSON often holds a YAML or an INI file."""
    if is_sensitive(key):
        return MASK
    if text.lstrip().startswith(("{", "[")):
        return hidden_text(text)
    return _hidden_pairs(_QUOTED.sub(_hidden_quote, _ENTRY.sub(_hidden_entry, text)))


def hidden_extra(extra: str) -> str:
    """In an extra that is not a JSON object, no name says what is secret."""
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(extra), dict):
            return hidden_text(extra)
    return MASK


def restored_extra(edited: str, stored: str) -> str:
    """Put back the secrets whose masks an editor has left as they were shown."""
    if edited == hidden_extra(stored):
        return stored
    with suppress(ValueError, RecursionError):
        if MASK in edited:
            new, old = json.loads(edited), json.loads(stored)
            return json.dumps(_restored(new, old, _hidden(old)))
    return edited


def _hidden(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: MASK if is_sensitive(name) else _hidden(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_hidden, value))
    return hidden_text(value) if isinstance(value, str) else value


def _restored(new: Any, old: Any, shown: Any) -> Any:
    if new == shown:
        return old
    if isinstance(new, dict) and isinstance(shown, dict):
        return {
            name: _restored(item, old[name], shown[name]) if name in shown else item
            for name, item in new.items()
        }
    return new
