"""Reads a selection of assets, such as ``*orders`` or ``group:sales and not tag:tier=gold``."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NoReturn

from cauce.model.asset_selections import Filter, Selection
from cauce.model.problems import Refusal

_SHORT = re.compile(r"(\*|\+*)([^\s*+:(),\"]+)(\*|\+*)")
_TOKEN = re.compile(r'"[^"]*"|[^\s():=+,"]+|\S')
_CLAUSE = re.compile(r',((?:"[^"]*"|[^,])*+)')
_DEEPEST = 12
"""A level with `+` on both sides doubles the work."""
_FILTERS: dict[str, Filter] = {"group": "group", "kind": "kind", "owner": "owner", "tag": "tag"}


def parse_selection(text: str) -> Selection:
    """Commas join selections, as ``or`` does."""
    clauses = [_clause(one.strip()) for one in _CLAUSE.findall(f",{text}")]
    return _joined("or", clauses)


def _joined(how: Literal["and", "or"], parts: Sequence[Selection]) -> Selection:
    return parts[0] if len(parts) == 1 else Selection(how, parts=tuple(parts))


def _clause(text: str) -> Selection:
    if short := _SHORT.fullmatch(text):
        up, key, down = short.groups()
        depths = [None if marks == "*" else len(marks) for marks in (up, down)]
        return _widened(Selection("keys", (key,)), *depths)
    return _Parser(text).whole()


def _widened(selection: Selection, up: int | None, down: int | None) -> Selection:
    """A depth of None has no limit."""
    above = Selection("upstream", parts=(selection,), depth=up)
    below = Selection("downstream", parts=(selection,), depth=down)
    return _joined("or", [part for part in (above, below) if part.depth != 0] or [selection])


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._left = _TOKEN.findall(text)[::-1]
        self._depth = 0

    def whole(self) -> Selection:
        selection = self._either()
        return self._refuse("'and', 'or' or the end") if self._left else selection

    def _either(self) -> Selection:
        parts = [self._both()]
        while self._take("or"):
            parts.append(self._both())
        return _joined("or", parts)

    def _both(self) -> Selection:
        parts = [self._term()]
        while self._take("and"):
            parts.append(self._term())
        return _joined("and", parts)

    def _term(self) -> Selection:
        if self._take("not"):
            return Selection("minus", parts=(Selection("all"), self._inner(self._term)))
        up = self._number()
        if not self._take("+"):
            up = 0 if up is None else self._refuse("'+'")
        selection = self._atom()
        return _widened(selection, up, self._number() if self._take("+") else 0)

    def _atom(self) -> Selection:
        if self._take("*"):
            return Selection("all")
        if self._take("("):
            selection = self._inner(self._either)
            self._expect(")")
            return selection
        if self._take("sinks"):
            return Selection("sinks", parts=(self._inner(self._atom),))
        if self._take("roots"):
            return Selection("roots", parts=(self._inner(self._atom),))
        if self._take("key"):
            key = self._value(":")
            return Selection("pattern" if "*" in key else "keys", (key,))
        for word, how in _FILTERS.items():
            if self._take(word):
                name = self._value(":")
                if how == "tag" and self._left[-1:] == ["="]:
                    name += f"={self._value('=')}"
                return Selection(how, (name,))
        return self._refuse("key:, group:, kind:, owner:, tag:, sinks(), roots() or *")

    def _inner(self, read: Callable[[], Selection]) -> Selection:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Refusal(f"A selection may be nested {_DEEPEST} levels deep at most.")
        selection = read()
        self._depth -= 1
        return selection

    def _value(self, after: str) -> str:
        self._expect(after)
        if not self._left or self._left[-1] in '():=+"':
            self._refuse("a name")
        return str(self._left.pop().strip('"'))

    def _number(self) -> int | None:
        return int(self._left.pop()) if self._left and re.fullmatch(r"\d{1,9}", self._left[-1]) else None

    def _take(self, token: str) -> bool:
        if found := bool(self._left) and self._left[-1].lower() == token:
            self._left.pop()
        return found

    def _expect(self, token: str) -> None:
        if not self._take(token):
            self._refuse(repr(token))

    def _refuse(self, wanted: str) -> NoReturn:
        found = repr(self._left[-1]) if self._left else "nothing"
        raise Refusal(f"The selection {self._text!r} has {found} where it needs {wanted}.")
