"""How two versions of a workflow differ."""

from difflib import SequenceMatcher
from typing import Any

from msgspec.structs import asdict
from typing_extensions import TypedDict

from cauce.model.messages import Code
from cauce.model.spec import WorkflowSpec
from cauce.model.text_files import ENCODING
from cauce.server.security.hiding import hidden_source

_WORDS = {"nodes": None, "place": None, "takes_config": None, "starters": "schedules and sensors"}
_WORDS |= {"scopes": "mapping", "scope": "mapping", "retry": "retries", "rule": "trigger rule"}
_WORDS |= {"labels": "edge labels", "private_values": None}


class ChangedTask(TypedDict):
    id: str
    fields: list[str]


class ChangedFile(TypedDict):
    """A hunk `[a, b, c, d]` replaces the old lines `a:b` with the new lines `c:d`, counted from 0.

    There is none if only something that is masked has changed.
    """

    path: str
    hunks: list[list[int]]


class Difference(TypedDict):
    """`added`, `removed` and `changed` are tasks, and `fields` are the workflow's own."""

    added: list[str]
    removed: list[str]
    changed: list[ChangedTask]
    fields: list[str]
    files: list[ChangedFile]


def shown_lines(code: Code, path: str) -> list[str]:
    text = code.sources.get(path, b"").decode(ENCODING, "replace")
    text = hidden_source(path, text.replace("\r\n", "\n").replace("\r", "\n"))
    return text.removesuffix("\n").split("\n") if text else []


def difference(old: WorkflowSpec, old_code: Code, new: WorkflowSpec, new_code: Code) -> Difference:
    before, after = ({node.id: node for node in spec.nodes} for spec in (old, new))
    kept = (ChangedTask(id=id, fields=_fields(before[id], after[id])) for id in after if id in before)
    return {
        "added": [id for id in after if id not in before],
        "removed": [id for id in before if id not in after],
        "changed": [task for task in kept if task["fields"]],
        "fields": _fields(old, new),
        "files": [
            {"path": path, "hunks": _hunks(shown_lines(old_code, path), shown_lines(new_code, path))}
            for path in new_code.sources | old_code.sources
            if old_code.sources.get(path) != new_code.sources.get(path)
        ],
    }


def _fields(old: Any, new: Any) -> list[str]:
    """Name what differs. A place is left out, since one new line moves all that follow."""
    names = (name for name, value in asdict(new).items() if value != getattr(old, name))
    return [words for name in names if (words := _WORDS.get(name, name.replace("_", " ")))]


def _hunks(old: list[str], new: list[str]) -> list[list[int]]:
    return [span for kind, *span in SequenceMatcher(None, old, new).get_opcodes() if kind != "equal"]
