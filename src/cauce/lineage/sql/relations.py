"""A table or a query's result, as columns that know where they come from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cauce.lineage.naming import Name
from cauce.lineage.sql.results import DIRECT, Source, Subtype

Sources = frozenset[Source]
REST = "*"
"""The name of a field that stands for any number of columns that are not known."""


class Unreadable(Exception):
    """A statement whose reads and writes cannot be told. The message says why."""


class Field(NamedTuple):
    name: str
    """Empty if the database makes one up."""
    sources: Sources = frozenset()
    type: str | None = None


@dataclass
class Relation:
    fields: list[Field] = field(default_factory=list)
    influences: Sources = frozenset()
    table: Name | None = None
    """If it is a table, whose listed columns may be out of date."""

    @property
    def is_known(self) -> bool:
        return all(one.name != REST for one in self.fields)

    def named(self, name: str, exactly: bool = False) -> Field | None:
        found = next((one for one in self.fields if one.name == name), None)
        if found or exactly:
            return found
        return next((one for one in self.fields if one.name.lower() == name.lower()), None)

    def column(self, name: str) -> Field:
        """The column of this name, which the statement says is here."""
        if found := self.named(name):
            return found
        rests = [one for one in self.fields if one.name == REST]
        if len(rests) != 1:
            return Field(name, frozenset([Source(self.table, name)] if self.table else []))
        sources = (one._replace(column=name) if one.column == REST else one for one in rests[0].sources)
        return Field(name, frozenset(sources))

    def at(self, position: int) -> Field:
        before = self.fields[: position + 1]
        if len(before) <= position or any(one.name == REST and _has_rest(one) for one in before):
            only = self.fields[0] if len(self.fields) == 1 and not _has_rest(self.fields[0]) else Field("")
            return Field("", only.sources if only.name == REST else frozenset())
        return before[-1] if all(one.name != REST for one in before[:-1]) else Field("")

    def renamed(self, names: list[str]) -> "Relation":
        """With its first columns called so."""
        if not names:
            return self
        known = all(one.name != REST for one in self.fields[: len(names)])
        first = [self.at(position)._replace(name=name) for position, name in enumerate(names)]
        return Relation(first + (self.fields[len(names) :] if known else []), self.influences)


def _has_rest(one: Field) -> bool:
    return any(source.column == REST for source in one.sources)


def used(sources: Iterable[Source], subtype: Subtype, masking: bool = False) -> Sources:
    """The sources after one more step."""
    return frozenset(
        one._replace(subtype=stronger(subtype, one.subtype), masking=masking or one.masking)
        for one in sources
    )


def stronger(outer: Subtype, inner: Subtype) -> Subtype:
    if outer not in DIRECT:
        return outer
    return inner if inner not in DIRECT else max(outer, inner, key=DIRECT.index)


def merged(fields: Iterable[Field]) -> list[Field]:
    """One field for each name."""
    found: dict[str, Field] = {}
    for one in fields:
        first = found.setdefault(one.name, one)
        found[one.name] = first._replace(sources=first.sources | one.sources)
    return list(found.values())
